"""Beliefs about every frame of a dataset, as a run would give them, and from networks that never saw it."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from lampi.errors import InputError
from lampi.inference.answers import Posteriors
from lampi.inference.batches import posteriors
from lampi.inference.candidates import best_candidates
from lampi.inference.lives import SolvedLives
from lampi.inference.queries import Queries
from lampi.inference.temporal import followed, solved
from lampi.learning.dataset import Dataset
from lampi.learning.objects import Lives
from lampi.learning.progress import tracked
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints, Mask

Predict = Callable[[Model, Dataset, str], tuple[Floats, Ints]]


def beliefs(model: Model, cases: Cases, node: str) -> Floats:
    """The posterior of a node in each case."""
    queries = Queries(model)
    return _as_in_a_run(queries, posteriors(queries, cases, (node,)), node)


def _as_in_a_run(queries: Queries, found: Posteriors, node: str) -> Floats:
    """A run sets impossible findings aside, which leaves the prior."""
    if not found.impossible.any():
        return found[node]
    return np.where(found.impossible[:, None], np.asarray(queries.marginals({}, (node,))[node]), found[node])


def predicted(model: Model, data: Dataset, node: str) -> tuple[Floats, Ints]:
    """The belief about a node in each frame, and the row of the candidate that it comes from."""
    if data.lives:
        return _predicted_with_objects(model, data, data.lives, node)
    evidence = data.evidence(model, [node])
    if np.isnan(data.elapsed).all() or not model.is_linked:
        return predicted_alone(model, data, node, evidence)

    if evidence.count == data.frames:  # one candidate per frame, so that all can be solved at once
        sequence, _ = solved(model, evidence, data.elapsed)
        return sequence.beliefs([node], smoothed=False)[node], np.arange(data.frames)

    frames = (
        ([evidence.findings(row) for row in range(*rows)], None if np.isnan(elapsed) else elapsed)
        for rows, elapsed in zip(itertools.pairwise(data.bounds), data.elapsed.tolist(), strict=True)
    )
    place = Queries(model).targets(None)[0].places[node]
    steps = tracked(followed(model, frames), "Following the sequences", data.frames)
    belief, chosen = zip(*((step.beliefs[place], step.chosen) for step in steps), strict=True)
    return np.array(belief), data.bounds[:-1] + chosen


def beliefs_of_objects(
    model: Model, data: Dataset, names: Sequence[str], smoothed: bool = False
) -> dict[str, Floats]:
    """The beliefs in every row, about nodes that stand for each object."""
    assert data.lives
    solution = SolvedLives(
        model, data.lives.nodes, data.evidence(model), data.lives.life, data.elapsed[data.frame]
    )
    return solution.beliefs(names, smoothed)


def _predicted_with_objects(model: Model, data: Dataset, lives: Lives, node: str) -> tuple[Floats, Ints]:
    found = beliefs_of_objects(model, data, list({lives.existence, node} & lives.nodes))
    rows = lives.best(found[lives.existence][:, 0], data.frame)
    if node in found:
        return found[node][rows], rows
    return predicted(model, data.untracked(lives.is_nobody), node)[0], rows


def predicted_alone(model: Model, data: Dataset, node: str, evidence: Cases) -> tuple[Floats, Ints]:
    """As `predicted`, but with every frame taken by itself, so that all can be solved at once."""
    queries = Queries(model)
    found = posteriors(queries, evidence, (node, model.subject))
    rows = best_candidates(found[model.subject][:, 0], found.log_evidence, data.frame)
    return _as_in_a_run(queries, found, node)[rows], rows


def folds_of(data: Dataset, node: str, count: int) -> Ints:
    """Assign each frame to a fold.

    A group stays in one fold, and a lone group is cut into runs of frames. Unrelated cases are divided
    state by state. They too go in runs, because neighbours in a file are often alike.
    """
    truth = data.label_of_each_frame(node)
    labelled = truth >= 0
    if count < 2 or labelled.sum() < count:
        raise InputError(
            f"cannot cross-validate {labelled.sum()} labelled cases of {node!r} in {count} folds"
        )
    folds = np.zeros(data.frames, int)
    if data.group is None:
        for state in np.unique(truth):
            rows = np.flatnonzero(truth == state)
            folds[rows] = (np.arange(len(rows)) * count // len(rows) + state) % count
    elif len(np.unique(data.group[labelled])) == 1:
        folds = (labelled.cumsum() - 1).clip(min=0) * count // labelled.sum()
    else:
        sizes = np.bincount(data.group, labelled)
        homes, loads = np.zeros(len(sizes), int), np.zeros(min(count, int((sizes > 0).sum())))
        for group in np.argsort(-sizes, kind="stable"):
            homes[group] = loads.argmin()
            loads[homes[group]] += sizes[group]
        folds = homes[data.group]
    return np.unique(folds, return_inverse=True)[1]


def grouping(data: Dataset, labelled: Mask) -> str:
    """Say how `folds_of` and `scores.units` treat these frames."""
    if data.group is None:
        return "The cases are taken to be unrelated: no column such as patient or video groups them."
    by, groups = " and ".join(data.grouped_by), len(np.unique(data.group[labelled]))
    if groups == 1:
        return f"All the cases have the same {by}, so they are cut into runs; others may score worse."
    return f"The cases are grouped by {by}; each of the {groups:,} groups is kept whole."


def without_time(model: Model, data: Dataset, node: str) -> tuple[Floats, Ints]:
    """As `predicted`, but as if every frame were a first frame."""
    return predicted_alone(model, data, node, data.evidence(model, [node]))


def learned_without_each(learn: Callable[[Dataset], Model], data: Dataset, folds: Ints) -> list[Model]:
    return [learn(data.subset(folds != fold)) for fold in tracked(range(folds.max() + 1), "Cross-validating")]


def held_out(
    models: Sequence[Model],
    data: Dataset,
    node: str,
    folds: Ints,
    predict: Predict = predicted,
) -> tuple[Floats, Ints]:
    """Predict each frame by the network that was learned without its fold."""
    parts = []
    for fold, model in enumerate(models):
        belief, rows = predict(model, data.subset(folds == fold), node)
        parts.append((belief, np.flatnonzero((folds == fold)[data.frame])[rows]))
    belief, rows = map(np.concatenate, zip(*parts, strict=True))
    return belief[rows.argsort()], np.sort(rows)
