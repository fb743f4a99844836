"""A thread for blocking work that a task waits for."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import anyio
import outcome
import trio

T = TypeVar("T")

_SECONDS_TO_STOP = 2.0


class Job(Generic[T]):
    """A function for a worker to call. `done` is an event of the loop that made the job."""

    def __init__(self, function: Callable[[], T]) -> None:
        self.done = anyio.Event()
        self._function, self._in_loop = function, way_into_loop()

    def run(self) -> None:
        self._outcome = outcome.capture(self._function)
        self._in_loop(self.done.set)

    async def result(self) -> T:
        if not self.done.is_set():
            await self.done.wait()
        return self._outcome.unwrap()


class Worker:
    """Calls functions in order, always on the same thread, since many libraries tie their objects to one.

    Unlike the threads of an executor, it does not keep the process alive if a function never returns.
    """

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[Job[Any] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, function: Callable[[], T]) -> Job[T]:
        self._jobs.put(job := Job(function))
        return job

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self, wait: bool = True) -> None:
        """End after the present job. Waiting is safer, since exiting inside a C library can crash Python."""
        self._jobs.put(None)
        if wait:
            self._thread.join(_SECONDS_TO_STOP)

    def _work(self) -> None:
        while job := self._jobs.get():
            job.run()


def way_into_loop() -> Callable[[Callable[[], object]], None]:
    """A function by which any thread can have the present loop call something, unless that loop has ended."""
    call_soon: Callable[[Callable[[], object]], object] = (
        trio.lowlevel.current_trio_token().run_sync_soon
        if trio.lowlevel.in_trio_task()
        else asyncio.get_running_loop().call_soon_threadsafe
    )

    def in_loop(function: Callable[[], object]) -> None:
        with contextlib.suppress(RuntimeError):  # which both kinds of loop raise once they have ended
            call_soon(function)

    return in_loop
