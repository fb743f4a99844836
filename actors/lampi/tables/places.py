"""Which frames a row of labels or evidence is about, as its columns say."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.tables.cells import NO_VALUE, cell_text, number
from lampi.tables.file_names import FileNames
from lampi.tables.headers import words_and_unit
from lampi.tables.times import PER_SECOND, Time, Timecode, read_seconds, read_time

FILES = ("file", "path", "image", "img", "picture", "video", "movie", "recording", "clip", "source", "folder")
"""The words for a file. If a row has several, the first one says which file it is about."""

_EDGES = {
    "start": {"start", "begin", "first", "from", "onset", "in"},
    "end": {"end", "stop", "finish", "last", "to", "until", "offset", "out"},
    "duration": {"duration", "length"},
}
_FRAME_WORDS = {"frame", "frames"}
_TIME_WORDS = {"time", "t", "timestamp", "stamp", "timecode", "tc", "datetime", "elapsed", "epoch", "utc"}
_IDLE_WORDS = {"index", "idx", "number", "num", "no", "nr", "id", "code", "date", "unix", "pts", "video"}
_RUN_TOGETHER = re.compile(r"^(start|end|frame(?!s$))(?=\w)")
_ORIGIN = re.compile(r"(?:\b(?:from|since) +(.+)|([01])[- ](?:based|indexed))$", re.IGNORECASE)
_CLOCK_UNIT = re.compile(r"[a-z:]+:s\S*")
_FRAME_RANGE = re.compile(r"(\d+)\s*(?:-|–|\.\.|to)\s*(\d+)")
_STRETCH = re.compile(r"\d+:\d.*|[\d.,]+s?\s*(?:-|–|\.\.|to)\s*[\d.,]+s?")

Row = Mapping[str, Any]


@attrs.frozen
class Heading:
    """What the name of a column says, as in `Start frame`, `End (s)` or `frame (from 1)`."""

    name: str
    role: str
    """One of "at", "start", "end" and "duration"."""
    counts: str | None
    """Either "frames" or "time". It is None for a bare name such as `start`."""
    unit: str | None = None
    origin: str | None = None
    """The frame number or the time that the first frame has."""

    def time(self, cell: Any) -> Time:
        self._check_unit(PER_SECOND)
        time = read_time(cell, self.unit)
        if self.origin is None or self.role == "duration":
            return time
        if isinstance(time, Timecode):
            raise InputError(f"timecodes count from the first frame, unlike column {self.name!r}")
        return time - read_seconds(self.origin)

    def frame(self, text: str) -> float:
        self._check_unit(_IDLE_WORDS)
        try:
            value = number(text) - (0 if self.role == "duration" else number(self.origin or "0"))
        except InputError:
            value = math.nan
        if not value.is_integer():
            raise InputError(f"expected a frame number in column {self.name!r}, got {text!r:.60}")
        return value

    def _check_unit(self, known: Collection[str]) -> None:
        if self.unit and self.unit not in known:
            raise InputError(f"the unit of column {self.name!r} is not known; write (s), (ms) or (frames)")


def heading(name: str) -> Heading | None:
    """Understand the name of a column of frame numbers or times. Any other name gives None."""
    words, unit = words_and_unit(name)
    origin, unit = _ORIGIN.search(unit), _ORIGIN.sub("", unit).strip(" ,").casefold()
    found = {part for word in words for part in _RUN_TOGETHER.sub(r"\1 ", word).split()} - _IDLE_WORDS
    if unit in _FRAME_WORDS | _TIME_WORDS or _CLOCK_UNIT.fullmatch(unit):
        found, unit = found | {"frame" if unit in _FRAME_WORDS else "time"}, ""
    if words and words[-1] in PER_SECOND and (words[1:] or words[0] in ("sec", "secs", "seconds")):
        found, unit = (found - set(words[-2:] if "in" in words[1:] else words[-1:])) | {"time"}, words[-1]
    role = next((role for role, names in _EDGES.items() if found & names), "at")
    if not found or found - _FRAME_WORDS - _TIME_WORDS - _EDGES.get(role, set()):
        return None
    counts = (
        "time" if found & _TIME_WORDS or unit in PER_SECOND else "frames" if found & _FRAME_WORDS else None
    )
    return Heading(name, role, counts, unit or None, (origin[1] or origin[2]) if origin else None)


def heading_of_times(name: str) -> Heading:
    """Understand a column that is known to hold times, whatever its name."""
    return heading(name) or Heading(name, "at", "time", words_and_unit(name)[1].casefold() or None)


def file_rank(name: str) -> int | None:
    """Return the position in `FILES` of a column such as `File name` or `video_id`, or else None."""
    word = re.sub("(?<=.)(file)?(name|path|id)?$", "", "".join(words_and_unit(name)[0]), count=1)
    word = re.sub("^(source|src|original|orig|input)(?=.)", "", word)
    return FILES.index(word) if word in FILES else None


def names_a_place(name: str) -> bool:
    return file_rank(name) is not None or heading(name) is not None


@attrs.frozen
class Place:
    """The frames of one row. With only a file, it is about all the frames of that file."""

    file: str = ""
    frames: tuple[float, float] | None = None
    """The first frame and the last."""
    moment: Time | None = None
    span: tuple[Time, Time] | None = None
    """The start, and the end that is left out."""
    lasts: bool = False
    """Whether the end of `span` counts from its start."""
    video: str = ""
    """What a second column of files says, such as the video or folder that a picture is from."""
    columns: tuple[str, ...] = ()
    """The columns that gave its frames or times."""
    fault: str = ""
    """Why they cannot be read. That does not matter if `file` is a picture, since its name decides alone."""

    @property
    def is_partial(self) -> bool:
        return bool(self.columns)


class Places:
    """The place of each row of a table. Columns in `taken` are labels or evidence, whatever their names."""

    def __init__(self, rows: Sequence[Row], taken: Collection[str]) -> None:
        self.rows = rows
        self.columns = list(dict.fromkeys(name for row in rows for name in row))
        free = [name for name in self.columns if name not in taken]
        ranks = {name: rank for name in free if (rank := file_rank(name)) is not None}
        self.files = sorted(ranks, key=ranks.__getitem__)
        self.headings = _headings(free)
        self.names = [*self.files, *(each.name for each in self.headings.values())]
        """The columns that can say which frames a row is about."""
        if not self.names:
            raise InputError(
                "it needs a column that says which frames a row is about: frame, time or file, "
                f"or start and end; it has {', '.join(map(repr, self.columns))}"
            )
        self.used: set[str] = set()
        """Those of `names` that decided the place of some row. Joining the rows to a source adds to them."""
        self.each = list(map(self._read, rows))
        self.by_file = FileNames(place.file for place in self.each)
        self.by_video = FileNames(place.video for place in self.each)
        self.has_parts_of_files = any(place.file and place.is_partial for place in self.each)

    def describe(self, at: int) -> str:
        cells = ((name, cell_text(self.rows[at].get(name))) for name in self.names)
        return f"row {at + 1} ({', '.join(f'{name} {cell!r}' for name, cell in cells if cell) or 'blank'})"

    def refuse_doubtful(self, others: Collection[str], whole: Collection[int]) -> None:
        """Refuse to give the rows `whole` to a whole video if a column in `others` may say which frames."""
        if (
            whole
            and (partial := next((at for at, place in enumerate(self.each) if place.is_partial), -1)) >= 0
        ):
            raise InputError(
                f"{self.describe(min(whole))} names no frame or time, unlike row {partial + 1}; "
                "fill it in, with a start of 0 if the whole video is meant"
            )
        for name in self.files[1:] if whole else ():
            if any(_STRETCH.fullmatch(cell_text(self.rows[at].get(name))) for at in whole):
                raise InputError(f"column {name!r} seems to hold times; give them in columns start and end")
        roles = {role for role, _ in self.headings}
        is_open = ("start" in roles) != bool(roles & {"end", "duration"}) and "at" not in roles
        is_open &= any(each.name in self.used for each in self.headings.values())
        for name in others if is_open or (whole and not {"start", "end"} <= roles) else ():
            cells = list(filter(None, (cell_text(row.get(name)) for row in self.rows)))
            if 2 * sum(bool(re.search(r"\d", cell)) for cell in cells) > len(cells):
                raise InputError(
                    f"column {name!r} is not understood, and may say which frames are meant. If so, name it "
                    "frame, time, start or end. If not, remove it, or add empty columns start and end"
                )

    def _read(self, row: Row) -> Place:
        named = [name for name in self.files if cell_text(row.get(name))]
        self.used.update(named[:1])
        file, video, *_ = [*(cell_text(row[name]) for name in named), "", ""]
        for counts, read in (("frames", _by_frames), ("time", _by_time)):
            cells = {
                role: (each, row[each.name])
                for (role, kind), each in self.headings.items()
                if kind == counts and cell_text(row.get(each.name)).casefold() not in NO_VALUE
            }
            if "start" not in cells or "end" in cells:
                cells.pop("duration", None)
            if len(cells) > 1:
                cells.pop("at", None)
            if cells:
                columns = tuple(each.name for each, _ in cells.values())
                try:
                    return Place(file, video=video, columns=columns, **read(cells))
                except InputError as error:
                    return Place(file, video=video, columns=columns, fault=str(error))
        return Place(file, video=video)


_Cells = Mapping[str, tuple[Heading, Any]]


def _headings(names: Sequence[str]) -> dict[tuple[str, str], Heading]:
    """Key the headings by their role and by what they count."""
    found = [each for each in map(heading, names) if each]
    ranges = {each.counts for each in found if each.role != "at"} - {None}
    bare = "frames" if ranges == {"frames"} else "time"  # as the `end` beside a `start_frame` is
    headings: dict[tuple[str, str], Heading] = {}
    for each in sorted(found, key=lambda each: not _is_usual(each)):
        first = headings.setdefault((each.role, each.counts or bare), each)
        if first is not each and not _is_usual(first):
            raise InputError(f"columns {first.name!r} and {each.name!r} say the same; keep only one of them")
    for (role, counts), each in headings.items():
        closed = any((other, counts) in headings for other in ("end", "duration"))
        if role == "start" and not closed and (ends := [e for e in found if e.role in ("end", "duration")]):
            raise InputError(f"columns {each.name!r} and {ends[0].name!r} must both hold frames or times")
    # The `end` beside a `start (ms)` is in milliseconds too.
    ranged = {key: each for key, each in headings.items() if key[0] != "at" and key[1] == "time"}
    unit = next((each.unit for each in ranged.values() if each.unit), None)
    return headings | {key: attrs.evolve(each, unit=each.unit or unit) for key, each in ranged.items()}


def _is_usual(heading: Heading) -> bool:
    return bool(re.fullmatch("frame|time|(start|end)(_frame|_time)?", heading.name, re.IGNORECASE))


def _by_frames(cells: _Cells) -> dict[str, Any]:
    texts = {role: (column, cell_text(cell)) for role, (column, cell) in cells.items()}
    if "at" in texts:
        column, text = texts.pop("at")
        first, last = both.groups() if (both := _FRAME_RANGE.fullmatch(text)) else (text, text)
        texts = {"start": (column, first), "end": (column, last)}
    read = {role: column.frame(text) for role, (column, text) in texts.items()}
    start = read.get("start", -math.inf)
    end = start + read["duration"] - 1 if "duration" in read else read.get("end", math.inf)
    if end < start:
        raise InputError(f"it ends at frame {end:.0f}, before it starts at {start:.0f}")
    return {"frames": (start, end)}


def _by_time(cells: _Cells) -> dict[str, Any]:
    read = {role: column.time(cell) for role, (column, cell) in cells.items()}
    if "at" in read:
        return {"moment": read["at"]}
    end = read.get("duration", read.get("end", math.inf))
    return {"span": (read.get("start", -math.inf), end), "lasts": "duration" in read}
