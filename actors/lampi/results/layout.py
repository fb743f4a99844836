"""Finding one node's belief among those of a whole frame, which lie end to end in one array."""

import itertools
from collections.abc import Mapping

import attrs

from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats


@attrs.frozen
class BeliefLayout:
    """Where each node of `model.split` lies in a propagation's beliefs."""

    spans: Mapping[str, slice]
    states: Mapping[str, tuple[str, ...]]
    originals: Mapping[str, Node]
    """The node of the model that each one is, or is a copy of."""
    reported: tuple[str, ...]
    """The nodes that a result reports: all but the measured leaves that no rule names."""

    @classmethod
    def of(cls, model: Model) -> "BeliefLayout":
        nodes, children = model.split.nodes.values(), model.split.children
        ends = itertools.accumulate(len(node.states) for node in nodes)
        tested = {test.belief[0] for rule in model.rules for test in rule.when if test.belief}
        measured = {it.name for it in nodes if it.feature and it.parents and not children[it.name]} - tested
        return cls(
            {node.name: slice(end - len(node.states), end) for node, end in zip(nodes, ends, strict=True)},
            {node.name: node.states for node in nodes},
            {copy: model.nodes[name] for name, copies in model.copies.items() for copy in copies},
            tuple(node.name for node in nodes if node.name not in measured),
        )

    def belief(self, beliefs: Floats, node: str) -> dict[str, float]:
        return dict(zip(self.states[node], beliefs[self.spans[node]].tolist(), strict=True))

    def named(self, beliefs: Floats) -> dict[str, dict[str, float]]:
        """`Result.beliefs`."""
        return {node: self.belief(beliefs, node) for node in self.reported}
