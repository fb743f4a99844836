"""Trying other findings in one frame, by running its inference again."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import attrs

from lampi.errors import ImpossibleEvidence
from lampi.inference.evidence import stated
from lampi.inference.record import Propagation
from lampi.model.bins import Bins
from lampi.model.model import Nodes
from lampi.model.node import Finding, Node
from lampi.model.rules import Values
from lampi.model.table import Floats
from lampi.model.values import plain_value
from lampi.results.advice import believing, judged
from lampi.results.events import Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result

Edits = Mapping[str, Finding | None]
"""Findings by node, to take the place of a frame's own. None withdraws one."""


@attrs.frozen
class EditableFrame:
    """One frame whose findings can be changed. Its past stays as recorded.

    A rule that reads an altered node's feature sees the change; other features are not worked out again.
    """

    layout: BeliefLayout
    result: Result
    past: Standing | None
    """How the rules stood after the frame before."""

    @functools.cached_property
    def inputs(self) -> Nodes:
        """The nodes whose findings can be edited."""
        return self.layout.inputs(self.result.findings)

    def with_evidence(self, evidence: Mapping[str, Any]) -> Result:
        """The result that the frame would have with these states, numbers or likelihoods."""
        evidence = {name: plain_value(value) for name, value in stated(evidence)}
        edits = {name: self.inputs[name].finding(value) for name, value in evidence.items()}
        numbers = {name: value for name, value in evidence.items() if isinstance(value, int | float)}
        result = self.edited(edits, numbers)
        if result.propagation.impossible:
            raise ImpossibleEvidence(result.propagation.impossible)
        return result

    def edited(self, edits: Edits, numbers: Values | None = None) -> Result:
        """The result after the edits. `numbers` holds the exact value of any edit that was given as one."""
        findings = {name: it for name, it in {**self.result.findings, **edits}.items() if it is not None}
        values = dict(self.result.values)
        for name, finding in edits.items():
            node = self.inputs[name]
            if finding is None:
                values.pop(node.reads, None)
            elif isinstance(finding, int) and (node.feature or node.reads in values):
                old = (numbers or {}).get(name, values.get(node.reads))
                values[node.reads] = _value_for(node, finding, old)
        believed = believing(self.layout, self.propagate(findings))
        result = attrs.evolve(self.result, findings=findings, values=values, **believed)
        return judged(self.layout.model, result, self.past)

    def propagate(self, findings: Mapping[str, Finding], past: bool = True) -> Propagation:
        from lampi.inference.temporal import propagate  # loads numba

        elapsed = self.result.elapsed if past else None
        return propagate(self.layout.model, findings, elapsed, self.result.propagation)

    def belief(self, result: Result, node: str) -> Floats:
        return result.propagation.beliefs[self.layout.spans[node]]


def _value_for(node: Node, state: int, old: object) -> object:
    """The plugin's value nearest to `old` that would give this state."""
    if node.states[state] == node.nothing:
        return None
    if isinstance(node.bins, Bins):
        number = old if isinstance(old, int | float) else 0.0
        low, high = node.bins.edges[state : state + 2]
        return (
            number if node.bins.index(number) == state else min(max(number, low), math.nextafter(high, low))
        )
    if isinstance(old, bool):
        return state == node.index(True)
    return old if isinstance(old, int | float) and node.index(old) == state else node.states[state]
