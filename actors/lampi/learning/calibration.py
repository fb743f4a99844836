"""Fitting what time does to evidence, so that the beliefs of a run come true as often as they claim.

Counting gives each link its rates, but takes every frame for a fresh witness. Here the witnesses' renewal
times, a factor on the rates and the links' trust are chosen for the log loss of the filtered belief.
"""

import math
from collections.abc import Mapping

import attrs
import numpy as np

from lampi.inference.sequence import SolvedSequence
from lampi.inference.temporal import solved
from lampi.learning import scores
from lampi.learning.transitions import with_rates
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

FEWEST_CHANGES = 3
"""With fewer changes of state than this, the labels cannot show how a belief should move."""

_STEADINESS = 0.03
"""Many settings are about equally true. This trades 0.3% of the loss for 10% less movement of the belief."""
_PULL = 0.1
"""Draws the logarithm of each setting toward its starting value, less so the more changes are labelled."""
_NEGLIGIBLE_LOSS = 0.01
_LEAST_TRUST = 0.05
_MOST_NUMBERS = 2**20  # frames times witnesses times states; a longer table is sampled in stretches
_STRETCH = 1000


def calibrated(
    tree: Model, evidence: Cases, elapsed: Floats, truths: Mapping[str, Ints], changes: int
) -> Model:
    """`truths` are the labels, -1 where missing, of the linked nodes to calibrate, which all have rates."""
    from scipy.optimize import minimize

    frames = _sampled(tree, evidence)
    elapsed = np.where(np.diff(frames, prepend=-2) == 1, elapsed[frames], np.nan)
    truths = {name: truth[frames] for name, truth in truths.items()}
    table, follows = solved(tree, evidence.rows(frames), elapsed)[0].table, ~np.isnan(elapsed[1:])
    # A renewal time below the usual gap makes no difference here, but would at a higher frame rate.
    gaps = {
        witness.name: float(np.median(waits))
        for at, witness in enumerate(table.witnesses)
        if not truths.keys().isdisjoint(witness.about)
        if len(
            waits := table.waited(at)[
                table.spoke(at) & (table.waited(at) > 0) & (table.waited(at) < math.inf)
            ]
        )
    }

    def trial(settings: Floats) -> Model:
        values, nodes = iter(np.exp(settings).tolist()), dict(tree.nodes)
        for name, gap in gaps.items():
            nodes[name] = nodes[name].replace(renewal=gap * next(values))
        for name in truths:
            link = nodes[name].link
            assert link is not None and link.rates is not None
            nodes[name] = with_rates(nodes[name], link.rates * next(values))
        return tree.replace(nodes=nodes)

    def trusted(sequence: SolvedSequence, name: str, smoothed: bool) -> tuple[float, float]:
        """The best trust for a node, and the log loss with it."""
        known = (truths[name] >= 0) & ~table.alone(smoothed)
        belief = sequence.carried_belief(name, smoothed)[known]
        return _best_trust(belief, tree.nodes[name].usual_belief, truths[name][known])

    start = np.array([math.log(2)] * len(gaps) + [0.0] * len(truths))

    def cost(settings: Floats) -> float:
        sequence, total = SolvedSequence(trial(settings), table), 0.0
        for name in truths:
            movement = (follows @ np.abs(np.diff(sequence.carried_belief(name, False), axis=0))).sum()
            total += math.log(
                trusted(sequence, name, False)[1] + _NEGLIGIBLE_LOSS
            ) + _STEADINESS * math.log1p(movement)
        return total + _PULL / changes * float(((settings - start) ** 2).sum())

    bounds = [(0.0, 10.0)] * len(gaps) + [(-3.0, 4.0)] * len(truths)
    best = minimize(
        cost, start, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-4, "eps": 1e-5, "maxiter": 40}
    )
    tree = trial(best.x)
    sequence, nodes = SolvedSequence(tree, table), dict(tree.nodes)
    for name in gaps:
        nodes[name] = nodes[name].replace(renewal=float(f"{nodes[name].renewal:.4g}"))
    for name in truths:
        trust, smoothed_trust = (round(trusted(sequence, name, smoothed)[0], 3) for smoothed in (False, True))
        if link := nodes[name].link:
            nodes[name] = nodes[name].replace(
                link=attrs.evolve(link, trust=trust, smoothed_trust=smoothed_trust)
            )
    return tree.replace(nodes=nodes)


def _best_trust(beliefs: Floats, usual: Floats, truth: Ints) -> tuple[float, float]:
    """The log loss is convex in the trust, so a few of Newton's steps find its least value."""
    if not len(truth):
        return 1.0, 0.0
    distance = np.ascontiguousarray(np.log(beliefs.clip(min=scores.LEAST_BELIEF) / usual).T)
    of_truth, trust = distance[truth, np.arange(len(truth))].mean(), 1.0
    for _ in range(20):
        weights = np.exp(trust * distance) * usual[:, None]
        totals = weights.sum(axis=0)
        loss = np.log(totals).mean() - trust * of_truth - np.log(usual)[truth].mean()
        mean, square = ((weights * distance**power).sum(axis=0) / totals for power in (1, 2))
        step = (of_truth - mean.mean()) / max((square - mean**2).mean(), 1e-12)
        trust, before = min(max(trust + step, trust / 2, _LEAST_TRUST), 1.0), trust
        if abs(trust - before) < 1e-4:
            break
    return float(trust), float(loss)


def _sampled(tree: Model, evidence: Cases) -> Ints:
    states = math.prod(len(node.states) for node in tree.nodes.values() if node.link)
    every = math.ceil(evidence.count * max(len(evidence), 1) * states / _MOST_NUMBERS)
    return np.flatnonzero(np.arange(evidence.count) // _STRETCH % every == 0)
