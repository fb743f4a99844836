"""Finding the rows of labels or evidence that each frame of a source has."""

import collections
import functools
import math
import os
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import attrs

from lampi.errors import InputError
from lampi.tables.cells import cell_text
from lampi.tables.places import Place, Places
from lampi.tables.times import FIRST_DATE, in_seconds, rounding

Interval = tuple[float, float]
"""It holds its start, but not its end."""
Reach = Callable[[Sequence[float]], Iterable[Interval]]
"""Gives the interval that each of some rising times stands for."""


@attrs.frozen
class Footage:
    """What is known of a source before its frames are read."""

    path: Path | None = None
    rate: float | None = None
    count: int | None = None
    last_time: float | None = None
    names: Collection[str] = ()
    """Those of its pictures, if it is a folder that is not at hand."""

    @functools.cached_property
    def pictures(self) -> set[str]:
        """The names of the files in a folder, with and without their extensions."""
        files = self.path.iterdir() if self.path and self.path.is_dir() else ()
        return {name for file in (*self.names, *(file.name for file in files)) for name in _names(file)}

    @functools.cached_property
    def spellings(self) -> list[tuple[str, ...]]:
        """The parts of its whole path, as it was given and with links followed."""
        paths = [os.path.abspath(self.path), os.path.realpath(self.path)] if self.path else []  # noqa: PTH100
        return list(map(_parts, paths))


class Join:
    """The rows of a table that are about one source. `reach` says what a row with a single time covers."""

    def __init__(self, places: Places, footage: Footage, reach: Reach) -> None:
        self._places, self._footage = places, footage
        self.by_picture: dict[str, list[int]] = collections.defaultdict(list)
        self.rows: dict[int, Place] = {}
        """The other rows, which are about the source itself."""
        files = _Files(footage, {place.file for place in places.each} - {""})
        unnamed_are_ours = not any(place.file and place.is_partial for place in places.each)
        videos = {place.video for place in places.each} - {""}
        our_videos = set(filter(_Files(footage, videos).is_source, videos))
        neighbours = {it for it in videos if footage.path and os.path.isdir(footage.path.parent / it)}  # noqa: PTH112
        for at, place in enumerate(places.each):
            if place.video and place.video not in our_videos and (our_videos or place.video in neighbours):
                continue
            if place.is_partial and not (place.file or unnamed_are_ours):
                raise InputError(f"{places.describe(at)} names no file, unlike other rows; fill it in")
            if files.is_source(place.file) if place.file else place.is_partial:
                if place.fault:
                    raise InputError(f"row {at + 1}: {place.fault}")
                self.rows[at] = place
                places.used.update(place.columns)
            elif picture := files.picture(place.file):
                self.by_picture[picture].append(at)
        self.whole = [at for at, place in self.rows.items() if not place.is_partial]
        numbered = {
            at: (place.frames[0], place.frames[1] + 1) for at, place in self.rows.items() if place.frames
        }
        self._refuse_counting_from_one(numbered.values())
        self.timed = self._timed(reach)
        self._refuse_frames_as_seconds()
        self._numbers, self._times = _Sweep(numbered), _Sweep(self.timed)
        self._dated = next((at for at, (start, end) in self.timed.items() if _is_date(start, end)), None)

    def rows_of(self, index: int, source: str, time: float) -> list[int]:
        """Find the rows about one frame. This is quickest if the frames come in order."""
        if self._dated is not None and time < FIRST_DATE:
            raise InputError(
                f"{self._places.describe(self._dated)} has a date, but it is not known when the recording "
                "began; say so in the name of the column, as in 'time (from 2024-05-31 14:30:00)'"
            )
        named = [at for name in _names(source) for at in self.by_picture.get(name, ())]
        timed = self._times.at(time + rounding(self._footage.rate))
        return sorted([*named, *self.whole, *self._numbers.at(index), *timed])

    def _timed(self, reach: Reach) -> dict[int, Interval]:
        rate, spans, moments = self._footage.rate, {}, {}
        for at, place in self.rows.items():
            try:
                if place.moment is not None:
                    moments[at] = in_seconds(place.moment, rate)
                elif place.span:
                    start, end = (in_seconds(time, rate) for time in place.span)
                    spans[at] = start, start + end if place.lasts else end
                    if spans[at][1] < start:
                        raise InputError("it ends before it starts")
            except InputError as error:
                raise InputError(f"{self._places.describe(at)}: {error}") from None
        times = sorted(set(moments.values()))
        reached = dict(zip(times, reach(times), strict=True)) if times else {}
        return spans | {at: reached[time] for at, time in moments.items()}

    def _refuse_frames_as_seconds(self) -> None:
        """A bare `end` holds seconds, but a whole number far beyond the source was probably a frame."""
        column, last_time = self._places.headings.get(("end", "time")), self._footage.last_time
        if column is None or column.counts or column.unit or last_time is None:
            return
        for at, (_, end) in self.timed.items():
            is_whole = cell_text(self._places.rows[at].get(column.name)).isdigit()
            if is_whole and 2 * last_time + 1 < end < FIRST_DATE:
                raise InputError(
                    f"{self._places.describe(at)} is read as seconds, and ends long after the last frame; if "
                    "frames are meant, name the columns 'start_frame' and 'end_frame', and if seconds, "
                    "'start_time' and 'end_time'"
                )

    def _refuse_counting_from_one(self, ranges: Collection[Interval]) -> None:
        count = self._footage.count
        if count and ranges and (min(ranges)[0], max(end for _, end in ranges) - 1) == (1, count):
            name = next(
                each.name for (_, counts), each in self._places.headings.items() if counts == "frames"
            )
            raise InputError(
                f"it names frames 1 to {count}, but frames count from 0, so the last is {count - 1}; if "
                f"yours count from 1, say so in the name of each column of frames, as in '{name} (from 1)'"
            )


