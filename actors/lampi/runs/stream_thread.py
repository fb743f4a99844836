"""The node tasks on an event loop of their own, so that any caller may use them, inside a loop or not."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Self

import anyio

from lampi.inference.evidence import Findings
from lampi.inference.record import Propagation, Slot
from lampi.inference.stream import open_stream
from lampi.model.model import Model
from lampi.model.table import Floats

IN_FLIGHT = 4
BACKENDS = ("trio", "asyncio")

Frames = Sequence[tuple[Sequence[Findings], float | None]]
"""For each frame, the findings of each candidate and the seconds since the frame before."""


class StreamThread:
    def __init__(self, model: Model, backend: str, carried: Floats | None) -> None:
        self._requests: queue.SimpleQueue[tuple[Frames, Future[Any]] | None] = queue.SimpleQueue()
        self._failure: BaseException | None = None
        self._answer: Future[Any] = Future()
        started = self._answer
        self._thread = threading.Thread(
            target=self._run, args=(model, backend, carried), name="lampi node tasks", daemon=True
        )
        self._thread.start()
        self.slots: tuple[Slot, ...] = started.result()

    def propagate(self, frames: Frames) -> list[Propagation]:
        """Send up to IN_FLIGHT successive frames through the tasks, overlapping where they can."""
        if self._failure:
            raise self._failure
        answer: Future[list[Propagation]] = Future()
        self._requests.put((frames, answer))
        return answer.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._requests.put(None)
        self._thread.join()

    def _run(self, model: Model, backend: str, carried: Floats | None) -> None:
        try:
            anyio.run(self._serve, model, carried, backend=backend)
        except BaseException as error:
            self._failure = error
            while isinstance(self._failure, BaseExceptionGroup):
                self._failure = self._failure.exceptions[0]
            if not self._answer.done():
                self._answer.set_exception(self._failure)

    async def _serve(self, model: Model, carried: Floats | None) -> None:
        async with open_stream(model, IN_FLIGHT, carried) as stream:
            self._answer.set_result(stream.slots)
            # Blocking is safe here: the loop is ours alone, and between requests every task is idle.
            while request := self._requests.get():
                frames, self._answer = request
                for candidates, elapsed in frames:
                    await stream.send(candidates, elapsed)
                self._answer.set_result([await stream.receive() for _ in frames])
