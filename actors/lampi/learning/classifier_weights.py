"""The weights that turn a classifier's scores into a calibrated likelihood, by logistic regression."""

import math
from contextlib import AbstractContextManager

import attrs
import numpy as np

from lampi.model.classifier_scores import Scores, are_probabilities
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

_PENALTIES = (1.0, 0.1, 0.01, 0.001, 0.0001)
"""Per case, on the square of each weight. Cross-validation takes them in turn while the loss falls."""
_FOLDS = 4
_MOST_CASES = 20_000


def with_learned_weights(model: Model, cases: Cases, names: set[str]) -> tuple[Model, dict[str, int]]:
    """Fit the named nodes' weights to the labels of their parents. Also count the cases behind each."""
    nodes, counted = dict(model.nodes), {}
    for name in (name for name in nodes if name in names and name in cases.numbers):
        node, rows = nodes[name], cases.numbers[name]
        truth = cases.code(node.parents[0])
        known = np.flatnonzero((truth >= 0) & ~np.isnan(rows[:, 0]))
        if len(np.unique(truth[known])) > 1:
            taken = known[:: math.ceil(len(known) / _MOST_CASES)]
            with _on_one_thread():
                nodes[name] = _learned(node, are_probabilities(rows), rows[taken], truth[taken])
            counted[name] = len(known)
    return model.replace(nodes=nodes), counted


def _on_one_thread() -> AbstractContextManager[object]:
    """numpy and scipy each bring a BLAS, whose waiting threads would make the fit ten times as slow."""
    import scipy.linalg  # noqa: F401  # only a BLAS that is loaded can be limited
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _learned(node: Node, logarithmic: bool, rows: Floats, truth: Ints) -> Node:
    assert node.scores is not None
    scores = Scores(node.scores.names, logarithmic=logarithmic)
    inputs, states = scores.inputs(rows), len(node.states)
    middle, spread = inputs.mean(axis=0), inputs.std(axis=0)
    spread = np.where(spread > 1e-9, spread, 1)  # a score that never varies gets no weight
    standard = np.column_stack([(inputs - middle) / spread, np.ones(len(inputs))])
    fold = np.arange(len(truth)) * _FOLDS // len(truth)  # in runs, because neighbouring frames are alike
    chosen, least = _PENALTIES[0], math.inf
    for penalty in _PENALTIES:
        loss = 0.0
        for held in (fold == each for each in np.unique(fold)):
            weights = _regression(standard[~held], truth[~held], states, penalty)
            loss -= _log_beliefs(standard[held], weights)[np.arange(held.sum()), truth[held]].sum()
        if loss >= least:
            break
        chosen, least = penalty, loss
    weights = _regression(standard, truth, states, chosen)
    slopes = weights[:, :-1] / spread
    # The regression gives a posterior. Dividing by the states' frequencies leaves the likelihood.
    constants = weights[:, -1] - slopes @ middle - np.log(np.bincount(truth, minlength=states) + 1)
    weights = np.column_stack([slopes, constants - constants.mean()])
    shortened = np.array([[float(f"{weight:.6g}") for weight in row] for row in weights])
    return node.replace(scores=attrs.evolve(scores, weights=shortened))


def _regression(inputs: Floats, truth: Ints, states: int, penalty: float) -> Floats:
    """The last input is 1. One more case of each state, with average scores, keeps every state possible."""
    from scipy.optimize import minimize

    inputs = np.vstack([inputs, np.tile(np.eye(inputs.shape[1])[-1], (states, 1))])
    wanted = np.eye(states)[:, np.append(truth, range(states))] @ inputs / len(inputs)  # sums by true state
    across = np.ascontiguousarray(inputs.T)
    # With a score per state, each is expected to speak for its own: only departures from that are penalised.
    own = np.eye(states, inputs.shape[1]) * (inputs.shape[1] == states + 1) / math.sqrt(states)
    is_slope = np.arange(inputs.shape[1]) < inputs.shape[1] - 1

    def cost(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(states, -1)
        beliefs = weights @ across
        peaks = beliefs.max(axis=0)
        totals = np.exp(np.subtract(beliefs, peaks, out=beliefs), out=beliefs).sum(axis=0)
        loss = (peaks + np.log(totals)).mean() - np.vdot(wanted, weights)
        pulled = penalty * (weights - own * np.vdot(own, weights)) + weights / len(inputs)
        pulled *= is_slope
        slope = np.divide(beliefs, totals, out=beliefs) @ inputs / len(inputs) - wanted + pulled
        return float(np.vdot(pulled, weights) / 2 + loss), slope.ravel()

    found = minimize(cost, np.zeros(own.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    return found.x.reshape(states, -1)


def _log_beliefs(inputs: Floats, weights: Floats) -> Floats:
    logs = weights @ inputs.T
    logs -= logs.max(axis=0)
    return (logs - np.log(np.exp(logs).sum(axis=0))).T
