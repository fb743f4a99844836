"""Rates of change from labelled sequences."""

from collections.abc import Collection

import attrs
import numpy as np

from lampi.model.link import Link
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

_MOST_STATES_FITTED = 8
_MOST_CHANGES_A_STEP = 10.0  # beyond this, successive frames cannot be told from unrelated ones


@attrs.frozen
class Steps:
    """The pairs of successive labelled frames behind a link, and how many of them differ in state."""

    pairs: int
    changes: int


def learn_links(
    model: Model, frames: Cases, elapsed: Floats, names: Collection[str]
) -> tuple[dict[str, Link], dict[str, Steps]]:
    """New links for the linked nodes that are labelled twice in some sequence.

    `frames` has one case per frame, in order. `elapsed` is the time since the frame before, and NaN where a
    sequence starts. Frames with no label are stepped over.
    """
    sequence, time = np.isnan(elapsed).cumsum(), np.nan_to_num(elapsed).cumsum()
    links, seen = {}, {}
    for name, node in model.nodes.items():
        if node.link is None or name not in names:
            continue
        family = [frames.code(member) for member in (*node.parents, name)]
        labelled = np.flatnonzero(np.min(family, axis=0) >= 0)
        before, now = labelled[:-1], labelled[1:]
        follows = (sequence[before] == sequence[now]) & (time[now] > time[before])
        before, now = before[follows], now[follows]
        if len(now):
            cells = np.ravel_multi_index([codes[now] for codes in family], node.table.shape)
            steps = family[-1][before], family[-1][now], time[now] - time[before]
            links[name] = Link(rates=_rates(node, cells // len(node.states), *steps))
            seen[name] = Steps(len(now), int(np.count_nonzero(steps[0] != steps[1])))
    return links, seen


def _rates(node: Node, rows: Ints, before: Ints, now: Ints, seconds: Floats) -> Floats:
    """A matrix of rates for each combination of the parents' states in the later frame."""
    states, typical = len(node.states), float(np.median(seconds))
    lengths, length = np.unique(np.log(seconds / typical).round(2), return_inverse=True)
    steps = np.zeros((node.table.size // states, len(lengths), states, states))
    np.add.at(steps, (rows, length, before, now), 1)
    rates = np.array([_most_likely(row, np.exp(lengths)) for row in steps]) / typical
    return rates.reshape(*node.table.shape, states)


def _most_likely(steps: Floats, lengths: Floats) -> Floats:
    """The rates that make `steps[length, before, now]` most probable under exp(Q·length).

    Dividing changes by time would miss those that are undone between two frames. Each state is also taken
    to have been left once more, so that an unseen change cannot veto what is in plain view.
    """
    from scipy.linalg import expm
    from scipy.optimize import minimize

    states = steps.shape[-1]
    changes = ~np.eye(states, dtype=bool)
    unseen = 1 / max(states - 1, 1)
    rates: Floats = changes * (steps.sum(axis=0) + unseen) / (lengths @ steps.sum(axis=2) + 1)[:, None]

    def cost(logs: Floats) -> float:
        rates[changes] = np.exp(logs)
        moves = expm(lengths[:, None, None] * (rates - np.diag(rates.sum(axis=1))))
        return float(rates.sum() - unseen * logs.sum() - np.vdot(steps, np.log(moves.clip(min=1e-300))))

    if 1 < states <= _MOST_STATES_FITTED:
        bounds = [(-30, np.log(_MOST_CHANGES_A_STEP))] * changes.sum()
        best = minimize(cost, np.log(rates[changes]), bounds=bounds).x
        rates[changes] = np.exp(best)
    return rates


def averaged(link: Link, earlier: Node, now: Node) -> Link:
    """New rates and those that a node had, each weighed by the counts that came with it."""
    before, after = earlier.tables[0].counts, now.tables[0].counts
    old = earlier.link.rates if earlier.link else None
    if old is None or link.rates is None or before is None or after is None or np.array_equal(before, after):
        return link
    share = (before / np.where(after, after, 1))[..., None]
    return Link(rates=share * old + (1 - share) * link.rates)
