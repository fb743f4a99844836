"""Several candidates for the opening: places darker than their surroundings, weighed by other clues."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.filters import Floats, blurring, shrinking
from lampi_colon.folds import Folds
from lampi_colon.shading import Vote
from lampi_colon.shape import COARSE_SIDE, SIDE

_SCALES = (0.7, 1.6, 3.5, 8.0)  # blur widths in cells: two for a place, then two for its surroundings
_BLURS = np.array([blurring(COARSE_SIDE, scale) @ shrinking(SIDE, COARSE_SIDE) for scale in _SCALES])
_VIGNETTE = 0.06 * SIDE  # the width of the dark band at the rim
_NEIGHBOURS = np.ones((5, 5), np.uint8)


@attrs.frozen
class Hollow:
    contrast: float
    """How much darker it is than its surroundings, in log brightness."""
    rim: float
    """Its distance from the edge of the view, as a fraction of the view's side."""
    support: float
    """Its contrast plus the votes that shading and folds give to its place."""
    where: lampi.Region


@attrs.frozen
class Hollows:
    best: Hollow
    rival: Hollow | None
    """The best hollow that lies outside `best` and off the rim. Beside a lumen, it may be a diverticulum."""


@lampi.extractor
def hollows(tissue: Tissue, vote: Vote, folds: Folds) -> Hollows:
    """Weigh every place that is darker than those around it. The darkest is often only the vignette."""
    fine, near, around, broad = _BLURS @ tissue.log @ _BLURS.mT
    contrast, rim = (around + broad - fine - near) / 2, tissue.shape.rim
    contrast[rim == 0] = -1
    support = contrast + cv2.resize(4 * vote.votes + 12 * folds.votes, contrast.shape)
    peaks = ((contrast >= cv2.dilate(contrast, _NEIGHBOURS)) & (contrast > -1)).ravel().nonzero()[0]
    first, *others = (
        divmod(at, COARSE_SIDE) for at in sorted(peaks.tolist(), key=support.item, reverse=True)
    )

    def measured(row: int, column: int) -> Hollow:
        at = row, column
        left, top, width, height = _basin(fine, at, contrast.item(at) / 2)
        x, y = (left + width / 2 + column + 0.5) / 2, (top + height / 2 + row + 0.5) / 2
        where = tissue.place(*(cells / COARSE_SIDE for cells in (x, y, width, height)))
        return Hollow(contrast.item(at), rim.item(at) / SIDE, support.item(at), where)

    best = measured(*first)
    rivals = (measured(*at) for at in others if rim.item(at) > _VIGNETTE)
    return Hollows(best, next((h for h in rivals if not best.where.contains(h.where.x, h.where.y)), None))


def _basin(log: Floats, at: tuple[int, int], depth: float) -> tuple[int, ...]:
    """The bounding box of the area that fills when the hollow at a cell is flooded to this depth."""
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    return tuple(cv2.floodFill(log, None, at[::-1], 0, 10, max(depth, 0), flags)[3])
