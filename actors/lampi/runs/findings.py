"""From the values that plugins measured to findings on the nodes that read them."""

import attrs

from lampi.errors import InputError, PluginError
from lampi.inference.evidence import Findings
from lampi.model.bins import Bins
from lampi.model.feature import Feature
from lampi.model.model import Model
from lampi.model.node import Finding
from lampi.model.rules import Values
from lampi.sensing.event import Event


@attrs.frozen
class Candidate:
    values: Values
    findings: Findings
    events: list[Event]
    """The values that a node could not take, or that lay beyond its bins."""


class FindingReader:
    """With `by_column`, a node that has no feature reads the value of its own name."""

    def __init__(self, model: Model, strict: bool, by_column: bool = False) -> None:
        self._strict = strict
        self._nodes = [node for node in model.nodes.values() if node.feature or by_column]
        for node in () if by_column else self._nodes:  # a table has been checked already
            if not (node.bins is None or isinstance(node.bins, Bins)):
                raise InputError(f"node {node.name!r} has no bin edges yet; give them, or run `lampi learn`")

    def read(self, values: Values, outside: Findings) -> Candidate:
        """Findings from `outside` the picture take the place of the plugins'."""
        findings: dict[str, Finding] = {}
        events = []
        for node in self._nodes:
            if node.name in outside or not node.has_value(values):
                continue
            value = node.value_in(values)
            try:
                finding = node.measured(value)
            except InputError as error:
                plugin = Feature.parse(node.feature).plugin if node.feature else node.name
                if self._strict:
                    raise PluginError(f"plugin {plugin!r} failed: {error}") from error
                events.append(Event("failure", plugin, str(error)))
                continue
            if finding is None:
                continue
            findings[node.name] = finding
            if isinstance(node.bins, Bins) and isinstance(value, int | float) and not node.bins.covers(value):
                events.append(
                    Event("outside", node.name, f"{value:.4g} is beyond the bins; took the end bin")
                )
        return Candidate(values, findings | dict(outside), events)
