"""Moving the small tables of a large clique into smaller cliques, so that fewer are multiplied over it."""

import numpy as np

from lampi.inference.arrays import Ints, Scopes
from lampi.jit import compiled_if_needed, helper

LARGE = 256
"""For a single case, a clique with fewer entries than this is not worth the extra step of a split."""
_MOST_GROUPS = 16
_MOST_BITS = 62  # a clique with more variables is left whole


@helper()
def _mask(variables: Ints, scope: Ints) -> int:
    """Which of a clique's variables are among these, as bits."""
    mask = 0
    for variable in variables:
        for at in range(min(len(scope), _MOST_BITS)):
            if scope[at] == variable:
                mask |= 1 << at
    return mask


@helper()
def _size(mask: int, scope: Ints, sizes: Ints) -> int:
    size = 1
    for at in range(len(scope)):
        if mask >> at & 1:
            size *= sizes[scope[at]]
    return size


@compiled_if_needed
def split(
    sizes: Ints,
    scopes: Scopes,
    tables: Ints,
    inputs: int,
    smallest: int,
    cliques: Scopes,
    parents: Ints,
    homes: Ints,
) -> tuple[Scopes, Ints, Ints]:
    """The same forest with more cliques, in the form that `elimination.join` gives.

    An "item" is a table or a child clique that hangs from a clique; the tables are numbered first. The items
    of a large clique are put into groups, each item into the group that is smallest with it. A group of
    several items becomes a new clique, which may be split in its turn.
    The tables after the first `inputs` are wanted ones.
    """
    (starts, members), (clique_starts, listed) = scopes, cliques
    first, count = len(tables), len(tables) + len(parents)
    above, following, heads = (
        np.empty(2 * count, np.int64),
        np.empty(2 * count, np.int64),
        np.empty(2 * count, np.int64),
    )
    masks, number = np.empty(2 * count, np.int64), np.empty(2 * count, np.int64)
    for item in range(2 * count):
        heads[item] = above[item] = -1
    for item in range(count):
        home = homes[item] if item < first else parents[item - first]
        if home >= 0:
            above[item] = first + home
            following[item], heads[first + home] = heads[first + home], item

    groups = np.empty((_MOST_GROUPS, 2), np.int64)  # the variables and the first item of each
    new_starts, new_listed = np.empty(2 * count + 1, np.int64), [0][:0]
    new_starts[0], numbered, made = 0, 0, count
    for clique in range(len(parents)):
        scope, made_before = listed[clique_starts[clique] : clique_starts[clique + 1]], made
        masks[first + clique] = -1
        item = heads[first + clique]
        while item >= 0:
            if item < first:
                masks[item] = _mask(members[starts[tables[item]] : starts[tables[item] + 1]], scope)
            else:
                masks[item] = _mask(
                    listed[clique_starts[item - first] : clique_starts[item - first + 1]], scope
                )
            item = following[item]
        for turn in range(2 * count):
            host = first + clique if turn == 0 else made_before + turn - 1
            if host >= made or len(scope) > _MOST_BITS:
                break
            size, group_count, item = _size(masks[host], scope, sizes), 0, heads[host]
            while item >= 0 and size >= smallest:
                best, least, next_item = -1, size // (3 if size >= LARGE else 2) + 1, following[item]
                if inputs <= item < first and size < LARGE:  # its group would have to be multiplied twice
                    item = next_item
                    continue
                for group in range(group_count):
                    joined = _size(groups[group, 0] | masks[item], scope, sizes)
                    if joined < least:
                        best, least = group, joined
                if best >= 0:
                    groups[best, 0] |= masks[item]
                    following[item], groups[best, 1] = groups[best, 1], item
                elif group_count < _MOST_GROUPS:
                    groups[group_count, 0], groups[group_count, 1], following[item] = masks[item], item, -1
                    group_count += 1
                item = next_item
            for group in range(group_count):
                item = groups[group, 1]
                if following[item] >= 0 and made < 2 * count:
                    masks[made], heads[made], above[made] = groups[group, 0], item, host
                    while item >= 0:
                        above[item], item = made, following[item]
                    made += 1
        for item in range(made - 1, made_before - 2, -1):
            host = item if item >= made_before else first + clique
            for at in range(len(scope)):
                if host < count or masks[host] >> at & 1:
                    new_listed.append(scope[at])
            number[host], numbered = numbered, numbered + 1
            new_starts[numbered] = len(new_listed)

    new_parents, new_homes, kept = (
        np.empty(numbered, np.int64),
        np.empty(first, np.int64),
        np.empty(len(new_listed), np.int64),
    )
    for item in range(made):
        if item < first:
            new_homes[item] = number[above[item]]
        else:
            new_parents[number[item]] = number[above[item]] if above[item] >= 0 else -1
    for at in range(len(kept)):
        kept[at] = new_listed[at]
    return (new_starts[: numbered + 1], kept), new_parents, new_homes
