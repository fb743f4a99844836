"""A greedy order in which to eliminate variables, chosen so that it adds few links between the rest.

It keeps to plain arrays: with a set, lists and `heapq`, numba takes twice as long to compile it.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lampi.jit import compiled_if_needed, helper
from lampi.model.table import Floats

Ints = NDArray[np.int64]
Scopes = tuple[Ints, Ints]
"""Lists of variables, end to end: list i is `members[starts[i] : starts[i + 1]]` of (starts, members)."""

# The columns of `nodes`. A variable's fill is the total weight of the edges missing between its neighbours.
_DEGREE, _AROUND, _FILL, _FIRST_ARC, _IS_TOUCHED = range(5)
# The columns of `arcs`. Each arc is in two linked lists: its source's, and its slot's in a hash table.
_SOURCE, _TARGET, _NEXT_ARC, _NEXT_IN_SLOT = range(4)
_SPREAD = 40503  # mixes the two ends of an arc into a slot
_LARGEST_LOGARITHM = 700.0


@helper()
def _neighbours(variable: int, nodes: Ints, arcs: Ints, out: Ints) -> int:
    """Write the neighbours that are not yet eliminated into `out`, and return their number."""
    count, before, arc = 0, -1, nodes[variable, _FIRST_ARC]
    while arc >= 0:
        target, following = arcs[arc, _TARGET], arcs[arc, _NEXT_ARC]
        if nodes[target, _DEGREE] >= 0:
            out[count] = target
            count, before = count + 1, arc
        elif before < 0:
            nodes[variable, _FIRST_ARC] = following
        else:
            arcs[before, _NEXT_ARC] = following
        arc = following
    return count


@helper()
def _are_joined(a: int, b: int, arcs: Ints, slots: Ints) -> bool:
    arc = slots[(a * _SPREAD + b) % len(slots)]
    while arc >= 0 and (arcs[arc, _SOURCE] != a or arcs[arc, _TARGET] != b):
        arc = arcs[arc, _NEXT_IN_SLOT]
    return bool(arc >= 0)


@helper()
def _touch(variable: int, nodes: Ints, touched: Ints) -> None:
    """Note that a score is out of date. `touched` is a stack, and starts with its height."""
    if not nodes[variable, _IS_TOUCHED]:
        nodes[variable, _IS_TOUCHED] = 1
        touched[0] += 1
        touched[touched[0]] = variable


@helper()
def _marry(group: Ints, count: int, arcs: Ints, used: int, graph: Any) -> tuple[Ints, int]:
    """Join every pair in a group, and update the fills. Return the arcs and how many of them are used."""
    nodes, slots, touched, weights, bits, volume, found = graph
    if used + count * count > len(arcs):
        full, arcs = arcs, np.empty((2 * (used + count * count), 4), np.int64)
        for arc in range(used):
            for column in range(4):
                arcs[arc, column] = full[arc, column]
    for i in range(count):
        _touch(group[i], nodes, touched)
        for j in range(i):
            a, b = group[i], group[j]
            if _are_joined(a, b, arcs, slots):
                continue
            if nodes[a, _DEGREE] > nodes[b, _DEGREE]:
                a, b = b, a
            common = 0
            for at in range(_neighbours(a, nodes, arcs, found)):
                other = found[at]
                if _are_joined(other, b, arcs, slots):
                    common += weights[other]
                    nodes[other, _FILL] -= weights[a] * weights[b]
                    _touch(other, nodes, touched)
            for _ in range(2):
                nodes[a, _FILL] += weights[b] * (nodes[a, _AROUND] - common)
                nodes[a, _AROUND] += weights[b]
                nodes[a, _DEGREE] += 1
                volume[a] += bits[b]
                slot = (a * _SPREAD + b) % len(slots)
                arcs[used, _SOURCE], arcs[used, _TARGET] = a, b
                arcs[used, _NEXT_ARC], nodes[a, _FIRST_ARC] = nodes[a, _FIRST_ARC], used
                arcs[used, _NEXT_IN_SLOT], slots[slot] = slots[slot], used
                a, b, used = b, a, used + 1
    return arcs, used


@helper()
def _rank(variable: int, score: Floats, winners: Ints) -> None:
    """Replay a variable's matches in a knockout tournament, whose winner, in place 1, has the least score."""
    place = len(winners) // 2 + variable
    winners[place] = variable
    while place > 1:
        a, b, place = winners[place], winners[place ^ 1], place // 2
        winners[place] = a if score[a] < score[b] or (score[a] == score[b] and a < b) else b