def unmatched_notes(places: Places, matched: Collection[int], table: str) -> list[str]:
    """Report the rows that are about no frame. It is an error if that is all of them."""
    missed = [at for at in range(len(places.rows)) if at not in matched]
    if not matched:
        raise InputError(f"no row of {table} names a frame of the source; the first is {places.describe(0)}")
    if not missed:
        return []
    listed = ", ".join(map(places.describe, missed[:3])) + (" and more" if missed[3:] else "")
    return [f"{len(missed):,} of the {len(places.rows):,} rows of {table} name no frame: {listed}"]


def column_notes(places: Places, unused: Collection[str], wanted: Collection[str], table: str) -> list[str]:
    """Report the columns that nothing reads, and those that are `wanted` but empty."""
    filled = {name for name in places.columns if any(cell_text(row.get(name)) for row in places.rows)}
    notes = [f"column {name!r} of {table} is present but empty" for name in wanted if name not in filled]
    return notes + unused_notes([name for name in unused if name in filled], table)


def unused_notes(columns: Collection[str], table: str) -> list[str]:
    return [f"these columns of {table} were not used: {', '.join(map(repr, columns))}"] if columns else []


class _Files:
    """Which of a table's file names mean one source, or one of its pictures."""

    def __init__(self, footage: Footage, files: Collection[str]) -> None:
        self._footage = footage
        parts = {file: _parts(file) for file in files}
        named = {file: each for file, each in parts.items() if each and self._has_own_name(each)}
        self._sources = self._agreeing({file: each[:-1] for file, each in named.items()}, of_parent=True)
        others = {file: each[:-1] for file, each in parts.items() if each and file not in self._sources}
        if footage.path is None:
            inside = set(others)  # frames from Python have names, but no folder
        else:
            inside = self._agreeing(others, of_parent=False) if footage.pictures else set()
        self._pictures = {file: parts[file][-1] for file in inside}

    def is_source(self, file: str) -> bool:
        return file in self._sources

    def picture(self, file: str) -> str | None:
        return self._pictures.get(file)

    def _has_own_name(self, parts: tuple[str, ...]) -> bool:
        own = any(parts[-1] in _names(spelling[-1]) for spelling in self._footage.spellings)
        return own and parts[-1] not in self._footage.pictures

    def _agreeing(self, folders: Mapping[str, tuple[str, ...]], of_parent: bool) -> set[str]:
        """Pick the files whose folders, as far as they are written, are those of the source.

        A whole path that does not exist is from before the files were moved. It is taken if it ends more
        like the source's folder than any other one does.
        """
        ours = [spelling[:-1] if of_parent else spelling for spelling in self._footage.spellings]
        shared = {folder: max(_shared_end(folder, own) for own in ours) for folder in {*folders.values()}}
        likeness = sorted([0, *shared.values()], reverse=True)
        return {
            file
            for file, folder in folders.items()
            if shared[folder] == len(folder) or (shared[folder] > likeness[1] and _has_moved(file))
        }


def _has_moved(file: str) -> bool:
    return bool(PureWindowsPath(file).root) and not os.path.isdir(os.path.dirname(file))  # noqa: PTH112, PTH120


def _shared_end(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))


def _parts(path: str) -> tuple[str, ...]:
    """Split a path of any system, in a form that ignores letter case and how accents are stored."""
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def _names(file: str) -> set[str]:
    return {each for name in _parts(file)[-1:] for each in (name, PurePosixPath(name).stem)}


def _is_date(*times: float) -> bool:
    return any(FIRST_DATE <= time < math.inf for time in times)


class _Sweep:
    """Finds the intervals that hold each of a rising series of values."""

    def __init__(self, intervals: Mapping[int, Interval]) -> None:
        self._intervals = intervals
        self._latest = math.inf
        self._waiting: list[int] = []
        self._open: list[int] = []

    def at(self, value: float) -> list[int]:
        if value < self._latest:
            self._waiting, self._open = sorted(self._intervals, key=self._intervals.__getitem__)[::-1], []
        self._latest = value
        while self._waiting and self._intervals[self._waiting[-1]][0] <= value:
            self._open.append(self._waiting.pop())
        self._open = [row for row in self._open if value < self._intervals[row][1]]
        return self._open
