"""A whole network as plain data, checked when it is built."""

import functools
import graphlib
import math
from collections.abc import Collection, ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import Any, TypeVar

import attrs
import numpy as np

from lampi.errors import InputError, InvalidNetwork, TooLarge, UnknownName, unknown
from lampi.model.bins import Bins
from lampi.model.feature import Feature, spelled
from lampi.model.node import Node
from lampi.model.rules import Condition, Rule, conditions
from lampi.model.table import Table
from lampi.model.tracking import Tracking
from lampi.model.values import as_names

T = TypeVar("T")

MOST_TABLE_ENTRIES = 2**26
MOST_PARENTS = 60  # numpy allows 64 axes
TARGET = "target"
"""The name under which rules read the target region, as in `target.x < 0.35`."""


class Nodes(Mapping[str, Node]):
    """Nodes by name, in declared order. A wrong name is an error that lists the near matches."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes: dict[str, Node] = {}
        for node in nodes:
            if not isinstance(node, Node):
                raise InvalidNetwork(f"a network is built from lampi.Node objects, got {node!r}")
            if node.name in self._nodes:
                raise InvalidNetwork(f"two nodes are named {node.name!r}")
            self._nodes[node.name] = node

    def __getitem__(self, name: str) -> Node:
        try:
            return self._nodes[name]
        except KeyError:
            raise unknown("node", name, self._nodes) from None

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def values(self) -> ValuesView[Node]:
        return self._nodes.values()

    def items(self) -> ItemsView[str, Node]:
        return self._nodes.items()

    def __repr__(self) -> str:
        return f"Nodes({list(self._nodes)})"


def _with_tables(given: Iterable[Node] | Mapping[str, Node]) -> Nodes:
    nodes = Nodes(given.values() if isinstance(given, Mapping) else given)
    nodes = Nodes(_like_parent(node, nodes) if node.scores else node for node in nodes.values())
    return Nodes(_shaped(node, nodes) for node in nodes.values())


def _rules(given: Iterable[Rule]) -> tuple[Rule, ...]:
    return tuple(given)


def _features(given: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(str(Feature.parse(text)) for text in ([given] if isinstance(given, str) else given))


@attrs.frozen(slots=False, hash=False)
class Model:
    """Nodes, each with tables of the right shape, and what turns their beliefs into a result.

    `target` lists the regions that may locate the object; the first that is found is taken. `view` is
    the region that thumbnails are cropped to. `subject` is the node that a run is about, by default the
    first root. A frame on which every condition of `cut` holds carries no belief over from the last.

    `objects` names the nodes whose trees stand once for each tracked object. With None, a run finds them
    from the features that they read. `tracking` says how boxes are joined into objects.
    """

    nodes: Nodes = attrs.field(converter=_with_tables)
    name: str = ""
    description: str = ""
    rules: tuple[Rule, ...] = attrs.field(default=(), converter=_rules)
    target: tuple[str, ...] = attrs.field(default=(), converter=_features)
    view: str | None = attrs.field(default=None, converter=spelled)
    subject: str = ""
    cut: tuple[Condition, ...] = attrs.field(default=(), converter=conditions)
    objects: tuple[str, ...] | None = attrs.field(default=None, converter=attrs.converters.optional(as_names))
    tracking: Tracking = attrs.field(factory=Tracking)

    def __attrs_post_init__(self) -> None:
        if not self.nodes:
            raise InvalidNetwork("a network needs at least one node")
        first_root = self.order[0]  # also refuses cycles
        object.__setattr__(self, "subject", self.subject or first_root)
        for node in self.nodes.values():
            if node.shared and self.children[node.name]:
                raise InvalidNetwork(
                    f"node {node.name!r} has a table for each parent, which only a leaf may have; "
                    f"its children are {list(self.children[node.name])}"
                )
            if node.shared and (taken := set(self.copies[node.name]) & self.nodes.keys()):
                raise InvalidNetwork(f"node {taken.pop()!r} has the name of a copy of {node.name!r}")
        if self.subject not in self.nodes:
            raise InvalidNetwork(f"subject: {unknown('node', self.subject, self.nodes)}")
        for name in set(self.objects or ()) - self.nodes.keys():
            raise InvalidNetwork(f"objects: {unknown('node', name, self.nodes)}")
        if any(condition.belief for condition in self.cut):
            raise InvalidNetwork("a cut is decided before the beliefs, so it can test only features")
        for condition in self._conditions():
            if condition.belief:
                try:
                    self.nodes[condition.belief[0]].index(condition.belief[1])
                except UnknownName as error:
                    raise InvalidNetwork(f"condition {condition.text!r}: {error}") from None

    def replace(self, **changes: Any) -> "Model":
        """A copy with some fields changed. If the subject's node is gone, the first root takes over."""
        nodes = changes["nodes"] = _with_tables(changes.get("nodes", self.nodes))
        changes.setdefault("subject", self.subject if self.subject in nodes else "")
        if self.objects:
            changes.setdefault("objects", [name for name in self.objects if name in nodes] or None)
        return attrs.evolve(self, **changes)

    def with_nodes(self, changed: Collection[Node]) -> "Model":
        """A copy with these nodes in place of those that have the same names and states.

        It is quick, since only they are checked again, unless a shared leaf or scores are involved.
        """
        nodes = Nodes(())
        nodes._nodes = self.nodes._nodes | {node.name: node for node in changed}
        family = (nodes[name] for node in changed for name in (node.name, *node.parents))
        if any(member.shared or member.scores for member in family):
            return self.replace(nodes=nodes)
        nodes._nodes.update({node.name: _shaped(node, nodes) for node in changed})
        model = object.__new__(Model)
        vars(model).update({field.name: vars(self)[field.name] for field in attrs.fields(Model)}, nodes=nodes)
        place = dict(zip(self.order, range(len(nodes)), strict=True))
        in_order = all(place[parent] < place[node.name] for node in changed for parent in node.parents)
        vars(model)["order"] = self.order if in_order else model.order  # which refuses a cycle
        return model

    @functools.cached_property
    def order(self) -> tuple[str, ...]:
        """Names with every parent before its children, starting from the first root."""
        sorter: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
        for name in self.nodes:
            sorter.add(name)
        for node in self.nodes.values():
            sorter.add(node.name, *node.parents)
        try:
            return tuple(sorter.static_order())
        except graphlib.CycleError as error:
            raise InvalidNetwork(f"the links form a cycle: {' -> '.join(error.args[1])}") from None

    @functools.cached_property
    def children(self) -> Mapping[str, tuple[str, ...]]:
        found: dict[str, list[str]] = {name: [] for name in self.nodes}
        for node in self.nodes.values():
            for parent in node.parents:
                found[parent].append(node.name)
        return {name: tuple(children) for name, children in found.items()}

    def joined_to(self, names: Collection[str]) -> frozenset[str]:
        """These nodes, and all that can be reached from them along links in either direction."""
        reached, waiting = set(names), list(names)
        while waiting:
            name = waiting.pop()
            fresh = {*self.nodes[name].parents, *self.children[name]} - reached
            reached |= fresh
            waiting += fresh
        return frozenset(reached)

    @functools.cached_property
    def each_object(self) -> frozenset[str]:
        """All the nodes that stand once for each object. The others are the scene's."""
        return self.joined_to(self.objects or ())

    @functools.cached_property
    def binned(self) -> tuple[Node, ...]:
        """The nodes that have bin edges."""
        return tuple(node for node in self.nodes.values() if isinstance(node.bins, Bins))

    @property
    def is_linked(self) -> bool:
        """Whether any node has a link in time."""
        return any(node.link for node in self.nodes.values())

    @functools.cached_property
    def copies(self) -> Mapping[str, tuple[str, ...]]:
        """The names that each node has in `split`: its own, or `Leaf@Parent` for each parent if shared."""
        return {
            name: tuple(f"{name}@{parent}" for parent in node.parents) if node.shared else (name,)
            for name, node in self.nodes.items()
        }

    @functools.cached_property
    def split(self) -> "Model":
        """The equivalent ordinary network, in which a shared leaf has one copy per parent (Theorem 1).

        If any leaf is shared, the result leaves out the rules, target, view, subject and cut.
        """
        if not any(node.shared for node in self.nodes.values()):
            return self
        nodes: list[Node] = []
        for node in self.nodes.values():
            if node.shared:
                copies = zip(self.copies[node.name], node.parents, node.tables, strict=True)
                nodes += [node.replace(name=n, parents=p, table=t, shared=False) for n, p, t in copies]
            else:
                nodes.append(node)
        return Model(nodes, self.name, self.description, subject=self.copies[self.subject][0])

    def for_copies(self, by_node: Mapping[str, T]) -> dict[str, T]:
        """The same entries under the names of `split`: a shared leaf's entry goes to each of its copies."""
        spread: dict[str, T] = {}
        for name, entry in by_node.items():
            for copy in self.copies.get(name, (name,)):
                if copy in spread:
                    raise InputError(f"{copy!r} has two findings: its own and that of its shared leaf")
                spread[copy] = entry
        return spread

    @functools.cached_property
    def features(self) -> tuple[Feature, ...]:
        """All that the plugins must supply, each feature after those that it is computed from."""
        named = [node.feature for node in self.nodes.values()]
        named += [*self.target, self.view, *(condition.feature for condition in self._conditions())]
        parts = (part for text in named if text for part in Feature.parse(text).parts())
        found = dict.fromkeys(parts)
        beliefs = {it for part in found if part.is_count for it in part.arguments if it.plugin in self.nodes}
        return tuple(feature for feature in found if feature not in beliefs)

    def _conditions(self) -> list[Condition]:
        return [*self.cut, *(condition for rule in self.rules for condition in rule.when)]


