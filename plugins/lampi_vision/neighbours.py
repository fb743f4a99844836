"""How each tracked object stands to the others. Lengths are in fractions of the frame."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

PLAUSIBLE = 0.5
"""The sureness from which an object counts as a neighbour, or as hiding another."""
VIEWS = ("clear", "crowded", "doubled", "vanished", "partly hidden", "hidden")


@attrs.frozen
class Nearest:
    distance: list[float | None]
    id: list[int | None]


@lampi.extractor(timeout=math.inf)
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


@lampi.extractor(timeout=math.inf)
def covered(objects: lampi.Objects) -> Covered:
    """Whether each object may be a second box on another, and whether another may be hiding it."""
    corners = objects.corners
    hides = objects.seen & (objects.sureness >= PLAUSIBLE)
    return Covered(*_covered(corners, corners[:, 0].argsort(), objects.standing, objects.seen, hides))


@lampi.compiled
def _covered(
    corners: Floats, from_left: Ints, standing: Floats, seen: Mask, hides: Mask
) -> tuple[Floats, Floats]:
    doubled, hidden, areas = np.empty(len(corners)), np.empty(len(corners)), np.empty(len(corners))
    for row in range(len(corners)):
        doubled[row] = hidden[row] = 0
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


@lampi.extractor(timeout=math.inf)
def view(objects: lampi.Objects) -> list[str]:
    """`covered` in a word.

    A seen object is `clear`, `crowded` or `doubled`, as its overlap with a better established one passes 0.35
    and 0.6. An unseen one has `vanished`, or is `partly hidden` or `hidden`, as the share passes 0.3 and 0.7.
    """
    found = covered.function(objects)
    return [
        VIEWS[(doubled > 0.35) + (doubled > 0.6) if hidden != hidden else 3 + (hidden > 0.3) + (hidden > 0.7)]
        for doubled, hidden in zip(found.doubled.tolist(), found.hidden.tolist(), strict=True)
    ]


@lampi.extractor(timeout=math.inf)
class RelativeHeight:
    """Each box's height, over the height that is usual for its kind where it stands in the picture.

    On flat ground, height grows in step with how low the feet are. That line is fitted to the well
    established objects of about the last `seconds`. From overhead it is level, and gives the usual height.
    """

    def __init__(self, seconds: float = 2.0) -> None:
        if not seconds > 0:
            raise lampi.InputError(f"seconds must be above 0, got {seconds}")
        self.seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._time, self._rows, self._sums = -math.inf, dict[str | None, int](), np.zeros((0, 5))

    def __call__(self, objects: lampi.Objects) -> Floats:
        for kind in set(objects.kinds) - self._rows.keys():
            self._rows[kind], self._sums = len(self._rows), np.vstack([self._sums, np.zeros(5)])
        self._sums *= math.exp(min(self._time - objects.time, 0) / self.seconds)
        self._time = objects.time
        kinds = np.fromiter(map(self._rows.__getitem__, objects.kinds), np.int64, len(objects))
        return _relative_heights(objects.corners, objects.standing * objects.seen, kinds, self._sums)


@lampi.compiled
def _relative_heights(corners: Floats, trust: Floats, kinds: Ints, sums: Floats) -> Floats:
    """Adds the boxes to their kinds' sums for least squares, weighted so that relative errors count."""
    heights = np.empty(len(corners))
    for row in range(len(corners)):
        feet, heights[row] = corners[row, 3], max(corners[row, 3] - corners[row, 1], 1e-3)
        for term, value in enumerate((1.0, feet, heights[row], feet * feet, feet * heights[row])):
            sums[kinds[row], term] += value * (trust[row] / heights[row]) ** 2
    for row in range(len(corners)):
        own = sums[kinds[row]]
        feet, height = own[1] / own[0], own[2] / own[0]
        slope = (own[4] / own[0] - feet * height) / (own[3] / own[0] - feet**2 + 1e-5)
        heights[row] /= max(height + slope * (corners[row, 3] - feet), height / 3)
    return heights
