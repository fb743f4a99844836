"""From the values that plugins measured to findings on the nodes that read them."""

import bisect
from typing import Any

import numpy as np

from lampi.errors import InputError, PluginError
from lampi.inference.evidence import Findings
from lampi.inference.record import LaneFindings
from lampi.model.bins import Bins
from lampi.model.feature import Feature
from lampi.model.model import Model
from lampi.model.node import Finding, Node
from lampi.model.rules import Values
from lampi.model.table import Floats
from lampi.sensing.event import Event
from lampi.sensing.object_values import Column, ObjectValues

_NUMBER_OR_NONE = {float, int, type(None)}
_NAME_OR_NONE = {str, bool, type(None)}


class FindingReader:
    """A value that its node cannot take is missing, and adds a failure to the list that is given.

    With `by_column`, a node that has no feature reads the value of its own name.
    """

    def __init__(self, model: Model, strict: bool, by_column: bool = False) -> None:
        self._strict, self._count = strict, len(model.nodes)
        self._rows = {name: row for row, name in enumerate(model.nodes)}
        self._nodes = [node for node in model.nodes.values() if node.feature or by_column]
        for node in () if by_column else self._nodes:  # a table has been checked already
            if node.bins is not None:
                node.known_bins()

    def read(self, values: Values, outside: Findings, failures: list[Event]) -> Findings:
        """Findings from `outside` the picture take the place of the plugins'."""
        findings: dict[str, Finding | None] = {}
        for node in self._nodes:
            value = values.get(node.reads)
            # By far the commonest case, which `Node.measured` takes several times as long to reach.
            if type(value) is float and isinstance(node.bins, Bins) and value == value:
                findings[node.name] = node.bins.index(value)
            elif node.name not in outside and node.has_value(values):
                findings[node.name] = self._finding(node, node.value_in(values), failures)
        return {name: it for name, it in findings.items() if it is not None} | dict(outside)

    def read_lanes(self, values: ObjectValues, outside: Findings, failures: list[Event]) -> LaneFindings:
        """The same for every object. A finding from outside goes to all."""
        lanes = len(values.ids)
        codes, soft = np.full((self._count, lanes), -1, np.int16), dict[tuple[int, int], Floats]()
        columns: dict[str, list[Any]] = {name: [finding] * lanes for name, finding in outside.items()}
        for node in (node for node in self._nodes if node.name not in outside):
            column = values.column(node.reads)
            types = set(map(type, column))
            if isinstance(node.bins, Bins) and types <= _NUMBER_OR_NONE:
                codes[self._rows[node.name]] = _binned(node, node.bins, column)
            elif types <= _NAME_OR_NONE:
                finding_of = {value: self._finding(node, value, failures) for value in dict.fromkeys(column)}
                columns[node.name] = [finding_of[value] for value in column]
            else:
                columns[node.name] = [self._finding(node, value, failures) for value in column]
        for name, findings in columns.items():
            row = self._rows[name]
            codes[row] = [it if isinstance(it, int) else -1 for it in findings]
            soft |= {(row, lane): it for lane, it in enumerate(findings) if isinstance(it, np.ndarray)}
        return LaneFindings(codes, soft)

    def _finding(self, node: Node, value: Any, failures: list[Event]) -> Finding | None:
        try:
            return node.measured(value)
        except InputError as error:
            plugin = Feature.parse(node.feature).plugin if node.feature else node.name
            if self._strict:
                raise PluginError(f"plugin {plugin!r} failed: {error}") from error
            if (event := Event("failure", plugin, str(error))) not in failures:
                failures.append(event)
            return None


def _binned(node: Node, bins: Bins, column: Column) -> list[int]:
    """What `Node.measured` gives for plain numbers, in a tenth of the time."""
    inner, nothing = bins.edges[1:-1], -1 if node.nothing is None else len(bins)
    return [nothing if it is None else bisect.bisect_right(inner, it) if it == it else -1 for it in column]