def _like_parent(node: Node, nodes: Nodes) -> Node:
    """A node with scores only passes their likelihood on to its parent, so it is a copy of that parent."""
    if (parent := nodes.get(node.parents[0])) is None:
        return node  # `_shaped` names the fault
    if any(node.name in each.parents for each in nodes.values()):
        raise InvalidNetwork(f"node {node.name!r} has scores, so it cannot have children")
    return node.replace(states=parent.states, table=np.eye(len(parent.states)))


def _shaped(node: Node, nodes: Nodes) -> Node:
    """The node with an axis for each parent in its tables, which are empty counts if none were given."""
    try:
        sizes = [len(nodes[parent].states) for parent in node.parents]
    except UnknownName as error:
        raise InvalidNetwork(f"parents of node {node.name!r}: {error}") from None
    own = len(node.states)
    shapes = [(size, own) for size in sizes] if node.shared else [(*sizes, own)]
    if len(shapes[0]) > MOST_PARENTS + 1 or math.prod(shapes[0]) > MOST_TABLE_ENTRIES:
        raise TooLarge(
            f"node {node.name!r} has {len(sizes)} parents, too many for one table; "
            f"the limits are {MOST_PARENTS} parents and {MOST_TABLE_ENTRIES:,} entries"
        )
    if node.link and node.link.rates is not None and node.link.rates.shape != (*shapes[0], own):
        raise InvalidNetwork(
            f"node {node.name!r}: expected rates of shape {(*shapes[0], own)}, got {node.link.rates.shape}"
        )
    if [table.shape for table in node.tables] == shapes:
        return node
    given = node.tables or [Table(counts=np.zeros(shape)) for shape in shapes]
    tables = [_reshaped(table, shape, node) for table, shape in zip(given, shapes, strict=True)]
    return node.replace(table=dict(zip(node.parents, tables, strict=True)) if node.shared else tables[0])


def _reshaped(table: Table, shape: tuple[int, ...], node: Node) -> Table:
    if table.shape == shape:
        return table
    rows = math.prod(shape[:-1])
    if table.shape != (rows, shape[-1]):
        raise InvalidNetwork(
            f"node {node.name!r}: expected {rows} row(s) of {shape[-1]} entries, a row for each combination "
            f"of the states of its parents {list(node.parents)}, got shape {table.shape}"
        )
    estimate, counts = (
        None if rows is None else rows.reshape(shape) for rows in (table.estimate, table.counts)
    )
    return attrs.evolve(table, estimate=estimate, counts=counts)
