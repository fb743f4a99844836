"""What every source of frames has in common."""

import abc
import math
import re
import threading
from collections.abc import Iterator
from time import perf_counter

import attrs

from lampi.errors import InputError
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame

DEFAULT_FPS = 25.0

_TIME = re.compile(r"(\d+\.?\d*|\.\d+)\s*s|(?:(\d+):)?(\d+):(\d+\.?\d*)")
_ROUNDING = 1e-6  # seconds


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
    start_time: float = -math.inf
    end_index: float = math.inf
    end_time: float = math.inf
    stride: int = 1
    first: int = 0
    """The frame at which a resumed run continues. The stride is still counted from the start."""

    @classmethod
    def parse(cls, start: int | str | None, end: int | str | None, stride: int, first: int) -> "Span":
        if stride != int(stride) or stride < 1:
            raise InputError(f"stride must be a whole number from 1 up, got {stride!r}")
        start_index, start_time = _position("start", start)
        end_index, end_time = _position("end", end)
        span = cls(
            start_index or 0,
            -math.inf if start_time is None else start_time - _ROUNDING,
            math.inf if end_index is None else end_index,
            math.inf if end_time is None else end_time - _ROUNDING,
            int(stride),
            first,
        )
        if span.is_past(span.start_index, span.start_time):
            raise InputError(f"the end, {end}, must come after the start, {start or 0}")
        return span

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


def _position(name: str, given: int | str | None) -> tuple[int | None, float | None]:
    """A frame number or a time."""
    if given is None:
        return None, None
    text = str(given).strip()
    if text.isdecimal():
        return int(text), None
    if not (time := _TIME.fullmatch(text)):
        raise InputError(f"{name} must be a frame number, or a time such as 12.5s or 1:30, got {given!r}")
    seconds, hours, minutes, rest = (float(part or 0) for part in time.groups())
    return None, seconds + 3600 * hours + 60 * minutes + rest


class Source(abc.ABC):
    """Frames in order. Iterating blocks; `close` may be called from any thread, and ends it."""

    live = False
    dropped = 0
    """How many frames of a live source were passed over for newer ones."""

    def __init__(self, name: str, length: int | None = None) -> None:
        self.name = name
        self.length = length
        """How many frames to expect, if that is known. A video's own count may be wrong."""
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
        self._span = span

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
