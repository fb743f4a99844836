"""Rows of labels that are about one tracked object."""

import bisect
import collections
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from lampi.errors import InputError, about, listed
from lampi.runs.labels import states_in
from lampi.runs.scenario import Scenario
from lampi.sensing.association.pairs import touching
from lampi.sensing.association.truth import TRUE_OVERLAP
from lampi.sensing.sensor import Measurement
from lampi.tables.label_rows import OBJECT, OBJECT_BOX, OBJECT_FRAME


@attrs.frozen
class ObjectLabel:
    """Ids change with the association and the reading options. So any box decides who is meant."""

    row: int
    cells: Mapping[str, str]
    frames: Sequence[int]
    id: int | None
    box: tuple[float, ...]
    box_frame: int

    @classmethod
    def of(cls, row: int, cells: Mapping[str, str], frames: Sequence[int]) -> "ObjectLabel":
        try:
            box = tuple(map(float, cells.get(OBJECT_BOX, "").lstrip("'").split()))
            who = int(cells[OBJECT]) if cells.get(OBJECT) else None
            if len(box) in (0, 4):
                return cls(row, cells, frames, who, box, int(cells.get(OBJECT_FRAME) or frames[0]))
        except ValueError:
            pass
        raise InputError(
            f"row {row + 1}: expected whole numbers in columns {OBJECT!r} and {OBJECT_FRAME!r}, "
            f"and x0 y0 x1 y1 in column {OBJECT_BOX!r}"
        )

    def identified(self, frames: Sequence[Measurement]) -> int | None:
        """The id that its object has in these frames, if any does lie on its box."""
        if not self.box:
            return self.id
        at = bisect.bisect_left(frames, self.box_frame, key=lambda frame: frame.frame)
        nearest = min(frames[max(at - 1, 0) : at + 1], key=lambda frame: abs(frame.frame - self.box_frame))
        if not nearest.objects:
            return None
        _, lanes, overlaps = touching(np.array([self.box]), nearest.objects.corners)
        is_found = overlaps.max(initial=0) >= TRUE_OVERLAP
        return int(nearest.objects.ids[lanes[overlaps.argmax()]]) if is_found else None


def is_about_objects(rows: Sequence[Mapping[str, str]], frames: Sequence[Measurement]) -> bool:
    """A column `object` that holds words, such as the kind of object, is an ordinary column."""
    ids, has_boxes = {row.get(OBJECT, "") for row in rows} - {""}, any(row.get(OBJECT_BOX) for row in rows)
    is_tracked = any(frame.objects is not None for frame in frames)
    if has_boxes and not is_tracked:
        raise InputError(f"column {OBJECT_BOX!r} names tracked objects, but this scenario tracks none here")
    return is_tracked and (has_boxes or (bool(ids) and all(map(str.isdigit, ids))))


def stale_notes(labels: Sequence[ObjectLabel], frames: Sequence[Measurement], table: str) -> list[str]:
    found = (
        {label.row for each in _labels_of_candidates(labels, frames) for label in each} if labels else set()
    )
    stale = [str(label.row + 1) for label in labels if label.row not in found]
    why = "which happens when the detector, the association or the frames read have changed"
    return [f"row(s) {listed(stale)} of {table} fit no tracked object, {why}"] if stale else []


def states_of_objects(
    labels: Sequence[ObjectLabel], frames: Sequence[Measurement], scenario: Scenario
) -> Iterator[dict[str, str]]:
    """The states that the rows give to each candidate of each frame."""
    said = {label.row: _states_in(label, scenario) for label in labels}
    for each in _labels_of_candidates(labels, frames):
        states: dict[str, str] = {}
        for label in each:
            for name, state in said[label.row].items():
                if states.setdefault(name, state) != state:
                    rows = listed([str(label.row + 1) for label in each])
                    raise InputError(f"rows {rows} of the labels give one object different states of {name}")
        yield states


def _states_in(label: ObjectLabel, scenario: Scenario) -> dict[str, str]:
    """Label functions read a frame's row, so they are left out."""
    columns = {name: how for name, how in scenario.labels.items() if not callable(how)}
    with about(f"row {label.row + 1} of the labels"):
        states = states_in(label.cells, {}, scenario.model.nodes, columns)
    for name in states.keys() - scenario.model.each_object:
        raise InputError(f"row {label.row + 1} of the labels names an object, but {name} is about the scene")
    return states


def _labels_of_candidates(
    labels: Sequence[ObjectLabel], frames: Sequence[Measurement]
) -> Iterator[Sequence[ObjectLabel]]:
    about = collections.defaultdict(list)
    for label in labels:
        who = label.identified(frames)
        for number in label.frames:
            about[number, who].append(label)
    for frame in frames:
        ids = [-1] * len(frame.candidates) if frame.objects is None else frame.objects.ids.tolist()
        yield from (about.get((frame.frame, who), ()) for who in ids)
        yield ()  # for nobody
