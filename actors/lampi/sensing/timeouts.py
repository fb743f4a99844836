"""Timeouts for plugins, which run on a thread that can be left behind when one of them hangs.

Handing each call to the thread by itself would cost more than most plugins do. So the thread gets all the
work of a frame at once, and a task watches the clock. If a call hangs, a new thread does that work again
from the top. The calls that had already ended are not made again: their outcomes are replayed.
"""

import collections
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import attrs

from lampi.loops.worker import Worker

T = TypeVar("T")

_Outcome = tuple[Any, BaseException | None]
"""What a call returned, or else what it raised."""


class Hung(Exception):
    """Raised in place of a call that ran out of time."""

    @classmethod
    def after(cls, timeout: float) -> "Hung":
        return cls(f"no answer within {timeout:g} s")


class _LeftBehind(BaseException):
    """Ends the work of a thread whose call returned too late."""


@attrs.define
class _Attempt:
    """One thread's try at the work."""

    outcomes: list[_Outcome]
    calls: int = 0
    calling: tuple[str, float, float] | None = None
    """The name, starting time and timeout of the call that is under way."""
    given_up: bool = False
    lock: threading.Lock = attrs.Factory(threading.Lock)


class TimedCalls:
    """With no `shortest_timeout`, nothing is watched, and the work is done in the event loop itself."""

    def __init__(self, shortest_timeout: float | None) -> None:
        self.seconds: collections.defaultdict[str, float] = collections.defaultdict(float)
        """The time spent in the calls of each name."""
        self._patience = shortest_timeout and min(shortest_timeout / 4, 0.25)
        self._worker = Worker("lampi plugins")
        self._attempt = _Attempt([])
        self._left_behind: list[tuple[str, Worker]] = []

    async def run(self, work: Callable[[], T]) -> T:
        """Do `work` on the thread. It may be started again, so it must change nothing except by `call`."""
        outcomes: list[_Outcome] = []
        while True:
            attempt = self._attempt = _Attempt(outcomes)
            if self._patience is None:
                return work()
            job = self._worker.submit(work)
            job.block_briefly()
            while not (job.is_done or self._give_up_if_overdue(attempt)):
                with anyio.move_on_after(self._patience):
                    await job.wait()
            if not attempt.given_up:
                return job.outcome.unwrap()

    def call(self, name: str, function: Callable[[], Any], timeout: float, most_stuck: int) -> Any:
        """Call a function from within `work`. Raises `Hung` if it is too slow, or too many are stuck."""
        attempt = self._attempt
        if attempt.calls == len(attempt.outcomes):
            if self._left_behind and self._stuck(name) >= most_stuck:
                attempt.outcomes.append((None, Hung("still busy with an earlier frame")))
            else:
                self._call_now(attempt, name, function, timeout)
        result, error = attempt.outcomes[attempt.calls]
        attempt.calls += 1
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        self._attempt.given_up = True
        self._worker.close()

    def _call_now(self, attempt: _Attempt, name: str, function: Callable[[], Any], timeout: float) -> None:
        started = time.perf_counter()
        attempt.calling = name, started, timeout
        try:
            outcome: _Outcome = function(), None
        except BaseException as error:
            outcome = None, error
        with attempt.lock:
            if attempt.given_up:
                raise _LeftBehind
            attempt.calling = None
            attempt.outcomes.append(outcome)
        self.seconds[name] += time.perf_counter() - started

    def _give_up_if_overdue(self, attempt: _Attempt) -> bool:
        with attempt.lock:
            if attempt.calling is None:
                return False
            name, started, timeout = attempt.calling
            if (spent := time.perf_counter() - started) < timeout:
                return False
            attempt.given_up = True
        attempt.outcomes.append((None, Hung.after(timeout)))
        self.seconds[name] += spent
        self._worker.close(wait=False)
        self._left_behind.append((name, self._worker))
        self._worker = Worker("lampi plugins")
        return True

    def _stuck(self, name: str) -> int:
        """How many calls with this name were left behind and have not returned yet."""
        self._left_behind = [(stuck, worker) for stuck, worker in self._left_behind if worker.is_alive]
        return sum(stuck == name for stuck, _ in self._left_behind)
