"""From a frame to the value of every feature."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Self

import attrs

from lampi.model.feature import Feature
from lampi.model.model import TARGET
from lampi.model.rules import Condition, Values
from lampi.model.values import Uncertain
from lampi.sensing.beliefs import BeliefsSoFar
from lampi.sensing.event import Event
from lampi.sensing.extraction import Extracted, Outputs, extract, without_calling
from lampi.sensing.frame import Frame
from lampi.sensing.history import History
from lampi.sensing.outputs import MISSING, flatten, follow
from lampi.sensing.region import Region
from lampi.sensing.row import Row
from lampi.sensing.running import RunningPlugins
from lampi.sensing.wiring import Wiring


@attrs.frozen(eq=False)
class Measurement:
    """What the plugins made of one frame."""

    frame: int
    source: str
    time: float
    elapsed: float | None
    """Seconds since the frame before; None in a first frame, after a cut and for stills."""
    candidates: tuple[Values, ...]
    """The values of the features, for each candidate. There is always at least one."""
    labels: Mapping[str, str]
    events: tuple[Event, ...]


class Sensor:
    """Measures the frames of one source, in order. Leaving the `with` block stops its threads."""

    def __init__(
        self,
        wiring: Wiring,
        cut: Iterable[Condition] = (),
        *,
        stills: bool = False,
        strict: bool = False,
        timeout: float | None = None,
        backend: str = "trio",
    ) -> None:
        self._plugins = RunningPlugins(
            wiring.plugins.values(), strict=strict, timeout=timeout, backend=backend
        )
        self._wiring = wiring
        self.seconds = self._plugins.calls.seconds
        """The time spent in each plugin that has been called."""
        self._cut = tuple(cut)
        self._stills = stills
        self._before_target = {part: str(part) for target in wiring.targets for part in target.parts()}
        after = [*(Feature(f"{TARGET}.{axis}") for axis in "xy"), *wiring.features]
        self._after_target = {each: str(each) for each in after if each not in self._before_target}
        self._history = History([*self._before_target, *self._after_target])
        self._last_time: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._plugins.close()

    async def measure(
        self, frame: Frame, believe: Callable[[Measurement], Awaitable[BeliefsSoFar]] | None = None
    ) -> Measurement:
        """`believe` asks the network about what has been measured so far, if some extractor wants to know."""
        events = self._plugins.events = []
        elapsed = None if self._last_time is None else frame.time - self._last_time
        unrelated = elapsed is not None and (self._stills or frame.cut or elapsed < 0)
        if unrelated:
            elapsed = None
            if not self._stills:
                events.append(Event("cut", frame.source, "" if frame.cut else "time went backwards"))
            self._history.clear()
        self._last_time = frame.time

        def work(beliefs: Any, earlier: Extracted | None) -> tuple[Extracted, Measurement]:
            if unrelated and earlier is None:
                self._plugins.reset()
            extracted = extract(self._wiring, self._plugins, frame, beliefs, earlier)
            return extracted, self._measurement(frame, extracted.cases, elapsed)

        run = self._plugins.calls.run
        if self._wiring.reads_rows and not self._wiring.plugins:  # nothing can hang, so it needs no thread
            measurement = self._measurement(frame, [{}], elapsed)
        elif believe and self._wiring.informed:
            extracted, so_far = await run(lambda: work(MISSING, None))
            beliefs = await believe(so_far)
            _, measurement = await run(lambda: work(beliefs, extracted))
        else:
            _, measurement = await run(lambda: work(None, None))
        if measurement.elapsed is None:
            self._history.clear()
        self._history.remember(measurement.candidates[0], frame.time)
        return measurement

    async def extract(self, frame: Frame) -> tuple[list[Outputs], list[Event]]:
        """The extractors' outputs as they were returned, for each candidate, and their failures."""
        events = self._plugins.events = []
        if frame.cut:
            await self._plugins.calls.run(self._plugins.reset)
        extracted = await self._plugins.calls.run(lambda: extract(self._wiring, self._plugins, frame, None))
        return extracted.cases, events

    def _measurement(self, frame: Frame, cases: list[Outputs], elapsed: float | None) -> Measurement:
        candidates, cuts = self._read_all(frame, cases, frame.time), []
        if elapsed is not None and self._cut and all(each.holds({}, candidates[0]) for each in self._cut):
            cuts = [Event("cut", frame.source, " and ".join(map(str, self._cut)))]
            candidates, elapsed = self._read_all(frame, cases, None), None
        events = (*self._plugins.events, *cuts)
        return Measurement(frame.index, frame.source, frame.time, elapsed, candidates, frame.labels, events)

    def _read_all(self, frame: Frame, cases: list[Outputs], time: float | None) -> tuple[Values, ...]:
        """The values of each candidate. With no `time`, the features that look back are missing."""
        common = dict(frame.values) if isinstance(frame, Row) else {}
        for name, output in cases[0].items():
            if name not in self._wiring.per_candidate:
                flatten(name, output, common)
        candidates = []
        for outputs in cases:
            values = dict(common)
            for name, output in outputs.items():
                if name in self._wiring.per_candidate:
                    flatten(name, output, values)
            self._read(self._before_target, outputs, values, time)
            places = (values.get(self._before_target[target]) for target in self._wiring.targets)
            values[TARGET] = next((place for place in places if isinstance(place, Region)), None)
            self._read(self._after_target, outputs | {TARGET: values[TARGET]}, values, time)
            candidates.append(values)
        return tuple(candidates)

    def _read(
        self, features: Mapping[Feature, str], outputs: Outputs, values: dict[str, Any], time: float | None
    ) -> None:
        for feature, spelling in features.items():
            if spelling in values:
                continue
            if feature.looks_back:
                value = MISSING if time is None else self._history.recall(feature, time)
            else:
                value = (
                    self._relate(feature, values)
                    if feature.arguments
                    else outputs.get(feature.plugin, MISSING)
                )
                try:
                    value = MISSING if value is MISSING else follow(value, feature.path.split(".")[1:])
                except Exception as error:  # a property of the output is the plugin's code too
                    self._plugins.fail(feature.plugin, error)
                    continue
            if value is not MISSING:
                values[spelling] = value

    def _relate(self, feature: Feature, values: Values) -> Any:
        signature = self._wiring.plugins[feature.plugin].signature
        kinds = [*signature.inputs.values(), *[signature.rest] * len(feature.arguments)]
        given = [
            (values.get(str(each), MISSING), kind)
            for each, kind in zip(feature.arguments, kinds, strict=False)
        ]
        if output := without_calling(given):
            return output[0]
        arguments = [float(v) if kind is float and isinstance(v, Uncertain) else v for v, kind in given]
        return self._plugins.call(feature.plugin, *arguments)
