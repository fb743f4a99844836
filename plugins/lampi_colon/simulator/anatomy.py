"""The shape of a colon: a bending, folded tube with pockets and contractions, in millimetres."""

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Vector = NDArray[np.float64]

RING_SPACING = 0.6
SPOKES = 128
ANGLES = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
CONTRACTION_SECONDS = 4.0


@attrs.frozen
class Pocket:
    """A diverticulum: `along` the colon, at `angle` around it."""

    along: float
    angle: float
    radius: float
    mouth: Vector


@attrs.frozen
class Contraction:
    """A stretch that tightens and relaxes once every `period` seconds."""

    along: float
    width: float
    strength: float
    period: float
    phase: float

    def progress(self, time: float) -> float:
        """0 at the start, 0.5 when tightest, 1 or more at rest."""
        return (time + self.phase) % self.period / CONTRACTION_SECONDS

    def squeeze(self, along: Vector, time: float) -> Vector:
        """The share of the radius that is lost at each place."""
        tightness = np.sin(np.pi * min(self.progress(time), 1.0)) ** 2
        lost: Vector = self.strength * tightness * bump((along - self.along) / self.width)
        return lost


class Colon:
    """A wall of rings by spokes around a centre line. One seed and length give one colon."""

    def __init__(self, seed: int, length: float = 500.0) -> None:
        rng = np.random.default_rng([seed, 0])
        self.seed = seed
        self.length = length
        self.along = np.arange(0, length, RING_SPACING, dtype=np.float64)
        self.calibre = rng.uniform(14, 20)
        self.centres, self._axes = _centre_line(rng, len(self.along), self.calibre)
        self.spokes = np.einsum(
            "ras,rax->xrs",
            np.broadcast_to([np.cos(ANGLES), np.sin(ANGLES)], (len(self.along), 2, SPOKES)),
            self._axes[:, :2],
        ).astype(np.float32, order="C")
        self.radii, folds = _folded_wall(rng, self.along, self.calibre)
        self.hollow = np.zeros_like(self.radii)  # 0 on the wall, 1 at the bottom of a pocket
        haustra = (folds[:-1] + folds[1:]) / 2
        share = rng.uniform(0.1, 0.5)
        self.pockets = [
            self._dig(rng, at) for at in haustra if 40 < at < length - 40 and rng.random() < share
        ]
        self.contractions = [
            Contraction(at + rng.uniform(-20, 20), *rng.uniform((9, 0.55, 7, 0), (15, 0.8, 12, 12)))
            for at in np.arange(110, length - 60, 100)
        ]

    def ring(self, along: float) -> int:
        """The index of the ring nearest to a distance along the colon."""
        return min(max(round(along / RING_SPACING), 0), len(self.along) - 1)

    def point(self, along: float, angle: float = 0.0, out: float = 0.0) -> Vector:
        """The point that is `out` of the way from the centre line (0) to the resting wall (1)."""
        ring, spoke = self.ring(along), round(angle / ANGLES[1]) % SPOKES
        point: Vector = self.centres[ring] + out * self.radii[ring, spoke] * self.spokes[:, ring, spoke]
        return point

    def openness(self, rings: NDArray[np.intp], time: float) -> Vector:
        """The share of its resting radius that each ring has at `time`."""
        openness = np.ones(len(rings))
        for contraction in self.contractions:
            openness *= 1 - contraction.squeeze(self.along[rings], time)
        return openness

    def locate(self, position: Vector, near: float) -> float:
        """How far along the colon `position` is; `near` tells apart the limbs of a loop."""
        rings = self._around(near, 25)
        return float(self.along[rings[np.square(self.centres[rings] - position).sum(1).argmin()]])

    def confine(self, position: Vector, along: float, time: float) -> Vector:
        """`position`, drawn toward the centre line if it lies in or beyond the wall."""
        ring = self.ring(along)
        offset = position - self.centres[ring]
        spoke = (offset @ self.spokes[:, ring]).argmax()
        room = self.radii[ring, spoke] * self.openness(np.array([ring]), time)[0] - 1
        confined: Vector = self.centres[ring] + offset / max(1, np.linalg.norm(offset) / room)
        return confined

    def nearest_wall(self, position: Vector, along: float, time: float) -> Vector:
        """The point of the wall that is nearest to `position`."""
        rings = self._around(along, 8)
        radii = self.radii[rings] * self.openness(rings, time)[:, None]
        wall = (self.centres[rings].T[:, :, None] + self.spokes[:, rings] * radii).reshape(3, -1)
        nearest: Vector = wall[:, np.square(wall - position[:, None]).sum(0).argmin()]
        return nearest

    def in_pocket(self, position: Vector) -> bool:
        """Whether `position` has passed through the mouth of a diverticulum."""
        return any(
            np.linalg.norm(position - pocket.mouth) < 2 * pocket.radius
            and (position - pocket.mouth) @ (pocket.mouth - self.point(pocket.along)) > 0
            for pocket in self.pockets
        )

    def _around(self, along: float, reach: float) -> NDArray[np.intp]:
        return np.arange(self.ring(along - reach), self.ring(along + reach) + 1)

    def _dig(self, rng: np.random.Generator, along: float) -> Pocket:
        angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(2.5, 5.5)
        pocket = Pocket(along, angle, radius, self.point(along, angle, 1))
        rings = self._around(along, 2 * radius)
        across = _turn(ANGLES - angle) * np.linalg.norm(pocket.mouth - self.point(along))
        distance = np.hypot(self.along[rings, None] - along, across) / radius
        pit = np.exp(-(distance**6))
        self.radii[rings] += rng.uniform(1.3, 2.0) * radius * pit - 0.6 * bump(3 * (distance - 1.3))
        self.hollow[rings] += pit
        return pocket


