"""A bounded queue with a thread that fills it, so that the stages of a run overlap."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_SECONDS_TO_STOP = 2.0
_FRAMES_DECODED_AHEAD = 4


class _End:
    def __init__(self, error: BaseException | None = None) -> None:
        self.error = error


class Ahead(Generic[T]):
    """Runs `produce` in a thread, with at most `size` of its items waiting or in the taker's hands.

    It is given a function that hands over an item, waits for room, and says whether to go on. With a size
    of 1, nothing is produced until it is asked for, as a live source needs.
    """

    def __init__(self, produce: Callable[[Callable[[T], bool]], object], size: int, name: str) -> None:
        self._ready: queue.SimpleQueue[T | _End] = queue.SimpleQueue()
        self._room = threading.Semaphore(size)
        self._lent = 0
        self._end: _End | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._fill, args=(produce,), name=name, daemon=True)
        self._thread.start()

    def take(self, most: int = 1, timeout: float | None = None) -> list[T] | None:
        """Up to `most` items, or those that came within `timeout`. None when all are gone."""
        deadline = None if timeout is None else time.monotonic() + timeout
        if self._lent:
            self._room.release(self._lent)
        taken: list[T] = []
        while self._end is None and len(taken) < most:
            try:
                item = self._ready.get(timeout=deadline and max(deadline - time.monotonic(), 0))
            except queue.Empty:
                break
            if isinstance(item, _End):
                self._end = item
            else:
                taken.append(item)
        self._lent = len(taken)
        if taken or self._end is None:
            return taken
        if self._end.error:
            raise self._end.error
        return None

    def __iter__(self) -> Iterator[T]:
        while taken := self.take():
            yield from taken

    def __enter__(self) -> "Ahead[T]":
        return self

    def __exit__(self, *_: Any) -> None:
        self._closed = True
        self._room.release()
        self._ready.put(_End())
        self._thread.join(_SECONDS_TO_STOP)  # a thread killed inside a library at exit can abort the process

    def _put(self, item: T) -> bool:
        self._ready.put(item)
        self._room.acquire()
        return not self._closed

    def _fill(self, produce: Callable[[Callable[[T], bool]], object]) -> None:
        try:
            self._room.acquire()
            produce(self._put)
        except BaseException as error:
            self._ready.put(_End(error))
        else:
            self._ready.put(_End())


def decoded_ahead(frames: Iterable[T]) -> Ahead[T]:
    """A source's frames, read in a thread of their own."""
    return Ahead(lambda put: all(map(put, frames)), _FRAMES_DECODED_AHEAD, "lampi decoding")
