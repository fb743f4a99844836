"""Label files, whose rows name files, frames or ranges of time."""

import bisect
import collections
import contextlib
import math
import os
import re
import statistics
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.experiments.clips import Clip
from lampi.files import StrPath
from lampi.runs.labels import Column
from lampi.runs.scenario import Scenario
from lampi.sensing.sensor import Measurement
from lampi.tables.cells import cell_text, matching, number
from lampi.tables.headers import respelled
from lampi.tables.tabular import read_rows

Labels = StrPath | Iterable[Mapping[str, Any]]

SEQUENCE = "sequence"
BOX = ("x0", "y0", "x1", "y1")
POINT = ("x", "y")
_FILE = ("file", "filename", "path", "image", "video", "source")
_START, _END = ("start", "start_time"), ("end", "end_time")
_PLACES = (*_FILE, "frame", "start_frame", "end_frame", "time", *_START, *_END)
_FRAME_RANGE = re.compile(r"(\d+)\s*(?:-|–|\.\.)\s*(\d+)")
_SLACK = 1e-6  # seconds; a frame's time is rounded in its container


class LabelFile:
    """A table of labels. It is read at once, so that a fault shows before any frame is measured."""

    def __init__(self, labels: Labels, scenario: Scenario) -> None:
        columns = [how for how in scenario.labels.values() if isinstance(how, Column)]
        read = {*scenario.model.nodes, *(column.name for column in columns)}
        expected = read | {*_PLACES, SEQUENCE, *BOX, *POINT}
        if isinstance(labels, str | os.PathLike):
            self.name, rows = os.fspath(labels), read_rows(labels, expected)
        else:
            self.name = "the labels"
            rows = [
                dict(zip(respelled(row, expected), map(cell_text, row.values()), strict=True))
                for row in labels
            ]
        if not rows:
            raise InputError(f"{self.name} has no rows")
        self.rows = [_plain(row, columns, expected) for row in rows]
        self._places = [
            name for name in _PLACES if name not in read and any(name in row for row in self.rows)
        ]
        if not self._places:
            raise InputError(
                f"{self.name} needs a column that says which frames a row is about: 'file', 'frame', 'time', "
                f"or 'start' and 'end'; it has {', '.join(map(repr, rows[0]))}"
            )

    def assign(self, clips: Sequence[Clip]) -> tuple[list[Clip], int]:
        """The clips with their frames labelled, and the number of rows that name no frame."""
        indexes = [_Index(clip) for clip in clips]
        found: list[dict[int, dict[str, str]]] = [collections.defaultdict(dict) for _ in clips]
        folders = {index.folder for index in indexes}
        by_folder = any(_path(self._cell(row, _FILE)).parent.name in folders for row in self.rows)
        unmatched = 0
        for line, row in enumerate(self.rows, 1):
            try:
                hits = [(at, self._frames(row, index, by_folder)) for at, index in enumerate(indexes)]
                hits = [(at, positions) for at, positions in hits if positions]
                if len(hits) > 1:
                    raise InputError(
                        f"it fits both {clips[hits[0][0]].name} and {clips[hits[1][0]].name}; name the "
                        "folder or video in a 'file' column, or give each source its own labels"
                    )
                for at, positions in hits:
                    for position in positions:
                        self._add(row, found[at][position], clips[at].measurements[position])
            except InputError as error:
                raise InputError(f"{self.name}, row {line}: {error}") from None
            unmatched += not hits
        if unmatched == len(self.rows) and not any(clip.failure for clip in clips):
            first = ", ".join(f"{name} {self.rows[0].get(name)!r}" for name in self._places)
            raise InputError(f"no row of {self.name} names a frame of the source; the first has {first}")
        return [_labelled(clip, rows) for clip, rows in zip(clips, found, strict=True)], unmatched

    def _cell(self, row: Mapping[str, str], names: Iterable[str]) -> str:
        return next((row[name] for name in names if name in self._places and row.get(name)), "")

    def _frames(self, row: Mapping[str, str], index: "_Index", by_folder: bool) -> Sequence[int]:
        if file := self._cell(row, _FILE):
            path = _path(file)
            if path.name not in index.own_names:
                elsewhere = by_folder and path.parent.name not in ("", index.folder)
                return () if elsewhere else index.files.get(path.name, ())
        frame, time = self._cell(row, ["frame"]), self._cell(row, ["time"])
        first, last = self._cell(row, ["start_frame"]), self._cell(row, ["end_frame"])
        start, end = self._cell(row, _START), self._cell(row, _END)
        if span := _FRAME_RANGE.fullmatch(frame):
            first, last = span.groups()
        if first or last or frame:
            low, high = _span(first or (not last and frame), last or (not first and frame), _frame)
            return index.between(index.numbers, low, high + 0.5)
        if not (start or end or time):
            return range(len(index.numbers)) if file else ()
        if not index.clip.timed:
            raise InputError("it gives a time, but the frames are stills; give a folder its --fps")
        if not (start or end):
            return index.between(
                index.times, _seconds(time) - index.step / 2, _seconds(time) + index.step / 2
            )
        low, high = _span(start, end, _seconds)
        if row.get("end", "").isdigit() and index.times and high > 2 * index.times[-1][0] + 1:
            raise InputError(
                f"'end' is read as {end} seconds, long after the last frame; if frames are meant, name the "
                "columns 'start_frame' and 'end_frame', and if seconds, 'start_time' and 'end_time'"
            )
        return index.between(index.times, low - _SLACK, high - _SLACK)

    def _add(self, row: Mapping[str, str], labels: dict[str, str], frame: Measurement) -> None:
        for name, cell in row.items():
            if cell and labels.get(name) not in (None, "", cell) and name not in self._places:
                raise InputError(
                    f"it gives {name} {cell!r} to frame {frame.frame} ({frame.source}), "
                    f"but an earlier row gave {labels[name]!r}"
                )
            labels[name] = cell or labels.get(name, "")


