"""A group of tasks and the channels between them, which all end together."""

import collections
import contextlib
from collections.abc import AsyncIterator
from typing import Any, Generic, Protocol, Self, TypeVar

import anyio
import trio
from anyio.abc import TaskGroup

T = TypeVar("T")
Sent = TypeVar("Sent", contravariant=True)
Received = TypeVar("Received", covariant=True)

CLOSED = (anyio.EndOfStream, anyio.ClosedResourceError, trio.EndOfChannel, trio.ClosedResourceError)
"""What using a channel raises once it has been closed."""
_NO_MORE = (trio.WouldBlock, anyio.WouldBlock, *CLOSED)


class SendChannel(Protocol[Sent]):
    def send_nowait(self, item: Sent, /) -> None: ...
    def close(self) -> None: ...


class ReceiveChannel(Protocol[Received]):
    async def receive(self) -> Received: ...
    def receive_nowait(self) -> Received: ...
    def __aiter__(self) -> AsyncIterator[Received]: ...


class Nursery:
    def __init__(self, tasks: TaskGroup, channels: contextlib.ExitStack) -> None:
        self.start_soon = tasks.start_soon
        self._channels = channels

    def open_channel(self, size: float) -> tuple[SendChannel[Any], ReceiveChannel[Any]]:
        """A channel that holds `size` items. Under trio it is trio's own, which is faster than anyio's."""
        ends: tuple[Any, Any] = (
            trio.open_memory_channel(size)
            if trio.lowlevel.in_trio_task()
            else anyio.create_memory_object_stream(size)
        )
        for end in ends:
            self._channels.callback(end.close)
        return ends


@contextlib.asynccontextmanager
async def open_nursery() -> AsyncIterator[Nursery]:
    """Leaving the block cancels the tasks and closes the channels. A lone error is not put in a group."""
    try:
        with contextlib.ExitStack() as channels:
            async with anyio.create_task_group() as tasks:
                yield Nursery(tasks, channels)
                tasks.cancel_scope.cancel()
        return
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        error = group.exceptions[0]
    raise error


async def receive_all(channel: ReceiveChannel[T]) -> list[T]:
    """Wait for an item, and take it with all others that have come. That saves waking once for each."""
    return [await channel.receive(), *waiting_in(channel)]


def waiting_in(channel: ReceiveChannel[T]) -> list[T]:
    items = []
    try:
        while True:
            items.append(channel.receive_nowait())
    except _NO_MORE:
        return items


class in_bursts(Generic[T]):
    """A channel's items. Unlike the channel itself, it lets no other task run while items are waiting."""

    def __init__(self, channel: ReceiveChannel[T]) -> None:
        self._channel, self._waiting = channel, collections.deque[T]()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if not self._waiting:
            try:
                self._waiting += await receive_all(self._channel)
            except CLOSED:
                raise StopAsyncIteration from None
        return self._waiting.popleft()
