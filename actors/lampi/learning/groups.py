"""Which cases belong together, because they show one patient or come from one clip."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from lampi.tables.cases import Ints, Mask
from lampi.tables.cells import NO_VALUE
from lampi.tables.distinct import distinct

_FEWEST_IDENTIFIERS = 11


def identifiers(columns: Mapping[str, Sequence[str]], nodes: Collection[str]) -> dict[str, Sequence[str]]:
    """Leave out a node's column that has few values, such as a `Patient` who is "adult" or "child"."""
    return {
        name: cells
        for name, cells in columns.items()
        if name not in nodes or len(set(cells)) >= _FEWEST_IDENTIFIERS
    }


def coarsest(columns: Mapping[str, Sequence[str]], labelled: Mask) -> tuple[Ints | None, tuple[str, ...]]:
    """Number the groups of cases that share a value in any column, and name the columns that decided them.

    The columns are taken in order. One that would leave all the labelled cases in a single group, as clip
    numbers that restart for each patient would, is used only if no other column groups anything.
    The groups are None if no two cases belong together.
    """
    groups: Ints = np.arange(len(labelled))
    used, undivided = [], []
    for name, cells in columns.items():
        joined = _joined(groups, cells)
        if joined.max(initial=0) == groups.max(initial=0):
            continue
        if len(np.unique(joined[labelled])) > 1:
            groups = joined
            used.append(name)
        else:
            undivided.append(name)
    if used:
        return groups, tuple(used)
    return (np.zeros_like(groups), (undivided[0],)) if undivided else (None, ())


def _joined(groups: Ints, cells: Sequence[str]) -> Ints:
    """Merge the groups that share a value. A blank cell ties its case to no other."""
    values, positions = distinct(list(cells))
    numbers: dict[str, int] = {}
    texts = [value.strip().casefold() for value in values]
    codes = np.array([-1 if it in NO_VALUE else numbers.setdefault(it, len(numbers)) for it in texts], int)[
        positions
    ]
    _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
    alike = np.where(codes < 0, np.arange(len(codes)), firsts[which])
    if (count := groups.max(initial=0) + 1) >= len(groups):  # so far, each case stands alone
        return np.unique(alike, return_inverse=True)[1]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(groups)), (groups, groups[alike])), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1][groups])
