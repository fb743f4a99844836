"""Fitting what time does to evidence, so that the beliefs of a run come true as often as they claim.

Counting gives each link its rates, but takes every frame for a fresh witness. Here the witnesses' renewal
times, a factor on the rates and the links' trust are chosen for the log loss of the filtered belief.
"""

import itertools
import math
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.inference.sequence import FrameTable, SolvedSequence
from lampi.inference.temporal import solved
from lampi.learning import scores
from lampi.learning.transitions import with_rates
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

FEWEST_CHANGES = 3
"""With fewer changes of state than this, the labels cannot show how a belief should move."""

_PULL_TO_START = 0.1
"""Draws the logarithm of each setting toward its starting value, less so the more changes are labelled."""
_PULL_TOGETHER = 0.03
"""Draws the witnesses' renewal times together. What sets one apart in a few videos seldom holds in the next,
however long those videos are."""
_IMAGINED_CHANGES = 3
"""Per pair of states. They even out the rates, since few of the possible changes are seen often."""
_NEGLIGIBLE_LOSS = 0.01
_LEAST_TRUST = 0.05
_MOST_NUMBERS = 2**20  # frames times witnesses times states; a longer table is sampled in stretches
_STRETCH = 1000


def calibrated(
    tree: Model, evidence: Cases, elapsed: Floats, truths: Mapping[str, Ints], changes: Mapping[str, int]
) -> Model:
    """`truths` are the labels, -1 where missing, of the linked nodes to calibrate, which all have rates."""
    from scipy.optimize import minimize

    # Once it has freed a block this large, glibc keeps the trials' arrays instead of mapping them anew.
    np.empty(2 * _MOST_NUMBERS)
    frames = _sampled(tree, evidence)
    elapsed = np.where(np.diff(frames, prepend=-2) == 1, elapsed[frames], np.nan)
    table = solved(tree, evidence.rows(frames), elapsed)[0].table
    rates = {name: _evened(tree.nodes[name], changes[name]) for name in truths}
    search = _Search(tree, table, {name: truth[frames] for name, truth in truths.items()}, rates)
    start, pull = search.start, _PULL_TO_START / sum(changes.values())

    def cost(settings: Floats) -> float:
        return search.cost(settings) + pull * float(((settings - start) ** 2).sum())

    best = minimize(
        cost,
        min(search.trials(), key=cost),
        bounds=search.bounds,
        method="L-BFGS-B",
        options={"ftol": 1e-4, "eps": 1e-5, "maxiter": 40},
    )
    return search.finished(best.x)


