"""From a tree of clusters to the steps that the kernel takes."""

from typing import Any

import numpy as np

from lampi.inference.arrays import Ints, Packed, Records, Scopes
from lampi.jit import compiled_if_needed, helper

TABLE = np.dtype([(field, np.int64) for field in ("first", "last", "offset", "size", "constant")])
"""A table over `members[first:last]`, at `offset` among the constants or in the work array."""

STEP = np.dtype([(field, np.int64) for field in ("scope", "first", "inputs", "outputs", "replies")])
"""A contraction over the variables of the table `scope`. Its inputs and then its outputs are listed in
`operands` from `first`. The first `replies` outputs answer as many of the last inputs, in order."""


@helper()
def _declare(table: Any, scope: Ints, sizes: Ints, members: Ints, first: int) -> int:
    table["first"], table["last"], table["size"], table["constant"], table["offset"] = (
        first,
        first + len(scope),
        1,
        0,
        0,
    )
    for at in range(len(scope)):
        members[first + at] = scope[at]
        table["size"] *= sizes[scope[at]]
    return first + len(scope)


@helper()
def _list(table: int, following: Ints, operands: Ints, end: int, shift: int) -> int:
    """Append a linked list of tables to the operands."""
    while table >= 0:
        operands[end] = table + shift
        table, end = following[table], end + 1
    return end


@helper()
def _record(step: Any, scope: int, first: int, outputs: int, end: int, replies: int) -> None:
    step["scope"], step["first"], step["replies"] = scope, first, replies
    step["inputs"], step["outputs"] = outputs - first, end - outputs


@compiled_if_needed
def assemble(
    sizes: Ints,
    scopes: Scopes,
    offsets: Ints,
    chosen: Ints,
    constants: int,
    given: int,
    clusters: Scopes,
    parents: Ints,
    homes: Ints,
    prune: bool,
) -> tuple[Packed, Ints, int]:
    """Return the program, the outward step of each cluster (or -1), and the length of the work array.

    `chosen` lists the scopes of the tables: first the `constants` constant ones, then the `given` ones that
    come with each case, and then the wanted ones. Each lives in the cluster that `homes` names. Three more
    tables follow for each cluster: its message to its parent, the parent's reply, and its own scope.

    Step c sends the message of cluster c, unless `prune` is set. Pruning leaves out the message of a branch
    whose only tables are those of the variables summed out in it, because such tables sum to 1.

    The work array holds the given tables, the wanted ones and the messages, in that order.
    """
    (starts, listed), (cluster_starts, clustered) = scopes, clusters
    count, known = len(parents), constants + given
    length = 3 * len(clustered)
    for scope in chosen:
        length += starts[scope + 1] - starts[scope]
    members, separator = np.empty(length, np.int64), np.empty(len(sizes), np.int64)
    tables: Records = np.empty(len(chosen) + 3 * count, TABLE)
    ends, roots = np.empty(len(chosen) - known + 1, np.int64), np.empty(count, np.int64)

    # Each cluster has three linked lists: plain inputs, messages that need a reply, and wanted tables.
    heads, following = np.empty((count, 3), np.int64), np.empty(len(tables), np.int64)
    surplus = np.empty(count, np.int64)  # tables in a branch, less the variables summed out in it
    for cluster in range(count):
        heads[cluster, 0] = heads[cluster, 1] = heads[cluster, 2] = -1
        surplus[cluster] = 0
    end, space, root_count = 0, 0, 0
    for at in range(len(chosen)):
        table = tables[at]
        end = _declare(table, listed[starts[chosen[at]] : starts[chosen[at] + 1]], sizes, members, end)
        if at < constants:
            table["constant"], table["offset"] = 1, offsets[chosen[at]]
        else:
            table["offset"], space = space, space + table["size"]
        if at >= known:
            ends[at - known] = table["offset"]
        kind = 2 if at >= known else 0
        surplus[homes[at]] += at < known
        following[at], heads[homes[at], kind] = heads[homes[at], kind], at
    ends[-1] = space

    for cluster in range(count):
        message, parent = len(chosen) + 3 * cluster, parents[cluster]
        scope = clustered[cluster_starts[cluster] : cluster_starts[cluster + 1]]
        shared, asks = 0, heads[cluster, 1] >= 0 or heads[cluster, 2] >= 0
        if parent >= 0:
            for variable in scope:
                for other in clustered[cluster_starts[parent] : cluster_starts[parent + 1]]:
                    if other == variable:
                        separator[shared], shared = variable, shared + 1
        surplus[cluster] -= len(scope) - shared
        sends = surplus[cluster] > 0 or not prune
        if parent >= 0:
            surplus[parent] += surplus[cluster]
            if sends:
                kind = 1 if asks else 0
                following[message], heads[parent, kind] = heads[parent, kind], message
            elif asks:
                following[message + 1], heads[parent, 2] = heads[parent, 2], message + 1
        elif sends:
            roots[root_count], root_count = space, root_count + 1
        for at in range(3):
            table = tables[message + at]
            end = _declare(table, scope if at == 2 else separator[:shared], sizes, members, end)
            if (at == 0 and sends) or (at == 1 and asks and parent >= 0):
                table["offset"], space = space, space + table["size"]

    steps: Records = np.empty(2 * count, STEP)
    operands, outward = np.empty(2 * len(chosen) + 5 * count, np.int64), np.empty(count, np.int64)
    end, taken = 0, 0
    for turn in range(2 * count):
        inward = turn < count
        cluster = turn if inward else 2 * count - 1 - turn
        message, first = len(chosen) + 3 * cluster, end
        outward[cluster] = -1
        if (prune and not surplus[cluster]) if inward else (heads[cluster, 1] < 0 and heads[cluster, 2] < 0):
            continue
        replied = _list(heads[cluster, 0], following, operands, end, 0)
        if not inward and parents[cluster] >= 0:
            operands[replied], replied = message + 1, replied + 1
        outputs = _list(heads[cluster, 1], following, operands, replied, 0)
        if inward:
            operands[outputs], end = message, outputs + 1
        else:
            end = _list(heads[cluster, 1], following, operands, outputs, 1)
            end = _list(heads[cluster, 2], following, operands, end, 0)
            outward[cluster] = taken
        _record(steps[taken], message + 2, first, outputs, end, 0 if inward else outputs - replied)
        taken += 1
    return (sizes, members, tables, operands[:end], steps[:taken], ends, roots[:root_count]), outward, space
