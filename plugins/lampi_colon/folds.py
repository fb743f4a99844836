"""The shape of the wall: rings of folds around the lumen, and the muscle that runs toward it."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Floats, Tissue, peak, shrunk
from lampi_colon.voting import GRID, ballot, tally

_BALLOT = ballot(reach=0.12, order=2)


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
    across = cv2.Sobel(tissue.log, -1, 1, 0, scale=1 / 8)
    down = cv2.Sobel(tissue.log, -1, 0, 1, scale=1 / 8)
    weight = (tissue.inside > 0) / (across * across + down * down + np.float32(faint**2))
    # With angles doubled, the two flanks of a fold add up and texture cancels.
    cosine = shrunk((across * across - down * down) * weight, GRID)
    sine = shrunk(2 * across * down * weight, GRID)
    votes = tally(cosine, sine, _BALLOT)
    strength, x, y = peak(votes)
    edges = cv2.mean(np.hypot(cosine, sine))[0]
    return Folds(strength, strength / (edges + 0.01), tissue.place(x, y, 0.2), votes)


@lampi.extractor
def muscle(tissue: Tissue, folds: Folds) -> float:
    """The longitudinal muscle: the contrast of the clearest straight band that runs to the folds' centre."""
    side = len(tissue.log)
    x, y = tissue.position(folds.centre)
    flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    rays = cv2.warpPolar(
        cv2.merge([tissue.log, tissue.inside / np.float32(255)]),
        (16, 48),
        (x * side, y * side),
        0.6 * side,
        flags,
    )
    log, seen = rays[:, 4:, 0], rays[:, 4:, 1] > 0.99
    before, after = np.arange(-2, 46), np.arange(-46, 2)
    ridges = (log - np.maximum(log[before], log[after])) * (seen & seen[before] & seen[after])
    return float(ridges.clip(-0.1, 0.1).mean(1).max())
