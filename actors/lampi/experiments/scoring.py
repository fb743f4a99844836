"""Scoring a network against labels."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lampi.errors import InputError
from lampi.experiments.score_report import Evaluation, Miss
from lampi.experiments.subjects import are_frames, dataset, model_of, notes_on
from lampi.learning import scores
from lampi.learning.dataset import Dataset, timing_among
from lampi.learning.forgetting import edges_learned_from, forgotten
from lampi.learning.options import LearningOptions
from lampi.learning.prediction import folds_of, grouping, held_out, predicted
from lampi.learning.training import teaching_rows, train
from lampi.model.bins import Bins
from lampi.model.model import TARGET, Model
from lampi.model.table import Floats
from lampi.sensing.region import Region
from lampi.tables.cases import Ints
from lampi.tables.cells import number

FOLDS = 5


def evaluate(
    network: Any,
    data: Any,
    *,
    node: str | None = None,
    folds: int | None = None,
    worst: int = 5,
    **options: Any,
) -> Evaluation:
    """Score the beliefs about a node, by default the subject, on what `lampi.observe` gave or on cases.

    With `folds`, each case is scored by tables that were learned without it, by the options of
    `lampi.learn`. A network that has no tables yet is cross-validated in five folds.
    """
    given, timing = model_of(network), timing_among(options)
    chosen, model = LearningOptions.of(given, options), given.split
    scored = model.nodes[node or model.subject]
    if folds is None and _unlearned(model, scored.name):
        folds = FOLDS
    if options and not folds:
        raise InputError(
            f"{next(iter(options))} is an option of learning, so it needs folds to cross-validate in"
        )
    found = dataset(network, data, **timing)
    truth = found.truth.code(scored.name)[found.truest(scored.name)]
    frames = np.flatnonzero(truth >= 0)
    if not len(frames):
        raise InputError(f"no case has a label for {scored.name!r}; choose another node to score")
    if folds:
        homes = folds_of(found, scored.name, folds)
        folds = int(homes.max()) + 1
        start = _start_of_folds(model, found, chosen)
        beliefs, rows = held_out(lambda part: train(start, part, chosen).model, found, scored.name, homes)
    else:
        beliefs, rows = predicted(model, found, scored.name)
    grouped = grouping(found, truth >= 0)
    beliefs, truth, rows = beliefs[frames], truth[frames], rows[frames]

    places = {}
    if are_frames(data) and given.target and scored.name == model.subject:
        places = _location_errors(data, found, frames, rows)
    unit = scores.units(None if found.group is None else found.group[frames], len(frames))
    in_truth = scores.belief_in_truth(beliefs, truth)
    misses = [
        Miss(
            scored.states[truth[at]],
            float(in_truth[at]),
            *_origin(model, data, found, scored.name, int(frames[at])),
        )
        for at in np.argsort(in_truth, kind="stable")[: max(worst, 0)]
    ]
    return Evaluation(
        scored.name,
        scored.states,
        beliefs,
        truth,
        scores.figures(beliefs, truth, scored.states, unit, places),
        folds or 0,
        grouped,
        misses,
        notes_on(data, found, model),
    )


def _start_of_folds(model: Model, data: Dataset, options: LearningOptions) -> Model:
    """The network without what it may have learned from these cases, unless its counts are to be added to."""
    if options.add:
        return model
    cases, edges = data.cases(model, options.unlabelled), set[str]()
    if any(isinstance(node.bins, Bins) for node in model.nodes.values()):
        edges = edges_learned_from(model, cases.rows(teaching_rows(model, data, options)), options)
    return forgotten(model, cases, options.chosen(model)[0], edges)


def _unlearned(model: Model, name: str) -> bool:
    """Whether the node's table, or those of all its children, hold neither an estimate nor a count."""
    tables = [model.nodes[each].tables[0] for each in (name, *model.children[name])]
    own, *others = (table.estimate is None and not np.any(table.counts) for table in tables)
    return own or (bool(others) and all(others))


def _location_errors(observed: Any, data: Dataset, frames: Ints, rows: Ints) -> dict[str, Floats]:
    measurements = list(observed)
    candidates = rows - np.searchsorted(data.frame, frames)
    inside, distance = np.full((2, len(frames)), np.nan)
    for at, (frame, candidate) in enumerate(zip(frames, candidates, strict=True)):
        measurement = measurements[frame]
        try:
            place = _labelled_place(measurement.labels)
        except InputError as error:
            raise InputError(f"the labels of {measurement.source}: {error}") from None
        target = measurement.candidates[candidate].get(TARGET)
        if place and place.area:
            inside[at] = bool(target and place.contains(target.x, target.y))
        if place and target:
            distance[at] = math.dist((place.x, place.y), (target.x, target.y))
    return {"on_target": inside, "location_error": distance}


def _labelled_place(labels: Mapping[str, str]) -> Region | None:
    for columns in (("x0", "y0", "x1", "y1"), ("x", "y", "x", "y")):
        corners = [number(labels.get(column, "")) for column in columns]
        if all(map(math.isfinite, corners)):
            if max(corners) > 2:
                raise InputError(f"{', '.join(columns)} must be fractions of the frame, got {corners}")
            return Region(*corners)
    return None


def _origin(
    model: Model, given: Any, data: Dataset, node: str, frame: int
) -> tuple[str, int | None, tuple[str, ...]]:
    """What to call a case, its frame in its source, and the arguments that replay it."""
    if are_frames(given):
        clip, measurement = [(clip, each) for clip in given.clips for each in clip.measurements][frame]
        arguments = ["--source", clip.name] if clip.name else []
        for name, value in clip.options.items():
            if value is not False and (name, value) != ("stride", 1):
                arguments += [f"--{name.replace('_', '-')}"] + [str(value)] * (value is not True)
        return f"frame {measurement.frame} ({measurement.source})", measurement.frame, tuple(arguments)
    findings = data.subset(np.arange(data.frames) == frame).evidence(model, [node]).findings(0)
    stated = []
    for name, found in sorted(findings.items()):
        value = model.nodes[name].states[found] if isinstance(found, int) else ",".join(map(str, found))
        stated.append(f"{name}={value}")
    return f"case {frame + 1}", None, tuple(stated)
