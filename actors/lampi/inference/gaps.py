"""Expected counts for cases with a few missing cells, without a plan.

The observed cells cut such a case into islands of missing ones, whose states are few enough to list. A plan
would instead write out every table of the network for every case.
"""

import math
from typing import Any

import numpy as np

from lampi.inference.arrays import Codes, Ints, Scopes
from lampi.inference.factors import Factors, pack, unpack
from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.tables.cases import Cases

_FEWEST_ENTRIES = 500  # in smaller networks a plan is quicker


def can_list(factors: Factors, cases: Cases) -> bool:
    return len(factors.values) >= _FEWEST_ENTRIES and not cases.likelihoods


def listed_counts(factors: Factors, cases: Cases, weights: Floats) -> tuple[Floats, Floats]:
    """The counts, laid out as `factors.values`, and each case's log probability, or NaN if it is left out.

    `weights` has a column per case, and one row or else a row for each table.
    """
    counts, scores = np.zeros(len(factors.values)), np.full(cases.count, np.nan)
    if can_list(factors, cases):
        holding: list[list[int]] = [[] for _ in factors.names]
        for table, family in enumerate(unpack(factors.scopes)[: len(holding)]):
            for member in family:
                holding[member].append(table)
        codes = np.stack([cases.code(name) for name in factors.names], axis=1, dtype=np.int16)
        network = factors.sizes, factors.scopes, pack(holding), factors.offsets
        _count(network, factors.logs, codes, np.ascontiguousarray(weights), counts, scores)
    return counts, scores


@helper()
def _islands(scopes: Scopes, holding: Scopes, states: Codes, listed: Ints, ends: Ints) -> int:
    """List each island's variables in row 0 and its tables in row 1, with their `ends`. Give their number.

    The last island has no variables, and all the tables that are fully observed.
    """
    taken, count, variables, tables = np.zeros((2, len(states)), np.bool_), 0, 0, 0
    for first in range(len(states)):
        if states[first] < 0 and not taken[0, first]:
            at, listed[0, variables], taken[0, first] = variables, first, True
            variables += 1
            while at < variables:
                for table in holding[1][holding[0][listed[0, at]] : holding[0][listed[0, at] + 1]]:
                    if not taken[1, table]:
                        listed[1, tables], taken[1, table] = table, True
                        tables += 1
                    for member in scopes[1][scopes[0][table] : scopes[0][table + 1]]:
                        if states[member] < 0 and not taken[0, member]:
                            listed[0, variables], taken[0, member] = member, True
                            variables += 1
                at += 1
            count += 1
            ends[0, count], ends[1, count] = variables, tables
    for table in range(len(states)):
        if not taken[1, table]:
            listed[1, tables] = table
            tables += 1
    ends[0, count + 1], ends[1, count + 1] = variables, tables
    return count + 1


@compiled
def _count(network: Any, logs: Floats, codes: Codes, weights: Floats, counts: Floats, scores: Floats) -> None:
    """Each combination of an island's states takes a run of `cells`, one in each of the island's tables.

    The run's first place in `shares` holds its logarithm, until all its places get what they add to the
    counts. A case is left out if its runs would be twice as long as all the tables.
    """
    sizes, (starts, members), holding, offsets = network
    listed, ends = np.empty((2, len(sizes)), np.int64), np.zeros((2, len(sizes) + 2), np.int64)
    cells, shares = np.empty(2 * len(logs), np.int64), np.empty(2 * len(logs))
    for case in range(len(codes)):
        states, score, used = codes[case], 0.0, 0
        for island in range(_islands((starts, members), holding, states, listed, ends)):
            variables = listed[0, ends[0, island] : ends[0, island + 1]]
            tables, work = listed[1, ends[1, island] : ends[1, island + 1]], 1.0
            for variable in variables:
                work *= sizes[variable]
            if used + work * len(tables) > len(cells):
                score = np.nan
                break
            first, highest, total = used, -np.inf, 0.0
            for combination in range(int(work) * (len(tables) > 0)):
                rest, logarithm = combination, 0.0
                for variable in variables:
                    states[variable], rest = rest % sizes[variable], rest // sizes[variable]
                for table in tables:
                    cell = 0
                    for at in range(starts[table], starts[table + 1]):
                        cell = cell * sizes[members[at]] + states[members[at]]
                    cells[used] = offsets[table] + cell
                    logarithm += logs[cells[used]]
                    used += 1
                shares[used - len(tables)], highest = logarithm, max(highest, logarithm)
            if used > first and highest == -np.inf:
                score = -np.inf
                break
            for at in range(first, used, max(len(tables), 1)):
                shares[at] = math.exp(shares[at] - highest)
                total += shares[at]
            for at in range(first, used, max(len(tables), 1)):
                share = shares[at] / total
                for place, table in enumerate(tables):
                    shares[at + place] = share * weights[min(table, len(weights) - 1), case]
            score += highest + math.log(total) if used > first else 0.0
        scores[case] = score
        for at in range(used if score > -np.inf else 0):
            counts[cells[at]] += shares[at]
