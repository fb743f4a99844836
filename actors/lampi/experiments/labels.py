"""Label files, whose rows name files, frames or ranges of time."""

import bisect
import collections
import contextlib
import functools
import math
import os
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from lampi.errors import InputError, about
from lampi.experiments.clips import Clip
from lampi.experiments.object_labels import ObjectLabel, is_about_objects, stale_notes
from lampi.runs.labels import Column, WatchedRow
from lampi.runs.scenario import Scenario
from lampi.sensing.sensor import Measurement
from lampi.sources.opening import footage_of
from lampi.tables.cells import cell_text, matching, number
from lampi.tables.grouping import grouping_names
from lampi.tables.joining import Interval, Join, column_notes, unmatched_notes
from lampi.tables.label_rows import OBJECT, OBJECT_BOX, OBJECT_COLUMNS
from lampi.tables.places import Places
from lampi.tables.reading import read_rows

Labels = Any
"""The path of a table, a list of rows, or a data frame."""

BOX = ("x0", "y0", "x1", "y1")
POINT = ("x", "y")


def label_names(scenario: Scenario) -> set[str]:
    """The columns that are known to hold labels."""
    return {*scenario.model.nodes, *(how.name for how in scenario.labels.values() if isinstance(how, Column))}


class LabelFile:
    """A table of labels. It is read at once, so that a fault shows before any frame is measured."""

    def __init__(self, labels: Labels, scenario: Scenario) -> None:
        self.name = os.fspath(labels) if isinstance(labels, str | os.PathLike) else "the labels"
        self._scenario = scenario
        columns = [how for how in scenario.labels.values() if isinstance(how, Column)]
        self._named = label_names(scenario)
        rows = read_rows(labels, self._named | {*BOX, *POINT, *OBJECT_COLUMNS})
        with about(self.name):
            self._places = Places(rows, self._named)
        self._rows = [_as_text(row, columns, self._named) for row in rows]
        self._groups, placing = grouping_names(self._places.columns), self._places.names
        self._may_differ = {*placing, *map(str.lower, placing)}

    def assign(self, clips: Sequence[Clip], may_be_idle: bool = False) -> tuple[list[Clip], list[str]]:
        """Label the frames of the clips, and report the rows and columns that were not used.

        Unless it `may_be_idle`, a table that gives these clips no label is an error.
        """
        stale: list[str] = []
        places, labelled = self._places, list(clips)
        whole: set[int] = set()
        owners: dict[int, Clip] = {}
        with about(self.name):
            for at, clip in enumerate(clips):
                if frames := clip.measurements:
                    join = self._join(clip)
                    whole.update(join.whole if len(frames) > 1 else ())
                    labelled[at] = self._labelled(clip, join, owners)
                    stale += stale_notes(labelled[at].object_labels, frames, self.name)
            unread = self._unread([frame for clip in labelled for frame in clip.measurements if frame.labels])
            if any(clip.object_labels for clip in labelled):
                unread = [name for name in unread if name not in OBJECT_COLUMNS]
            places.refuse_doubtful([name for name in unread if name not in places.names], whole)
        if not owners and (may_be_idle or any(clip.failure for clip in clips)):
            return labelled, [f"no row of {self.name} names a frame of the sources that could be read"]
        notes = unmatched_notes(places, owners, self.name)
        wanted = [name for name in places.columns if name in self._named]
        read = {*wanted, *set(places.columns).difference(unread, places.names, self._groups)}
        if wanted and not may_be_idle and not any(row.get(name) for row in self._rows for name in read):
            raise InputError(f"column {wanted[0]!r} of {self.name} is present but empty")
        return labelled, notes + stale + column_notes(places, unread, wanted, self.name)

    def _join(self, clip: Clip) -> Join:
        frames = clip.measurements
        footage = footage_of(clip.name or None, clip.options.get("fps"))
        if not (clip.name or "end" in clip.options or clip.options.get("stride", 1) > 1):
            footage = attrs.evolve(footage, count=frames[-1].frame + 1)
        last_time = max(footage.last_time or 0, frames[-1].time)
        footage = attrs.evolve(footage, last_time=last_time if clip.timed else None)
        join = Join(self._places, footage, functools.partial(_nearest, frames))
        if join.timed and not clip.timed:
            raise InputError(
                f"{self._places.describe(min(join.timed))} gives a time, but the frames are stills; "
                "give a folder its --fps"
            )
        return join

    def _labelled(self, clip: Clip, join: Join, owners: dict[int, Clip]) -> Clip:
        """`owners` gathers the clip that each row has labelled."""
        by_object = OBJECT not in self._named and is_about_objects(self._rows, clip.measurements)
        frames, covered = [], collections.defaultdict(list)
        for frame in clip.measurements:
            labels: dict[str, str] = {}
            for at in join.rows_of(frame.frame, frame.source, frame.time):
                if owners.setdefault(at, clip) is not clip:
                    raise InputError(
                        f"row {at + 1}: it fits both {owners[at].name} and {clip.name}; name the folder or "
                        "video in a 'file' column, or give each source its own labels"
                    )
                if by_object and (self._rows[at].get(OBJECT) or self._rows[at].get(OBJECT_BOX)):
                    covered[at].append(frame.frame)
                else:
                    self._add(at, labels, frame)
            frames.append(attrs.evolve(frame, labels=labels))
        of_objects = tuple(ObjectLabel.of(at, self._rows[at], numbers) for at, numbers in covered.items())
        if of_objects and not clip.options.get("truth_file"):  # they stand in for the source's own true boxes
            frames = [attrs.evolve(frame, truth=None) for frame in frames]
        return attrs.evolve(clip, measurements=frames, object_labels=of_objects)

    def _add(self, at: int, labels: dict[str, str], frame: Measurement) -> None:
        for name, cell in self._rows[at].items():
            if cell and labels.get(name) not in (None, "", cell) and name not in self._may_differ:
                raise InputError(
                    f"row {at + 1}: it gives {name} {cell!r} to frame {frame.frame} ({frame.source}), "
                    f"but an earlier row gave {labels[name]!r}"
                )
            labels[name] = cell or labels.get(name, "")

    def _unread(self, frames: Sequence[Measurement]) -> list[str]:
        """Name the columns that nothing reads. Only calling the label functions shows which they read."""
        known = {*self._named, *self._places.used, *self._groups}
        unread = [name for name in self._places.columns if name not in known]
        functions = [how for how in self._scenario.labels.values() if not isinstance(how, Column)]
        for frame in frames if functions else ():
            row = WatchedRow(frame.labels)
            for function in functions if unread else ():
                for values in frame.candidates:
                    with contextlib.suppress(Exception):  # it is reported when the labels are used
                        function(row, values)
            unread = [name for name in unread if row.asked.isdisjoint((name, name.lower()))]
        return unread


