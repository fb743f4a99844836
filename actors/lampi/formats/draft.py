"""What the readers and writers of other tools' files share."""

import collections
import json
import math
import re
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Sequence

import numpy as np

from lampi.errors import InputError, InvalidNetwork, TooLarge, listed, unknown
from lampi.model.model import MOST_PARENTS, MOST_TABLE_ENTRIES, Model
from lampi.model.node import Node
from lampi.model.table import Floats, Table

Shape = tuple[int, ...]


class Draft:
    """A network that is being read. Declare the states of the nodes first, and then define their tables."""

    def __init__(self, name: str = "", description: str = "") -> None:
        self.name, self.description = name, description
        self.states: dict[str, tuple[str, ...]] = {}
        self.descriptions: dict[str, str] = {}
        self.true_names: dict[str, Sequence[str]] = {}
        """The node's name and then its states', where the format could not hold them as identifiers."""
        self._tables: dict[str, tuple[Sequence[str], Table]] = {}
        self._known: dict[tuple[Hashable, Shape], Table] = {}
        self._entries = 0

    def declare(self, name: str, states: Iterable[str]) -> None:
        if name in self.states:
            raise InvalidNetwork(f"two nodes are named {name!r}")
        self.states[name] = tuple(states)
        if not self.states[name]:
            raise InvalidNetwork(f"node {name!r} has no states")

    def _shape(self, name: str, parents: Sequence[str]) -> Shape:
        """A few lines can describe a vast table, so its size is checked before it is built."""
        try:
            shape = tuple([len(self.states[each]) for each in (*parents, name)])
        except KeyError as error:
            problem = unknown("node", error.args[0], self.states)
            raise InvalidNetwork(f"the table of {name!r}: {problem}") from None
        if len(parents) > MOST_PARENTS or self._entries + math.prod(shape) > MOST_TABLE_ENTRIES:
            raise TooLarge(
                f"node {name!r}, with {len(parents)} parents, passes the limits of {MOST_PARENTS} parents "
                f"per node and {MOST_TABLE_ENTRIES:,} table entries per file"
            )
        return shape

    def define(
        self, name: str, parents: Sequence[str], entries: Callable[[Shape], Floats], key: Hashable = None
    ) -> None:
        """Give a node its parents and its table.

        In what `entries(shape)` returns, the node's own state changes fastest and its first parent slowest.
        Large networks repeat a few tables many times, so those with the same `key` are read once.
        """
        if name in self._tables:
            raise InvalidNetwork(f"node {name!r} has two tables")
        shape = self._shape(name, parents)
        self._entries += math.prod(shape)
        if key is None or (table := self._known.get((key, shape))) is None:
            try:
                table = self._known[key, shape] = Table(shaped(entries(shape), shape))
            except InvalidNetwork as error:
                raise InvalidNetwork(f"node {name!r}: {error}") from None
        self._tables[name] = parents, table

    def define_listed(self, name: str, parents: Sequence[str], text: str) -> None:
        self.define(name, parents, lambda _: numbers(text), text)

    def model(self) -> Model:
        nodes = []
        for name, states in self.states.items():
            if name not in self._tables:
                raise InvalidNetwork(f"node {name!r} has no table")
            parents, table = self._tables[name]
            description = self.descriptions.get(name, "")
            if self.true_names:
                parents = [self.true_names.get(parent, [parent])[0] for parent in parents]
                name, *true_states = self.true_names.get(name, [name])
                states = tuple(true_states) if len(true_states) == len(states) else states
            nodes.append(Node(name, states, parents, table, description=description))
        return Model(nodes, self.name, self.description)


def numbers(text: str) -> Floats:
    """The numbers in a text, with white space between them."""
    try:
        return np.array(text.split(), np.float64)
    except ValueError as error:
        raise InvalidNetwork(f"expected a number, got {str(error).partition(': ')[2]:.60}") from None


def shaped(entries: Floats, shape: Sequence[int]) -> Floats:
    if entries.size != math.prod(shape):
        raise InvalidNetwork(f"its table has {entries.size} entries, but needs {math.prod(shape)}")
    return entries.reshape(shape)


def normalised(weights: Floats) -> Floats:
    """Rows that sum to 1. A row of zeros, which stands for what cannot happen, becomes uniform."""
    if not (weights.min() >= 0 and weights.max() < 1e300):
        raise InvalidNetwork("a table's entries must be finite and not negative")
    sums = weights.sum(axis=-1, keepdims=True)
    if sums.all():
        return np.asarray(weights / sums)
    uniform = np.full(weights.shape, 1 / weights.shape[-1])
    return np.asarray(np.divide(weights, sums, out=uniform, where=sums > 0))


def row_texts(node: Node, separator: str = " ") -> list[str]:
    """Each row of the table, with every digit needed to read it back exactly."""
    return [separator.join(map(repr, row)) for row in node.table.reshape(-1, len(node.states)).tolist()]


def identifiers(
    names: Iterable[str], letters: str = "A-Za-z", keywords: Container[str] = ()
) -> dict[str, str]:
    """A distinct identifier for each name: a letter, then letters, digits and underscores."""
    names = list(names)
    valid = re.compile(f"[{letters}][{letters}0-9_]*")
    found = {name: name for name in names if valid.fullmatch(name) and name not in keywords}
    taken = set(found)
    for at, name in enumerate(names):
        if name not in found:
            identifier = re.sub(f"[^{letters}0-9]", "_", name)
            identifier = identifier if valid.fullmatch(identifier) else f"x{identifier}"
            while identifier in taken or identifier in keywords:
                identifier += f"_{at}"
            taken.add(found.setdefault(name, identifier))
    return found


def names_of(model: Model) -> Collection[str]:
    """The names of all nodes and states, each once."""
    return dict.fromkeys(name for node in model.nodes.values() for name in (node.name, *node.states))


def refuse_names(model: Model, forbidden: str, what: str) -> None:
    """Raise if the name of any node or state matches the pattern."""
    if unfit := list(filter(re.compile(forbidden).search, names_of(model))):
        raise InputError(
            f"this format cannot hold names with {what}: {listed(list(map(repr, unfit)))}; "
            "rename them, or save as .toml"
        )


def names_in(text: str) -> list[str]:
    """The true names of a node and its states, which our writers keep as a JSON list."""
    try:
        names = json.loads(text)
    except (ValueError, RecursionError):
        names = None
    if not (names and isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InvalidNetwork(f"expected a JSON list of names, got {text!r:.60}")
    return names


def places(model: Model) -> dict[str, tuple[int, int]]:
    """Where an editor should draw each node, in pixels from the top left: a row for each generation."""
    depths: dict[str, int] = {}
    filled: collections.Counter[int] = collections.Counter()
    found = {}
    for name in model.order:
        depth = depths[name] = max((depths[parent] + 1 for parent in model.nodes[name].parents), default=0)
        found[name] = 20 + 130 * filled[depth], 20 + 90 * depth
        filled[depth] += 1
    return found
