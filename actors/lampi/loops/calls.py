"""A task that makes calls for others, one at a time."""

import collections
import math
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from outcome import Error, Outcome, Value

from lampi.errors import LampiError
from lampi.loops.nursery import CLOSED, Nursery

T = TypeVar("T")

Reply = Callable[[Outcome[Any]], object]

FOR_THE_CALLER = (Exception, KeyboardInterrupt, SystemExit)
"""What a task passes on to whoever waits for it. Left alone, the last two would stop the whole loop."""


class Calls:
    """A caller who gives up waiting does not leave its call half done. Only the nursery's end cancels one."""

    def __init__(self, nursery: Nursery) -> None:
        self._requests, self._waiting = nursery.open_channel(math.inf)
        self._replies: collections.deque[Reply] = collections.deque()
        nursery.start_soon(self._serve, name="calls")

    def request(self, reply: Reply, function: Callable[..., Awaitable[Any]], *arguments: Any) -> None:
        try:
            self._requests.send_nowait((function, arguments))
            self._replies.append(reply)
        except CLOSED:
            reply(ended())

    async def call(self, function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        outcomes: list[Outcome[T]] = []
        done = anyio.Event()

        def reply(outcome: Outcome[T]) -> None:
            outcomes.append(outcome)
            done.set()

        self.request(reply, function, *arguments)
        await done.wait()
        return outcomes[0].unwrap()

    async def _serve(self) -> None:
        try:
            async for function, arguments in self._waiting:
                try:
                    outcome: Outcome[Any] = Value(await function(*arguments))
                except FOR_THE_CALLER as error:
                    outcome = Error(error)
                self._replies.popleft()(outcome)
        finally:
            self._requests.close()
            for reply in self._replies:
                reply(ended())


def ended() -> Error:
    return Error(LampiError("this run or session has ended; use it inside its `with` block"))
