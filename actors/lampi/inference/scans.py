"""Kernels that carry the belief of some linked nodes along a sequence, forward and back.

Frame t has the transition `moves[move_of[t]]`, from the state before to the state now, and the likelihood
`looks[look_of[t]]`. The arithmetic is LINEAR, LOG or MAX, as in the message kernel. Each kernel takes the
number of states as the length of `states`; see `counting`.
"""

import math
from collections.abc import Sized

import numpy as np

from lampi.inference.kernel import LINEAR, LOG, MAX
from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.tables.cases import Ints

_FRAMES_WORTH_COMPILING = 200_000
_MOST_STATES_UNROLLED = 32
_SAFE_RANGE = 1e30


def counting(states: int, frames: int) -> Sized:
    """Something of this length. That of a tuple is part of its type, so numba unrolls the loops over it.

    That is several times faster, but it compiles the kernels once more for each number of states.
    """
    is_worth_it = frames >= _FRAMES_WORTH_COMPILING and states <= _MOST_STATES_UNROLLED
    return (0,) * states if is_worth_it else np.empty(states)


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
def _over(arithmetic: int, a: float, b: float) -> float:
    return a * (1 / b) if arithmetic == LINEAR else a - b


@helper(forceinline=True)
def _total(arithmetic: int, size: int, weights: Floats) -> float:
    total = weights[0]
    for j in range(1, size):
        total = _plus(arithmetic, total, weights[j])
    return total


@helper(forceinline=True)
def _kept_in_range(arithmetic: int, size: int, weights: Floats, total: float) -> float:
    """Divide the weights by their total, and return the new one.

    Probabilities are divided only now and then, because the next frame has to wait for a division.
    """
    if arithmetic == LINEAR and 1 / _SAFE_RANGE < total < _SAFE_RANGE:
        return total
    for j in range(size):
        weights[j] = _over(arithmetic, weights[j], total)
    return 1.0 if arithmetic == LINEAR else 0.0


@helper(forceinline=True)
def _move(arithmetic: int, size: int, before: Floats, moves: Floats, move: np.uint64, after: Floats) -> None:
    for j in range(moves.shape[2]):  # not `size`: a loop that is left rolled up gets vector instructions
        total = _times(arithmetic, before[0], moves[move, 0, j])
        for i in range(1, size):
            total = _plus(arithmetic, total, _times(arithmetic, before[i], moves[move, i, j]))
        after[j] = total


@helper(forceinline=True)
def _forward(
    arithmetic: int,
    size: int,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    beliefs: Floats,
    totals: Floats,
) -> None:
    belief, moved = beliefs[0].copy(), np.empty(size)
    before = _total(arithmetic, size, belief)
    for t in range(len(move_of)):
        _move(arithmetic, size, belief, moves, np.uint64(move_of[t]), moved)
        for j in range(size):
            belief[j] = _times(arithmetic, moved[j], looks[np.uint64(look_of[t]), j])
        total = 0.0 if arithmetic == MAX else _total(arithmetic, size, belief)
        for j in range(size):
            beliefs[t + 1, j] = _over(arithmetic, belief[j], total)
        if arithmetic != MAX:
            totals[t] = _over(arithmetic, total, before)
            before = _kept_in_range(arithmetic, size, belief, total)


@compiled
def forward(
    arithmetic: int,
    states: Sized,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    beliefs: Floats,
    totals: Floats,
) -> None:
    """From the belief in row 0, fill the next row for each frame.

    `totals` gets what each was divided by. Maxima are not divided.
    """
    if arithmetic == LINEAR:  # a constant lets the compiler drop the other branches from the loops
        _forward(LINEAR, len(states), moves, move_of, looks, look_of, beliefs, totals)
    elif arithmetic == LOG:
        _forward(LOG, len(states), moves, move_of, looks, look_of, beliefs, totals)
    else:
        _forward(MAX, len(states), moves, move_of, looks, look_of, beliefs, totals)


@helper(forceinline=True)
def _backward(
    arithmetic: int,
    size: int,
    moves: Floats,
    move_of: Ints,
    looks: Floats,
    look_of: Ints,
    filtered: Floats,
    later: Floats,
    smoothed: Floats,
) -> None:
    weights, told = np.empty(size), later.copy()
    for done in range(len(move_of)):
        t = np.uint64(len(move_of) - 1 - done)
        for j in range(size):
            weights[j] = _times(arithmetic, filtered[t, j], told[j])
        total = _total(arithmetic, size, weights)
        for j in range(size):
            smoothed[t, j] = _over(arithmetic, weights[j], total)
            weights[j] = _times(arithmetic, told[j], looks[np.uint64(look_of[t]), j])
        _kept_in_range(arithmetic, size, weights, _total(arithmetic, size, weights))
        _move(arithmetic, size, weights, moves, np.uint64(move_of[t]), told)
    for j in range(size):
        later[j] = told[j]


@compiled
def backward(
    arithmetic: int,
    states: Sized,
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
    if arithmetic == LINEAR:
        _backward(LINEAR, len(states), moves, move_of, looks, look_of, filtered, later, smoothed)
    else:
        _backward(LOG, len(states), moves, move_of, looks, look_of, filtered, later, smoothed)


@compiled
def trace_back(states: Sized, moves: Floats, move_of: Ints, best: Floats, path: Ints) -> None:
    """Given the last state of `path`, fill in the others from a forward pass of maxima (Viterbi)."""
    t = len(move_of) - 1
    while t >= 0:
        # While the state stays the same, the processor need not wait for one frame to start on the next.
        state = chosen = path[t + 1]
        while t >= 0 and chosen == state:
            move, highest = np.uint64(move_of[t]), -np.inf
            for i in range(len(states)):
                value = best[t, i] + moves[move, i, np.uint64(state)]
                highest, chosen = (value, i) if value > highest else (highest, chosen)
            path[t], t = chosen, t - 1
