"""The boundary between a network as its author wrote it and the ordinary network that a frame is solved on.

The two differ only in shared leaves. Inference gives a shared leaf a separate copy under each parent, named
`Leaf@Parent`, and each copy has its own belief and messages, while one finding reaches them all. Code that
reads results asks a `BeliefLayout` to translate names, and otherwise sees only ordinary nodes.
"""

import functools
import itertools
from collections.abc import Container, Mapping

import attrs

from lampi.errors import InputError
from lampi.model.model import Model, Nodes
from lampi.model.node import Node
from lampi.model.objects import existence
from lampi.model.table import Floats


@attrs.frozen(slots=False)
class BeliefLayout:
    """The nodes that have beliefs, and where each belief lies in the single array of a propagation."""

    model: Model
    """The network as it was written, with its rules."""
    nodes: Nodes
    children: Mapping[str, tuple[str, ...]]
    spans: Mapping[str, slice]
    reported: tuple[str, ...]
    """The nodes that a result reports: all but the measured leaves that no rule names."""
    _leaf_of_copy: Mapping[str, str]

    @classmethod
    def of(cls, model: Model) -> "BeliefLayout":
        nodes, children = model.split.nodes.values(), model.split.children
        ends = itertools.accumulate(len(node.states) for node in nodes)
        tested = {test.belief[0] for rule in model.rules for test in rule.when if test.belief}
        leaves = (node for node in nodes if node.parents and not children[node.name])
        measured = {leaf.name for leaf in leaves if leaf.feature or leaf.scores} - tested
        return cls(
            model,
            model.split.nodes,
            children,
            {node.name: slice(end - len(node.states), end) for node, end in zip(nodes, ends, strict=True)},
            tuple(node.name for node in nodes if node.name not in measured),
            {copy: name for name, copies in model.copies.items() for copy in copies if copy != name},
        )

    @functools.cached_property
    def of_each(self) -> tuple[str, ...]:
        """The nodes that stand for each object."""
        return tuple(
            node for node in self.nodes if self._leaf_of_copy.get(node, node) in self.model.each_object
        )

    @functools.cached_property
    def reported_of_each(self) -> tuple[str, ...]:
        return tuple(node for node in self.reported if node in self.of_each)

    @functools.cached_property
    def existence(self) -> int:
        """Where the belief that an object is real lies."""
        return self.row(*existence(self.model))

    def row(self, node: str, state: str) -> int:
        return self.spans[node].start + self.nodes[node].index(state)

    def belief(self, beliefs: Floats, node: str) -> dict[str, float]:
        return dict(zip(self.nodes[node].states, beliefs[self.spans[node]].tolist(), strict=True))

    def named(self, beliefs: Floats) -> dict[str, dict[str, float]]:
        """The beliefs of the reported nodes, as `Result.beliefs` holds them."""
        return {node: self.belief(beliefs, node) for node in self.reported}

    def reached_by(self, name: str) -> tuple[str, ...]:
        """The nodes that a user's name stands for. A finding of that name reaches each of them."""
        return self.model.copies.get(name) or (self.nodes[name].name,)

    def resolve(self, name: str | None) -> str:
        """The one node that a user asked about, or the subject if they named none."""
        name = self.model.subject if name is None else name
        nodes = self.reached_by(name)
        if len(nodes) > 1:
            raise InputError(f"{name!r} is a shared leaf; name one of its copies: {', '.join(nodes)}")
        return nodes[0]

    def input_of(self, node: str, findings: Container[str]) -> Node:
        """The node under whose name `node` gets its finding, in a frame with these findings.

        For a copy that is its shared leaf, unless the frame gives findings to the copies one by one.
        """
        leaf = self._leaf_of_copy.get(node, node)
        if leaf != node and any(copy in findings for copy in self.reached_by(leaf)):
            return self.nodes[node]
        return self.model.nodes[leaf]

    def inputs(self, findings: Container[str]) -> Nodes:
        """All the nodes that have, or could have, a finding in such a frame."""
        found = (self.input_of(node, findings) for node in self.nodes)
        return Nodes({node.name: node for node in found}.values())


def name_under(parent: str | None, node: str) -> str:
    """What to call a node that is shown beneath its parent, where a copy needs only the name of its leaf."""
    return node.removesuffix(f"@{parent}")
