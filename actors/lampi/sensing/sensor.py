"""From a frame to the value of every feature."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, Self

import attrs

from lampi.errors import listed
from lampi.model.feature import Feature
from lampi.model.model import TARGET, Model
from lampi.model.node import Node
from lampi.model.rules import Condition, Values
from lampi.sensing.beliefs import BeliefsSoFar
from lampi.sensing.boxes import Boxes
from lampi.sensing.event import Event
from lampi.sensing.extraction import Extracted, Outputs, extract
from lampi.sensing.features import FeatureReader, spelled_out
from lampi.sensing.frame import Frame
from lampi.sensing.object_sensor import ObjectSensor
from lampi.sensing.object_values import ObjectValues
from lampi.sensing.objects import Objects
from lampi.sensing.outputs import MISSING, flatten
from lampi.sensing.pacing import Pacing
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.region import Region
from lampi.sensing.row import Row
from lampi.sensing.running import RunningPlugins
from lampi.sensing.wiring import Wiring, wire


@attrs.frozen(eq=False)
class Measurement:
    """What the plugins made of one frame."""

    frame: int
    source: str
    time: float
    elapsed: float | None
    """Seconds since the frame before; None in a first frame, after a cut and for stills."""
    candidates: Sequence[Values]
    """The values of the features, for each candidate. There is always at least one.

    If the scenario tracks, they are those of each object, and last those of an object that is never seen.
    """
    labels: Mapping[str, str]
    events: tuple[Event, ...]
    objects: Objects | None = None
    """The objects, in the order of the candidates, if the scenario tracks."""
    truth: Boxes | None = None


class Questions(Protocol):
    """What the network can be asked about a frame that is partly measured."""

    async def beliefs(self, so_far: Measurement) -> BeliefsSoFar: ...

    async def chance(self, so_far: Measurement, extractor: str) -> float:
        """The chance that this extractor's answer would change the decision."""


