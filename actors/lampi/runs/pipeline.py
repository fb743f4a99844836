"""A run's pipeline: a task for each stage, joined by channels, in one nursery.

    read -> sense -> node tasks -> judge -> take (which records, in the caller's task)

A frame needs a free place to be read, and keeps it until the caller asks for the next result. So memory does
not grow with the source, and no channel is ever full.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, Self

import anyio
import attrs

from lampi.errors import InputError
from lampi.inference.evidence import Findings
from lampi.loops.blocking import FOR_THE_CALLER
from lampi.loops.nursery import CLOSED, ReceiveChannel, SendChannel
from lampi.loops.worker import Worker
from lampi.results.result import Result
from lampi.runs.stages import IN_FLIGHT, Sensed, Stages
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sources.source import Skipped, Source

STALLED_ADVICE = "hold"

_Judged = tuple[Frame, Result]
_NoFrame = Skipped | BaseException
"""What the later stages pass on untouched. An error thus reaches the caller after the frames before it."""


class Pipeline:
    def __init__(
        self, stages: Stages, source: Source, outside: Callable[[Frame], Findings], stall_after: float
    ) -> None:
        self.frame: Frame | None = None
        """The picture that the latest result is about."""
        self._stages, self._source, self._outside = stages, source, outside
        self._stall_after = stall_after if source.live else None
        self._decoder = Worker("lampi decoding")
        self._latest: Result | None = None
        self._holds_place = self._stalled = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        # A live source has one place, so that its newest frame is taken only when the caller is ready for it.
        self._places = anyio.Semaphore(1 if self._source.live else IN_FLIGHT)
        async with self._stages.running() as nursery:
            # Besides the frames, each stage may send one error.
            frames, sensed, judged = (nursery.open_channel(IN_FLIGHT + 3) for _ in range(3))
            self._judged: ReceiveChannel[_Judged | _NoFrame] = judged[1]
            nursery.start_soon(self._stage, self._read, frames[0], name="source")
            nursery.start_soon(self._stage, self._sense, sensed[0], frames[1], name="sensing")
            nursery.start_soon(self._stage, self._judge, judged[0], sensed[1], name="rules")
            yield

    async def _stage(
        self, work: Callable[..., Awaitable[None]], output: SendChannel[Any], *inputs: Any
    ) -> None:
        try:
            await work(output, *inputs)
        except FOR_THE_CALLER as error:
            output.send_nowait(error)
        output.close()

    async def _read(self, frames: SendChannel[Frame | _NoFrame]) -> None:
        source = iter(self._source)

        def decode() -> Frame | Skipped | None:
            with self._stages.summary.timing("reading"):
                return next(source, None)

        while True:
            await self._places.acquire()
            if (frame := await self._decoder.call(decode)) is None:
                return
            frames.send_nowait(frame)

    async def _sense(
        self, sensed: SendChannel[Sensed | _NoFrame], frames: ReceiveChannel[Frame | _NoFrame]
    ) -> None:
        async for frame in frames:
            if isinstance(frame, _NoFrame):
                sensed.send_nowait(frame)
            elif frame.index > self._stages.last_reasoned:
                sensed.send_nowait(await self._stages.sense(frame, self._outside(frame)))
            else:
                await self._stages.sensor.measure(frame)
                self._places.release()

    async def _judge(
        self, judged: SendChannel[_Judged | _NoFrame], sensed: ReceiveChannel[Sensed | _NoFrame]
    ) -> None:
        async for item in sensed:
            judged.send_nowait(
                item if isinstance(item, _NoFrame) else (item.frame, await self._stages.judge(item))
            )

    async def take(self) -> Result | None:
        """The next result, or None at the end.

        It is recorded here, and not sooner, so that the files of a run that is left early hold exactly the
        frames that the caller saw.
        """
        recorder = self._stages.recorder
        await recorder.wait_for_disk()
        while True:
            try:
                item = await self._receive()
            except CLOSED:
                break
            if item is None:
                return self._stall()
            if isinstance(item, BaseException):
                raise item
            if dropped := self._source.dropped - recorder.summary.dropped:
                recorder.summary.dropped += dropped
                event = Event("dropped", self._source.name, str(dropped))
                recorder.note(self._latest.frame if self._latest else 0, event)
            if isinstance(item, Skipped):
                if item.index > self._stages.last_recorded:
                    recorder.note(item.index, item.event)
            elif item[0].index > self._stages.last_recorded:
                self.frame, self._latest = item
                recorder.add(self._latest, self.frame)
                return self._latest
        if not recorder.summary.frames:
            raise InputError("; ".join([f"{self._source.name} gave no frame", *recorder.summary.lines()[1:]]))
        return None

    async def _receive(self) -> _Judged | _NoFrame | None:
        """None if a live source has stalled."""
        if self._holds_place:
            self._holds_place = False
            self._places.release()
        with anyio.move_on_after(self._stall_after if self._latest else None):
            item = await self._judged.receive()
            self._holds_place, self._stalled = True, False
            return item
        return None

    def _stall(self) -> Result:
        """The latest result again, with the advice to hold still."""
        assert self._latest is not None
        stall = Event("stall", self._source.name, f"no frame for {self._stall_after:g} s")
        if not self._stalled:
            self._stalled = True
            self._stages.summary.stalls += 1
            self._stages.recorder.note(self._latest.frame, stall)
        return attrs.evolve(
            self._latest, advice=STALLED_ADVICE, interpretation=None, rule=None, events=(stall,)
        )

    def close(self, error: BaseException | None = None) -> None:
        self._source.close()  # first, since the thread may be waiting for a frame
        try:
            self._stages.close(error)
        finally:
            self._decoder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)
