"""The ways to mend two dependent siblings (Figure 13), each giving a network with tables to learn."""

import itertools
from collections.abc import Collection, Iterable, Iterator

import attrs
import numpy as np

from lampi.learning.densities import possible
from lampi.model.graph import below
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.sharing import own_name
from lampi.model.table import Table

HIDDEN_STATES = (2, 3, 4)
MOST_COMBINED_STATES = 256

Pair = tuple[str, str]


@attrs.frozen(eq=False)
class Remedy:
    kind: str
    """"none", "elimination", "combination", "creation" or "function"."""
    description: str
    model: Model

    @property
    def parameters(self) -> int:
        """How many probabilities are free: the measure of simplicity."""
        return int(sum((possible(node).sum(axis=-1) - 1).sum() for node in self.model.nodes.values()))


def remedies(
    model: Model, pair: Pair, protected: Collection[str], created: Node | str | None, function: Node | None
) -> Iterator[Remedy]:
    """Yield the remedies in the paper's order, which settles ties. `pair` has the weaker sibling first."""
    nodes = [model.nodes[name] for name in pair]
    parent = nodes[0].parents
    yield Remedy("none", "unchanged", model)
    removable = [name for name in pair if _removable(model, name, protected)]
    for name in removable:
        yield Remedy("elimination", f"eliminate {own_name(name)}", _changed(model, below(model, name), []))
    nodes.sort(key=lambda node: list(model.nodes).index(node.name))
    names = "_".join(own_name(node.name) for node in nodes)
    if function and len(removable) == 2:
        gone = below(model, pair[0]) | below(model, pair[1])
        new = function.replace(parents=parent, table=None)
        yield Remedy("function", f"replace by {new.name}", _changed(model, gone, [new]))
    if any(node.link for node in nodes):  # their rates are given for this parent
        return
    sizes = [len(node.states) for node in nodes]
    if sizes[0] * sizes[1] <= MOST_COMBINED_STATES:
        new = _combined(_unused(names, model), nodes)
        # The two stay as its projections, so that their features, bins and children need no change.
        parts = np.unravel_index(range(len(new.states)), sizes)
        tables = [Table(np.eye(size)[part], sample_size=1) for size, part in zip(sizes, parts, strict=True)]
        under = [
            node.replace(parents=new.name, table=table) for node, table in zip(nodes, tables, strict=True)
        ]
        yield Remedy("combination", f"combine into {new.name}", _changed(model, (), [new, *under]))
    if isinstance(created, Node):
        causes = [created]
    else:
        name, about = (
            created or _unused(f"Hidden_{names}", model),
            f"What {' and '.join(map(own_name, pair))} share.",
        )
        counts = [count for count in HIDDEN_STATES if count <= min(sizes)]
        causes = [Node(name, [f"h{at + 1}" for at in range(count)], description=about) for count in counts]
    for cause in causes:
        new = cause.replace(parents=parent, table=None)
        under = [node.replace(parents=new.name, table=None) for node in nodes]
        yield Remedy(
            "creation", f"create {new.name} ({len(new.states)} states)", _changed(model, (), [new, *under])
        )


def _removable(model: Model, name: str, protected: Collection[str]) -> bool:
    gone = below(model, name)
    return gone.isdisjoint(protected) and all(
        gone >= set(model.nodes[other].parents) for other in gone - {name}
    )


def _combined(name: str, nodes: list[Node]) -> Node:
    states = [" & ".join(both) for both in itertools.product(nodes[0].states, nodes[1].states)]
    about = f"{own_name(nodes[0].name)} and {own_name(nodes[1].name)} together."
    return Node(name, states, nodes[0].parents, description=about)


def _unused(name: str, model: Model) -> str:
    names = (f"{name}_{count}" if count > 1 else name for count in itertools.count(1))
    return next(name for name in names if name not in model.nodes)


def _changed(model: Model, gone: Collection[str], changed: Iterable[Node]) -> Model:
    """Remove some nodes and put others in. A new node goes just before the first node that is affected."""
    given = {node.name: node for node in changed}
    new = [node for name, node in given.items() if name not in model.nodes]
    nodes: list[Node] = []
    for name, node in model.nodes.items():
        if name in gone or name in given:
            nodes, new = nodes + new, []
        if name not in gone:
            nodes.append(given.get(name, node))
    return model.replace(nodes=nodes)
