"""A run's pipeline: a task for each stage, joined by channels, in one nursery.

    read -> sense -> node tasks -> judge -> record (as the caller takes each result)

A frame needs a free place to be read, and keeps it until the caller asks for the next result. So memory does
not grow with the source, and no channel is ever full.
"""

import contextlib
import functools
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, Self

import anyio
import attrs

from lampi.errors import InputError
from lampi.loops.calls import FOR_THE_CALLER
from lampi.loops.nursery import CLOSED, ReceiveChannel, SendChannel, in_bursts, open_nursery, receive_all
from lampi.loops.worker import Worker, way_into_loop
from lampi.results.result import Result
from lampi.runs.outside import EvidenceTable
from lampi.runs.stages import IN_FLIGHT, Sensed, Stages
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sources.source import Skipped, Source

STALLED_ADVICE = "hold"
_GATHERING_SECONDS = 0.01

_Judged = tuple[Frame, Result]
_NoFrame = Skipped | BaseException
"""What the later stages pass on untouched. An error thus reaches the caller after the frames before it."""


class Pipeline:
    def __init__(
        self, stages: Stages, source: Source, outside: EvidenceTable | None, stall_after: float
    ) -> None:
        self.frame: Frame | None = None
        """The picture that the latest result is about."""
        self._stages, self._source, self._outside = stages, source, outside
        stages.summary.notes += [*source.notes, *(outside.notes if outside else ())]
        self._stall_after = stall_after if source.live else None
        self._decoder = Worker("lampi decoding")
        # A live source has one place, so that its newest frame is taken only when the caller is ready for it.
        self._places = threading.Semaphore(1 if source.live else IN_FLIGHT)
        self._latest: Result | None = None
        self._stalled = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with open_nursery() as nursery:
            self._stages.start_tasks(nursery)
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
        in_loop, source = way_into_loop(), iter(self._source)

        def send(frame: Frame | Skipped) -> None:
            with contextlib.suppress(*CLOSED):  # the run may have ended while the frame was being decoded
                frames.send_nowait(frame)

        def decode() -> None:
            while self._places.acquire() and not self._stages.closed:
                with self._stages.summary.timing("reading"):
                    frame = next(source, None)
                if frame is None:
                    return
                in_loop(functools.partial(send, frame))

        await self._decoder.submit(decode).result()

    async def _sense(
        self, sensed: SendChannel[Sensed | _NoFrame], frames: ReceiveChannel[Frame | _NoFrame]
    ) -> None:
        await self._stages.catch_up()
        async for frame in in_bursts(frames):
            if isinstance(frame, _NoFrame):
                sensed.send_nowait(frame)
            elif frame.index > self._stages.last_reasoned:
                outside = self._outside.findings_of(frame) if self._outside else {}
                sensed.send_nowait(await self._stages.sense(frame, outside))
            else:
                await self._stages.revisit(frame)
                self._places.release()

    async def _judge(
        self, judged: SendChannel[_Judged | _NoFrame], sensed: ReceiveChannel[Sensed | _NoFrame]
    ) -> None:
        async for item in in_bursts(sensed):
            judged.send_nowait(
                item if isinstance(item, _NoFrame) else (item.frame, await self._stages.judge(item))
            )

    async def receive(self) -> Iterator[Result] | None:
        """Wait for the next few results. None means that the source has ended."""
        summary = self._stages.summary
        await self._stages.recorder.wait_for_disk()
        patience = self._latest and self._stall_after
        try:
            with anyio.move_on_after(patience) if patience else contextlib.nullcontext():
                return self._recorded(await self._gathered())
        except CLOSED:
            self._stages.recorder.check_end()
            if summary.frames:
                if self._outside and self._stages.last_recorded < 0:  # a resumed run has not seen all frames
                    summary.notes += self._outside.closing_notes()
                return None
            raise InputError(
                "; ".join([f"{self._source.name} gave no frame", *summary.lines()[1:]])
            ) from None
        return iter([self._stall()])

    async def _gathered(self) -> list[_Judged | _NoFrame]:
        """Waking the caller for each of many quick frames would take longer than the frames do."""
        items = await receive_all(self._judged)
        if not self._source.live:
            with contextlib.suppress(*CLOSED), anyio.move_on_after(_GATHERING_SECONDS):
                while len(items) < IN_FLIGHT:
                    items += await receive_all(self._judged)
        return items

    def _recorded(self, items: list[_Judged | _NoFrame]) -> Iterator[Result]:
        """A result is recorded only as it is taken, so a run that is left early keeps what was seen."""
        recorder, self._stalled = self._stages.recorder, False
        if dropped := self._source.dropped - recorder.summary.dropped:
            recorder.summary.dropped += dropped
            event = Event("dropped", self._source.name, str(dropped))
            recorder.note(self._latest.frame if self._latest else 0, event)
        for item in items:
            if isinstance(item, BaseException):
                raise item
            if isinstance(item, Skipped):
                if item.index > self._stages.last_recorded:
                    recorder.note(item.index, item.event)
            elif item[0].index > self._stages.last_recorded:
                self.frame, self._latest = item
                recorder.add(self._latest, self.frame)
                yield self._latest
            else:
                recorder.repeat(*item)
            self._places.release()

    def _stall(self) -> Result:
        """The latest result again, with the advice to hold still."""
        assert self._latest is not None
        stall = Event("stall", self._source.name, f"no frame for {self._stall_after:g} s")
        if not self._stalled:
            self._stalled = True
            self._stages.summary.stalls += 1
            self._stages.recorder.note(self._latest.frame, stall)
        return attrs.evolve(
            self._latest, advice=STALLED_ADVICE, interpretation=None, rule=None, events=(stall,), changes=()
        )

    def close(self, error: BaseException | None = None) -> None:
        self._source.close()  # first, since the thread may be waiting for a frame
        try:
            self._stages.close(error, for_good=self._source.live)
        finally:
            self._places.release()
            self._decoder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)
