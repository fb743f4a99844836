"""Pacing a source like a camera, so that a slow reader always gets the newest frame."""

import collections
import threading
from collections.abc import Iterator
from time import perf_counter

import attrs

from lampi.sensing.frame import Frame
from lampi.sources.source import Skipped, Source

_REMEMBERED = 256


class Live(Source):
    """Reads another source in a thread, waits until each frame is due, and keeps only the newest frame."""

    live = True

    def __init__(self, source: Source) -> None:
        super().__init__(source.name, source.length)
        self._source, self.detectors, self.notes = source, source.detectors, source.notes
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._skipped: collections.deque[Skipped] = collections.deque(maxlen=_REMEMBERED)
        self._ended = False
        self._failure: BaseException | None = None
        self._newest_arrival = 0.0
        self._arrivals: dict[int, float] = {}

    def arrival(self, frame: Frame) -> float:
        return self._arrivals.get(frame.index, perf_counter())

    def close(self) -> None:
        super().close()
        self._source.close()
        with self._changed:
            self._changed.notify_all()

    def _frames(self) -> Iterator[Frame | Skipped]:
        reader = threading.Thread(target=self._read, name="lampi live source", daemon=True)
        reader.start()
        try:
            while item := self._take():
                yield item
        finally:
            self.close()
            reader.join(0.2)  # a decoder still running at exit can crash the interpreter
        if self._failure:
            raise self._failure

    def _take(self) -> Frame | Skipped | None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._newest or self._skipped or self._ended or self._closed.is_set()
            )
            if self._skipped and not (self._newest and self._newest.index < self._skipped[0].index):
                return self._skipped.popleft()
            frame, self._newest = self._newest, None
            if frame:
                self._arrivals[frame.index] = self._newest_arrival
                if len(self._arrivals) > _REMEMBERED:
                    del self._arrivals[next(iter(self._arrivals))]
            return frame

    def _read(self) -> None:
        try:
            self._pace()
        except BaseException as error:
            self._failure = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _pace(self) -> None:
        origin, latest = None, 0.0
        for item in self._source:
            if isinstance(item, Frame):
                if origin is None or item.time < latest:
                    origin = perf_counter() - item.time
                latest = item.time
                if self._closed.wait(origin + item.time - perf_counter()):
                    return
            self._offer(item)

    def _offer(self, item: Frame | Skipped) -> None:
        with self._changed:
            if isinstance(item, Skipped):
                self._skipped.append(item)
            else:
                if self._newest:
                    self.dropped += 1
                    item = attrs.evolve(item, cut=True) if self._newest.cut else item
                self._newest, self._newest_arrival = item, perf_counter()
            self._changed.notify_all()
