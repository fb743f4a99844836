"""Kernels that carry the belief of some linked nodes along a sequence, forward and back.

Frame t has the transition `moves[move_of[t]]`, from the state before to the state now, and the likelihood
`looks[look_of[t]]`. The arithmetic is LINEAR, LOG or MAX, as in the message kernel. The kernels take it as
the length of `kind`, and the number of states as the length of `states`; see `constant`.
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
_MOST_STATES_BY_COLUMN = 12
_SAFE_RANGE = 1e30


def constant(number: int) -> Sized:
    """A tuple of this length, which is part of its type, so numba compiles a kernel for that number alone."""
    return (0,) * number


def counting(states: int, frames: int) -> Sized:
    """Something of this length. If it is constant, the loops are unrolled, which is several times faster."""
    is_worth_it = frames >= _FRAMES_WORTH_COMPILING and states <= _MOST_STATES_UNROLLED
    return constant(states) if is_worth_it else np.empty(states)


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
    if size <= _MOST_STATES_BY_COLUMN:
        for j in range(moves.shape[2]):  # not `size`: a loop that is left rolled up gets vector instructions
            total = _times(arithmetic, before[0], moves[move, 0, j])
            for i in range(1, size):
                total = _plus(arithmetic, total, _times(arithmetic, before[i], moves[move, i, j]))
            after[j] = total
    else:  # the same sums, a row at a time, which is twice as fast for many states
        for j in range(size):
            after[j] = _times(arithmetic, before[0], moves[move, 0, j])
        for i in range(1, size):
            weight = before[i]
            for j in range(size):
                after[j] = _plus(arithmetic, after[j], _times(arithmetic, weight, moves[move, i, j]))


@compiled
def forward(
    kind: Sized,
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
    arithmetic, size = len(kind), len(states)
    belief, moved = np.empty(size), np.empty(size)
    for j in range(size):
        belief[j] = beliefs[0, j]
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
def backward(
    kind: Sized,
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
    arithmetic, size = len(kind), len(states)
    weights, told = np.empty(size), np.empty(size)
    for j in range(size):
        told[j] = later[j]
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