def bump(x: Vector) -> Vector:
    """A bell of height 1 and width about 1."""
    return np.exp(-np.minimum(x * x, 50))


def smooth_noise(rng: np.random.Generator, rows: int, columns: int, grain: float) -> Array:
    """Noise of about unit spread that changes over `grain` cells and wraps on both axes."""
    coarse = rng.standard_normal((max(round(rows / grain), 1), max(round(columns / grain), 1)))
    tiled = np.pad(coarse, 2, mode="wrap").astype(np.float32)
    scale_y, scale_x = np.divide(coarse.shape, (rows, columns))
    to_coarse = np.array([[scale_x, 0, 1.5], [0, scale_y, 1.5]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(tiled, to_coarse, (columns, rows), flags=flags), np.float32)


def _turn(angle: Vector) -> Vector:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _centre_line(rng: np.random.Generator, rings: int, calibre: float) -> tuple[Vector, Vector]:
    """The centre of each ring, and its three axes: two in the ring's plane, then the tangent."""
    bends = np.hstack([smooth_noise(rng, rings, 1, 50 / RING_SPACING) for _ in range(2)]) / 55
    # A bend tighter than the wall's radius would fold the wall through itself.
    bends /= np.maximum(1, np.linalg.norm(bends, axis=1, keepdims=True) * 1.9 * calibre)
    axes = np.empty((rings, 3, 3))
    current = np.eye(3)
    for ring, (pitch, yaw) in enumerate(bends * RING_SPACING):
        axes[ring] = current = cv2.Rodrigues(np.array([pitch, yaw, 0.0]))[0] @ current
    return np.cumsum(axes[:, 2], axis=0) * RING_SPACING, axes


def _folded_wall(rng: np.random.Generator, along: Vector, calibre: float) -> tuple[Array, Vector]:
    """The radius at each ring and spoke, and where the haustral folds are."""
    shape = len(along), SPOKES
    taeniae = 3 * (ANGLES + along[:, None] * rng.uniform(-0.01, 0.01))
    radii = 1 + rng.uniform(0.02, 0.09) * np.cos(taeniae)
    radii += 0.07 * smooth_noise(rng, *shape, 40) + 0.018 * smooth_noise(rng, *shape, 9)
    wavy = along[:, None] + 0.7 * smooth_noise(rng, *shape, 14)
    folds = np.cumsum(rng.uniform(0.7, 1.5, len(along)) * calibre)
    folds = folds[folds < along[-1]]
    wrinkles = rng.uniform(0, along[-1], len(folds))
    heights = np.r_[rng.uniform(0.2, 0.48, len(folds)), rng.uniform(0.02, 0.1, len(wrinkles))]
    for at, height in zip(np.r_[folds, wrinkles], heights, strict=True):
        near = abs(along - at) < 16
        side, lean = rng.uniform(0, 2 * np.pi, 2)
        crescent = 0.62 + 0.38 * np.cos(ANGLES - side) - 0.16 * np.cos(taeniae[near])
        offset = wavy[near] - at - rng.uniform(0, 3.5) * np.cos(ANGLES - lean)
        ridge = 0.7 * bump(offset / (1 + 3 * height)) + 0.3 * bump(offset / 5)
        radii[near] *= 1 - height * crescent * ridge
    to_end = np.minimum(np.minimum(along, along[-1] - along) / calibre, 1)
    radii *= calibre * np.sqrt(to_end * (2 - to_end) + 1e-6)[:, None]
    return radii.astype(np.float32), folds
