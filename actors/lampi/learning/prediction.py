"""Beliefs about every frame of a dataset, as a run would give them, and from networks that never saw it."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from lampi.errors import InputError
from lampi.inference.batches import posteriors
from lampi.inference.limits import MEMORY
from lampi.inference.queries import Queries
from lampi.inference.solving import sweep
from lampi.inference.temporal import propagate
from lampi.learning.dataset import Dataset
from lampi.learning.progress import tracked
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints


def beliefs(model: Model, cases: Cases, names: Sequence[str]) -> dict[str, Floats]:
    """Posteriors by node of `model.split`, a row a case. An impossible case is uniform."""
    found = posteriors(Queries(model.split), cases, tuple(names), sweep, MEMORY)
    return {
        name: np.where(np.asarray(found.impossible)[:, None], 1 / found[name].shape[1], found[name])
        for name in names
    }


def predicted(model: Model, data: Dataset, node: str) -> tuple[Floats, Ints]:
    """The belief about a node in each frame, and the row of the candidate that it comes from."""
    evidence = data.evidence(model, [node])
    if np.isnan(data.elapsed).all() or not any(each.link for each in model.nodes.values()):
        found = beliefs(model, evidence, list({node, model.subject}))
        rows = data.best(found[model.subject][:, 0])
        return found[node][rows], rows

    sizes = [len(each.states) for each in model.split.nodes.values()]
    starts = dict(zip(model.split.nodes, itertools.accumulate(sizes, initial=0), strict=False))
    bounds = np.searchsorted(data.frame, np.arange(data.frames + 1)).tolist()
    belief, chosen, carried = np.empty((data.frames, len(model.nodes[node].states))), [], None
    for frame in tracked(range(data.frames), "Following the sequences"):
        elapsed = None if np.isnan(data.elapsed[frame]) else float(data.elapsed[frame])
        candidates = range(bounds[frame], bounds[frame + 1])
        steps = {row: propagate(model.split, evidence.findings(row), elapsed, carried) for row in candidates}
        row, step = max(steps.items(), key=lambda item: item[1].beliefs[starts[model.subject]])
        belief[frame], carried = step.beliefs[starts[node] :][: belief.shape[1]], step.carried_out
        chosen.append(row)
    return belief, np.array(chosen)


def folds_of(data: Dataset, node: str, count: int) -> Ints:
    """Assign each frame to a fold.

    A sequence stays in one fold, and a lone sequence is cut into runs of frames. Unrelated cases are divided
    state by state. They too go in runs, because neighbours in a file are often alike.
    """
    truth = data.truth.code(node)[data.truest(node)]
    labelled = truth >= 0
    if count < 2 or labelled.sum() < count:
        raise InputError(
            f"cannot cross-validate {labelled.sum()} labelled cases of {node!r} in {count} folds"
        )
    folds = np.zeros(data.frames, int)
    if data.sequence is None:
        for state in np.unique(truth):
            rows = np.flatnonzero(truth == state)
            folds[rows] = (np.arange(len(rows)) * count // len(rows) + state) % count
    elif len(np.unique(data.sequence[labelled])) == 1:
        folds = (labelled.cumsum() - 1).clip(min=0) * count // labelled.sum()
    else:
        sizes, loads = np.bincount(data.sequence, labelled), np.zeros(count)
        homes = np.zeros(len(sizes), int)
        for sequence in np.argsort(-sizes, kind="stable"):
            homes[sequence] = loads.argmin()
            loads[homes[sequence]] += sizes[sequence]
        folds = homes[data.sequence]
    return np.unique(folds, return_inverse=True)[1]


def held_out(learn: Callable[[Dataset], Model], data: Dataset, node: str, folds: Ints) -> tuple[Floats, Ints]:
    """As `predicted`, each frame by a network that was learned from the other folds."""
    parts = []
    for fold in tracked(range(folds.max() + 1), "Cross-validating"):
        belief, rows = predicted(learn(data.subset(folds != fold)), data.subset(folds == fold), node)
        parts.append((belief, np.flatnonzero((folds == fold)[data.frame])[rows]))
    belief, rows = map(np.concatenate, zip(*parts, strict=True))
    return belief[rows.argsort()], np.sort(rows)
