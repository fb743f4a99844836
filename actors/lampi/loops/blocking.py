"""The one way in for callers who are not async."""

import atexit
import contextlib
import queue
import threading
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import anyio
from outcome import Outcome

from lampi.loops.background import Background
from lampi.loops.calls import Calls, ended
from lampi.loops.nursery import open_nursery
from lampi.loops.worker import OWN_LOOP, way_into_loop

T = TypeVar("T")

BACKENDS = ("trio", "asyncio")


class OwnLoop:
    """An event loop in a thread of its own.

    Unlike anyio's blocking portal, it may also be called from a thread where trio is running.
    """

    def __init__(self, backend: str = "trio") -> None:
        self._block: Background | None = None
        self._closed = False
        started = threading.Event()
        self._thread = threading.Thread(
            target=lambda: anyio.run(self._serve, started, backend=backend), name=OWN_LOOP, daemon=True
        )
        self._thread.start()
        started.wait()
        atexit.register(self.close)  # any later, Python would have frozen the thread, and closing would hang

    def call(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Wait for an async function. If Ctrl-C ends the wait, it goes on until the loop is closed."""
        if self._closed:
            ended().unwrap()
        replies: queue.SimpleQueue[Outcome[T]] = queue.SimpleQueue()
        self._in_loop(lambda: self._calls.request(replies.put, function, *arguments))
        return replies.get().unwrap()

    def enter(self, block: contextlib.AbstractAsyncContextManager[object]) -> None:
        """Enter an `async with` block, and stay in it until the loop is closed."""

        async def enter() -> None:
            self._block = Background(block)
            await self._block.entered()

        self.call(enter)

    def close(self, wait: bool = True) -> None:
        """Cancel the calls and leave the block. Do not `wait` for a loop that a plugin may be blocking."""
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        self._in_loop(self._closing.set)
        if wait:
            self._thread.join()
            if self._block:
                self._block.raise_error()

    async def _serve(self, started: threading.Event) -> None:
        self._in_loop, self._closing = way_into_loop(), anyio.Event()
        async with open_nursery() as nursery:
            self._calls = Calls(nursery)
            started.set()
            await self._closing.wait()
        if self._block:
            await self._block.leave()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
