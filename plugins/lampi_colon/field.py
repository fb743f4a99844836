"""The field of view, and the small pictures of it that every other extractor works on."""

from collections.abc import Sequence

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon import keeping, outline
from lampi_colon.filters import Floats
from lampi_colon.outline import Box, Pixels
from lampi_colon.shape import SIDE, Shape

PICTURE_SIDE = 96

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LOG = np.log(np.arange(256, dtype=np.float32) + 8)  # the offset keeps noise in the dark from growing
_NO_SHAPE = Shape(np.zeros((PICTURE_SIDE, PICTURE_SIDE), np.uint8))


@attrs.frozen(eq=False)
class Field:
    region: lampi.Region | None
    blank: bool
    """Whether the frame has no picture at all, or a picture of a single colour."""
    picture: Pixels
    """The region, stretched to a square."""
    planes: Sequence[Pixels]
    """Its blue, green and red."""
    shape: Shape
    sample: Pixels
    """The whole frame, at a few points."""

    @property
    def mask(self) -> Pixels:
        return self.shape.mask


@lampi.extractor(name="field", memory=keeping.FRAMES)
class FieldFinder:
    """Find the endoscope's picture among borders, insets, banners and text.

    Every frame is sorted into tissue and the rest, but the outline is drawn again only when that changes.
    A picture is blank if, once smoothed, no channel's standard deviation reaches `flat_below` levels.
    """

    def __init__(self, flat_below: float = 1.5) -> None:
        self._flat_below = flat_below
        self._view = keeping.Keeper[tuple[Box, lampi.Region, Shape] | None](outline.same_tissue)

    def reset(self) -> None:
        self._view.reset()

    def __call__(self, frame: lampi.Frame) -> Field:
        survey = outline.survey(frame.image, frame.visible)
        view = self._view.value(frame, survey.tissue, lambda: _view(survey))
        if view is None:
            return Field(None, True, np.zeros((0, 0, 3), np.uint8), (), _NO_SHAPE, survey.sample)
        box, region, shape = view
        picture = outline.cut_out(frame.image, box, PICTURE_SIDE)
        planes = cv2.split(picture)
        blank = all(_deviation(plane, shape.core) < self._flat_below for plane in planes)
        return Field(region, blank, picture, planes, shape, survey.sample)


def field(frame: lampi.Frame) -> Field:
    """The field of view of a single picture."""
    found: Field = FieldFinder()(frame)
    return found


def _view(survey: outline.Survey) -> tuple[Box, lampi.Region, Shape] | None:
    if (found := outline.outline(survey)) is None:
        return None
    mask, box = found
    left, top, width, height = (side / outline.SIDE for side in box)
    shape = Shape(outline.cut_out_mask(mask, box, PICTURE_SIDE))
    return box, lampi.Region(left, top, left + width, top + height), shape


def _deviation(plane: Pixels, mask: Pixels) -> float:
    smooth = cv2.blur(cv2.erode(plane, _NEIGHBOURS), (5, 5))
    return float(cv2.meanStdDev(smooth, mask=mask)[1].item())


@attrs.frozen(eq=False)
class Tissue:
    region: lampi.Region
    brightness: float
    """The mean level of `matte`."""
    matte: Pixels
    """The brightest channel, without glints or text. Pixels outside the view copy the nearest tissue."""
    log: Floats
    """The logarithm of `matte`, in which a change of exposure only adds a constant."""
    shape: Shape

    def place(self, x: float, y: float, width: float = 0.0, height: float | None = None) -> lampi.Region:
        """A box given in fractions of the view, as a region of the whole frame."""
        view = self.region
        across, down = view.width, view.height
        height = width if height is None else height
        return lampi.Region.around(view.x0 + x * across, view.y0 + y * down, width * across, height * down)

    def position(self, region: lampi.Region) -> tuple[float, float]:
        """The centre of a region of the frame, in fractions of the view."""
        view = self.region
        return (region.x - view.x0) / view.width, (region.y - view.y0) / view.height


@lampi.extractor
def tissue(field: Field) -> Tissue:
    """Prepare the view for measuring. On a blank frame there is nothing to measure."""
    if field.blank or field.region is None:
        raise lampi.CannotLook
    blue, green, red = field.planes
    opened = cv2.morphologyEx(cv2.max(red, cv2.max(green, blue)), cv2.MORPH_OPEN, _NEIGHBOURS)
    matte = cv2.resize(opened, (SIDE, SIDE)).take(field.shape.nearest)
    brightness = cv2.mean(matte, field.shape.inside)[0]
    return Tissue(field.region, brightness, matte, cv2.LUT(matte, _LOG), field.shape)


def peak(scores: Floats) -> tuple[float, float, float]:
    """The highest score of a square map, and the centre of its cell as fractions of the map."""
    _, highest, _, (column, row) = cv2.minMaxLoc(scores)
    return highest, (column + 0.5) / len(scores), (row + 0.5) / len(scores)
