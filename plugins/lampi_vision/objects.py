"""Measures of each tracked object, and of how it stands to the others. Lengths are fractions of the frame."""

import attrs
import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

PLAUSIBLE = 0.5
"""The sureness from which an object counts as a neighbour, or as hiding another."""


@lampi.extractor
def speed(objects: lampi.Objects, in_heights: bool = False) -> Floats:
    """How fast each centre moves, in frames or else in heights of its box per second; missing at first."""
    across, down = objects.velocity.T
    if in_heights:
        heights = np.maximum(objects.corners[:, 3] - objects.corners[:, 1], 1 / objects.size[1])
        across, down = across * (objects.size[0] / objects.size[1]) / heights, down / heights
    return np.where(objects.age > objects.unseen, np.hypot(across, down), np.nan)


@lampi.extractor
def sureness(objects: lampi.Objects) -> Floats:
    """From 0 to 1, how sure the detectors were of each object over the last second in which they saw it."""
    return objects.sureness


@lampi.extractor
def in_frame(objects: lampi.Objects) -> Floats:
    """The share of each box that lies within the frame."""
    low, high = objects.corners[:, :2], objects.corners[:, 2:] + 1e-9
    return ((np.minimum(high, 1) - np.maximum(low, 0)).clip(0) / (high - low)).prod(axis=1)


@attrs.frozen
class Nearest:
    distance: list[float | None]
    id: list[int | None]


@lampi.extractor
def nearest(objects: lampi.Objects, kind: str | None = None) -> Nearest:
    """The nearest other object, from centre to centre, or nothing.

    Only objects count that the detectors are sure of and saw in the last half second, and only those of
    `kind` if that is given.
    """
    counts = (objects.sureness >= PLAUSIBLE) & (objects.unseen <= 0.5)
    if kind is not None:
        counts &= np.array([each == kind for each in objects.kinds], bool)
    centres = (objects.corners[:, :2] + objects.corners[:, 2:]) / 2
    distances, rows = _nearest(centres, centres[:, 0].argsort(), counts)
    found = Nearest(distances.tolist(), objects.ids[rows].tolist())
    for row in (rows < 0).nonzero()[0]:
        found.distance[row] = found.id[row] = None
    return found


@lampi.compiled
def _nearest(centres: Floats, from_left: Ints, counts: Mask) -> tuple[Floats, Ints]:
    distances, rows = np.empty(len(centres)), np.empty(len(centres), np.int64)
    for place, row in enumerate(from_left):
        least, rows[row] = np.inf, -1
        for way in range(-1, 2, 2):
            for other in from_left[place::way]:
                across = (centres[other, 0] - centres[row, 0]) ** 2
                if across >= least:
                    break
                squared = across + (centres[other, 1] - centres[row, 1]) ** 2
                if counts[other] and other != row and squared < least:
                    least, rows[row] = squared, other
        distances[row] = np.sqrt(least)
    return distances, rows


@attrs.frozen
class Covered:
    doubled: Floats
    """Its greatest intersection over union with an object that is better established."""
    hidden: Floats
    """The greatest share of it behind a seen object that stands lower; missing while it is seen itself."""


@lampi.extractor
def covered(objects: lampi.Objects) -> Covered:
    """Whether each object may be a second box on another, and whether another may be hiding it."""
    corners = objects.corners
    hides = objects.seen & (objects.sureness >= PLAUSIBLE)
    return Covered(*_covered(corners, corners[:, 0].argsort(), objects.standing, objects.seen, hides))


@lampi.compiled
def _covered(
    corners: Floats, from_left: Ints, standing: Floats, seen: Mask, hides: Mask
) -> tuple[Floats, Floats]:
    doubled, hidden = np.zeros(len(corners)), np.zeros(len(corners))
    areas = np.empty(len(corners))
    for row in range(len(corners)):
        areas[row] = (corners[row, 2] - corners[row, 0]) * (corners[row, 3] - corners[row, 1])
    for place, one in enumerate(from_left):
        for other in from_left[place + 1 :]:
            if corners[other, 0] >= corners[one, 2]:
                break
            width = min(corners[one, 2], corners[other, 2]) - corners[other, 0]
            shared = width * (
                min(corners[one, 3], corners[other, 3]) - max(corners[one, 1], corners[other, 1])
            )
            if shared > 0:
                lesser = one if (standing[one], other) < (standing[other], one) else other
                doubled[lesser] = max(doubled[lesser], shared / (areas[one] + areas[other] - shared))
                front, back = (one, other) if corners[one, 3] > corners[other, 3] else (other, one)
                if hides[front]:
                    hidden[back] = max(hidden[back], shared / areas[back])
        if seen[one]:
            hidden[one] = np.nan
    return doubled, hidden
