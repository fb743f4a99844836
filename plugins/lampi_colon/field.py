"""The field of view, and the small pictures of it that every other extractor works on."""

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_colon import outline
from lampi_colon.outline import Pixels

Floats = NDArray[np.float32]

PICTURE_SIDE = 96
SIDE = 64  # of the grey pictures: a power of two, for the quadtree

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps noise in the dark from growing


@attrs.frozen(eq=False)
class Field:
    region: lampi.Region | None
    blank: bool
    """Whether the frame has no picture at all, or a picture of a single colour."""
    picture: Pixels
    """The region, stretched to a square."""
    mask: Pixels


@lampi.extractor
def field(frame: lampi.Frame, flat_below: float = 1.5) -> Field:
    """Find the endoscope's picture among borders, insets, banners and text.

    A picture is blank if, once smoothed, no channel's standard deviation reaches `flat_below` levels.
    """
    found = outline.outline(frame.image, frame.visible)
    if found is None:
        return Field(None, True, np.zeros((0, 0, 3), np.uint8), np.zeros((0, 0), np.uint8))
    picture, mask = outline.cut_out(frame.image, *found, PICTURE_SIDE)
    left, top, width, height = (side / outline.SIDE for side in found[1])
    smooth = cv2.blur(cv2.erode(picture, _NEIGHBOURS), (5, 5))
    core = cv2.erode(mask, _NEIGHBOURS, iterations=5, borderValue=0)
    blank = bool(cv2.meanStdDev(smooth, mask=core)[1].max() < flat_below)
    return Field(lampi.Region(left, top, left + width, top + height), blank, picture, mask)


@attrs.frozen(eq=False)
class Tissue:
    region: lampi.Region
    brightness: float
    """The mean level of `matte`."""
    matte: Pixels
    """The brightest channel, without glints or text. Pixels outside the view copy the nearest tissue."""
    log: Floats
    """The logarithm of `matte`, in which a change of exposure only adds a constant."""
    inside: Pixels

    def place(self, x: float, y: float, width: float = 0.0, height: float | None = None) -> lampi.Region:
        """A box given in fractions of the view, as a region of the whole frame."""
        view = self.region
        return lampi.Region.around(
            view.x0 + x * view.width,
            view.y0 + y * view.height,
            width * view.width,
            (width if height is None else height) * view.height,
        )

    def position(self, region: lampi.Region) -> tuple[float, float]:
        """The centre of a region of the frame, in fractions of the view."""
        view = self.region
        return (region.x - view.x0) / view.width, (region.y - view.y0) / view.height


@lampi.extractor
def tissue(field: Field) -> Tissue:
    """Prepare the view for measuring. On a blank frame there is nothing to measure."""
    if field.blank or field.region is None:
        raise lampi.CannotLook
    blue, green, red = cv2.split(field.picture)
    opened = cv2.morphologyEx(cv2.max(red, cv2.max(green, blue)), cv2.MORPH_OPEN, _NEIGHBOURS)
    matte = cv2.resize(opened, (SIDE, SIDE))
    inside = cv2.resize(field.mask, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    inside = cv2.erode(inside, _NEIGHBOURS, borderValue=0)  # the rim fades into the border
    _, nearest = cv2.distanceTransformWithLabels(~inside, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL)
    levels = matte[inside > 0]
    matte = levels.take(nearest - 1)
    return Tissue(field.region, float(levels.mean()), matte, cv2.LUT(matte, _LOG), inside)


def shrunk(picture: NDArray[np.generic], side: int) -> Floats:
    return np.asarray(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def peak(scores: Floats) -> tuple[float, float, float]:
    """The highest score of a square map, and the centre of its cell as fractions of the map."""
    _, highest, _, (column, row) = cv2.minMaxLoc(scores)
    return highest, (column + 0.5) / len(scores), (row + 0.5) / len(scores)
