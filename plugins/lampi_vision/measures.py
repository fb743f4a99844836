"""The lecture notes' measures of an area: mean and variance, co-occurrence texture, moments.

As plugins they measure the box given by their setting `where`, by default the whole frame. Your own
extractor may call them on a region that it found: `texture(frame, spot.where)`.
"""

import math

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

WHOLE_FRAME = lampi.Region(0, 0, 1, 1)


@attrs.frozen
class Brightness:
    """The mean and variance of grey levels that run from 0 to 255."""

    mean: float
    variance: float


@attrs.frozen
class Texture:
    """Haralick's statistics of the symmetric co-occurrence matrix."""

    contrast: float
    homogeneity: float
    energy: float
    entropy: float


@attrs.frozen
class Moments:
    """The shape of the foreground."""

    where: lampi.Region
    area: float
    """The foreground's area, as a share of the frame."""
    elongation: float
    """0 for a disc or square, 1 for a line."""
    angle: float
    """The angle of the long axis, in degrees clockwise from the horizontal, from -90 to 90."""
    spread: float
    """Hu's first invariant: 0.159 for a disc, and more for every other shape."""


@lampi.extractor
def brightness(frame: lampi.Frame, where: lampi.Region = WHOLE_FRAME) -> Brightness:
    """The mean and variance of the grey levels."""
    mean, deviation = cv2.meanStdDev(_grey(frame, where))
    return Brightness(mean.item(), deviation.item() ** 2)


@lampi.extractor
def texture(
    frame: lampi.Frame, where: lampi.Region = WHOLE_FRAME, step: int = 1, levels: int = 16
) -> Texture:
    """Co-occurrence statistics of pixels that are `step` apart across or down, with `levels` grey levels."""
    grey = _grey(frame, where)
    if min(grey.shape) <= step:
        raise lampi.CannotLook
    counts = sum(
        cv2.calcHist([first, second], [0, 1], None, [levels, levels], [0, 256, 0, 256]).astype(float)
        for first, second in ((grey[step:], grey[:-step]), (grey[:, step:], grey[:, :-step]))
    )
    together = (counts + np.transpose(counts)) / (2 * np.sum(counts))
    gap = np.square(np.subtract(*np.indices(together.shape)))
    seen = together[together > 0]
    return Texture(
        contrast=float((together * gap).sum()),
        homogeneity=float((together / (1 + gap)).sum()),
        energy=float(seen @ seen),
        entropy=float(seen @ np.log2(1 / seen)),
    )


@lampi.extractor
def moments(frame: lampi.Frame, where: lampi.Region = WHOLE_FRAME, dark: bool = False) -> Moments | None:
    """The moments of what is brighter than Otsu's threshold, or darker if `dark`; None if all is flat."""
    grey = _grey(frame, where)
    if grey.min() == grey.max():
        return None
    foreground = np.zeros_like(frame.grey)
    side = cv2.THRESH_BINARY_INV if dark else cv2.THRESH_BINARY
    foreground[where.slices(foreground.shape)] = cv2.threshold(grey, 0, 1, side | cv2.THRESH_OTSU)[1]
    found = cv2.moments(foreground)
    x, y, width, height = np.divide(cv2.boundingRect(foreground), (frame.width, frame.height) * 2)
    spread, lopsided, skew = found["nu20"] + found["nu02"], found["nu20"] - found["nu02"], 2 * found["nu11"]
    return Moments(
        where=lampi.Region(x, y, x + width, y + height),
        area=found["m00"] / foreground.size,
        elongation=math.hypot(lopsided, skew) / spread if spread else 0.0,
        angle=math.degrees(math.atan2(skew, lopsided)) / 2,
        spread=spread,
    )


def _grey(frame: lampi.Frame, where: lampi.Region) -> NDArray[np.uint8]:
    return frame.grey[where.slices(frame.grey.shape)]
