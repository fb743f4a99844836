"""Finding the rows of labels or evidence that each frame of a source has."""

import collections
import functools
import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from lampi.errors import InputError
from lampi.tables.cells import cell_text
from lampi.tables.file_names import Footage, names_of
from lampi.tables.places import Place, Places
from lampi.tables.times import FIRST_DATE, in_seconds, rounding

Interval = tuple[float, float]
"""It holds its start, but not its end."""
Reach = Callable[[Sequence[float]], Iterable[Interval]]
"""Gives the interval that each of some rising times stands for."""


class Join:
    """The rows of a table that are about one source. `reach` says what a row with a single time covers."""

    def __init__(self, places: Places, footage: Footage, reach: Reach) -> None:
        self._places, self._footage = places, footage
        self.by_picture: dict[str, list[int]] = collections.defaultdict(list)
        self.rows: dict[int, Place] = {}
        """The other rows, which are about the source itself."""
        sources, our_videos = places.by_file.meaning(footage), places.by_video.meaning(footage)
        pictures = places.by_file.inside(footage, sources)
        is_neighbour = functools.cache(lambda it: footage.path and os.path.isdir(footage.path.parent / it))  # noqa: PTH112
        for at in sorted(
            at for file in ("", *sources, *pictures) for at in places.by_file.rows.get(file, ())
        ):
            place = places.each[at]
            if place.video and place.video not in our_videos and (our_videos or is_neighbour(place.video)):
                continue
            if place.is_partial and not place.file and places.has_parts_of_files:
                raise InputError(f"{places.describe(at)} names no file, unlike other rows; fill it in")
            if place.file in sources if place.file else place.is_partial:
                if place.fault:
                    raise InputError(f"row {at + 1}: {place.fault}")
                self.rows[at] = place
                places.used.update(place.columns)
            elif picture := pictures.get(place.file):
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
        named = (
            [at for name in names_of(source) for at in self.by_picture.get(name, ())]
            if self.by_picture
            else []
        )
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
