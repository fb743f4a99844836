"""Matching the names of a table's columns to the names that are expected."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from lampi.errors import InputError, UnknownName
from lampi.tables.cells import folded, matching

_MISSPELT = 0.75  # how alike the names of a column and a node must be for the column to count as misspelt
_UNIT = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")


def words_and_unit(name: str) -> tuple[list[str], str]:
    """Split a name such as `startTime (ms)` into its words, in lower case, and the text in brackets."""
    found = _UNIT.fullmatch(name.strip())
    words, unit = found.groups() if found else (name, "")
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", words).casefold()), unit


def _letters(name: str) -> str:
    """Reduce a name to what is left without its unit, its letter case, and its spaces or underscores."""
    found = _UNIT.fullmatch(name.strip())
    return re.sub(r"[\s_]", "", found[1] if found else name).casefold()


def resembling(expected: Collection[str]) -> Callable[[str], bool]:
    """Make a test of whether `renamings` might take a name for an expected one."""
    wanted = {_letters(folded(name)) for name in expected}
    return lambda name: _letters(folded(name)) in wanted


def renamings(names: Collection[str], expected: Collection[str]) -> dict[str, str]:
    """Find the expected name of each column such as `Volts (V)` or `lamp_level`, if no column has it yet."""
    strays = [name for name in names if name not in expected]
    absent: dict[str, list[str]] = {}
    for name in set(expected) - set(names) if strays else ():
        if not _UNIT.fullmatch(name):
            absent.setdefault(_letters(name), []).append(name)
    found: dict[str, str] = {}
    for stray in strays:
        fitting = absent.get(_letters(stray), ())
        if len(fitting) == 1 and (first := found.setdefault(fitting[0], stray)) != stray:
            raise InputError(f"columns {first!r} and {stray!r} may both mean {fitting[0]!r}; rename one")
    return {stray: name for name, stray in found.items()}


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
