"""Several candidates for the opening: places darker than their surroundings, weighed by other clues."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Floats, Tissue, shrunk
from lampi_colon.folds import Folds
from lampi_colon.shading import Vote

_SIDE = 32
_SCALES = (0.7, 1.6, 3.5, 8.0)  # blur widths in cells: two for a place, then two for its surroundings
_VIGNETTE = 0.06  # the width of the dark band at the rim, as a fraction of the view's side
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
    log = shrunk(tissue.log, _SIDE)
    fine, *_, broad = smooth = [cv2.GaussianBlur(log, (0, 0), scale) for scale in _SCALES]
    rim = cv2.distanceTransform(tissue.inside, cv2.DIST_L1, 3)[::2, ::2] / len(tissue.inside)
    contrast = (smooth[2] + broad - fine - smooth[1]) / 2
    contrast[rim == 0] = -1
    rows, columns = np.nonzero((contrast >= cv2.dilate(contrast, _NEIGHBOURS)) & (contrast > -1))
    support = (
        contrast[rows, columns] + cv2.resize(4 * vote.votes + 12 * folds.votes, log.shape)[rows, columns]
    )

    def measured(candidate: int) -> Hollow:
        at = int(rows[candidate]), int(columns[candidate])
        left, top, width, height = _basin(fine, at, float(contrast[at]) / 2)
        x, y = (left + width / 2 + at[1] + 0.5) / 2, (top + height / 2 + at[0] + 0.5) / 2
        where = tissue.place(x / _SIDE, y / _SIDE, width / _SIDE, height / _SIDE)
        return Hollow(float(contrast[at]), float(rim[at]), float(support[candidate]), where)

    ranked = map(measured, np.argsort(-support))
    best = next(ranked)
    apart = (h for h in ranked if h.rim > _VIGNETTE and not best.where.contains(h.where.x, h.where.y))
    return Hollows(best, next(apart, None))


def _basin(log: Floats, at: tuple[int, int], depth: float) -> tuple[int, ...]:
    """The bounding box of the area that fills when the hollow at a cell is flooded to this depth."""
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    return tuple(cv2.floodFill(log, None, at[::-1], 0, 10, max(depth, 0), flags)[3])
