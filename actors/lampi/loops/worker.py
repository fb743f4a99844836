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

OWN_LOOP = "lampi loop"
"""The name of a thread that runs an event loop for a caller who is not async."""

_SECONDS_TO_STOP, _BRIEFLY = 2.0, 0.01


class Job(Generic[T]):
    """A function for a worker to call."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self.is_done = False
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self._wake: Callable[[], None] | None = None

    def run(self) -> None:
        self.outcome, self.is_done = outcome.capture(self._function), True
        self._unfinished.release()
        if self._wake:
            self._wake()

    def block_briefly(self) -> None:
        """Hold up the loop while a short job runs, if the loop is lampi's own and nobody else needs it.

        That is quicker than being woken, and than taking turns with the job at the interpreter's lock.
        """
        if threading.current_thread().name == OWN_LOOP:
            self._unfinished.acquire(timeout=_BRIEFLY)

    def blocking_result(self) -> T:
        """`result`, for a thread."""
        self._unfinished.acquire()
        return self.outcome.unwrap()

    async def wait(self) -> None:
        """By the time this returns, the loop has made all the calls that the job asked of it."""
        done, in_loop = anyio.Event(), way_into_loop()
        self._wake = lambda: in_loop(done.set)
        if self.is_done:
            self._wake()
        await done.wait()

    async def result(self) -> T:
        await self.wait()
        return self.outcome.unwrap()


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