class Sensor:
    """Measures the frames of one source, in order. Leaving the `with` block stops its threads.

    Objects are followed if `tracked`, which is the scenario's network, has nodes that stand for each.
    Without `pacing`, every extractor is called on every frame.
    """

    def __init__(
        self,
        wiring: Wiring,
        cut: Iterable[Condition] = (),
        tracked: Model | None = None,
        *,
        stills: bool = False,
        strict: bool = False,
        timeout: float | None = None,
        backend: str = "trio",
        pacing: Pacing | None = None,
    ) -> None:
        self._plugins = RunningPlugins(
            wiring.plugins.values(), strict=strict, timeout=timeout, backend=backend
        )
        self._wiring = wiring
        self.seconds = self._plugins.calls.seconds
        """The time spent in each plugin that has been called."""
        self._cut = tuple(cut)
        self._stills = stills
        self._objects = ObjectSensor(tracked, wiring, self._plugins) if tracked and tracked.objects else None
        before = [part for target in wiring.targets for part in target.parts()]
        after = [*(Feature(f"{TARGET}.{axis}") for axis in "xy"), *wiring.features]
        if self._objects:
            before, after = ([it for it in each if wiring.is_common(it)] for each in (before, after))
        self._before_target = spelled_out(before)
        self._after_target = spelled_out(each for each in after if each not in before)
        self._targets = [str(target) for target in wiring.targets]
        self._reader = FeatureReader(wiring, self._plugins, [*self._before_target, *self._after_target])
        self._last_time: float | None = None
        self._pacing = pacing or Pacing({}, stills)
        self._standing_answers: Outputs = {}

    @classmethod
    def of_one(cls, plugin: AnyPlugin, timeout: float | None) -> Self:
        """For trying an extractor without a network."""
        wiring = wire([plugin])
        tracked = Model([Node("Real", ["yes", "no"])], objects="Real") if wiring.needs_objects else None
        return cls(wiring, tracked=tracked, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._plugins.close()

    @property
    def notes(self) -> list[str]:
        """What the user should know about how the frames were measured."""
        unheard = sorted(self._objects.unheard) if self._objects else []
        left_out = f"the network has no leaf for {listed(unheard)}, whose boxes were left out"
        return [*self._plugins.notes, *self._pacing.notes, *[left_out] * bool(unheard)]

    async def measure(
        self,
        frame: Frame,
        network: Questions | None = None,
        follows: bool = True,
    ) -> Measurement:
        """The `network` is asked if an extractor wants its beliefs, or is called on demand.

        Unless it `follows`, the objects stay as they are, because `follow_recorded` has been ahead of it.
        """
        events = self._plugins.events = list(frame.events) if isinstance(frame, Row) else []
        elapsed = None if self._last_time is None else frame.time - self._last_time
        unrelated = elapsed is not None and (self._stills or frame.cut or elapsed < 0)
        if unrelated:
            elapsed = None
            if not self._stills:
                events.append(Event("cut", frame.source, "" if frame.cut else "time went backwards"))
            self._reader.history.clear()
            self._standing_answers = {}
        self._last_time = frame.time

        self._pacing.begin(frame.time, unrelated)
        paced = self._pacing.paced
        spent = {name: self.seconds.get(name, 0.0) for name in paced}
        extracted: Extracted | None = None

        async def look(beliefs: Any, again: frozenset[str]) -> Measurement:
            """The first look runs all the extractors that are due, and a later one those in `again`."""
            nonlocal extracted
            earlier, self._plugins.uncalled = extracted, self._uncalled(frame)

            def work() -> tuple[Extracted, Measurement]:
                if unrelated and earlier is None:
                    self._plugins.reset()
                found = extract(
                    self._wiring, self._plugins, frame, beliefs, earlier, again, bool(self._objects)
                )
                return found, self._measurement(frame, found, elapsed, follows, beliefs is MISSING)

            extracted, measurement = await self._plugins.calls.run(work)
            return measurement

        again, beliefs = frozenset[str](), None
        while network and self._pacing.undecided:
            name = self._pacing.undecided[0]
            is_called = self._pacing.weigh(name, await network.chance(await look(MISSING, again), name))
            again = paced[name].extractors if is_called else frozenset()
        if network and self._wiring.informed:
            beliefs, again = await network.beliefs(await look(MISSING, again)), frozenset()
        events += (Event("uncalled", *each) for each in self._pacing.skipped.items())
        measurement = await look(beliefs, again | self._wiring.informed)
        if extracted and paced:
            self._pacing.end({name: self.seconds.get(name, 0.0) - spent[name] for name in paced})
            self._standing_answers = {name: extracted.common[name] for name in paced if paced[name].stands}
        self._remember(measurement)
        return measurement

    def _uncalled(self, frame: Frame) -> Outputs:
        recorded = (
            (it.subject for it in frame.events if it.kind == "uncalled") if isinstance(frame, Row) else ()
        )
        skipped = {name: self._standing_answers.get(name, MISSING) for name in self._pacing.skipped}
        return dict.fromkeys([*recorded, *self._pacing.undecided], MISSING) | skipped

    async def follow_recorded(self, row: Row) -> None:
        """Take the objects through a frame that an earlier run measured."""
        assert self._objects
        measure = functools.partial(self._objects.measure, row, Extracted({}), row.values, row.cut, False)
        self._objects.remember(*await self._plugins.calls.run(measure), row.cut)

    async def extract(self, frame: Frame) -> tuple[list[Outputs], list[Event]]:
        """The extractors' outputs as they were returned, for each candidate, and their failures."""
        events = self._plugins.events = []
        if frame.cut:
            await self._plugins.calls.run(self._plugins.reset)
        extracted = await self._plugins.calls.run(lambda: extract(self._wiring, self._plugins, frame, None))
        return extracted.candidates, events

    def _remember(self, measurement: Measurement) -> None:
        candidates, is_cut = measurement.candidates, measurement.elapsed is None
        if is_cut:
            self._reader.history.clear()
        if self._objects and isinstance(candidates, ObjectValues) and measurement.objects is not None:
            self._objects.remember(candidates, measurement.objects, is_cut)
            candidates = [candidates.common]
        self._reader.history.remember(candidates[0], measurement.time)

    def _measurement(
        self, frame: Frame, extracted: Extracted, elapsed: float | None, follows: bool, is_preview: bool
    ) -> Measurement:
        def read(is_cut: bool) -> tuple[Sequence[Values], Objects | None]:
            time = None if is_cut else frame.time
            if not self._objects:
                return self._read_all(frame, extracted.candidates, time), None
            outputs = {name: it for name, it in extracted.common.items() if name not in self._wiring.choosers}
            [common] = self._read_all(frame, [outputs], time)
            if not follows:
                return [common], None
            return self._objects.measure(frame, extracted, common, is_cut, is_preview)

        (candidates, objects), cuts = read(is_cut=elapsed is None), []
        if elapsed is not None and self._cut and all(each.holds({}, candidates[0]) for each in self._cut):
            cuts = [Event("cut", frame.source, " and ".join(map(str, self._cut)))]
            (candidates, objects), elapsed = read(is_cut=True), None
        events = (*self._plugins.events, *cuts)
        return Measurement(
            frame.index,
            frame.source,
            frame.time,
            elapsed,
            candidates,
            frame.labels,
            events,
            objects,
            frame.truth,
        )

    def _read_all(self, frame: Frame, cases: list[Outputs], time: float | None) -> tuple[Values, ...]:
        """The values of each candidate. With no `time`, the features that look back are missing."""
        common, recorded = dict[str, Any](), [dict[str, Any]()] * len(cases)
        if isinstance(frame, Row):
            common = self._reader.usable(frame.values)
            for found in () if self._objects else frame.candidates.values():
                recorded = list(map(self._reader.usable, found[:-1] or found))
                cases = [{}] * len(recorded)
        for name, output in cases[0].items():
            if name not in self._wiring.per_object:
                flatten(name, output, common)
        candidates = []
        for outputs, own in zip(cases, recorded, strict=True):
            values = common | own
            for name, output in outputs.items():
                if name in self._wiring.per_object:
                    flatten(name, output, values)
            self._reader.read(self._before_target, outputs, values, time)
            places = map(values.get, self._targets)
            values[TARGET] = next((place for place in places if isinstance(place, Region)), None)
            self._reader.read(self._after_target, outputs | {TARGET: values[TARGET]}, values, time)
            candidates.append(values)
        return tuple(candidates)
