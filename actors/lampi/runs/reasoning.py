"""From a measurement to a result, through the node tasks: for a frame's candidates, or for its objects."""

import functools
from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from lampi.inference.evidence import Findings
from lampi.inference.prospects import Prospects
from lampi.inference.record import LaneFindings
from lampi.loops.nursery import Nursery
from lampi.model.model import TARGET
from lampi.model.objects import counts_of
from lampi.model.table import Floats
from lampi.results.advice import believing
from lampi.results.crowd import Crowd, counted
from lampi.results.lanes import lane_fields
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.runs.findings import FindingReader
from lampi.sensing.event import Event
from lampi.sensing.object_values import ObjectValues
from lampi.sensing.sensor import Measurement
from lampi.tasks.frames import FrameStream
from lampi.tasks.objects import Counting, ObjectStream

Fields = dict[str, Any]
"""Those of a `Result` that follow from the findings. `events` holds the values that no node could take."""


Finishing = Callable[[], Awaitable[Fields]]


@attrs.frozen
class AboutCandidates:
    """The candidates share one past, and only the best of them leaves one."""

    layout: BeliefLayout
    reader: FindingReader
    stream: FrameStream

    def start(self, measurement: Measurement, outside: Findings) -> Finishing:
        """Send the findings to the tasks. Frames must be finished in the order in which they start."""
        failures: list[list[Event]] = [[] for _ in measurement.candidates]
        findings = list(map(self.reader.read, measurement.candidates, [outside] * len(failures), failures))
        started = self.stream.start(findings, measurement.elapsed)

        async def finish() -> Fields:
            propagation = await self.stream.finish(started)
            values = measurement.candidates[propagation.chosen]
            target = values[TARGET]
            return {
                "target": None if target is None else (target.x, target.y),
                "values": values,
                "candidates": measurement.candidates if len(findings) > 1 else (),
                "findings": findings[propagation.chosen],
                "events": failures[propagation.chosen],
                **believing(self.layout, propagation),
            }

        return finish

    async def preview(self, measurement: Measurement, outside: Findings) -> Floats:
        findings = [self.reader.read(values, outside, []) for values in measurement.candidates]
        return (await self.stream.preview(findings, measurement.elapsed)).beliefs

    async def chance(self, prospects: Prospects, measurement: Measurement, outside: Findings) -> float:
        """The greatest chance, over the candidates, that a further answer changes the decision."""
        findings = [self.reader.read(values, outside, []) for values in measurement.candidates]
        advances, rules = await self.stream.upcoming(findings, measurement.elapsed), self.layout.model.rules
        chances = [
            prospects.chance(advance, await self.stream.solve(prospects.work(advance)), rules, values)
            for advance, values in zip(advances, measurement.candidates, strict=True)
        ]
        return max(chances)


class AboutObjects:
    """Each object has a past of its own. The result is about the best of them, and holds them all."""

    def __init__(self, layout: BeliefLayout, reader: FindingReader, stream: ObjectStream) -> None:
        self._layout, self._reader, self._stream = layout, reader, stream
        self._counts = counts_of(layout.model)
        self._has_counting_nodes = any(
            node.feature == count.name for node in layout.nodes.values() for count in self._counts
        )

    def start(self, measurement: Measurement, outside: Findings) -> Finishing:
        failures: list[Event] = []
        values, findings, counting = self._read(measurement, outside, failures)
        started = self._stream.start(values.ids, findings, measurement.elapsed, counting)

        async def finish() -> Fields:
            lanes = await self._stream.finish(started)
            final = counting(lanes.beliefs) if self._has_counting_nodes else findings
            crowd = Crowd(self._layout, self._with_counts(values, lanes.beliefs), final, lanes)
            return {**lane_fields(crowd, crowd.best), "crowd": crowd, "events": failures}

        return finish

    async def preview(self, measurement: Measurement, outside: Findings) -> Floats:
        values, findings, counting = self._read(measurement, outside, [])
        lanes = await self._stream.preview(values.ids, findings, measurement.elapsed, counting)
        return lanes.beliefs[:, Crowd(self._layout, values, findings, lanes).best]

    async def chance(self, prospects: Prospects, measurement: Measurement, outside: Findings) -> float:
        """The greatest chance that a further answer changes the decision about an object, or the scene."""
        values, findings, _ = self._read(measurement, outside, [])
        *objects, scene = await self._stream.upcoming(values.ids, findings, measurement.elapsed)
        rules = self._layout.model.rules
        asked = [(advance, [it for it in rules if it.each], lane) for lane, advance in enumerate(objects)]
        if of_scene := [it for it in rules if not it.each]:
            asked.append((scene, of_scene, -1))
        chances = [
            prospects.chance(advance, await self._stream.solve(prospects.work(advance)), own, values[lane])
            for advance, own, lane in asked
        ]
        return max(chances, default=0.0)

    def _read(
        self, measurement: Measurement, outside: Findings, failures: list[Event]
    ) -> tuple[ObjectValues, LaneFindings, Counting]:
        values = measurement.candidates
        assert isinstance(values, ObjectValues)
        read = functools.partial(self._reader.read_lanes, outside=outside, failures=failures)
        return values, read(values), lambda beliefs: read(self._with_counts(values, beliefs))

    def _with_counts(self, values: ObjectValues, beliefs: Floats) -> ObjectValues:
        return values.with_common(counted(self._counts, values, lambda *it: beliefs[self._layout.row(*it)]))


def reasoning(
    layout: BeliefLayout, reader: FindingReader, nursery: Nursery, in_flight: int, after: Result | None
) -> AboutCandidates | AboutObjects:
    """Start the node tasks. A run that is resumed goes on `after` its last result."""
    if layout.model.objects:
        lanes = (after.crowd.values.ids, after.crowd.lanes) if after and after.crowd else None
        return AboutObjects(layout, reader, ObjectStream(layout.model, nursery, in_flight, lanes))
    stream = FrameStream(layout.model, nursery, in_flight, after.propagation if after else None)
    return AboutCandidates(layout, reader, stream)
