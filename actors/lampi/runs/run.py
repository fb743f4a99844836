"""One run of a scenario on a source, for callers with or without an event loop."""

import contextlib
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from typing import Any, Self

import anyio.lowlevel
import anyio.to_thread
import attrs
import trio

from lampi.errors import InputError, LampiError
from lampi.loops.background import Background
from lampi.loops.blocking import OwnLoop
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.runs.identity import Identity, of_replay
from lampi.runs.outside import EvidenceTable
from lampi.runs.pipeline import Pipeline
from lampi.runs.resuming import open_earlier
from lampi.runs.setup import Setup
from lampi.runs.stages import Stages
from lampi.runs.summary import Summary
from lampi.sensing.frame import Frame
from lampi.sensing.wiring import Wiring
from lampi.sources.content import content_digest
from lampi.sources.opening import footage_of, is_trace_source, open_source
from lampi.sources.reading import Reading
from lampi.sources.source import Source


@attrs.define(eq=False, repr=False)
class Run:
    """A replay of one source. It happens as you take its results, with `for`, `async for` or `finish()`.

    Leaving the loop early stops the run and keeps what it has recorded.
    """

    _name: str
    _model: Model
    _wiring: Wiring
    _source: Any
    _reading: Reading
    _setup: Setup
    _evidence: Any
    _resume: bool
    _stall_after: float
    _prepare: Callable[[], Identity]
    """Checks the outputs and gives the run's identity. It is called when the run begins."""
    identity: Identity = attrs.field(init=False, factory=dict)
    """The parts of the identity that the caller already knows."""
    summary: Summary = attrs.field(init=False, factory=Summary)
    source: Source | None = attrs.field(init=False, default=None)
    """The open source, once the run has begun."""
    _pipeline: Pipeline | None = attrs.field(init=False, default=None)
    _iterator: weakref.ref[Any] | None = attrs.field(init=False, default=None)
    """Weak, so that `break` drops the iterator, which ends the run at once."""

    @property
    def frame(self) -> Frame | None:
        """The picture that the latest result is about. A table or a trace has none."""
        return self._pipeline.frame if self._pipeline and not self._wiring.is_recorded else None

    def __iter__(self) -> Generator[Result, None, None]:
        return self._once(self._in_own_loop())

    def __aiter__(self) -> AsyncIterator[Result]:
        self._setup = attrs.evolve(self._setup, backend="trio" if trio.lowlevel.in_trio_task() else "asyncio")
        return self._once(_InCallersLoop(self))

    def finish(self) -> Summary:
        """Run to the end."""
        for _ in self:
            pass
        return self.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if iterator := self._iterator and self._iterator():
            iterator.close()

    def _once(self, iterator: Any) -> Any:
        if self._iterator:
            raise LampiError("a run can be iterated once; call run() again, or keep its results in a list")
        self._iterator = weakref.ref(iterator)
        return iterator

    def _in_own_loop(self) -> Generator[Result, None, None]:
        with self._open() as pipeline, OwnLoop(self._setup.backend) as loop:
            loop.enter(pipeline.running())
            while results := loop.call(pipeline.receive):
                yield from results

    def _open(self) -> Pipeline:
        """Open the source, load the plugins and open the files. All of this blocks."""
        identity, earlier, outside = {**self._prepare(), **self.identity}, None, None
        if identity and is_trace_source(self._source):
            identity = of_replay(identity, self._source)
        if self._evidence is not None:
            outside = EvidenceTable(self._evidence, self._model, footage_of(self._source, self._reading.fps))
        with contextlib.ExitStack() as on_failure:
            if self._resume:
                identity = {**identity, "source": identity.get("source") or content_digest(self._source)}
                earlier = open_earlier(self._setup, identity, self._wiring, on_failure)
            first = earlier.first_to_read if earlier else 0
            source = self.source = open_source(self._source, self._reading, first, self._model)
            on_failure.callback(source.close)
            if earlier and source.live:
                raise InputError("a live source cannot be resumed; give the run a new trace")
            options = self._reading.non_defaults()
            if outside:
                options["evidence"] = outside.name
            about: dict[str, Any] = {"scenario": self._name, "source": source.name, "options": options}
            about |= source.history | ({"table": True} if self._wiring.reads_rows else {})
            stages = Stages(
                self._model,
                self._wiring,
                self._setup,
                about,
                identity,
                earlier,
                detectors=source.detectors,
                live=source.live,
            )
            if not is_trace_source(self._source):
                stages.recorder.digest(self._source)
            on_failure.pop_all()
        self.summary, self._pipeline = stages.summary, Pipeline(stages, source, outside, self._stall_after)
        return self._pipeline


class _InCallersLoop:
    """The iterator of `async for`. An async generator would be closed only some time after a `break`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._running: tuple[Pipeline, Background] | None = None
        self._results: Iterator[Result] = iter(())
        self._ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        try:
            if not self._ended and (result := await self._take()):
                return result
        except BaseException as error:
            self.close(error)
            raise
        raise StopAsyncIteration

    async def _take(self) -> Result | None:
        if self._running is None:
            pipeline = await anyio.to_thread.run_sync(self._run._open)
            self._running = pipeline, Background(pipeline.running())
            await self._running[1].entered()
        pipeline, tasks = self._running
        await anyio.lowlevel.checkpoint()
        while (result := next(self._results, None)) is None:
            if (results := await pipeline.receive()) is None:
                await tasks.leave()
                tasks.raise_error()
                await anyio.to_thread.run_sync(pipeline.close)
                self._ended = True
                break
            self._results = results
        return result

    def close(self, error: BaseException | None = None) -> None:
        if self._running and not self._ended:
            self._ended = True
            self._running[1].leave_soon()
            self._running[0].close(error or GeneratorExit())
        self._ended = True

    __del__ = close
