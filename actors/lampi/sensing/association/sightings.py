"""Merging the boxes that several detectors give for one thing into one sighting."""

from collections.abc import Mapping

import numpy as np

from lampi.jit import compiled
from lampi.model.table import Floats
from lampi.model.tracking import Detector, Tracking
from lampi.sensing.association.columns import BOX, CHANCE, ID, KIND, SIGHTING_COLUMNS, WEIGHT
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Ints

SAME_THING = 0.5
"""The overlap at which two detectors' boxes show the same thing."""
SAME_DESPITE_KIND = 0.7
"""The overlap at which they do so although they name its class differently."""
SUREST_SCORE = 0.999
"""A probability beyond this, or as near to 0, says no more."""
UNSCORED = 0.9
"""The chance that a box without a score is real."""

_UNKNOWN = Detector()


def sighted(
    detections: Mapping[str, Boxes], settings: Tracking, kinds: dict[str | None, int]
) -> tuple[Floats, Ints, Floats]:
    """A frame's sightings, and for each detector and sighting the position of the box and its score.

    These two have a last column of -1 and of NaN, for an object that is unseen. `kinds` numbers the classes,
    and gains those that are new.
    """
    room = sum(map(len, detections.values()))
    table, shape = np.empty((room, SIGHTING_COLUMNS)), (len(detections), room + 1)
    boxes, scores = np.full(shape, -1, np.int64), np.full(shape, np.nan)
    count, recalls = 0, np.empty(len(detections))
    for number, (name, found) in enumerate(detections.items()):
        detector, given = settings.detectors.get(name, _UNKNOWN), np.ascontiguousarray(found.scores)
        recalls[number] = detector.recall
        new = _rows(np.ascontiguousarray(found.corners), given, detector.numbers)
        if found.kinds is not None:
            new[:, KIND] = [kinds.setdefault(kind, len(kinds) - 1) for kind in found.kinds]
        if found.ids is not None:
            new[:, ID] = found.ids
        if count:
            rows, columns, overlaps = touching(new, table[:count])
            partner = partners(rows, columns, _gains(new, table, rows, columns, overlaps), len(new), count)
            if found.ids is not None:
                pair_by_id(partner, found.ids, table[:count, ID])
        else:
            partner = boxes[number, : len(new)].copy()  # all -1
        count = _merge(table, count, new, partner, given, boxes[number], scores[number])
    _finish(table[:count], boxes, recalls)
    return table[:count], boxes, scores


def pair_by_id(partner: Ints, ids: Ints, others: Floats) -> None:
    """Makes partners of those that have the same id, whatever their boxes say."""
    place = {id: column for column, id in enumerate(others.tolist()) if id >= 0}
    same = np.array([place.get(id, -1) for id in ids.tolist()], np.int64)
    taken = np.zeros(len(others) + 1, bool)
    taken[same] = True
    np.copyto(partner, same, where=taken[partner] | (same >= 0))


@compiled
def _rows(corners: Floats, scores: Floats, detector: Floats) -> Floats:
    """One detector's boxes as sightings, with its bias taken out. `detector` is `Detector.numbers`."""
    rows = np.empty((len(corners), SIGHTING_COLUMNS))
    logits, slope, offset, noise = detector[0], detector[1], detector[2], detector[3]
    for box in range(len(corners)):
        row, score = rows[box], scores[box]
        for side in range(4):
            extent = corners[box, 2 + side % 2] - corners[box, side % 2]
            row[side] = corners[box, side] - detector[4 + side] * extent
        if not logits:
            score = min(max(score, 1 - SUREST_SCORE), SUREST_SCORE)
            score = np.log(score / (1 - score))
        chance = min(max(1 / (1 + np.exp(-slope * score - offset)), 0.01), 0.99)
        row[CHANCE], row[KIND], row[ID] = UNSCORED if np.isnan(scores[box]) else chance, -1, -1
        row[WEIGHT] = (0.03 + row[CHANCE] ** 3) / noise**2  # a doubtful box is also badly placed
    return rows


@compiled
def _gains(new: Floats, known: Floats, rows: Ints, columns: Ints, overlaps: Floats) -> Floats:
    gains = np.empty(len(rows))
    for pair in range(len(rows)):
        one, other, overlap = new[rows[pair]], known[columns[pair]], overlaps[pair]
        gains[pair] = 0
        differ = one[KIND] != other[KIND] and min(one[KIND], other[KIND]) >= 0
        if overlap >= (SAME_DESPITE_KIND if differ else SAME_THING) and min(one[ID], other[ID]) < 0:
            gains[pair] = (overlap - 0.4) * (0.5 + one[CHANCE] * other[CHANCE]) / (10 if differ else 1)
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
            for column in range(SIGHTING_COLUMNS):
                merged[column] = one[column]
            continue
        merged[WEIGHT] += one[WEIGHT]
        for side in range(4):
            merged[side] += (one[side] - merged[side]) * one[WEIGHT] / merged[WEIGHT]
        merged[CHANCE] = 1 - (1 - merged[CHANCE]) * (1 - one[CHANCE])
        merged[KIND] = one[KIND] if merged[KIND] < 0 else merged[KIND]
        merged[ID] = max(merged[ID], one[ID])
    return count


@compiled
def _finish(table: Floats, boxes: Ints, recalls: Floats) -> None:
    """Fills in centres and sizes, and lowers a sighting's odds for each detector that missed it."""
    for place in range(len(table)):
        row = table[place]
        for axis in range(2):
            row[BOX + axis], row[BOX + 2 + axis] = (row[axis] + row[2 + axis]) / 2, row[2 + axis] - row[axis]
        real = row[CHANCE]
        for detector in range(len(recalls)):
            if boxes[detector, place] < 0:
                real *= 1 - recalls[detector]
        row[CHANCE] = real / (real + 1 - row[CHANCE])
