"""The last stage of a run: its summary, its results file, its events and its trace."""

import contextlib
from collections.abc import Mapping
from time import monotonic
from typing import Any

import anyio.to_thread
import attrs

from lampi.model.model import Model
from lampi.results.advice import closing
from lampi.results.events import Standing
from lampi.results.events_file import EventsWriter
from lampi.results.file import ResultsWriter
from lampi.results.result import Result
from lampi.runs.announcer import Announcer
from lampi.runs.identity import Identity
from lampi.runs.resuming import Earlier
from lampi.runs.setup import Setup
from lampi.runs.summary import Summary
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sources.content import Digesting
from lampi.store.writer import TraceWriter
from lampi.tasks.frames import slots

_COMMIT_SECONDS = 0.25
_DIGEST_PATIENCE_SECONDS = 1


class Recorder:
    """`header`, `wiring` and `identity` describe the run in the trace. It carries on the `earlier` one."""

    def __init__(
        self,
        model: Model,
        setup: Setup,
        header: Mapping[str, Any],
        wiring: Mapping[str, Any],
        identity: Identity,
        earlier: Earlier | None,
    ) -> None:
        self.summary = Summary()
        self._started, self._thumbnails = monotonic(), setup.thumbnails
        self._identity, self._earlier = identity, earlier
        self._digesting: Digesting | None = None
        self._trace: TraceWriter | None = None
        self._results: ResultsWriter | None = None
        self._events: Announcer | None = None
        self._rules = model.rules
        self._standing: Standing | None = None
        sent = slots(model)  # also loads the kernels, so that the first frame does not wait for that
        with contextlib.ExitStack() as files:
            if setup.results:
                self._results = files.enter_context(ResultsWriter(setup.results, setup.overwrite))
            if setup.trace:
                writer = TraceWriter(
                    setup.trace,
                    model,
                    sent,
                    header,
                    identity=identity,
                    wiring=wiring,
                    overwrite=setup.overwrite,
                    resume=bool(earlier),
                )
                self._trace = files.enter_context(writer)
            if setup.events:
                events = files.enter_context(EventsWriter(setup.events, setup.overwrite, bool(earlier)))
                self._events = Announcer(events, model, earlier.trace if earlier else None, self._commit)
            if earlier:
                files.enter_context(earlier.trace)
                for result in earlier.trace if earlier.is_proven else ():
                    self._count(result)
            self._adopt_if_confirmed()
            self._files = files.pop_all()

    def digest(self, source: object) -> None:
        """Add the source's content to the identity in the trace, reading it while the run goes on."""
        if (trace := self._trace) and not self._identity["source"] and not self._earlier:
            self._digesting = Digesting(source, lambda it: trace.identify({**self._identity, "source": it}))

    def repeat(self, frame: Frame, result: Result | None = None) -> None:
        """Take a frame that the trace already has. If the two are not known to be the same, compare them."""
        if self._earlier and not self._earlier.is_confirmed:
            stored = self._earlier.confirm(frame, result)
            self._count(attrs.evolve(stored, standing=result.standing) if result else stored)
            self._adopt_if_confirmed()

    def check_end(self) -> None:
        """Refuse a source that has ended before the trace that it was to carry on."""
        if self._earlier:
            self._earlier.confirm_end()

    def add(self, result: Result, frame: Frame) -> None:
        with self.summary.timing("recording"):
            if self._events:
                self._events.catch_up()
            if self._trace:
                self._trace.add(result, frame if self._thumbnails else None)
            self._count(result)
            if self._events:
                self._events.add(result.changes)

    def note(self, frame: int, event: Event) -> None:
        """Record something that happened to a frame that has no result."""
        self.summary.note(frame, event)
        if self._trace:
            self._trace.note(frame, event)

    async def keep_committing(self) -> None:
        while self._trace:
            await anyio.sleep(_COMMIT_SECONDS)
            await anyio.to_thread.run_sync(self._trace.commit)

    async def wait_for_disk(self) -> None:
        """Hold up a run that is faster than the disk, so that its memory stays bounded."""
        if self._trace and self._trace.is_behind:
            await anyio.to_thread.run_sync(self._trace.commit)

    def close(self, error: BaseException | None, for_good: bool) -> None:
        """After an `error` the trace is unfinished, and results are kept only if the user stopped the run."""
        self.summary.seconds = monotonic() - self._started
        if self._digesting:
            # A run on a few frames of a huge file does not wait: its thumbnails can vouch for the source.
            self._digesting.finish(_DIGEST_PATIENCE_SECONDS if self._thumbnails or error else None)
        if isinstance(error, Exception):
            with contextlib.suppress(OSError):  # the error may be that the events cannot be written
                self._end_event(for_good)
            self._files.__exit__(type(error), error, error.__traceback__)
            return
        with self._files:
            self._end_event(for_good or error is None)
            if self._trace and error is None:
                self._trace.close(self.summary.as_record())

    def _end_event(self, is_over: bool) -> None:
        if is_over and self.summary.frames:
            self.summary.closing = closing(self._rules, self._standing)
            if self._events:
                self._events.finish(self.summary.closing)

    def _commit(self) -> None:
        if self._trace:
            self._trace.commit()

    def _adopt_if_confirmed(self) -> None:
        if self._trace and self._earlier and self._earlier.is_confirmed:
            self._trace.identify(self._identity)

    def _count(self, result: Result) -> None:
        self.summary.add(result)
        self._standing = result.standing
        if self._results:
            self._results.add(result)
