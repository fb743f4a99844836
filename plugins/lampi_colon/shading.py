"""Shape from shading with the light at the camera, and two estimates of the lumen from it."""

import functools

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Floats, Tissue, peak, shrunk
from lampi_colon.voting import GRID, ballot, tally

SIDE = 32
_STEEPEST = 3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SLOTS = 7  # per side of the pq histogram
_BALLOT = ballot(reach=0.25)


@attrs.frozen(eq=False)
class Shading:
    """At each cell, the gradient (a, b) of log depth over the image plane; zero beyond the view."""

    a: Floats
    b: Floats
    x: Floats
    """Where the cell is, in focal lengths from the centre."""
    y: Floats
    inside: Floats
    step: float
    """The steepest slopes divided by the mean slope. It is high where depth jumps, as behind a fold."""


@functools.cache
def _image_plane(focal_length: float) -> tuple[Floats, Floats, Floats]:
    axis = ((np.arange(SIDE) + 0.5) / SIDE - 0.5).astype(np.float32) / focal_length
    x, y = np.meshgrid(axis, axis)
    return x, y, 1 + x * x + y * y


@lampi.extractor
def shading(
    tissue: Tissue, focal_length: float = 0.75, gamma: float = 2.2, smoothing: float = 0.04
) -> Shading:
    """The slope of a matte surface lit from the camera, which is locally a plane.

    With linear intensity E and s = 1 + x² + y², a = -Ex/(3E) - x/s and b = -Ey/(3E) - y/s. This is our own
    derivation of Rashid's model. `focal_length` and `smoothing` are in widths of the view; more smoothing
    ignores more texture, and smaller folds with it.
    """
    log = cv2.GaussianBlur(
        shrunk(tissue.log, SIDE), (0, 0), smoothing * SIDE, borderType=cv2.BORDER_REPLICATE
    )
    x, y, s = _image_plane(focal_length)
    scale = -gamma / 3 * SIDE * focal_length / 8
    inside = np.floor(shrunk(tissue.inside, SIDE) / 255)
    a = (cv2.Sobel(log, -1, 1, 0, scale=scale) - x / s) * inside
    b = (cv2.Sobel(log, -1, 0, 1, scale=scale) - y / s) * inside
    slopes = np.sort(np.hypot(a, b)[inside > 0])
    if not slopes.any():
        raise lampi.CannotLook
    return Shading(a, b, x, y, inside, float(slopes[int(0.98 * len(slopes))] / slopes.mean()))


@attrs.frozen
class Peak:
    number: float
    """The share of the view in the fullest slot."""
    distance: float
    """The distance of that slot from the histogram's centre, in units of slope."""
    difference: float
    """The share in the fullest slot minus the share in the next fullest."""
    where: lampi.Region


@lampi.extractor
def pq(tissue: Tissue, shading: Shading) -> Peak:
    """The paper's estimate: the largest peak in the histogram of surface gradients (p, q)."""
    inside = shading.inside > 0
    # The divisor passes through zero down a tube; past that, the surface keeps its direction.
    divisor = np.maximum(1 + shading.a * shading.x + shading.b * shading.y, 1 / _STEEPEST)
    gradients = cv2.merge([shading.a / divisor, shading.b / divisor]).clip(-_STEEPEST, _STEEPEST - 1e-3)
    counts = cv2.calcHist(
        [gradients], [1, 0], inside.view(np.uint8), [_SLOTS] * 2, [-_STEEPEST, _STEEPEST] * 2
    )
    shares = counts / max(counts.sum(), 1)
    number, x, y = peak(shares)
    distance = 2 * _STEEPEST * float(np.hypot(x - 0.5, y - 0.5))
    runner_up = float(np.sort(shares, axis=None)[-2])
    return Peak(number, distance, number - runner_up, tissue.place(x, y, 1 / _SLOTS))


@attrs.frozen(eq=False)
class Vote:
    strength: float
    where: lampi.Region
    votes: Floats


@lampi.extractor
def vote(tissue: Tissue, shading: Shading) -> Vote:
    """Find the place that the slopes point to.

    This departs from the paper, whose histogram forgets where in the picture each slope was.
    """
    a, b = shrunk(shading.a, GRID), shrunk(shading.b, GRID)
    limited = np.asarray(_STEEPEST / np.maximum(np.hypot(a, b), _STEEPEST), np.float32)
    votes = tally(a * limited, b * limited, _BALLOT)
    strength, x, y = peak(votes)
    return Vote(strength, tissue.place(x, y, 0.2), votes)


@lampi.extractor
def lip(tissue: Tissue, shading: Shading, vote: Vote) -> float:
    """How abruptly the shading falls near the vote: an opening has an edge, where a dent only slopes."""
    x, y = tissue.position(vote.where)
    around = tissue.log[lampi.Region.around(x, y, 0.38).slices(tissue.log.shape)]
    jumps = np.sort(cv2.morphologyEx(around, cv2.MORPH_GRADIENT, _NEIGHBOURS), axis=None)
    near = lampi.Region.around(x, y, 0.28).slices(shading.a.shape)
    slope = np.hypot(shading.a[near], shading.b[near]).sum() / max(shading.inside[near].sum(), 1)
    return float(jumps[int(0.85 * len(jumps))] / (slope + 0.3))
