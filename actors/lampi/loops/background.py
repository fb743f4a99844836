"""An `async with` block for a caller who only wrote `async for`."""

import asyncio
import contextlib
import contextvars

import anyio
import trio

from lampi.loops.worker import way_into_loop

_running: set[asyncio.Task[None]] = set()  # asyncio itself keeps only weak references to its tasks


class Background:
    """Stays inside a block, in a task of the caller's loop.

    An iterator must not hold a nursery open in its caller's task, because `break` would never leave it.
    """

    def __init__(self, block: contextlib.AbstractAsyncContextManager[object]) -> None:
        self._entered, self._leaving, self._left = anyio.Event(), anyio.Event(), anyio.Event()
        self._in_loop = way_into_loop()
        self._error: Exception | None = None
        if trio.lowlevel.in_trio_task():
            trio.lowlevel.spawn_system_task(self._stay, block, context=contextvars.copy_context())
        else:
            _running.add(task := asyncio.create_task(self._stay(block)))
            task.add_done_callback(_running.discard)

    async def entered(self) -> None:
        await self._entered.wait()
        self.raise_error()

    async def leave(self) -> None:
        self._leaving.set()
        await self._left.wait()

    def raise_error(self) -> None:
        """Raise what the block raised, if anything."""
        if self._error:
            raise self._error

    def leave_soon(self) -> None:
        """Leave the block without waiting. Any thread may call this."""
        self._in_loop(self._leaving.set)

    async def _stay(self, block: contextlib.AbstractAsyncContextManager[object]) -> None:
        try:
            async with block:
                self._entered.set()
                await self._leaving.wait()
        except Exception as error:
            self._error = error
        finally:
            self._entered.set()
            self._left.set()
