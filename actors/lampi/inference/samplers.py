"""Kernels of stochastic simulation.

A network comes as (sizes, starts, members, offsets, values, order): see `Factors`. Evidence comes in two
arrays. `known` holds each variable's state, or -1. `soft` holds the logarithm of a likelihood for every
state of every variable, and a variable's entries start at `places[variable]`.
"""

import math
from typing import Any

import numpy as np

from lampi.inference.arrays import Codes, Ints
from lampi.jit import compiled, helper
from lampi.model.table import Floats

Arrays = tuple[Ints, Ints, Ints, Ints, Floats, Ints]


@helper(forceinline=True)
def _row(network: Arrays, variable: int, states: Codes) -> int:
    """Where the variable's distribution starts, given its parents' states."""
    sizes, starts, members, offsets, _, _ = network
    row = 0
    for at in range(starts[variable], starts[variable + 1] - 1):
        row = row * sizes[members[at]] + states[members[at]]
    return offsets[variable] + row * sizes[variable]


@helper(forceinline=True)
def _log_probability(network: Arrays, variable: int, states: Codes) -> float:
    return math.log(network[4][_row(network, variable, states) + states[variable]])


@helper(forceinline=True)
def _pick(weights: Floats, point: float) -> int:
    """The state on which a point falls. Rounding cannot pick one of weight 0."""
    state, below = 0, 0.0
    for at in range(len(weights) - 1):
        below += weights[at]
        state += below <= point
    while not weights[state]:
        state -= 1
    return state


@helper()
def _weight(network: Arrays, known: Codes, soft: Floats, places: Ints, states: Codes) -> float:
    """The logarithm of the likelihood of the evidence, given the other states."""
    total = 0.0
    for variable in range(len(states)):
        total += soft[places[variable] + states[variable]]
        if known[variable] >= 0:
            total += _log_probability(network, variable, states)
    return total


@helper()
def _draw(network: Arrays, known: Codes, states: Codes, random: Any) -> None:
    for variable in network[5]:
        states[variable] = known[variable]
        if known[variable] < 0:
            row = network[4][_row(network, variable, states) :]
            states[variable] = _pick(row[: network[0][variable]], random.random())


@compiled
def forward(network: Arrays, points: Floats, first: int, codes: Codes) -> None:
    """Sample cases into `codes` from column `first`. `points` has a uniform number per variable and case."""
    sizes, starts, members, offsets, values, order = network
    rows = np.empty(points.shape[1], np.int64)
    for variable in order:
        for case in range(len(rows)):
            rows[case] = 0
        for at in range(starts[variable], starts[variable + 1] - 1):
            size, states = sizes[members[at]], codes[members[at]][first:]
            for case in range(len(rows)):
                rows[case] = rows[case] * size + states[case]
        size, states, table = sizes[variable], codes[variable][first:], values[offsets[variable] :]
        for case in range(len(rows)):
            states[case] = _pick(table[rows[case] * size :][:size], points[variable, case])


@compiled
def weighting(
    network: Arrays, known: Codes, soft: Floats, places: Ints, samples: int, random: Any, sums: Floats
) -> float:
    """Likelihood weighting. For each state, sum the weights of the samples that have it, and their squares.

    The weights are divided by the largest so that they do not underflow, and its logarithm is returned.
    """
    states, unit = np.empty(len(known), np.int16), -np.inf
    for _ in range(samples):
        _draw(network, known, states, random)
        logarithm = _weight(network, known, soft, places, states)
        if logarithm > unit:
            shrink, unit = math.exp(unit - logarithm), logarithm
            for entry in range(sums.shape[1]):
                sums[0, entry] *= shrink
                sums[1, entry] *= shrink * shrink
        if logarithm > -np.inf:
            weight = math.exp(logarithm - unit)
            for variable in range(len(states)):
                sums[0, places[variable] + states[variable]] += weight
                sums[1, places[variable] + states[variable]] += weight * weight
    return unit


@compiled
def gibbs(
    network: Arrays,
    children: tuple[Ints, Ints],
    known: Codes,
    soft: Floats,
    places: Ints,
    sweeps: int,
    random: Any,
    sums: Floats,
) -> int:
    """Run one chain, and sum each variable's distribution given the rest. Return the sweeps summed.

    Each sweep begins by proposing a fresh weighted sample (Metropolis), because zeros in the tables could
    otherwise trap the chain. Once a possible state is found, a fifth of the sweeps are discarded as burn-in.
    """
    states, proposal = np.empty(len(known), np.int16), np.empty(len(known), np.int16)
    weights, current, summed = np.empty(len(soft)), -np.inf, -(sweeps // 5)
    for _ in range(sweeps):
        _draw(network, known, proposal, random)
        if _weight(network, known, soft, places, proposal) > current + math.log(1 - random.random()):
            states, proposal = proposal, states
        elif current == -np.inf:
            continue
        summed += 1
        for variable in range(len(states)):
            if known[variable] >= 0:
                sums[places[variable] + known[variable]] += summed > 0
                continue
            size, highest, total = network[0][variable], -np.inf, 0.0
            for state in range(size):
                states[variable] = state
                weights[state] = soft[places[variable] + state] + _log_probability(network, variable, states)
                for child in children[1][children[0][variable] : children[0][variable + 1]]:
                    weights[state] += _log_probability(network, child, states)
                highest = max(highest, weights[state])
            for state in range(size):
                weights[state] = math.exp(weights[state] - highest)
                total += weights[state]
            for state in range(size if summed > 0 else 0):
                sums[places[variable] + state] += weights[state] / total
            states[variable] = _pick(weights[:size], random.random() * total)
        current = _weight(network, known, soft, places, states)
    return summed
