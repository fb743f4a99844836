"""What is done to one frame: it is sensed, reasoned about by the node tasks, judged and recorded."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import attrs

from lampi.inference.evidence import Findings, read_findings
from lampi.inference.prospects import Prospects
from lampi.loops.nursery import Nursery
from lampi.model.model import Model
from lampi.results.advice import judged
from lampi.results.events import Standing
from lampi.results.lanes import beyond_bins
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.runs.findings import FindingReader
from lampi.runs.header import described_plugins
from lampi.runs.identity import Identity
from lampi.runs.objects import ScoreRanges, with_detectors
from lampi.runs.reasoning import AboutCandidates, AboutObjects, Finishing, reasoning
from lampi.runs.recorder import Recorder
from lampi.runs.resuming import Earlier
from lampi.runs.setup import Setup
from lampi.sensing.beliefs import BeliefsSoFar
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame
from lampi.sensing.pacing import Pacing, paced_in
from lampi.sensing.row import Row
from lampi.sensing.sensor import Measurement, Sensor
from lampi.sensing.wiring import Wiring

IN_FLIGHT = 8
"""The most frames that are between the source and the caller at once."""


@attrs.frozen(eq=False)
class Sensed:
    """A frame that has been measured, and whose findings are with the node tasks."""

    frame: Frame
    measurement: Measurement
    outside: Findings
    finish: Finishing


class _Questions(NamedTuple):
    """Answers sensing's questions about a frame, through the node tasks."""

    reasoning: AboutCandidates | AboutObjects
    layout: BeliefLayout
    prospects: Mapping[str, Prospects]
    outside: Findings

    async def beliefs(self, so_far: Measurement) -> BeliefsSoFar:
        return BeliefsSoFar(self.layout.named(await self.reasoning.preview(so_far, self.outside)))

    async def chance(self, so_far: Measurement, extractor: str) -> float:
        return await self.reasoning.chance(self.prospects[extractor], so_far, self.outside)


class Stages:
    """A scenario at work. Making one loads the plugins and opens the files, and then its tasks can start.

    `about` and `identity` describe the run in the trace. `earlier` is that trace, if the run resumes.
    `detectors` are those whose boxes come with the frames.
    """

    def __init__(
        self,
        model: Model,
        wiring: Wiring,
        setup: Setup,
        about: Mapping[str, Any],
        identity: Identity,
        earlier: Earlier | None = None,
        *,
        detectors: ScoreRanges,
        live: bool,
    ) -> None:
        model, notes = with_detectors(model, wiring, detectors)
        self.model, self._layout = model, BeliefLayout.of(model)
        self._findings = FindingReader(model, setup.strict, wiring.reads_rows)
        self.last_recorded = -1
        self.last_reasoned = -1
        """A resumed run only revisits the frames up to this one."""
        self._first_to_measure = earlier.first_to_measure if earlier else 0
        self._resumed: Result | None = None
        self._standing: Standing | None = None
        self._recorded_objects: Iterable[Row] = ()
        if earlier and (last := earlier.trace.last):
            self.last_recorded = last.frame
            if earlier.skips_reasoning:
                self.last_reasoned, self._resumed, self._standing = last.frame, last, last.standing
                self._recorded_objects = earlier.rows_of_objects(wiring) if model.objects else ()
        paced = paced_in(model, wiring)
        self._prospects = {
            name: Prospects(model, it.nodes, it.features) for name, it in paced.items() if it.pace.on_demand
        }
        self.sensor = Sensor(
            wiring,
            model.cut,
            model,
            stills=setup.stills,
            strict=setup.strict,
            timeout=setup.timeout,
            backend=setup.backend,
            pacing=Pacing(paced, setup.stills, live),
        )
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self.sensor)
            plugins = described_plugins(wiring, about.get("plugins", ()))
            header = {**about, "stills": setup.stills, "plugins": plugins}
            self.recorder = Recorder(model, setup, header, wiring.as_record(), identity, earlier)
            on_failure.pop_all()
        self.summary = self.recorder.summary
        self.summary.notes += notes
        self.closed = False

    def start_tasks(self, nursery: Nursery) -> None:
        """Start a task for each node, and one that commits the trace."""
        # The extra place is for a preview, which sensing may ask for.
        self._reasoning = reasoning(self._layout, self._findings, nursery, IN_FLIGHT + 1, self._resumed)
        nursery.start_soon(self.recorder.keep_committing, name="recorder")

    async def catch_up(self) -> None:
        """Follow the objects through the frames that a resumed run has already recorded."""
        for row in self._recorded_objects:
            await self.sensor.follow_recorded(row)

    async def revisit(self, frame: Frame) -> None:
        """Check a frame that a resumed run has already recorded, and show it to the plugins that remember."""
        self.recorder.repeat(frame)
        if frame.index >= self._first_to_measure:
            await self.sensor.measure(frame, follows=False)

    async def sense(self, frame: Frame, outside: Findings) -> Sensed:
        """Measure a frame and send its findings to the node tasks."""
        if isinstance(frame, Row) and frame.outside:
            kept = {name: it for name, it in frame.outside.items() if name in self.model.nodes}
            outside = {**read_findings(self.model, kept), **outside}

        questions = _Questions(self._reasoning, self._layout, self._prospects, outside)
        measurement = await self.sensor.measure(frame, questions)
        return Sensed(frame, measurement, outside, self._reasoning.start(measurement, outside))

    async def judge(self, sensed: Sensed) -> Result:
        """Wait for the node tasks to finish a frame, and apply the rules."""
        with self.summary.timing("node tasks"):
            fields = await sensed.finish()
        measurement = sensed.measurement
        events = [*measurement.events, *fields.pop("events")]
        events += beyond_bins(self.model, fields["values"], sensed.outside)
        reasons = fields["crowd"].lanes.impossible.values() if "crowd" in fields else ()
        if impossible := fields["propagation"].impossible or next(iter(reasons), None):
            events.append(Event("impossible", measurement.source, impossible))
        result = Result(
            frame=measurement.frame,
            source=measurement.source,
            time=measurement.time,
            outside=tuple(sensed.outside),
            elapsed=measurement.elapsed,
            events=tuple(events),
            **fields,
        )
        result = judged(self.model, result, self._standing)
        self._standing = result.standing
        return result

    def close(self, error: BaseException | None, for_good: bool) -> None:
        """`for_good` says that the run cannot be resumed, so its last event ends however it is stopped."""
        if not self.closed:
            self.closed = True
            self.summary.stages |= {
                f"plugin {name}": each for name, each in dict(self.sensor.seconds).items()
            }
            self.summary.notes += self.sensor.notes
            with self.sensor:
                self.recorder.close(error, for_good)
