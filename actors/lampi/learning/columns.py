"""Nodes for a table that comes with no network."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from natsort import natsort_keygen

from lampi.errors import InputError, unknown
from lampi.learning.binning import BINS
from lampi.model.editing import Arc, as_links, parents_in
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.values import as_names
from lampi.tables.cases import Cases
from lampi.tables.cells import NO_VALUE, NUMERIC, cell_text, folded
from lampi.tables.columns import ordered_categories, plain
from lampi.tables.delimited import TOTAL
from lampi.tables.distinct import distinct
from lampi.tables.headers import resembling
from lampi.tables.reading import chunks_of, held_columns

MOST_NUMBERS_AS_STATES = 10
MOST_STATES = 200
_GENOTYPE = re.compile(r"((\w)\2)+")  # AA, Aa and aa are three states
_NATURAL = natsort_keygen()


def linked_network_for(cases: Any, links: Iterable[Arc], more: Iterable[str] = ()) -> tuple[Model, Any]:
    """A network of these links and any `more` nodes, with no tables yet. Add the table, read once."""
    links = as_links(links)
    if not (names := dict.fromkeys(itertools.chain(*links, as_names(more)))):
        raise InputError("a network needs at least one link, or the name of one node")
    nodes, table = held_with_nodes(cases, names)
    parents = parents_in(links)
    return Model(node.replace(parents=parents.get(node.name, ())) for node in nodes), table


def held_with_nodes(cases: Any, names: Collection[str] = (), weights: Any = None) -> tuple[list[Node], Any]:
    """A node for each named column, or for all but that of the weights. Also give the table, read once."""
    table = held_columns(cases, names)
    if isinstance(weights, str) and not names:
        found = list(table if isinstance(table, Cases) else table.chunks[0])
        names = [name for name in found if not resembling([weights])(name)]
        if not names:
            raise InputError("the table has no column besides the weights")
    nodes = nodes_for(table, names)
    for name in set(names) - {node.name for node in nodes}:
        raise unknown("column", name, table if isinstance(table, Cases) else table.chunks[0])
    return nodes, table


def nodes_for(cases: Any, names: Iterable[str] = ()) -> list[Node]:
    """Make a node for each named column, or for all. Its values become states, or are put in bins.

    An ordered category gives all its states, in its own order.
    """
    names = dict.fromkeys(names)
    if isinstance(cases, Cases):
        return [Node(name, cases.states[name]) for name in cases if name in names or not names]
    seen: dict[str, Counter[str]] = {}
    ordered: dict[str, list[str]] = {}
    for chunk in chunks_of(cases, names):
        for name in (name for name in chunk if name and (name in names or not names)):
            values = seen.setdefault(name, Counter())
            if categories := ordered_categories(chunk[name]):
                ordered[name] = list(dict.fromkeys([*ordered.get(name, ()), *map(cell_text, categories)]))
            elif len(values) <= MOST_STATES:
                found, positions = distinct(plain(chunk[name]))
                for at in np.flatnonzero(counts := np.bincount(positions)):
                    values[cell_text(found[at])] += counts[at]
    return [Node(name, ordered[name]) if name in ordered else _node(name, seen[name]) for name in seen]


def _node(name: str, counts: Counter[str]) -> Node:
    values = counts.keys() - {""}
    numeric = set(filter(NUMERIC.fullmatch, values))
    if len(numeric) > max(MOST_NUMBERS_AS_STATES, len(values) / 2):  # a stray word among them is then refused
        return Node(name, bins=BINS)
    blanks = {value for value in values if value.casefold() in NO_VALUE}
    values = numeric if values == numeric | blanks else values - {"nan", "NaN"}
    if not 0 < len(values) <= MOST_STATES:
        problem = f"has over {MOST_STATES} different values" if values else "is empty"
        raise InputError(f"column {name!r} {problem}; remove it, or give a network with the nodes to use")
    for total in (value for value in values if counts[value] == 1 and TOTAL.fullmatch(value)):
        raise InputError(
            f"column {name!r} has {total!r} once; remove the row of totals or, if that is a state, "
            "give a network with the nodes to use"
        )
    return Node(name, in_natural_order(_one_spelling_each(name, values, counts)))


def _one_spelling_each(name: str, values: set[str], counts: Counter[str]) -> Iterator[str]:
    """Values that differ only in letter case are one state, in its commonest spelling."""
    for word, group in itertools.groupby(sorted(sorted(values), key=folded), folded):
        spellings = list(group)
        if len(word) == 1 < len(spellings):
            raise InputError(
                f"column {name!r} has both {spellings[0]!r} and {spellings[1]!r}; spell them alike or, if "
                "they are different states, give a network with the nodes to use"
            )
        yield from spellings if _GENOTYPE.fullmatch(word) else [max(spellings, key=counts.__getitem__)]


def in_natural_order(values: Iterable[str]) -> list[str]:
    return sorted(sorted(values), key=_NATURAL)  # 1 and 01 tie