class _Search:
    """The settings are logarithms: of each renewal time over the usual gap, then of each link's factor."""

    def __init__(
        self, tree: Model, table: FrameTable, truths: Mapping[str, Ints], rates: Mapping[str, Floats]
    ) -> None:
        self._tree, self._table, self._truths, self._rates = tree, table, truths, rates
        self._gaps: dict[str, float] = {}
        for at, witness in enumerate(table.witnesses):
            waits = table.waited(at)[table.spoke(at)]
            waits = waits[(waits > 0) & (waits < math.inf)]
            if len(waits) and not truths.keys().isdisjoint(witness.about):
                self._gaps[witness.name] = float(np.median(waits))
        self.start = np.array([math.log(2)] * len(self._gaps) + [0.0] * len(truths))
        # A renewal time below the usual gap makes no difference here, but would at a higher frame rate.
        self.bounds = [(0.0, 10.0)] * len(self._gaps) + [(-3.0, 4.0)] * len(truths)

    def trials(self) -> Iterator[Floats]:
        """Settings to search from. At a high frame rate, the best lie far from the start."""
        for renewal, factor in itertools.product([0, 1, 2, 3], [0, 1]):
            yield self.start + np.repeat([renewal, factor], [len(self._gaps), len(self._truths)])

    def cost(self, settings: Floats) -> float:
        sequence, renewals = SolvedSequence(self._network(settings), self._table), settings[: len(self._gaps)]
        losses = (self._trust(sequence, name, smoothed=False)[1] for name in self._truths)
        # The logarithm lets a witness go far from the others if that gains enough.
        apart = np.log1p((renewals - renewals.sum() / max(len(renewals), 1)) ** 2).sum()
        return sum(math.log(loss + _NEGLIGIBLE_LOSS) for loss in losses) + _PULL_TOGETHER * apart

    def finished(self, settings: Floats) -> Model:
        """The network with these settings, and with the best trust for them."""
        tree = self._network(settings)
        sequence, nodes = SolvedSequence(tree, self._table), dict(tree.nodes)
        for name in self._gaps:
            nodes[name] = nodes[name].replace(renewal=float(f"{nodes[name].renewal:.4g}"))
        for name in self._truths:
            trust, later = (round(self._trust(sequence, name, smoothed)[0], 3) for smoothed in (False, True))
            if link := nodes[name].link:
                nodes[name] = nodes[name].replace(link=attrs.evolve(link, trust=trust, smoothed_trust=later))
        return tree.replace(nodes=nodes)

    def _network(self, settings: Floats) -> Model:
        values, nodes = iter(np.exp(settings).tolist()), dict(self._tree.nodes)
        for name, gap in self._gaps.items():
            nodes[name] = nodes[name].replace(renewal=gap * next(values))
        for name, rates in self._rates.items():
            nodes[name] = with_rates(nodes[name], rates * next(values))
        return self._tree.replace(nodes=nodes)

    def _trust(self, sequence: SolvedSequence, name: str, smoothed: bool) -> tuple[float, float]:
        """The best trust for a node, and the log loss with it."""
        truth = self._truths[name]
        known = np.flatnonzero((truth >= 0) & ~self._table.alone(smoothed))
        belief = sequence.carried_belief(name, smoothed).take(known, axis=0)
        return _best_trust(belief, self._tree.nodes[name].usual_belief, truth[known])


def _evened(node: Node, changes: int) -> Floats:
    """The node's rates, drawn toward those of a node that changes as often but forgets where it was."""
    assert node.link is not None and node.link.rates is not None
    size = len(node.states)
    others = 1 - np.eye(size)
    rates, forgetful = node.link.rates * others, node.table[..., None, :] * others
    flows = [(node.table[..., None] * each).sum(axis=(-2, -1), keepdims=True) for each in (rates, forgetful)]
    imagined = _IMAGINED_CHANGES * size * (size - 1)
    return (changes * rates + imagined * forgetful * flows[0] / flows[1].clip(min=1e-300)) / (
        changes + imagined
    )


def _best_trust(beliefs: Floats, usual: Floats, truth: Ints) -> tuple[float, float]:
    """The log loss is convex in the trust, so a few of Newton's steps find its least value."""
    if not len(truth):
        return 1.0, 0.0
    logs = np.log(np.ascontiguousarray(beliefs.T).clip(min=scores.LEAST_BELIEF) / usual[:, None])
    logs -= logs[-1].copy()  # only ratios matter, so the last state then needs no more work
    of_truth, distance, trust = logs[truth, np.arange(len(truth))].mean(), logs[:-1], 1.0
    for _ in range(20):
        weights = np.exp(trust * distance) * usual[:-1, None]
        totals = weights.sum(axis=0) + usual[-1]
        mean = (weighted := weights * distance).sum(axis=0) / totals
        variance = (weighted * distance).sum(axis=0) / totals - mean**2
        step = (of_truth - mean.mean()) / max(variance.mean(), 1e-12)
        trust, before = min(max(trust + step, trust / 2, _LEAST_TRUST), 1.0), trust
        if abs(trust - before) < 1e-4:
            break
    return float(trust), float(np.log(totals).mean() - before * of_truth - np.log(usual)[truth].mean())


def _sampled(tree: Model, evidence: Cases) -> Ints:
    states = math.prod(len(node.states) for node in tree.nodes.values() if node.link)
    every = math.ceil(evidence.count * max(len(evidence), 1) * states / _MOST_NUMBERS)
    return np.flatnonzero(np.arange(evidence.count) // _STRETCH % every == 0)
