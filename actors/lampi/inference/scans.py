"""Kernels that carry the belief of some linked nodes along a sequence, forward and back.

Frame t has the transition `moves[move_of[t]]`, from the state before to the state now, and the likelihood
`looks[look_of[t]]`. The arithmetic is LINEAR, LOG or MAX, as in the message kernel.
"""

import math

import numpy as np

from lampi.inference.kernel import LINEAR, LOG, MAX
from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.tables.cases import Ints


@helper(forceinline=True)
def _times(arithmetic: int, a: float, b: float) -> float:
    return a * b if arithmetic == LINEAR else a + b


@helper(forceinline=True)
def _plus(arithmetic: int, a: float, b: float) -> float:
    if arithmetic == LINEAR:
        return a + b
    high, low = (a, b) if a > b else (b, a)
    return high + math.log1p(math.exp(low - high)) if arithmetic == LOG and low > high - 40 else high


@helper(forceinline=True)
def _inverse(arithmetic: int, a: float) -> float:
    return 1 / a if arithmetic == LINEAR else -a


@helper(forceinline=True)
def _forward(
    arithmetic: int,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    beliefs: Floats,
    totals: Floats,
) -> None:
    size = np.uint64(beliefs.shape[1])
    for t in range(len(move_of)):
        move, look, now = np.uint64(move_of[t]), np.uint64(look_of[t]), np.uint64(t + 1)
        before = beliefs[t, 0]
        for j in range(size):
            beliefs[now, j] = _times(arithmetic, before, moves[move, 0, j])
        for i in range(np.uint64(1), size):
            before = beliefs[t, i]
            for j in range(size):
                moved = _times(arithmetic, before, moves[move, i, j])
                beliefs[now, j] = _plus(arithmetic, beliefs[now, j], moved)
        total = 0.0 if arithmetic == LINEAR else -np.inf
        for j in range(size):
            beliefs[now, j] = _times(arithmetic, beliefs[now, j], looks[look, j])
            total = _plus(arithmetic, total, beliefs[now, j])
        totals[t], scale = total, _inverse(arithmetic, total)
        for j in range(size):
            beliefs[now, j] = _times(arithmetic, beliefs[now, j], scale)


@compiled
def forward(
    arithmetic: int,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    beliefs: Floats,
    totals: Floats,
) -> None:
    """From the belief in row 0, fill the next row for each frame. `totals` gets what each was divided by."""
    if arithmetic == LINEAR:  # a constant lets the compiler drop the other branches from the loops
        _forward(LINEAR, moves, move_of, looks, look_of, beliefs, totals)
    elif arithmetic == LOG:
        _forward(LOG, moves, move_of, looks, look_of, beliefs, totals)
    else:
        _forward(MAX, moves, move_of, looks, look_of, beliefs, totals)


@compiled
def backward(
    arithmetic: int,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    filtered: Floats,
    later: Floats,
    smoothed: Floats,
) -> None:
    """Multiply each filtered belief by the likelihood of the later frames, which `later` keeps up to date.

    Here `moves` go from the state now to the state before.
    """
    size, earlier = len(later), np.empty(len(later))
    nothing = 0.0 if arithmetic == LINEAR else -np.inf
    for t in range(len(move_of) - 1, -1, -1):
        move, look = np.uint64(move_of[t]), np.uint64(look_of[t])
        total = whole = nothing
        for j in range(size):
            smoothed[t, j] = _times(arithmetic, filtered[t, j], later[j])
            total, earlier[j] = _plus(arithmetic, total, smoothed[t, j]), nothing
        for j in range(size):
            weight = _times(arithmetic, later[j], looks[look, j])
            whole = _plus(arithmetic, whole, weight)
            for i in range(size):
                earlier[i] = _plus(arithmetic, earlier[i], _times(arithmetic, weight, moves[move, j, i]))
        total, whole = _inverse(arithmetic, total), _inverse(arithmetic, whole)
        for j in range(size):
            smoothed[t, j] = _times(arithmetic, smoothed[t, j], total)
            later[j] = _times(arithmetic, earlier[j], whole)


@compiled
def trace_back(moves: Floats, move_of: Ints, best: Floats, path: Ints) -> None:
    """Given the last state of `path`, fill in the others from a forward pass of maxima (Viterbi)."""
    state = np.uint64(path[-1])
    for t in range(len(move_of) - 1, -1, -1):
        move, highest, chosen = np.uint64(move_of[t]), -np.inf, 0
        for i in range(best.shape[1]):
            value = best[t, i] + moves[move, i, state]
            highest, chosen = (value, i) if value > highest else (highest, chosen)
        path[t], state = chosen, np.uint64(chosen)
