"""Merging the boxes that several detectors give for one thing into one sighting."""

from collections.abc import Mapping

import attrs
import numpy as np

from lampi.jit import compiled
from lampi.model.table import Floats
from lampi.model.tracking import Detector, Tracking
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Ints

SAME_THING = 0.5
"""The overlap at which two detectors' boxes show the same thing."""
SAME_DESPITE_KIND = 0.7
"""The overlap at which boxes show the same thing although they name its class differently."""

SUREST_SCORE = 0.999
"""A probability beyond this, or as near to 0, says no more."""

# The columns of a sighting after its corners. A kind or an id is -1 where there is none.
WEIGHT, CHANCE, KIND, ID = 4, 5, 6, 7
_UNKNOWN = Detector()


@attrs.frozen(eq=False)
class Sightings:
    table: Floats
    """A row for each: corners, their precision, the chance that it is real, its kind and its id."""
    boxes: Ints
    """For each detector and sighting, the position of the box, or -1. One more column holds -1."""
    scores: Floats
    """The scores of those boxes, or NaN."""


def sighted(detections: Mapping[str, Boxes], settings: Tracking, kinds: dict[str | None, int]) -> Sightings:
    """The sightings in a frame. `kinds` numbers the classes, and gains those that are new."""
    room = sum(map(len, detections.values()))
    table = np.empty((room, 8))
    boxes, scores = np.empty((len(detections), room + 1), np.int64), np.empty((len(detections), room + 1))
    boxes.fill(-1)
    scores.fill(np.nan)
    count = 0
    for number, (name, found) in enumerate(detections.items()):
        if not len(found):
            continue
        given = np.ascontiguousarray(found.scores, float)
        detector = settings.detectors.get(name, _UNKNOWN)
        new = _rows(np.ascontiguousarray(found.corners, float), given, detector.numbers)
        if found.kinds is not None:
            new[:, KIND] = [kinds.setdefault(kind, len(kinds) - 1) for kind in found.kinds]
        known = table[:count]
        if found.ids is not None:
            new[:, ID] = found.ids
        rows, columns, overlaps = touching(new, known)
        partner = partners(rows, columns, _gains(new, known, rows, columns, overlaps), len(new), count)
        if found.ids is not None:
            pair_by_id(partner, new[:, ID], known[:, ID])
        count = _merge(table, count, new, partner, given, boxes[number], scores[number])
    return Sightings(table[:count], boxes, scores)


def pair_by_id(partner: Ints, ids: Floats | Ints, others: Floats) -> None:
    """Makes partners of those that have the same id, whatever their boxes say."""
    place = {id: column for column, id in enumerate(others.tolist()) if id >= 0}
    same = np.array([place.get(id, -1) for id in ids.tolist()], np.int64)
    partner[np.isin(partner, same)] = -1
    np.copyto(partner, same, where=same >= 0)


@compiled
def _rows(corners: Floats, scores: Floats, detector: Floats) -> Floats:
    """One detector's boxes as sightings, with its bias taken out. `detector` is `Detector.numbers`."""
    rows = np.empty((len(corners), 8))
    logits, slope, offset, noise = detector[0], detector[1], detector[2], detector[3]
    for box in range(len(corners)):
        for side in range(4):
            extent = corners[box, 2 + side % 2] - corners[box, side % 2]
            rows[box, side] = corners[box, side] - detector[4 + side] * extent
        score = scores[box]
        if np.isnan(score):
            chance = 0.9
        else:
            if not logits:
                score = min(max(score, 1 - SUREST_SCORE), SUREST_SCORE)
                score = np.log(score / (1 - score))
            chance = min(max(1 / (1 + np.exp(-slope * score - offset)), 0.01), 0.99)
        rows[box, WEIGHT], rows[box, CHANCE], rows[box, KIND], rows[box, ID] = (
            chance / noise**2,
            chance,
            -1,
            -1,
        )
    return rows


@compiled
def _gains(new: Floats, known: Floats, rows: Ints, columns: Ints, overlaps: Floats) -> Floats:
    gains = np.zeros(len(rows))
    for pair in range(len(rows)):
        one, other = new[rows[pair]], known[columns[pair]]
        differ = one[KIND] != other[KIND] and min(one[KIND], other[KIND]) >= 0
        if overlaps[pair] >= (SAME_DESPITE_KIND if differ else SAME_THING) and min(one[ID], other[ID]) < 0:
            gains[pair] = (
                (overlaps[pair] - 0.4) * (0.5 + one[CHANCE] * other[CHANCE]) * (0.1 if differ else 1.0)
            )
    return gains


@compiled
def _merge(
    table: Floats, count: int, new: Floats, partner: Ints, given: Floats, boxes: Ints, scores: Floats
) -> int:
    """Adds each new box to its partner, or to the end of the table. Returns the number of sightings."""
    for box in range(len(new)):
        place = partner[box] if partner[box] >= 0 else count
        boxes[place], scores[place] = box, given[box]
        one, merged = new[box], table[place]
        if place == count:
            count += 1
            for column in range(8):
                merged[column] = one[column]
            continue
        merged[WEIGHT] += one[WEIGHT]
        for side in range(4):
            merged[side] += (one[side] - merged[side]) * one[WEIGHT] / merged[WEIGHT]
        merged[CHANCE] = 1 - (1 - merged[CHANCE]) * (1 - one[CHANCE])
        merged[KIND] = one[KIND] if merged[KIND] < 0 else merged[KIND]
        merged[ID] = max(merged[ID], one[ID])
    return count
