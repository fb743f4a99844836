"""Moving averages of each frame's own belief: the simple remedy for flicker that a network must beat."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from lampi.jit import compiled
from lampi.learning import scores
from lampi.model.table import Floats
from lampi.tables.cases import Ints

_WIDTHS = 2 ** np.arange(-1.5, 9, 0.5)  # in usual gaps between frames


def best_moving_average(alone: Floats, elapsed: Floats, truth: Ints) -> tuple[Floats, str]:
    """The average of the frames so far with the least log loss on these very labels, and its description."""
    gap, known = float(np.median(elapsed[elapsed > 0])), truth >= 0
    kinds: dict[str, Callable[[Floats, Floats, float], Floats]] = {"exponential": _exponential, "flat": _flat}

    def loss(choice: tuple[str, float]) -> float:
        return float(
            scores.log_losses(kinds[choice[0]](alone, elapsed, choice[1])[known], truth[known]).mean()
        )

    kind, seconds = min(itertools.product(kinds, (gap * _WIDTHS).tolist()), key=loss)
    return kinds[kind](alone, elapsed, seconds), f"{kind}, over {seconds:.2g} s"


@compiled
def _exponential(beliefs: Floats, elapsed: Floats, seconds: float) -> Floats:
    averaged = beliefs.copy()
    for frame in range(1, len(beliefs)):
        if elapsed[frame] >= 0:
            kept = math.exp(-elapsed[frame] / seconds)
            for state in range(beliefs.shape[1]):
                averaged[frame, state] += kept * (averaged[frame - 1, state] - beliefs[frame, state])
    return averaged


def _flat(beliefs: Floats, elapsed: Floats, seconds: float) -> Floats:
    # A pause longer than the window keeps the sequences apart.
    clock, frames = np.nan_to_num(elapsed, nan=2 * seconds).cumsum(), np.arange(len(beliefs))
    first = np.searchsorted(clock, clock - seconds * 0.999)
    sums = np.vstack([np.zeros(beliefs.shape[1]), beliefs.cumsum(axis=0)])
    return (sums[1:] - sums[first]).clip(min=0) / (frames + 1 - first)[:, None]
