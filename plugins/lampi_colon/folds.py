"""The shape of the wall: rings of folds around the lumen, and the muscle that runs toward it."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Tissue, peak
from lampi_colon.filters import Floats, lengths
from lampi_colon.outline import Pixels
from lampi_colon.shape import SIDE
from lampi_colon.voting import GRID, ballot, tally

_BALLOT = ballot(reach=0.12, order=2)
_CELL = SIDE // GRID
# Points on 48 rays from a centre, in pixels. A band is compared with the second ray on each side.
_ANGLES, _RADII = np.arange(-2, 50) * np.pi / 24, np.arange(4, 16) * 0.6 * SIDE / 16
_ACROSS, _DOWN = (np.outer(each(_ANGLES), _RADII).astype(np.float32) for each in (np.cos, np.sin))
_MEAN = np.full(len(_RADII), 1 / len(_RADII), np.float32)


@attrs.frozen(eq=False)
class Folds:
    strength: float
    """How much edge lies on arcs about the centre."""
    concentric: float
    """`strength`, divided by the amount of edge in the view."""
    centre: lampi.Region
    votes: Floats


@lampi.extractor
def folds(tissue: Tissue, faint: float = 0.15) -> Folds:
    """Fold arcs and their common centre, where the normals of the edges meet.

    `faint` is a change of log brightness per pixel. Edges that are much stronger than it all count alike.
    """
    lines = np.zeros((2, GRID, GRID), np.float32)
    _add_lines(tissue.log, tissue.shape.inside, float(faint), lines)
    votes = tally(lines, _BALLOT)
    strength, x, y = peak(votes)
    edges = cv2.mean(lengths(lines))[0]
    return Folds(strength, strength / (edges + 0.01), tissue.place(x, y, 0.2), votes)


@lampi.compiled
def _add_lines(log: Floats, inside: Pixels, faint: float, lines: Floats) -> None:
    """Each cell's mean edge. With angles doubled, the two flanks of a fold add up and texture cancels."""
    for y in range(1, SIDE - 1):
        for x in range(1, SIDE - 1):
            if inside[y, x]:
                falling, rising = log[y + 1, x + 1] - log[y - 1, x - 1], log[y - 1, x + 1] - log[y + 1, x - 1]
                across = (2 * (log[y, x + 1] - log[y, x - 1]) + falling + rising) / 8
                down = (2 * (log[y + 1, x] - log[y - 1, x]) + falling - rising) / 8
                weight = 1 / (_CELL * _CELL * (across * across + down * down + faint * faint))
                lines[0, y // _CELL, x // _CELL] += (across * across - down * down) * weight
                lines[1, y // _CELL, x // _CELL] += 2 * across * down * weight


@lampi.extractor
def muscle(tissue: Tissue, folds: Folds) -> float:
    """The longitudinal muscle: the contrast of the clearest straight band that runs to the folds' centre."""
    x, y = tissue.position(folds.centre)
    rays = _ACROSS + x * SIDE, _DOWN + y * SIDE
    log = cv2.remap(tissue.log, *rays, cv2.INTER_LINEAR)
    seen = cv2.remap(tissue.shape.inside, *rays, cv2.INTER_LINEAR) > 252
    ridges = (log[2:-2] - np.maximum(log[:-4], log[4:])) * (seen[2:-2] & seen[:-4] & seen[4:])
    return float(cv2.minMaxLoc(np.minimum(np.maximum(ridges, -0.1), 0.1) @ _MEAN)[1])
