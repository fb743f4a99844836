"""Junction trees by greedy elimination, fast enough to be made afresh for the evidence at hand."""

import numpy as np

from lampi.inference.arrays import Flags, Ints, Scopes
from lampi.jit import compiled_if_needed, helper

_SCALARS = 8  # the most tables per empty clique


@compiled_if_needed
def ancestry(scopes: Scopes, order: Ints, needed: Flags, given: Ints, wanted: Ints) -> Ints:
    """The families that the `needed` variables and these scopes depend on, followed by the scopes.

    The table of any other node sums to 1, and can be left out.
    """
    starts, members = scopes
    tables, first = np.empty(len(order) + len(given) + len(wanted), np.int64), len(order)
    for at in range(len(given) + len(wanted)):
        tables[first + at] = scope = given[at] if at < len(given) else wanted[at - len(given)]
        for member in range(starts[scope], starts[scope + 1]):
            needed[members[member]] = True
    for at in range(len(order) - 1, -1, -1):
        if needed[order[at]]:
            first -= 1
            tables[first] = order[at]
            for member in range(starts[order[at]], starts[order[at] + 1]):
                needed[members[member]] = True
    return tables[first:]


@helper()
def _filled(count: int, value: int) -> Ints:
    array = np.empty(count, np.int64)
    for at in range(count):
        array[at] = value
    return array


@compiled_if_needed
def join(
    sizes: Ints, scopes: Scopes, tables: Ints, fixed: Flags, buckets: Scopes
) -> tuple[Scopes, Ints, Ints]:
    """Link buckets into a forest of cliques, children first: (cliques, parent of each, home of each table).

    Tables whose variables are all fixed live in empty cliques, which come first.
    """
    (starts, members), (bucket_starts, listed) = scopes, buckets
    count = len(bucket_starts) - 1
    turn = _filled(len(sizes), count)
    for bucket in range(count):
        turn[listed[bucket_starts[bucket]]] = bucket
    load, homes = _filled(count + 1, 0), _filled(len(tables), count)
    for at in range(len(tables)):
        for variable in members[starts[tables[at]] : starts[tables[at] + 1]]:
            if not fixed[variable]:
                homes[at] = min(homes[at], turn[variable])
        load[homes[at]] += 1

    # A bucket that lies within one of its children is merged with it, unless its tables would then
    # be multiplied over many more entries.
    above, size = _filled(count, count), _filled(count, 1)
    widest, within, merged = _filled(count, -1), _filled(count + 1, -1), _filled(count + 1, -1)
    for bucket in range(count):
        scope = listed[bucket_starts[bucket] : bucket_starts[bucket + 1]]
        for at in range(len(scope)):
            size[bucket] *= sizes[scope[at]]
            while at and turn[scope[at - 1]] > turn[scope[at]]:
                scope[at - 1], scope[at] = scope[at], scope[at - 1]
                at -= 1
        widest[bucket], child = bucket, within[bucket]
        if child >= 0 and (load[bucket] - 2) * (size[widest[child]] - size[bucket]) <= 2 * size[bucket] + 64:
            widest[bucket], merged[child] = widest[child], bucket
        if len(scope) > 1:
            above[bucket] = parent = turn[scope[1]]
            load[parent] += 1
            if bucket_starts[parent + 1] - bucket_starts[parent] == len(scope) - 1:
                within[parent] = bucket

    cliques = clique = (load[count] + _SCALARS - 1) // _SCALARS
    for bucket in range(count):
        cliques += merged[bucket] < 0
    number, parents = _filled(count + 1, -1), _filled(cliques, -1)
    clique_starts, kept = _filled(cliques + 1, 0), _filled(len(listed), 0)
    for bucket in range(count):
        if merged[bucket] < 0:
            number[bucket], end = clique, clique_starts[clique]
            for variable in listed[bucket_starts[widest[bucket]] : bucket_starts[widest[bucket] + 1]]:
                kept[end] = variable
                end += 1
            clique += 1
            clique_starts[clique] = end
    for bucket in range(count - 1, -1, -1):
        if merged[bucket] < 0:
            parents[number[bucket]] = number[above[bucket]]
        else:
            number[bucket] = number[merged[bucket]]
    empty = 0
    for at in range(len(tables)):
        if homes[at] < count:
            homes[at] = number[homes[at]]
        else:
            homes[at], empty = empty // _SCALARS, empty + 1
    return (clique_starts, kept[: clique_starts[-1]]), parents, homes
