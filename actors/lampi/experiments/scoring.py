"""Scoring a network against labels."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from lampi.errors import InputError, about
from lampi.experiments.learn import learn
from lampi.experiments.misses import Miss, Origins, Replay
from lampi.experiments.rivals import ALONE, AVERAGE, NETWORK, OTHER, RULES, Contest
from lampi.experiments.score_report import Evaluation
from lampi.experiments.subjects import (
    are_frames,
    dataset,
    for_detectors,
    has_objects,
    model_of,
    notes_on,
    scenario_of,
)
from lampi.learning import scores
from lampi.learning.averages import best_moving_average
from lampi.learning.dataset import Dataset, timing_among
from lampi.learning.forgetting import edges_learned_from, forgotten
from lampi.learning.options import LearningOptions
from lampi.learning.prediction import (
    Predict,
    folds_of,
    grouping,
    held_out,
    learned_without_each,
    predicted,
    without_time,
)
from lampi.learning.training import teaching_rows, train
from lampi.model.bins import Bins
from lampi.model.model import TARGET, Model
from lampi.model.sharing import rejoined
from lampi.model.table import Floats
from lampi.network import Network
from lampi.sensing.region import Region
from lampi.tables.cases import Ints
from lampi.tables.cells import number

if TYPE_CHECKING:
    from lampi.experiments.tracking import TrackingEvaluation
    from lampi.experiments.trade import Trade

FOLDS = 5


def evaluate(
    network: Any,
    data: Any,
    *,
    node: str | None = None,
    folds: int | None = None,
    worst: int = 5,
    against: Any = None,
    **options: Any,
) -> "Evaluation | TrackingEvaluation":
    """Score the beliefs about a node, by default the subject, on what `lampi.observe` gave or on cases.

    With `folds`, each case is scored by tables that were learned without it, by the options of
    `lampi.learn`. A network that has no tables yet is cross-validated in five folds. `against` is another
    network, which is scored on the same cases and compared with this one.

    If the frames have true boxes and no `node` is named, it is the tracking of objects that is scored.
    """
    if has_objects(data) and data.has_true_boxes and node is None and not data.has_object_labels:
        return _evaluate_tracking(scenario_of(network, data), data, folds, against, options)
    network, against = for_detectors(network, data), against and for_detectors(against, data)
    given, timing = model_of(network), timing_among(options)
    scored = given.split.nodes[node or given.split.subject]
    data = list(data) if against is not None and isinstance(data, Iterator) else data
    found, by_row = _scored_cases(dataset(network, data, **timing), scored.name)
    own = _Entrant.of(given, found, scored.name, folds, options)
    truth = found.truth.code(scored.name)[found.truest(scored.name)]
    frames, (beliefs, rows) = np.flatnonzero(truth >= 0), own.predict()
    unit = scores.units(None if found.group is None else found.group[frames], len(frames))

    contest, rivals = Contest(beliefs, truth, found.elapsed, unit), {}
    if contest.has_sequences:
        alone = own.predict(without_time)[0]
        averaged, kind = best_moving_average(alone, found.elapsed, truth)
        remark = f"The moving average is {kind}, which is the best for these very labels."
        rivals = {ALONE: contest.scored(alone), AVERAGE: contest.scored(averaged, remark)}
        rivals |= {RULES: ruled} if (ruled := contest.scored_rules(given, scored.name)) else {}
    if against is not None:
        other = model_of(against)
        if other.split.nodes[scored.name].states != scored.states:
            raise InputError(f"the two networks must give {scored.name!r} the same states, in the same order")
        theirs, _ = _scored_cases(dataset(network, data, other, **timing), scored.name)
        attempt = _Entrant.of(other, theirs, scored.name, folds, options if folds else {}, own.folds)
        rivals[OTHER] = contest.scored(attempt.predict()[0])

    places = {}
    if are_frames(data) and given.target and by_row is None and scored.name == given.split.subject:
        places = _location_errors(data, found, frames, rows[frames])
    origins = Origins(given.split, data, found, scored.name, timing, own.folds, by_row)
    in_truth = scores.belief_in_truth(beliefs, truth)
    misses = [
        Miss(scored.states[truth[at]], float(in_truth[at]), own.fold_of(at), *origins.of(at))
        for at in frames[np.argsort(in_truth[frames], kind="stable")[: max(worst, 0)]].tolist()
    ]
    networks = [] if own.folds is None else [Network.of(rejoined(each, given)) for each in own.models]
    wiring = scenario_of(network, data).wiring if are_frames(data) and not found.lives else None
    return Evaluation(
        scored.name,
        scored.states,
        beliefs[frames],
        truth[frames],
        scores.figures(beliefs[frames], truth[frames], scored.states, unit, places),
        len(networks),
        grouping(found, truth >= 0),
        misses,
        notes_on(data, found, given),
        {NETWORK: contest.scored(beliefs), **rivals} if rivals else {},
        networks,
        Replay(is_scenario=are_frames(data)),
        _trades(wiring, list(data), own, given, truth) if wiring and wiring.paces else (),
    )


def _trades(wiring: Any, frames: list[Any], own: "_Entrant", given: Model, truth: Ints) -> "list[Trade]":
    from lampi.experiments.trade import trades  # work on tables need not import the plugins' machinery

    folds = np.zeros(len(frames), int) if own.folds is None else own.folds
    return trades(wiring, [rejoined(each, given) for each in own.models], folds, frames, own.node, truth)


def _scored_cases(found: Dataset, node: str) -> tuple[Dataset, Ints | None]:
    """If the labels are about single objects, each object in each frame is a case, and has a row."""
    if not (found.lives and node in found.lives.nodes and found.lives.have_own_labels):
        return found, None
    return found.by_object(~found.lives.is_nobody)


def _evaluate_tracking(
    scenario: Any, data: Any, folds: int | None, against: Any, options: dict[str, Any]
) -> "TrackingEvaluation":
    from lampi.experiments.tracking import evaluate_tracking

    timing_among(options)
    _refuse_idle_options(options, folds)
    other = against and Network.of(model_of(against))
    return evaluate_tracking(
        scenario, data, folds, lambda part: learn(scenario, part, **options).network, other
    )


def _refuse_idle_options(options: Mapping[str, Any], folds: int | None) -> None:
    if options and not folds:
        raise InputError(
            f"{next(iter(options))} is an option of learning, so it needs folds to cross-validate in"
        )


@attrs.frozen(eq=False)
class _Entrant:
    """A network ready to be scored: as it is, or learned anew without each fold."""

    models: list[Model]
    data: Dataset
    node: str
    folds: Ints | None

    @classmethod
    def of(
        cls,
        given: Model,
        data: Dataset,
        node: str,
        count: int | None,
        options: Mapping[str, Any],
        folds: Ints | None = None,
    ) -> "_Entrant":
        """`count` is the number of folds asked for. If there are to be folds, any that are given are used."""
        chosen, model = LearningOptions.of(given, options), given.split
        count = FOLDS if count is None and _unlearned(model, node) else count
        _refuse_idle_options(options, count)
        if not (data.truth.code(node) >= 0).any():
            raise InputError(f"no case has a label for {node!r}; choose another node to score")
        if not count:
            return cls([model], data, node, None)
        folds = folds_of(data, node, count) if folds is None else folds
        start = _start_of_folds(model, data, chosen)
        models = learned_without_each(lambda part: train(start, part, chosen).model, data, folds)
        return cls(models, data, node, folds)

    def predict(self, how: Predict = predicted) -> tuple[Floats, Ints]:
        if self.folds is None:
            return how(self.models[0], self.data, self.node)
        return held_out(self.models, self.data, self.node, self.folds, how)

    def fold_of(self, frame: int) -> int | None:
        return None if self.folds is None else int(self.folds[frame]) + 1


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
        with about(f"the labels of {measurement.source}"):
            place = _labelled_place(measurement.labels)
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
