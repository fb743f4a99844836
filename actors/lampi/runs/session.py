"""A scenario at work: its plugins loaded, its node tasks running and its files open."""

import contextlib
import copy
import math
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any, Self

import anyio.to_thread
import attrs
from numpy.typing import ArrayLike

from lampi.errors import InputError, LampiError, unknown
from lampi.files import StrPath
from lampi.inference.evidence import Findings
from lampi.model.bins import Bins
from lampi.model.model import Model
from lampi.results.file import ResultsWriter
from lampi.results.result import Result
from lampi.runs.reasoner import Reasoner
from lampi.runs.stream_thread import BACKENDS, StreamThread
from lampi.runs.summary import Summary
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sensing.registry import version_of
from lampi.sensing.sensor import Measurement, Sensor
from lampi.sensing.wiring import Wiring
from lampi.sources.pixels import Depth
from lampi.store.writer import TraceWriter
from lampi.trace import Trace


@attrs.frozen(kw_only=True)
class Options:
    stills: bool = False
    trace: StrPath | None = None
    overwrite: bool = False
    thumbnails: bool = True
    results: StrPath | None = None
    strict: bool = False
    timeout: float | None = None
    backend: str = "trio"

    def __attrs_post_init__(self) -> None:
        if self.backend not in BACKENDS:
            raise unknown("backend", self.backend, BACKENDS)
        if self.trace and self.results and Path(self.trace).resolve() == Path(self.results).resolve():
            raise InputError(f"the trace and the results cannot both be written to {self.trace}")


