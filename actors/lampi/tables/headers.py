"""Matching the names of a table's columns to the names that are expected."""

import difflib
from collections.abc import Collection, Iterable
from typing import Any

from lampi.errors import InputError, UnknownName
from lampi.tables.cells import matching

_MISSPELT = 0.75  # how alike the names of a column and a node must be for the column to count as misspelt


def respelled(names: Iterable[object], expected: Collection[str]) -> list[str]:
    """Give the expected spelling to each name that differs from it only in letter case or spaces."""
    return [matching(name, expected) or name.strip() for name in map(str, names)]


def by_name(names: Iterable[object], columns: Iterable[Any], expected: Collection[str]) -> dict[str, Any]:
    """Key the columns by their respelled names, leaving out those that have no name."""
    found = {}
    for name, column in zip(respelled(names, expected), columns, strict=True):
        if name in found:
            raise InputError(f"two columns are named {name!r}")
        if name:
            found[name] = column
    return found


def refuse_misspelt(names: Collection[str], nodes: Collection[str]) -> None:
    """Refuse a column that names no node but resembles the name of a node that has no column."""
    if strays := [name for name in names if name not in nodes]:
        absent = {name.casefold(): name for name in set(nodes) - set(names)}
        for stray in strays:
            for near in difflib.get_close_matches(stray.casefold(), absent, 1, _MISSPELT):
                raise UnknownName(
                    f"no node {stray!r}; did you mean {absent[near]!r}? If not, rename or remove that column"
                )
