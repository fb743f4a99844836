"""How the picture moved since the frame before."""

import math

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.outline import Pixels
from lampi_colon.shading import Vote
from lampi_colon.shape import SIDE

_RADII = np.array([4, 7, 11, 17], np.float32)
_ANGLES = np.arange(8, dtype=np.float32) * np.pi / 4
_OUTWARD = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RINGS = (_RADII[:, None, None] * _OUTWARD).reshape(-1, 2)
# Both multiply the points' flows. One gives the growth of each ring, and the other the mean flow.
_GROWTH = np.kron(np.diag(1 / _RADII), _OUTWARD.ravel() / len(_ANGLES))
_MEAN = np.full(len(_RINGS), 1 / len(_RINGS), np.float32)
_SEARCH = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_FURTHEST = 6  # pixels: a point that seems to move further was lost


@attrs.frozen
class Motion:
    squeeze: float
    """The fastest shrinking of any ring around the opening, as a share of its radius per second."""
    speed: float
    """How fast the picture shifts, in widths of the view per second."""
    novelty: float
    """One minus the correlation with the previous picture: near 0 in smooth video, about 1 at a cut."""


@lampi.extractor(name="motion", memory=1)
class MotionMeter:
    """Lucas-Kanade flow on rings around the place that the shading votes for."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._before: tuple[float, Pixels] | None = None

    def __call__(self, frame: lampi.Frame, tissue: Tissue, vote: Vote) -> Motion:
        before, self._before = self._before, (frame.time, tissue.matte)
        if before is None or frame.time <= before[0]:
            raise lampi.CannotLook
        elapsed, earlier = frame.time - before[0], before[1]
        centre = np.array(tissue.position(vote.where), np.float32) * SIDE
        points = np.minimum(np.maximum(centre + _RINGS, 0), SIDE - 1)
        origins, _, _ = cv2.calcOpticalFlowPyrLK(
            tissue.matte, earlier, points, points.copy(), winSize=(7, 7), maxLevel=2, criteria=_SEARCH
        )
        flow = np.minimum(np.maximum(points - origins, -_FURTHEST), _FURTHEST) / elapsed
        growth, speed = min((_GROWTH @ flow.ravel()).tolist()), math.hypot(*(_MEAN @ flow).tolist())
        return Motion(-growth, speed / SIDE, 1 - _correlation(earlier[::4, ::4], tissue.matte[::4, ::4]))


def _correlation(before: Pixels, now: Pixels) -> float:
    """It is 1 if `now` is flat, so that a red-out is not a string of cuts."""
    levels = np.array([before, now], np.float64).reshape(2, -1)
    levels -= levels.sum(1, keepdims=True) / before.size
    (earlier, shared), (_, later) = (levels @ levels.T).tolist()
    return float(shared / math.sqrt(earlier * later) if earlier and later else not later)
