"""How the picture moved since the frame before."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import SIDE, Tissue
from lampi_colon.outline import Pixels
from lampi_colon.shading import Vote

_RADII = np.array([4, 7, 11, 17], np.float32)
_ANGLES = np.arange(8, dtype=np.float32) * np.pi / 4
_OUTWARD = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RINGS = _RADII[:, None, None] * _OUTWARD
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
        points = (centre + _RINGS).reshape(-1, 2).clip(0, SIDE - 1)
        origins, _, _ = cv2.calcOpticalFlowPyrLK(
            tissue.matte, earlier, points, points.copy(), winSize=(7, 7), maxLevel=2, criteria=_SEARCH
        )
        flow = (points - origins).clip(-_FURTHEST, _FURTHEST).reshape(_RINGS.shape) / elapsed
        growth = (flow * _OUTWARD).sum(2).mean(1) / _RADII
        alike = cv2.matchTemplate(earlier[::4, ::4], tissue.matte[::4, ::4], cv2.TM_CCOEFF_NORMED).item()
        return Motion(-float(growth.min()), float(np.hypot(*flow.mean((0, 1)))) / SIDE, 1 - alike)
