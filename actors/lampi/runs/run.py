"""The run loop: decoding, plugins and node tasks, each working on its own frame."""

import contextlib
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import anyio.to_thread
import attrs
import sniffio

from lampi.errors import InputError, LampiError
from lampi.files import StrPath
from lampi.inference.evidence import Findings
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.runs.ahead import Ahead, decoded_ahead
from lampi.runs.outside import read_outside
from lampi.runs.resuming import warm_up_from
from lampi.runs.session import Options, Session
from lampi.runs.stream_thread import IN_FLIGHT
from lampi.runs.summary import Summary
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sensing.sensor import Measurement
from lampi.sensing.watchdog import Job
from lampi.sensing.wiring import Wiring
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading
from lampi.sources.source import Skipped, Source
from lampi.trace import Trace, open_trace

STALLED_ADVICE = "hold"
_SECONDS_TO_GATHER = 0.05  # frames cost the node tasks less when they travel together

_Measured = tuple[Frame, Measurement, Findings]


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
    _options: Options
    _evidence: StrPath | None
    _resume: bool
    _stall_after: float
    summary: Summary = attrs.field(init=False, factory=Summary)
    source: Source | None = attrs.field(init=False, default=None)
    """The open source, once the run has begun."""
    frame: Frame | None = attrs.field(init=False, default=None)
    """The picture that the latest result is about."""
    _begun: weakref.ref[Generator[Result, None, None]] | None = attrs.field(init=False, default=None)

    def __iter__(self) -> Generator[Result, None, None]:
        if self._begun:
            raise LampiError("a run can be iterated once; call run() again, or keep its results in a list")
        results = self._results()
        self._begun = weakref.ref(results)  # weak, so that `break` ends the run at once
        return results

    def __aiter__(self) -> AsyncIterator[Result]:
        self._options = attrs.evolve(self._options, backend=sniffio.current_async_library())
        return _Awaited(iter(self))

    def finish(self) -> Summary:
        """Run to the end."""
        for _ in self:
            pass
        return self.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if results := self._begun and self._begun():
            results.close()

    def _results(self) -> Generator[Result, None, None]:
        outside = read_outside(self._evidence, self._model) if self._evidence else lambda frame: {}
        with contextlib.ExitStack() as stack:
            earlier = self._earlier(stack)
            first = warm_up_from(earlier, self._wiring, self._options.stills) if earlier else 0
            done = earlier.frames[-1] if earlier else -1
            source = self.source = open_source(self._source, self._reading, first)
            stack.callback(source.close)
            if earlier and source.live:
                raise InputError("a live source cannot be resumed; give the run a new trace")
            reading = self._reading.non_defaults()
            if self._evidence:
                reading["evidence"] = Path(self._evidence).name
            about = {"scenario": self._name, "source": source.name, "options": reading}
            session = stack.enter_context(Session(self._model, self._wiring, self._options, about, earlier))
            self.summary = session.summary
            ready = self._start_sensing(source, session, outside, done, stack)
            yield from self._live(source, ready, session) if source.live else self._replayed(ready, session)
            if not self.summary.frames:
                raise InputError("; ".join([f"{source.name} gave no frame", *self.summary.lines()[1:]]))

    def _start_sensing(
        self,
        source: Source,
        session: Session,
        outside: Callable[[Frame], Findings],
        done: int,
        stack: contextlib.ExitStack,
    ) -> Ahead[_Measured | Skipped]:
        """Frames up to `done` only warm up the plugins of a resumed run."""
        frames = self._timed(source)
        if not source.live:
            frames = iter(stack.enter_context(decoded_ahead(frames)))

        def sensing(put: Callable[[_Measured | Skipped], bool]) -> Job[None]:
            # One job for the whole source, so that the plugins never wait for another thread to wake.
            for frame in frames:
                item: _Measured | Skipped
                if isinstance(frame, Skipped):
                    item = frame
                else:
                    item = frame, (yield from session.sensor.measuring(frame)), outside(frame)
                if frame.index > done and not put(item):
                    return

        watchdog, size = session.sensor.plugins.watchdog, 1 if source.live else 2 * IN_FLIGHT
        ready = Ahead[_Measured | Skipped](lambda put: watchdog.run(sensing(put)), size, "lampi sensing")
        stack.enter_context(ready)
        stack.callback(source.close)  # first, since a thread may be waiting for a frame
        return ready

    def _earlier(self, stack: contextlib.ExitStack) -> Trace | None:
        if not self._resume:
            return None
        if self._options.trace is None or self._options.overwrite:
            raise InputError("resuming carries on a trace: name one, and do not ask to overwrite it")
        return (
            stack.enter_context(open_trace(self._options.trace))
            if Path(self._options.trace).exists()
            else None
        )

    def _timed(self, source: Iterable[Frame | Skipped]) -> Iterator[Frame | Skipped]:
        stages = self.summary.stages
        stages["reading"], start = 0.0, perf_counter()
        for frame in source:
            stages["reading"] += perf_counter() - start
            yield frame
            start = perf_counter()

    def _replayed(self, ready: Ahead[_Measured | Skipped], session: Session) -> Iterator[Result]:
        while (taken := ready.take(IN_FLIGHT, _SECONDS_TO_GATHER)) is not None:
            yield from self._concluded(taken, session)

    def _live(self, source: Source, ready: Ahead[_Measured | Skipped], session: Session) -> Iterator[Result]:
        latest: Result | None = None
        stalled = False
        while (taken := ready.take(timeout=self._stall_after)) is not None:
            if not taken and latest:
                stall = Event("stall", source.name, f"no frame for {self._stall_after:g} s")
                if not stalled:
                    self.summary.stalls += 1
                    session.note(latest.frame, stall)
                yield attrs.evolve(
                    latest, advice=STALLED_ADVICE, interpretation=None, rule=None, events=(stall,)
                )
            stalled = not taken
            if dropped := source.dropped - self.summary.dropped:
                self.summary.dropped += dropped
                session.note(latest.frame if latest else 0, Event("dropped", source.name, str(dropped)))
            for latest in self._concluded(taken, session):
                yield latest

    def _concluded(self, taken: list[_Measured | Skipped], session: Session) -> Iterator[Result]:
        frames = [item for item in taken if not isinstance(item, Skipped)]
        results = session.conclude(frames)
        for item in taken:
            if isinstance(item, Skipped):
                session.note(item.index, item.event)
            else:
                self.frame = item[0]
                yield next(results)


class _Awaited:
    """Not an async generator, which an event loop would finalise some time after `break`."""

    def __init__(self, results: Generator[Result, None, None]) -> None:
        self._results = results
        self._turn = threading.Lock()  # a cancelled wait leaves its thread inside the generator

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        result = await anyio.to_thread.run_sync(self._next)
        if result is None:
            raise StopAsyncIteration
        return result

    def _next(self) -> Result | None:
        with self._turn:
            return next(self._results, None)