@compiled_if_needed
def eliminate(
    sizes: Ints,
    scopes: Scopes,
    tables: Ints,
    fixed: NDArray[np.bool_],
    weights: Ints,
    bias: Floats,
    limit: float,
) -> tuple[Scopes, float]:
    """Eliminate the variables of some tables one by one, each time the one with the least weighted fill.

    Returns the buckets and their total size. A bucket is a variable followed by the neighbours that it had
    when it was eliminated. Elimination stops early if the total passes `limit`.
    """
    (starts, members), nobody = scopes, len(sizes)
    nodes, arcs, used = np.empty((nobody, 5), np.int64), np.empty((4 * nobody, 4), np.int64), 0
    bits, volume, score = np.empty(nobody), np.empty(nobody), np.empty(nobody + 1)
    group, found = np.empty(nobody, np.int64), np.empty(nobody, np.int64)
    order, touched = np.empty(nobody, np.int64), np.empty(nobody + 1, np.int64)
    winners, slots = np.empty(2 * nobody, np.int64), np.empty(2 * len(members) + 1, np.int64)
    for variable in range(nobody):
        for column in range(5):
            nodes[variable, column] = -1 if column == _FIRST_ARC else 0
        bits[variable] = volume[variable] = math.log(sizes[variable])
        winners[variable] = winners[nobody + variable] = nobody
        score[variable] = np.inf
    for slot in range(len(slots)):
        slots[slot] = -1
    score[nobody], touched[0] = np.inf, 0
    graph = (nodes, slots, touched, weights, bits, volume, found)
    for table in tables:
        count = 0
        for at in range(starts[table], starts[table + 1]):
            if not fixed[members[at]]:
                group[count] = members[at]
                count += 1
        arcs, used = _marry(group, count, arcs, used, graph)

    done, total = 0, 0.0
    for _ in range(touched[0]):
        while touched[0]:
            variable = touched[touched[0]]
            touched[0], nodes[variable, _IS_TOUCHED] = touched[0] - 1, 0
            if nodes[variable, _DEGREE] < 0:
                score[variable] = np.inf
            elif nodes[variable, _FILL]:
                score[variable] = (nodes[variable, _FILL] + volume[variable] / 64) * bias[variable]
            else:
                score[variable] = -1 / (1 + volume[variable])
            _rank(variable, score, winners)
        variable = winners[1]
        total += math.exp(min(volume[variable], _LARGEST_LOGARITHM))
        if total > limit:
            break
        count = _neighbours(variable, nodes, arcs, group)
        arcs, used = _marry(group, count, arcs, used, graph)
        for at in range(count):
            other = group[at]
            strangers = nodes[other, _AROUND] - nodes[variable, _AROUND] - weights[variable] + weights[other]
            nodes[other, _FILL] -= weights[variable] * strangers
            nodes[other, _AROUND] -= weights[variable]
            nodes[other, _DEGREE] -= 1
            volume[other] -= bits[variable]
        nodes[variable, _DEGREE], order[done], done = -1, variable, done + 1
        _touch(variable, nodes, touched)

    # The arcs of an eliminated variable are still those that it had then.
    bucket_starts, listed, end = np.empty(done + 1, np.int64), np.empty(done + used // 2, np.int64), 0
    for bucket in range(done):
        bucket_starts[bucket], listed[end] = end, order[bucket]
        arc, end = nodes[order[bucket], _FIRST_ARC], end + 1
        while arc >= 0:
            listed[end], arc, end = arcs[arc, _TARGET], arcs[arc, _NEXT_ARC], end + 1
    bucket_starts[done] = end
    return (bucket_starts, listed[:end]), total
