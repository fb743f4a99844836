"""Tell the endoscope's picture from what the video processor painted around and over it."""

import math

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # left, top, width, height

SIDE = 128  # frames are sampled on a square grid of this many points per side
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_THICKER_THAN_JITTER = np.ones((2, 2), np.uint8)
_WIDER_THAN_TEXT = np.ones((7, 7), np.uint8)
_SMALLEST_VIEW = 0.04 * SIDE**2
_SMALLEST_INSET = 0.01 * SIDE**2
_MOST_PAINTED = 0.12 * SIDE**2


@attrs.frozen(eq=False)
class Survey:
    """A frame on the sampling grid. The masks are 1 where their name holds, and 0 elsewhere."""

    sample: Pixels
    tissue: Pixels
    vivid: Pixels
    visible: Pixels | None


def survey(image: Pixels, visible: NDArray[np.bool_] | None = None) -> Survey:
    sample = _sampled(image)
    painted, vivid = _painted(sample)
    seen = None if visible is None else _sampled(visible.view(np.uint8))
    unpainted = (~painted).view(np.uint8) if seen is None else ~painted & seen
    return Survey(sample, cv2.morphologyEx(unpainted, cv2.MORPH_OPEN, _WIDER_THAN_TEXT), vivid, seen)


def same_tissue(before: Pixels, now: Pixels) -> bool:
    """Whether the `tissue` of two surveys differs only by slivers, one sample thick."""
    return not cv2.countNonZero(cv2.erode(before ^ now, _THICKER_THAN_JITTER, borderValue=0))


def outline(found: Survey) -> tuple[Pixels, Box] | None:
    """The field of view as a 0/255 mask on the sampling grid, with its box; None if there is none.

    A dark lumen looks like a black border, so the view is taken to be convex. Of the dark or
    painted patches inside it, only those with straight edges are cut out again.
    """
    hull = _hull(found.tissue)
    if hull is None:
        return None
    box = left, top, width, height = cv2.boundingRect(hull)
    mask = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), hull, 255)
    holes = mask & ((found.tissue | found.vivid) ^ 1)
    # Every scope shows at least this ellipse: it restores a lumen that the hull cut off at the rim.
    centre = (left + (width - 1) / 2, top + (height - 1) / 2)
    cv2.ellipse(mask, (centre, (width - 2, height - 2), 0), 255, cv2.FILLED)
    for x, y, w, h in _panels(found.vivid) + _insets(holes, found.tissue):
        cv2.rectangle(mask, (x - 2, y - 2), (x + w + 1, y + h + 1), 0, cv2.FILLED)
    return mask if found.visible is None else mask * found.visible, box


def _sampled(image: Pixels) -> Pixels:
    # Point samples keep the gaps between letters, which averaging would fill.
    return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST_EXACT)


def _painted(sample: Pixels) -> tuple[NDArray[np.bool_], Pixels]:
    """Two masks: everything that is unlike tissue, and the part of it that is vivid green or blue."""
    blue, green, red = cv2.split(sample)
    cold = cv2.max(blue, green)
    brightest = cv2.max(red, cold)
    relief = cv2.dilate(green, _NEIGHBOURS) - cv2.erode(green, _NEIGHBOURS)
    flat = cv2.erode(relief, _NEIGHBOURS) < 1
    vivid = brightest - red >= 80
    if np.count_nonzero(vivid & ~flat) > _MOST_PAINTED:
        vivid &= flat  # the tissue itself is blue or green, from a dye or a filter
    colourless = cv2.subtract(red, cv2.min(blue, green)) < 8
    lettering = relief >= 120
    tinted_black = flat & (brightest < 35)
    return vivid | tinted_black | (colourless & ((brightest < 22) | flat | lettering)), vivid.view(np.uint8)


def _patches(mask: Pixels, smallest: float) -> list[NDArray[np.int32]]:
    if not cv2.countNonZero(mask):
        return []
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [contour for contour in contours if cv2.contourArea(contour) >= smallest]


def _hull(tissue: Pixels) -> NDArray[np.int32] | None:
    """The hull of the largest patch and of those above or below it, since a banner may split the view."""
    patches = _patches(tissue, _SMALLEST_VIEW)
    if len(patches) < 2:
        return cv2.convexHull(patches[0]) if patches else None
    largest = max(patches, key=cv2.contourArea)
    left, _, width, _ = cv2.boundingRect(largest)
    stacked = [patch for patch in patches if left <= patch[:, 0, 0].mean() <= left + width]
    return cv2.convexHull(np.concatenate(stacked))


def _panels(vivid: Pixels) -> list[Box]:
    """The boxes of the vivid patches that are rectangular, as panels are and dye or bile is not."""
    vivid = cv2.morphologyEx(vivid, cv2.MORPH_CLOSE, _NEIGHBOURS)  # closes the gaps that their text leaves
    boxes = [(cv2.boundingRect(patch), cv2.contourArea(patch)) for patch in _patches(vivid, _SMALLEST_INSET)]
    return [box for box, area in boxes if area > 0.7 * (box[2] - 1) * (box[3] - 1)]


def _insets(holes: Pixels, tissue: Pixels) -> list[Box]:
    """Boxes of the holes that meet tissue along two or more straight sides."""
    holes = cv2.morphologyEx(holes, cv2.MORPH_OPEN, _NEIGHBOURS)
    found = []
    for patch in _patches(holes, _SMALLEST_INSET):
        box = x, y, w, h = cv2.boundingRect(patch)
        beside = cv2.copyMakeBorder(tissue, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=0)
        rows, columns = slice(y + 2, y + h + 2), slice(x + 2, x + w + 2)
        sides = (
            holes[y + 1, x : x + w] & beside[y, columns],
            holes[y + h - 2, x : x + w] & beside[y + h + 3, columns],
            holes[y : y + h, x + 1] & beside[rows, x],
            holes[y : y + h, x + w - 2] & beside[rows, x + w + 3],
        )
        if sum(np.count_nonzero(side) > 0.8 * len(side) for side in sides) >= 2:
            found.append(box)
    return found


def cut_out(image: Pixels, box: Box, side: int) -> Pixels:
    """The box of a frame, stretched to a square."""
    left, top, width, height = box
    down, across = image.shape[0] / SIDE, image.shape[1] / SIDE
    rows = slice(int(top * down), math.ceil((top + height) * down))
    columns = slice(int(left * across), math.ceil((left + width) * across))
    # Averaging is several times faster at a ratio of exactly two than at any other.
    doubled = cv2.resize(image[rows, columns], (2 * side, 2 * side))
    return cv2.resize(doubled, (side, side), interpolation=cv2.INTER_AREA)


def cut_out_mask(mask: Pixels, box: Box, side: int) -> Pixels:
    """The box of an `outline` mask, stretched to a square."""
    left, top, width, height = box
    inside = cv2.resize(mask[top : top + height, left : left + width], (side, side))
    return cv2.threshold(inside, 254, 255, cv2.THRESH_BINARY)[1]