class Session:
    """Takes one frame at a time, as in a robot's control loop. Use it in a `with` or `async with` block."""

    def __init__(
        self,
        model: Model,
        wiring: Wiring,
        options: Options,
        about: Mapping[str, Any],
        earlier: Trace | None = None,
    ) -> None:
        """`about` describes the run in the trace. `earlier` is the part of that trace to carry on from."""
        for node in model.nodes.values():
            if node.feature and not (node.bins is None or isinstance(node.bins, Bins)):
                raise InputError(f"node {node.name!r} has no bin edges yet; give them, or run `lampi learn`")
        self.summary = Summary()
        self._model = model
        self._options = options
        self._started = monotonic()
        self._latest_time = -math.inf
        self._depth = Depth(None)
        self._stepping = threading.Lock()
        self._closed = False
        self._stages = dict.fromkeys(("node tasks", "recording"), 0.0)
        self._trace: TraceWriter | None = None
        self._results: ResultsWriter | None = None
        last = earlier.last if earlier else None
        carried = last.propagation.carried_out if last else None
        with contextlib.ExitStack() as stack:
            sensor = Sensor(
                wiring,
                model.cut,
                stills=options.stills,
                strict=options.strict,
                timeout=options.timeout,
                backend=options.backend,
            )
            self.sensor = stack.enter_context(sensor)
            stream = stack.enter_context(StreamThread(model, options.backend, carried))
            self._reasoner = Reasoner(model, stream, options.strict)
            if options.results:
                self._results = stack.enter_context(ResultsWriter(options.results))
            for result in earlier or ():
                self._count(result)
            if options.trace:
                header = {**about, "stills": options.stills, "plugins": _described(wiring)}
                writer = TraceWriter(
                    options.trace,
                    model,
                    stream.slots,
                    header,
                    overwrite=options.overwrite,
                    resume=earlier is not None,
                )
                self._trace = stack.enter_context(writer)
            self._stack = stack.pop_all()

    def step(
        self,
        image: ArrayLike | Frame,
        time: float | None = None,
        evidence: Mapping[str, Any] | None = None,
        cut: bool = False,
    ) -> Result:
        """Beliefs and advice for the next picture: grey, or blue, green and red as OpenCV gives them.

        `time` is in seconds; by default a Frame's own, or else the clock's. `evidence` gives findings
        from outside the picture, which take the place of a plugin's. `cut` forgets the frames before.
        A step that is refused changes nothing.
        """
        outside = {name: self._model.nodes[name].finding(value) for name, value in (evidence or {}).items()}
        with self._stepping:
            if self._closed:
                raise LampiError("this session has ended; call step() inside its `with` block")
            if time is None:
                time = image.time if isinstance(image, Frame) else monotonic() - self._started
            if not math.isfinite(time):
                raise InputError(f"time must be a number of seconds, got {time}")
            # A copy, since a camera driver may refill its buffer while a plugin still remembers it.
            frame = image if isinstance(image, Frame) else self._depth.frame(copy.copy(image))
            frame = attrs.evolve(frame, index=self.summary.frames, time=float(time), cut=cut or frame.cut)
            if time < self._latest_time and not (frame.cut or self._options.stills):
                raise InputError(
                    f"time went back from {self._latest_time} to {time}; pass cut=True to start afresh"
                )
            self._latest_time = time
            findings = {name: finding for name, finding in outside.items() if finding is not None}
            (result,) = self.conclude([(frame, self.sensor.measure(frame), findings)])
            return result

    async def astep(
        self,
        image: ArrayLike | Frame,
        time: float | None = None,
        evidence: Mapping[str, Any] | None = None,
        cut: bool = False,
    ) -> Result:
        """`step`, without blocking the caller's event loop."""
        return await anyio.to_thread.run_sync(self.step, image, time, evidence, cut)

    def conclude(self, frames: Sequence[tuple[Frame, Measurement, Findings]]) -> Iterator[Result]:
        """Results for frames that have been measured, each recorded just before it is handed over."""
        start = perf_counter()
        results = self._reasoner.conclude([(measured, outside) for _, measured, outside in frames])
        self._stages["node tasks"] += perf_counter() - start
        for (frame, _, _), result in zip(frames, results, strict=True):
            start = perf_counter()
            if self._trace:
                self._trace.add(result, frame if self._options.thumbnails else None)
            self._count(result)
            self._stages["recording"] += perf_counter() - start
            yield result

    def note(self, frame: int, event: Event) -> None:
        """Record something that happened to a frame that has no result."""
        self.summary.note(frame, event)
        if self._trace:
            self._trace.note(frame, event)

    def _count(self, result: Result) -> None:
        self.summary.add(result)
        if self._results:
            self._results.add(result)

    def close(self, error: BaseException | None = None) -> None:
        """Stop. After an `error` the trace is unfinished, and results are kept only if the user stopped."""
        if self._closed:
            return
        self._closed = True
        self.summary.seconds = monotonic() - self._started
        plugins = {f"plugin {name}": seconds for name, seconds in self.sensor.plugins.seconds.items()}
        self.summary.stages |= plugins | self._stages
        if isinstance(error, Exception):
            self._stack.__exit__(type(error), error, error.__traceback__)
            return
        with self._stack:
            if self._trace and error is None:
                self._trace.close(self.summary.as_record())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self.close, error)


def _described(wiring: Wiring) -> list[dict[str, Any]]:
    return [
        {
            "name": plugin.name,
            "version": version_of(plugin.__module__),
            "settings": {name: _plain(value) for name, value in plugin.settings.items()},
        }
        for plugin in wiring.plugins.values()
    ]


def _plain(setting: Any) -> Any:
    """A setting as JSON that is the same on every run."""
    if isinstance(setting, os.PathLike):
        return os.fspath(setting)
    if isinstance(setting, list | tuple):
        return [_plain(each) for each in setting]
    if isinstance(setting, Mapping):
        return {str(key): _plain(each) for key, each in setting.items()}
    if (
        setting is None
        or isinstance(setting, str | int)
        or (isinstance(setting, float) and math.isfinite(setting))
    ):
        return setting
    text = repr(setting)
    return type(setting).__name__ if " at 0x" in text else text
