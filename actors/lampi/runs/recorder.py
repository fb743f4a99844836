"""The last stage of a run: its summary, its results file and its trace."""

import contextlib
from collections.abc import Mapping
from time import monotonic
from typing import Any

import anyio.to_thread

from lampi.model.model import Model
from lampi.results.file import ResultsWriter
from lampi.results.result import Result
from lampi.runs.setup import Setup
from lampi.runs.summary import Summary
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.store.reader import TraceReader
from lampi.store.writer import TraceWriter
from lampi.tasks.frames import slots

_COMMIT_SECONDS = 0.25


class Recorder:
    """`header` describes the run in the trace. `earlier` is the part of that trace to carry on from."""

    def __init__(
        self, model: Model, setup: Setup, header: Mapping[str, Any], earlier: TraceReader | None
    ) -> None:
        self.summary = Summary()
        self._started, self._thumbnails = monotonic(), setup.thumbnails
        self._trace: TraceWriter | None = None
        self._results: ResultsWriter | None = None
        sent = slots(model)  # also loads the kernels, so that the first frame does not wait for that
        with contextlib.ExitStack() as files:
            if setup.results:
                self._results = files.enter_context(ResultsWriter(setup.results))
            for result in earlier or ():
                self._count(result)
            if setup.trace:
                resume = earlier is not None
                writer = TraceWriter(
                    setup.trace, model, sent, header, overwrite=setup.overwrite, resume=resume
                )
                self._trace = files.enter_context(writer)
            self._files = files.pop_all()

    def add(self, result: Result, frame: Frame) -> None:
        with self.summary.timing("recording"):
            if self._trace:
                self._trace.add(result, frame if self._thumbnails else None)
            self._count(result)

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

    def close(self, error: BaseException | None) -> None:
        """After an `error` the trace is unfinished, and results are kept only if the user stopped the run."""
        self.summary.seconds = monotonic() - self._started
        if isinstance(error, Exception):
            self._files.__exit__(type(error), error, error.__traceback__)
            return
        with self._files:
            if self._trace and error is None:
                self._trace.close(self.summary.as_record())

    def _count(self, result: Result) -> None:
        self.summary.add(result)
        if self._results:
            self._results.add(result)