class _Index:
    """A clip's frames by file name, number and time."""

    def __init__(self, clip: Clip) -> None:
        self.clip, frames, path = clip, clip.measurements, _path(os.path.abspath(clip.name))  # noqa: PTH100
        self.own_names = {path.name, path.stem} if clip.name else set()
        self.folder = path.parent.name if frames and _path(frames[0].source).name == path.name else path.name
        self.files: dict[str, list[int]] = {}
        for position, frame in enumerate(frames):
            for name in {_path(frame.source).name, _path(frame.source).stem}:
                self.files.setdefault(name, []).append(position)
        self.numbers = sorted((float(frame.frame), position) for position, frame in enumerate(frames))
        self.times = sorted((frame.time, position) for position, frame in enumerate(frames))
        self.step = statistics.median([frame.elapsed for frame in frames if frame.elapsed] or [2 * _SLACK])

    @staticmethod
    def between(keys: list[tuple[float, int]], low: float, high: float) -> list[int]:
        return [at for _, at in keys[bisect.bisect_left(keys, (low,)) : bisect.bisect_left(keys, (high,))]]


def _labelled(clip: Clip, rows: Mapping[int, Mapping[str, str]]) -> Clip:
    frames = [attrs.evolve(frame, labels=rows.get(at, {})) for at, frame in enumerate(clip.measurements)]
    return attrs.evolve(clip, measurements=frames)


def _plain(row: Mapping[str, str], columns: list[Column], expected: set[str]) -> dict[str, str]:
    """The row as label functions expect it, whatever letter case and decimal mark it was saved with."""
    row = dict(row)
    for name, cell in row.items():
        if "," in cell:
            with contextlib.suppress(InputError):
                row[name] = repr(number(cell))
    for column in columns:
        if (cell := row.get(column.name, "")) and column.states:
            row[column.name] = matching(cell, column.states) or cell
    return {name.lower(): cell for name, cell in row.items() if name not in expected} | row


def _path(text: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", text).replace("\\", "/").casefold())


def _span(first: str | bool, last: str | bool, read: Callable[[str], float]) -> tuple[float, float]:
    low, high = read(str(first)) if first else -math.inf, read(str(last)) if last else math.inf
    if high < low:
        raise InputError(f"it ends at {last}, before it starts at {first}")
    return low, high


def _frame(text: str) -> float:
    if not number(text).is_integer():
        raise InputError(f"expected a frame number, got {text!r}")
    return number(text)


def _seconds(text: str) -> float:
    """Read a time written as 12.5, 12.5s, 1:02.5 or 0:01:02.5."""
    parts = reversed(text.lower().removesuffix("s").split(":"))
    seconds = sum(number(part) * 60.0**place for place, part in enumerate(parts))
    if math.isnan(seconds):
        raise InputError(f"expected a time such as 12.5 or 1:02.5, got {text!r}")
    return seconds