def _nearest(frames: Sequence[Measurement], moments: Sequence[float]) -> Iterator[Interval]:
    """Let each time stand for the nearest frame, unless it lies over half a step outside the clip."""
    times = sorted({frame.time for frame in frames})
    step = statistics.median([frame.elapsed for frame in frames if frame.elapsed] or [0.002])
    for moment in moments:
        at = bisect.bisect_left(times, moment)
        at -= at == len(times) or (at > 0 and moment - times[at - 1] <= times[at] - moment)
        if times[0] - step / 2 < moment <= times[-1] + step / 2:
            yield times[at], times[at + 1] if at + 1 < len(times) else math.inf
        else:
            yield moment, moment


def _as_text(row: Mapping[str, Any], columns: list[Column], named: set[str]) -> dict[str, str]:
    """Write a row as label functions expect it, whatever letter case and decimal mark it was saved with."""
    texts = {name: cell_text(cell) for name, cell in row.items()}
    for name, cell in texts.items():
        if "," in cell:
            with contextlib.suppress(InputError):
                texts[name] = repr(number(cell))
    for column in columns:
        if (cell := texts.get(column.name, "")) and column.states:
            texts[column.name] = matching(cell, column.states) or cell
    return {name.lower(): cell for name, cell in texts.items() if name not in named} | texts
