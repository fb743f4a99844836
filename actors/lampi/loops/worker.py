"""A thread for blocking work that a task waits for."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio
import trio

T = TypeVar("T")

_SECONDS_TO_STOP = 2.0


class Worker:
    """Calls functions in order, always on the same thread, since many libraries tie their objects to one.

    Unlike the threads of an executor, it does not keep the process alive if a function never returns.
    """

    def __init__(self, name: str) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def submit(self, function: Callable[[], T]) -> tuple[Future[T], anyio.Event]:
        """The outcome to come, and an event of the caller's loop that is set when it has come."""
        outcome, done, in_loop = Future[T](), anyio.Event(), way_into_loop()
        outcome.add_done_callback(lambda _: in_loop(done.set))
        self._jobs.put((function, outcome))
        return outcome, done

    async def call(self, function: Callable[[], T]) -> T:
        outcome, done = self.submit(function)
        await done.wait()
        return outcome.result()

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
            function, outcome = job
            try:
                outcome.set_result(function())
            except BaseException as error:
                outcome.set_exception(error)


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
