"""Changing a network's links and tables, and intervening in it."""

from collections.abc import ItemsView, Iterable, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np

from lampi.errors import InputError
from lampi.model.model import Model, Nodes
from lampi.model.node import Node

Arc = tuple[str, str]
"""A link, as (parent, child)."""


class NodesToShow(Nodes):
    """The same nodes, each of which is told its parents' states as it is taken."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes, self._told = nodes._nodes, dict[str, Node]()

    def __getitem__(self, name: str) -> Node:
        if name not in self._told:
            self._told[name] = super().__getitem__(name).among(self._nodes)
        return self._told[name]

    def values(self) -> ValuesView[Node]:
        return ValuesView(self)

    def items(self) -> ItemsView[str, Node]:
        return ItemsView(self)


def as_links(given: Iterable[Any] | None) -> tuple[Arc, ...]:
    links, given = [], () if given is None else given
    for link in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        pair = () if isinstance(link, str | set) or not isinstance(link, Iterable) else tuple(map(str, link))
        if len(pair) != 2:
            raise InputError(f"links are a list of pairs such as [(parent, child)], but one is {link!r:.60}")
        links.append((pair[0], pair[1]))
    return tuple(dict.fromkeys(links))


def links_of(model: Model) -> list[Arc]:
    return [(parent, name) for name, node in model.nodes.items() for parent in node.parents]


def with_parents(model: Model, parents: Mapping[str, Sequence[str]]) -> Model:
    """The network with these parents for some nodes, which lose their tables."""
    return model.with_nodes(
        [model.nodes[name].replace(parents=own, table=None) for name, own in parents.items()]
    )


def with_link(model: Model, parent: str, child: str) -> Model:
    """The child's table is repeated for each state of its new parent, so no belief changes."""
    node, size = unshared(model, child), len(model.nodes[parent].states)
    if parent in node.parents:
        raise InputError(f"there is already a link from {parent!r} to {child!r}")
    table = None if node.tables[0].is_blank else node.table[..., None, :].repeat(size, axis=-2)
    return model.with_nodes([node.replace(parents=(*node.parents, parent), table=table)])


def unshared(model: Model, name: str) -> Node:
    if model.nodes[name].shared:
        raise InputError(f"{name!r} is a shared leaf; to change its links, give `replace` a new node")
    return model.nodes[name]


def intervened(model: Model, settings: Iterable[tuple[str, Any]]) -> Model:
    """Cut each node from its causes, and set it to a state, or draw it from a distribution."""
    nodes = []
    for name, value in settings:
        node = model.nodes[name]
        if (finding := node.finding(value)) is None:
            raise InputError(f"no state is given to set node {name!r} to")
        weights = np.arange(len(node.states)) == finding if isinstance(finding, int) else finding
        cut = {"parents": (), "shared": False, "scores": None, "link": None, "renewal": None}
        nodes.append(node.replace(table=weights / weights.sum(), **cut))
    return model.with_nodes(nodes)


def parents_in(links: Iterable[Arc]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for parent, child in links:
        found.setdefault(child, []).append(parent)
    return found
