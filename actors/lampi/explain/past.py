"""Sharing out the weight of a carried belief among the measurements that built it.

A frame's weight is what it adds to the frames after it: the log-odds of a run that starts in that frame, less
those of a run that starts in the next. The weights therefore add up, and a frame that later ones have
superseded has none. Within a frame the witnesses share its weight by logarithmic means (the Sato-Vartia
index), which needs no order among them. With two states, that is in proportion to their log ratios.
"""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from lampi.explain.frequencies import LoneFrame
from lampi.explain.history import MOST_FRAMES, History, earlier_frames, history_of
from lampi.explain.weights import Pair, odds
from lampi.model.table import Floats
from lampi.model.witnesses import Witness
from lampi.results.result import Result
from lampi.store.reader import TraceReader

RULED_OUT = 1000.0
"""Stands for the logarithm of 0, so that weights stay finite."""
_NEGLIGIBLE = 0.02
LONGEST_PAUSE = 1.0  # seconds
_MOST_SKIPPED = 5  # frames


@attrs.frozen(eq=False)
class Stretch:
    """Frames in which one witness pulled one way, the newest first."""

    witness: Witness
    frames: list[Result]
    weights: list[float]


@attrs.frozen
class Past:
    stretches: Sequence[Stretch] = ()
    present: float | None = None
    """The log-odds from the present findings alone, at the share of them that is new."""
    drift: float = 0.0
    """The weight of time itself, where rates of change lead away from the node's table."""


def weigh_past(trace: TraceReader, lone: LoneFrame, now: Result, carried: float, after: float) -> Past:
    """Go back until the frames after `after` account for the log-odds `carried`, or `MOST_FRAMES` do not."""
    count = MOST_FRAMES // 64
    while True:
        frames = earlier_frames(trace, now, lone.part, count, after)
        if not frames or (history := history_of(trace, lone, frames, now)) is None:
            return Past()
        present, weights = _weights(history, lone.pair)
        if (
            len(frames) < count
            or count == MOST_FRAMES
            or abs(present + weights.sum() - carried) < _NEGLIGIBLE
        ):
            break
        count *= 4
    below = {name for witness in history.witnesses for name in witness.nodes}
    above = tuple(node.name for node in lone.part if node.name not in below)
    found = [not set(above).isdisjoint(trace.model.for_copies(it.findings)) for it in frames]
    columns = [*zip(history.witnesses, weights.T, strict=False)]
    columns += [(Witness(above[0], above, (), 0), weights[:, -1] * found)] if any(found) else []
    stretches = [it for witness, column in columns for it in _stretches(witness, frames, column)]
    return Past(stretches, present, float(weights[:, -1] @ np.logical_not(found)))


def _weights(history: History, pair: Pair) -> tuple[float, Floats]:
    """The log-odds with no earlier frame, and a weight by frame and witness. The moves come last."""
    usual, looks = history.usual.clip(-RULED_OUT), history.looks.clip(-RULED_OUT)
    later = np.empty((len(looks), len(usual), 2))
    onward = history.onward[:, pair].clip(-RULED_OUT)
    present = odds(np.logaddexp.reduce(usual[:, None] + onward), (0, 1))
    for at, together in reversed(list(enumerate(looks.sum(axis=1)))):
        later[at] = onward
        onward = np.logaddexp.reduce((history.moves[at] + together)[..., None] + onward, 1)
    moved = np.logaddexp.reduce(usual[:, None] + history.moves, 1).clip(-RULED_OUT) - usual
    looks = np.concatenate([looks, moved[:, None]], 1)
    without = usual[:, None] + later
    means = _logarithmic_means(without, without + looks.sum(axis=1)[..., None])
    return present, np.einsum("fws,fs->fw", looks, means[..., 0] - means[..., 1])


def _logarithmic_means(one: Floats, other: Floats) -> Floats:
    """Of two distributions along axis 1, which are given as logarithms. The means are scaled to sum to 1."""
    one, other = (logs - np.logaddexp.reduce(logs, 1, keepdims=True) for logs in (one, other))
    gap = np.abs(one - other).clip(1e-300)
    means: Floats = np.exp(np.maximum(one, other)) * -np.expm1(-gap) / gap
    return means / means.sum(axis=1, keepdims=True)


def _stretches(witness: Witness, frames: Sequence[Result], weights: Floats) -> Iterator[Stretch]:
    """A stretch ends at a pause. The oldest frames, which together weigh next to nothing, are in none."""
    for sign in (1, -1):
        pulling = np.flatnonzero(weights * sign > 1e-9)
        stretch, newer = Stretch(witness, [], []), math.inf
        for at in reversed(pulling[np.abs(weights[pulling]).cumsum() >= _NEGLIGIBLE].tolist()):
            paused = stretch.frames and stretch.frames[-1].time - frames[at].time > LONGEST_PAUSE
            if paused and newer - at > _MOST_SKIPPED:
                yield stretch
                stretch = Stretch(witness, [], [])
            stretch.frames.append(frames[at])
            stretch.weights.append(weights.item(at))
            newer = at
        if stretch.frames:
            yield stretch
