"""Nodes for a table that comes with no network."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from natsort import natsorted

from lampi.errors import InputError, unknown
from lampi.learning.binning import BINS
from lampi.model.node import Node
from lampi.tables.cases import Cases, columns_of
from lampi.tables.distinct import distinct, plain
from lampi.tables.tabular import NO_VALUE, read_chunks

MOST_NUMBERS_AS_STATES = 10
MOST_STATES = 200
_NUMERIC = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?")


def _chunks(cases: Any, expected: Iterable[str]) -> Iterable[Mapping[str, Any]]:
    return (
        read_chunks(cases, list(expected))
        if isinstance(cases, str | os.PathLike)
        else [columns_of(cases, {})]
    )


def text_column(cases: Any, name: str) -> list[str]:
    cells: list[str] = []
    for chunk in _chunks(cases, [name]):
        if name not in chunk:
            raise unknown("column", name, chunk)
        values, positions = distinct(plain(chunk[name]))
        cells += map(list(map(cell_text, values)).__getitem__, positions)
    return cells


def nodes_for(cases: Any, names: Iterable[str] = ()) -> list[Node]:
    """A node for each of these columns, or of all: its values are the states, or are put in bins."""
    names = list(names)
    if isinstance(cases, Cases):
        return [Node(name, cases.states[name]) for name in cases if name in names or not names]
    seen: dict[str, set[str]] = {}
    for chunk in _chunks(cases, names):
        for name in filter(None, chunk.keys() & names if names else chunk):
            if len(seen.setdefault(name, set())) <= MOST_STATES:
                seen[name].update(map(cell_text, distinct(plain(chunk[name]))[0]))
    return [_node(name, values - {""}) for name, values in seen.items()]


def _node(name: str, values: set[str]) -> Node:
    numeric = set(filter(_NUMERIC.fullmatch, values))
    if len(numeric) > max(MOST_NUMBERS_AS_STATES, len(values) / 2):  # a stray word among them is then refused
        return Node(name, bins=BINS)
    blanks = {value for value in values if value.casefold() in NO_VALUE}
    values = numeric if values == numeric | blanks else values - {"nan", "NaN"}
    if not 0 < len(values) <= MOST_STATES:
        problem = f"has over {MOST_STATES} different values" if values else "is empty"
        raise InputError(f"column {name!r} {problem}; remove it, or give a network with the nodes to use")
    return Node(name, natsorted(values))


def cell_text(value: object) -> str:
    """A cell as a file would hold it. pandas makes floats of whole numbers in a column with gaps."""
    missing = value is None or type(value).__name__ == "NAType" or value != value
    return "" if missing else str(value).removesuffix(".0" * isinstance(value, float)).strip()
