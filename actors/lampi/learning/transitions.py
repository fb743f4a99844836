"""Rates of change, from the states that a linked node had in pairs of frames."""

import attrs
import numpy as np

from lampi.model.link import Link
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

_MOST_CHANGES_PER_STEP = 10.0  # beyond this, successive frames cannot be told from unrelated ones
_MOST_ITERATIONS = 300
_SETTLED = 1e-4


@attrs.frozen
class LinkEvidence:
    """What a link was learned from."""

    pairs: int
    """Pairs of successive labelled frames."""
    changes: int
    """Those of the pairs that differ in state."""
    inferred: int = 0
    """Frames with no label, whose states EM inferred."""
    calibrated: int = 0
    """The labelled frames to which renewal times and trust were fitted, if they were."""


class Tally:
    """How often a node went from each state to each other, by its parents' states and the length of step.

    `seconds` are the lengths of all the steps that will be added. Those within a hundredth are pooled.
    """

    def __init__(self, node: Node, seconds: Floats) -> None:
        self._typical, size = float(np.median(seconds)), len(node.states)
        logs, self.length_of = np.unique(np.log(seconds / self._typical).round(2), return_inverse=True)
        self._lengths, self._shape = np.exp(logs), (*node.table.shape, size)
        self.counts = np.zeros((len(logs), node.table.size // size, size, size))

    def rates(self) -> Floats:
        rows = [_most_likely(steps, self._lengths) for steps in self.counts.swapaxes(0, 1)]
        return np.reshape(rows, self._shape) / self._typical


def counted_rates(node: Node, frames: Cases, elapsed: Floats) -> tuple[Floats | None, LinkEvidence]:
    """The rates from labelled frames alone, if the node is labelled twice in some sequence.

    `frames` has one case per frame, in order. `elapsed` is the time since the frame before, and NaN where a
    sequence starts. Frames with no label are stepped over.
    """
    sequence, time = np.isnan(elapsed).cumsum(), np.nan_to_num(elapsed).cumsum()
    family: list[Ints] = [frames.code(member) for member in (*node.parents, node.name)]
    labelled = np.flatnonzero(np.min(family, axis=0) >= 0)
    before, now = labelled[:-1], labelled[1:]
    follows = (sequence[before] == sequence[now]) & (time[now] > time[before])
    before, now, states = before[follows], now[follows], family[-1]
    if not len(now):
        return None, LinkEvidence(0, 0)
    tally = Tally(node, time[now] - time[before])
    rows = np.ravel_multi_index([codes[now] for codes in family], node.table.shape) // len(node.states)
    np.add.at(tally.counts, (tally.length_of, rows, states[before], states[now]), 1)
    return tally.rates(), LinkEvidence(len(now), int(np.count_nonzero(states[before] != states[now])))


def _most_likely(steps: Floats, lengths: Floats) -> Floats:
    """The rates that make `steps[length, before, now]` most probable under exp(Q·length).

    Dividing changes by time would miss those that are undone between two frames. So EM infers the changes
    and the time spent in each state, which are blocks of one larger exponential. Each state is also taken
    to have been left once more, so that an unseen change cannot veto what is in plain view.
    """
    from scipy.linalg import expm

    size = steps.shape[-1]
    other, times = ~np.eye(size, dtype=bool), lengths[:, None, None]
    unseen = 1 / max(size - 1, 1)
    rates: Floats = other * (steps.sum(axis=0) + unseen) / (lengths @ steps.sum(axis=2) + 1)[:, None]
    joined = np.zeros((len(lengths), 2 * size, 2 * size))
    for _ in range(_MOST_ITERATIONS):
        weights = steps / Link(rates=rates).transition(np.ones(size), lengths).clip(min=1e-100)
        scales = weights.max(axis=(1, 2), keepdims=True).clip(min=1)
        joined[:, :size, :size] = joined[:, size:, size:] = rates.T - np.diag(rates.sum(axis=1))
        joined[:, :size, size:] = weights / scales
        paths = (expm(joined * times)[:, :size, size:] * scales).sum(axis=0).clip(min=0)
        before = rates
        rates = (other * (rates * paths + unseen) / (paths.diagonal() + 1)[:, None]).clip(
            max=_MOST_CHANGES_PER_STEP
        )
        if (np.abs(rates - before) <= _SETTLED * before).all():
            break
    return rates


def with_rates(node: Node, rates: Floats) -> Node:
    assert node.link is not None
    return node.replace(link=attrs.evolve(node.link, persistence=None, rates=rates))


def averaged(earlier: Node, now: Node) -> Node:
    """The node with the mean of its new and its earlier rates, each weighed by the counts behind it."""
    before, after = earlier.tables[0].counts, now.tables[0].counts
    old, new = (node.link.rates if node.link else None for node in (earlier, now))
    if old is None or new is None or before is None or after is None or np.array_equal(before, after):
        return now
    share = (before / np.where(after, after, 1))[..., None]
    return with_rates(now, share * old + (1 - share) * new)
