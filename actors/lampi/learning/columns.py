"""Nodes for a table that comes with no network."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from natsort import natsorted

from lampi.errors import InputError
from lampi.learning.binning import BINS
from lampi.model.node import Node
from lampi.tables.cases import Cases
from lampi.tables.cells import NO_VALUE, NUMERIC, cell_text
from lampi.tables.columns import ordered_categories, plain
from lampi.tables.distinct import distinct
from lampi.tables.reading import chunks_of

MOST_NUMBERS_AS_STATES = 10
MOST_STATES = 200


def nodes_for(cases: Any, names: Iterable[str] = ()) -> list[Node]:
    """Make a node for each named column, or for all. Its values become states, or are put in bins.

    An ordered category gives all its states, in its own order.
    """
    names = list(names)
    if isinstance(cases, Cases):
        return [Node(name, cases.states[name]) for name in cases if name in names or not names]
    seen: dict[str, set[str]] = {}
    ordered: dict[str, list[str]] = {}
    for chunk in chunks_of(cases, names):
        for name in filter(None, chunk.keys() & names if names else chunk):
            values = seen.setdefault(name, set())
            if categories := ordered_categories(chunk[name]):
                ordered[name] = list(dict.fromkeys([*ordered.get(name, ()), *map(cell_text, categories)]))
            elif len(values) <= MOST_STATES:
                found, positions = distinct(plain(chunk[name]))
                values.update(cell_text(found[at]) for at in np.flatnonzero(np.bincount(positions)))
    return [Node(name, ordered[name]) if name in ordered else _node(name, seen[name] - {""}) for name in seen]


def _node(name: str, values: set[str]) -> Node:
    numeric = set(filter(NUMERIC.fullmatch, values))
    if len(numeric) > max(MOST_NUMBERS_AS_STATES, len(values) / 2):  # a stray word among them is then refused
        return Node(name, bins=BINS)
    blanks = {value for value in values if value.casefold() in NO_VALUE}
    values = numeric if values == numeric | blanks else values - {"nan", "NaN"}
    if not 0 < len(values) <= MOST_STATES:
        problem = f"has over {MOST_STATES} different values" if values else "is empty"
        raise InputError(f"column {name!r} {problem}; remove it, or give a network with the nodes to use")
    return Node(name, natsorted(values))
