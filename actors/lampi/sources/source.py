"""What every source of frames has in common."""

import abc
import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.tables.cells import NUMERIC
from lampi.tables.times import FIRST_DATE, Time, Timecode, in_seconds, read_time, rounding

DEFAULT_FPS = 25.0


@attrs.frozen
class Skipped:
    """A frame that could not be read. It keeps its place, so later frames keep their numbers."""

    index: int
    source: str
    reason: str

    @property
    def event(self) -> Event:
        return Event("skipped", self.source, self.reason)


@attrs.frozen
class Span:
    """The frames that are wanted: one in every `stride`, from the start up to but not including the end."""

    start_index: int = 0
    start: Time = -math.inf
    end_index: float = math.inf
    end: Time = math.inf
    stride: int = 1
    first: int = 0
    """The frame at which a resumed run continues. The stride is still counted from the start."""
    rate: float | None = None
    """The frames per second of the source, which timecodes need."""

    @classmethod
    def parse(cls, start: int | str | None, end: int | str | None, stride: int, first: int) -> "Span":
        if stride != int(stride) or stride < 1:
            raise InputError(f"stride must be a whole number from 1 up, got {stride!r}")
        start_index, start_time = _position("start", start, -math.inf)
        end_index, end_time = _position("end", end, math.inf)
        end_or_none = math.inf if end_index is None else end_index
        span = cls(start_index or 0, start_time, end_or_none, end_time, int(stride), first)
        return span if Timecode in (type(start_time), type(end_time)) else span.at_rate(None)

    def at_rate(self, rate: float | None) -> "Span":
        """The same frames, in a source with this many frames per second."""
        span = attrs.evolve(self, rate=rate)
        if span.is_past(span.start_index, span.start_time):
            raise InputError("the end must come after the start")
        return span

    @functools.cached_property
    def start_time(self) -> float:
        return in_seconds(self.start, self.rate) - rounding(self.rate)

    @functools.cached_property
    def end_time(self) -> float:
        return in_seconds(self.end, self.rate) - rounding(self.rate)

    def is_before(self, index: int, time: float) -> bool:
        return index < max(self.start_index, self.first) or time < self.start_time

    def is_past(self, index: int, time: float) -> bool:
        return index >= self.end_index or time >= self.end_time

    def takes(self, index: int, time: float) -> bool:
        if self.is_before(index, time) or self.is_past(index, time):
            return False
        return (index - self.start_index) % self.stride == 0

    def indices(self, count: int, fps: float) -> range:
        """The numbers of the wanted frames, in a source of `count` evenly spaced frames."""
        low = max(self.start_index, self.first, math.ceil(max(self.start_time * fps, 0)))
        high = math.ceil(min(count, self.end_index, self.end_time * fps))
        return range(low + (self.start_index - low) % self.stride, high, self.stride)


def _position(name: str, given: object, default: float) -> tuple[int | None, Time]:
    """Read a frame number or a time. A bare number is a frame, so seconds need their unit."""
    text = str(given).strip()
    if given is None or (text.isdecimal() and int(text) < 1e9):
        return None if given is None else int(text), default
    time: Time = math.nan
    with contextlib.suppress(InputError):
        time = read_time(given)
    if isinstance(time, float) and time >= FIRST_DATE:
        raise InputError(f"{name} is a date, {text}; give the time since the first frame, such as 1:30")
    if isinstance(time, float) and (not time >= 0 or NUMERIC.fullmatch(text)):
        raise InputError(
            f"{name} must be a frame number, or a time such as 12.5s, 1:30 or 00:01:30:12, got {given!r}"
        )
    return None, time


class Source(abc.ABC):
    """Frames in order. Iterating blocks; `close` may be called from any thread, and ends it."""

    live = False
    rate: float | None = None
    """The frames per second of a recording."""
    dropped = 0
    """How many frames of a live source were passed over for newer ones."""

    def __init__(self, name: str, length: int | None = None) -> None:
        self.name = name
        self.length = length
        """How many frames to expect, if that is known. A video's own count may be wrong."""
        self.notes: list[str] = []
        """What the user should know about how it was read."""
        self.detectors: dict[str, tuple[float, float]] = {}
        """The detectors whose boxes come with the frames, each with its lowest and highest score."""
        self.history: dict[str, Any] = {}
        """For a trace's header, how the values that come with the frames were measured."""
        self._closed = threading.Event()

    @abc.abstractmethod
    def _frames(self) -> Iterator[Frame | Skipped]: ...

    def __iter__(self) -> Iterator[Frame | Skipped]:
        for frame in self._frames():
            if self._closed.is_set():
                return
            yield frame

    def arrival(self, frame: Frame) -> float:
        """When a frame of a live source arrived, by `time.perf_counter`."""
        return perf_counter()

    def close(self) -> None:
        self._closed.set()


class Recording(Source):
    """A source with an end, in which finding nothing to read is an error."""

    def __init__(self, name: str, span: Span, length: int | None = None) -> None:
        super().__init__(name, length)
        self._span, self.rate = span, span.rate

    def __iter__(self) -> Iterator[Frame | Skipped]:
        any_read, problem = False, "it has no frames in the range asked for"
        for frame in super().__iter__():
            if isinstance(frame, Skipped):
                problem = f"{frame.source}: {frame.reason}" if frame.source != self.name else frame.reason
            else:
                any_read = True
            yield frame
        if not (any_read or self._span.first or self._closed.is_set()):
            raise InputError(f"no frame of {self.name} could be read; {problem}")
