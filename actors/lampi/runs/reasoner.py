"""From measurements to beliefs and advice, through the node tasks."""

from collections.abc import Sequence

import attrs

from lampi.errors import InputError, PluginError
from lampi.inference.evidence import Findings
from lampi.inference.record import Propagation
from lampi.model.bins import Bins
from lampi.model.feature import Feature
from lampi.model.model import TARGET, Model
from lampi.model.node import Finding
from lampi.model.rules import Values, first_holding
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.runs.stream_thread import StreamThread
from lampi.sensing.event import Event
from lampi.sensing.sensor import Measurement


@attrs.frozen
class _Case:
    findings: Findings
    events: list[Event]


class Reasoner:
    def __init__(self, model: Model, stream: StreamThread, strict: bool) -> None:
        self._model = model
        self._layout = BeliefLayout.of(model)
        self._stream = stream
        self._strict = strict
        self._bound = [(node, node.feature) for node in model.nodes.values() if node.feature]

    def conclude(self, frames: Sequence[tuple[Measurement, Findings]]) -> list[Result]:
        """A result for each of up to IN_FLIGHT successive frames, given with their outside findings."""
        cases = [
            [self._case(values, outside) for values in measured.candidates] for measured, outside in frames
        ]
        propagations = self._stream.propagate(
            [
                ([case.findings for case in each], measured.elapsed)
                for (measured, _), each in zip(frames, cases, strict=True)
            ]
        )
        return [
            self._result(measured, outside, candidates[propagation.chosen], propagation)
            for (measured, outside), candidates, propagation in zip(frames, cases, propagations, strict=True)
        ]

    def _case(self, values: Values, outside: Findings) -> _Case:
        findings: dict[str, Finding] = {}
        events = []
        for node, feature in self._bound:
            if feature not in values or node.name in outside:
                continue
            value = values[feature]
            try:
                finding = node.measured(value)
            except InputError as error:
                plugin = Feature.parse(feature).plugin
                if self._strict:
                    raise PluginError(f"plugin {plugin!r} failed: {error}") from error
                events.append(Event("failure", plugin, str(error)))
                continue
            if finding is not None:
                findings[node.name] = finding
                if (
                    isinstance(node.bins, Bins)
                    and isinstance(value, int | float)
                    and not node.bins.covers(value)
                ):
                    events.append(
                        Event("outside", node.name, f"{value:.4g} is beyond the bins; took the end bin")
                    )
        return _Case(findings | dict(outside), events)

    def _result(
        self, measured: Measurement, outside: Findings, case: _Case, propagation: Propagation
    ) -> Result:
        values = measured.candidates[propagation.chosen]
        beliefs = self._layout.named(propagation.beliefs)
        position = first_holding(self._model.rules, beliefs, values)
        rule = None if position is None else self._model.rules[position]
        events = [*measured.events, *case.events]
        if propagation.impossible:
            events.append(Event("impossible", measured.source, propagation.impossible))
        target = values[TARGET]
        return Result(
            frame=measured.frame,
            source=measured.source,
            time=measured.time,
            beliefs=beliefs,
            interpretation=rule.interpretation if rule else None,
            advice=rule.advice if rule else None,
            target=None if target is None else (target.x, target.y),
            rule=position,
            values=values,
            findings=case.findings,
            outside=tuple(outside),
            elapsed=measured.elapsed,
            propagation=propagation,
            events=tuple(events),
        )
