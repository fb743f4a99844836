"""A greedy order in which to eliminate variables, chosen so that it adds few links between the rest."""

import heapq
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lampi.jit import ZERO, compiled, helper
from lampi.model.table import Floats

Ints = NDArray[np.int64]
Scopes = tuple[Ints, Ints]
"""Lists of variables, end to end: list i is `members[starts[i] : starts[i + 1]]` of (starts, members)."""

_DEGREE, _AROUND, _FILL, _HEAD, _TOUCHED = range(5)


@helper()
def _neighbours(variable: int, nodes: Ints, arcs: list[int], out: Ints) -> int:
    """Write the neighbours that are not yet eliminated into `out`, and return their number.

    `arcs` holds linked lists, as pairs of a neighbour and the next arc.
    """
    count, before, arc = 0, -1, nodes[variable, _HEAD]
    while arc >= 0:
        if nodes[arcs[arc], _DEGREE] >= 0:
            out[count] = arcs[arc]
            count, before = count + 1, arc
        elif before < 0:
            nodes[variable, _HEAD] = arcs[arc + 1]
        else:
            arcs[before + 1] = arcs[arc + 1]
        arc = arcs[arc + 1]
    return count


@helper()
def _touch(variable: int, nodes: Ints, touched: list[int]) -> None:
    if not nodes[variable, _TOUCHED]:
        nodes[variable, _TOUCHED] = 1
        touched.append(variable)


@helper()
def _marry(group: Ints, count: int, graph: Any) -> None:
    """Join every pair in a group, and update the fills.

    A variable's fill is the total weight of the edges that are missing between its neighbours.
    """
    nodes, arcs, edges, touched, weights, bits, volume, found = graph
    for i in range(count):
        _touch(group[i], nodes, touched)
        for j in range(i):
            a, b = group[i], group[j]
            if a * len(nodes) + b in edges:
                continue
            if nodes[a, _DEGREE] > nodes[b, _DEGREE]:
                a, b = b, a
            common = 0
            for at in range(_neighbours(a, nodes, arcs, found)):
                if found[at] * len(nodes) + b in edges:
                    common += weights[found[at]]
                    nodes[found[at], _FILL] -= weights[a] * weights[b]
                    _touch(found[at], nodes, touched)
            for _ in range(2):
                nodes[a, _FILL] += weights[b] * (nodes[a, _AROUND] - common)
                nodes[a, _AROUND] += weights[b]
                nodes[a, _DEGREE] += 1
                volume[a] += bits[b]
                edges.add(a * len(nodes) + b)
                arcs.append(b)
                arcs.append(nodes[a, _HEAD])
                nodes[a, _HEAD] = len(arcs) - 2
                a, b = b, a


@compiled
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
    starts, members = scopes
    nodes = np.empty((len(sizes), 5), np.int64)
    bits, volume, score = np.empty(len(sizes)), np.empty(len(sizes)), np.empty(len(sizes))
    group, found = np.empty(len(sizes), np.int64), np.empty(len(sizes), np.int64)
    for variable in range(len(sizes)):
        for field in range(5):
            nodes[variable, field] = -1 if field == _HEAD else 0
        bits[variable] = volume[variable] = math.log(sizes[variable])
        score[variable] = np.inf
    arcs, touched = [ZERO][:0], [ZERO][:0]
    graph = (nodes, arcs, {ZERO - 1}, touched, weights, bits, volume, found)
    for table in tables:
        count = ZERO
        for variable in members[starts[table] : starts[table + 1]]:
            if not fixed[variable]:
                group[count] = variable
                count += 1
        _marry(group, count, graph)

    bucket_starts, buckets = np.empty(len(touched) + 1, np.int64), [ZERO][:0]
    bucket_starts[0] = done = 0
    queue, total = [(0.0, ZERO)][:0], 0.0
    while done < len(bucket_starts) - 1:
        while touched:
            variable = touched.pop()
            nodes[variable, _TOUCHED] = 0
            fill = nodes[variable, _FILL]
            latest = (fill + volume[variable] / 64) * bias[variable] if fill else -1 / (1 + volume[variable])
            if latest != score[variable] and nodes[variable, _DEGREE] >= 0:
                score[variable] = latest
                heapq.heappush(queue, (latest, variable))
        least, variable = heapq.heappop(queue)
        if least != score[variable] or nodes[variable, _DEGREE] < 0:
            continue
        total += math.exp(volume[variable])
        if total > limit:
            break
        count = _neighbours(variable, nodes, arcs, group)
        _marry(group, count, graph)
        buckets.append(variable)
        for other in group[:count]:
            buckets.append(other)
            strangers = nodes[other, _AROUND] - nodes[variable, _AROUND] - weights[variable] + weights[other]
            nodes[other, _FILL] -= weights[variable] * strangers
            nodes[other, _AROUND] -= weights[variable]
            nodes[other, _DEGREE] -= 1
            volume[other] -= bits[variable]
        nodes[variable, _DEGREE] = -1
        done += 1
        bucket_starts[done] = len(buckets)
    listed = np.empty(len(buckets), np.int64)
    for at in range(len(buckets)):
        listed[at] = buckets[at]
    return (bucket_starts[: done + 1], listed), total
