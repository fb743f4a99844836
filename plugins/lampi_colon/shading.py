"""Shape from shading with the light at the camera, and two estimates of the lumen from it."""

import functools

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon import shape
from lampi_colon.field import Tissue, peak
from lampi_colon.filters import Floats, blurring, convolving, lengths, shrinking, shrunk
from lampi_colon.voting import GRID, ballot, tally

SIDE = shape.COARSE_SIDE
_STEEPEST = 3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SLOTS = 7  # per side of the pq histogram
_BALLOT = ballot(reach=0.25)


@attrs.frozen(eq=False)
class Shading:
    """At each cell, the gradient (a, b) of log depth over the image plane; zero beyond the view."""

    gradient: Floats
    slopes: Floats
    """The length of the gradient."""
    x: Floats
    """Where the cell is, in focal lengths from the centre."""
    y: Floats
    inside: Floats
    step: float
    """The steepest slopes divided by the mean slope. It is high where depth jumps, as behind a fold."""

    @property
    def a(self) -> Floats:
        return self.gradient[0, :, :]

    @property
    def b(self) -> Floats:
        return self.gradient[1, :, :]


@functools.cache
def _image_plane(focal_length: float) -> tuple[Floats, Floats, Floats]:
    axis = ((np.arange(SIDE) + 0.5) / SIDE - 0.5).astype(np.float32) / focal_length
    x, y = np.meshgrid(axis, axis)
    return x, y, np.array([x, y]) / (1 + x * x + y * y)


@functools.cache
def _sobel_filters(smoothing: float) -> tuple[Floats, Floats]:
    """The factors before and after a grey picture that shrink it, blur it and give its two derivatives."""
    blur = blurring(SIDE, smoothing * SIDE, cv2.BORDER_REPLICATE) @ shrinking(shape.SIDE, SIDE)
    mean, change = (convolving(SIDE, weights) @ blur for weights in ([0.25, 0.5, 0.25], [-0.5, 0, 0.5]))
    return np.array([mean, change]), np.array([change.T, mean.T])


@lampi.extractor
def shading(
    tissue: Tissue, focal_length: float = 0.75, gamma: float = 2.2, smoothing: float = 0.04
) -> Shading:
    """The slope of a matte surface lit from the camera, which is locally a plane.

    With linear intensity E and s = 1 + x² + y², a = -Ex/(3E) - x/s and b = -Ey/(3E) - y/s. This is our own
    derivation of Rashid's model. `focal_length` and `smoothing` are in widths of the view; more smoothing
    ignores more texture, and smaller folds with it.
    """
    x, y, obliquity = _image_plane(focal_length)
    down, across = _sobel_filters(smoothing)
    inside = tissue.shape.coarse
    gradient = (
        down @ tissue.log @ across * np.float32(-gamma / 3 * SIDE * focal_length) - obliquity
    ) * inside
    slopes = lengths(gradient)
    seen = slopes[inside > 0]
    if not (total := cv2.sumElems(slopes)[0]):
        raise lampi.CannotLook
    return Shading(gradient, slopes, x, y, inside, _quantile(seen, 0.98) * len(seen) / total)


def _quantile(values: Floats, share: float) -> float:
    """It leaves `values` sorted."""
    values.sort()
    return float(values[int(share * len(values))])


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
    arrows = shrunk(shading.gradient, GRID)
    arrows *= _STEEPEST / np.maximum(lengths(arrows), _STEEPEST)
    votes = tally(arrows, _BALLOT)
    strength, x, y = peak(votes)
    return Vote(strength, tissue.place(x, y, 0.2), votes)


@lampi.extractor
def lip(tissue: Tissue, shading: Shading, vote: Vote) -> float:
    """How abruptly the shading falls near the vote: an opening has an edge, where a dent only slopes."""
    x, y = tissue.position(vote.where)
    around = tissue.log[lampi.Region.around(x, y, 0.38).slices(tissue.log.shape)]
    jumps = cv2.dilate(around, _NEIGHBOURS) - cv2.erode(around, _NEIGHBOURS)
    near = lampi.Region.around(x, y, 0.28).slices(shading.slopes.shape)
    slope: float = cv2.sumElems(shading.slopes[near])[0] / max(cv2.sumElems(shading.inside[near])[0], 1)
    return _quantile(jumps.ravel(), 0.85) / (slope + 0.3)
