"""Tables and links in time from a dataset."""

import warnings
from collections.abc import Iterable
from typing import Any, Unpack

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.learning.dataset import Dataset, Timing, timing_among
from lampi.learning.guessing import (
    Guess,
    Guesser,
    fits_better,
    sparsely_labelled,
    standing_of,
    with_guesses_told_apart,
    with_standing_of_subject,
)
from lampi.learning.links import learn_links
from lampi.learning.objects import Lives
from lampi.learning.options import LearningOptions
from lampi.learning.parameters import Fit, UnseenInCases, learn_tables
from lampi.learning.prediction import predicted_alone
from lampi.model.model import Model
from lampi.model.sharing import rejoined
from lampi.tables.cases import Cases, Ints
from lampi.tables.reading import read_in_parts
from lampi.tables.weights import weighted

_ROUNDS_OF_CHOOSING = 3
_ENOUGH_TO_JUDGE_EM = 20  # answers


def fit(model: Model, cases: Any, **options: Any) -> Model:
    """The network learned from a table of cases. Warns of states and rows that the cases lack."""
    timing, cases = timing_among(options), weighted(cases, model, options.pop("weights", None))
    chosen = LearningOptions.of(model, options)
    learned = train(model.split, lessons_in(cases, model, chosen, **timing), chosen)
    if not chosen.add and (gaps := learned.gaps()):
        warnings.warn(". ".join(gaps), UnseenInCases, stacklevel=3)
    return rejoined(learned.model, model)


def lessons_in(
    table: Any, model: Model, options: LearningOptions, **timing: Unpack[Timing]
) -> Dataset | Iterable[Cases]:
    """Hold the cases if links in time may be learned or labels guessed, and otherwise only stream them."""
    if model.is_linked or options.unlabelled or any(timing.values()):
        return Dataset.of_table(table, model, **timing)
    return read_in_parts(table, model)


def train(model: Model, data: Dataset | Cases | Iterable[Cases], options: LearningOptions) -> Fit:
    """Learn from a dataset, or from plain cases, which are then only streamed through."""
    if not isinstance(data, Dataset):
        fit = learn_tables(model, data, options)
        return fit if options.add else with_standing_of_subject(fit)
    if data.lives:
        return _train_with_objects(model, data, data.lives, options)
    units = as_labelled(model, data, options)
    sparse = sparsely_labelled(model, units, options.chosen(model)[0])
    if options.unlabelled and not options.add:
        found = (Guesser.of(model, units, name, options.seed) for name in sparse)
        if guesses := [it.guess(units.label_of_each_frame(it.node.name)) for it in found if it]:
            return _train_on_guesses(model, data, units, guesses, options)
    standings = {name: standing_of(model.nodes[name], units, options.unlabelled) for name in sparse}
    return attrs.evolve(_train_on_frames(model, data, options), standings=standings)


def _train_on_frames(model: Model, data: Dataset, options: LearningOptions) -> Fit:
    cases = data.cases(model, options.unlabelled)
    fit = learn_tables(model, cases.rows(teaching_rows(model, data, options)), options)
    return learn_links(model, fit, data, options)


def _train_on_guesses(
    model: Model, data: Dataset, units: Dataset, guesses: list[Guess], options: LearningOptions
) -> Fit:
    """EM takes over once there are labels enough to show that it does better."""
    guessed = data.with_labels({it.standing.node: it.states[units.frame] for it in guesses})
    fit = with_guesses_told_apart(_train_on_frames(model, guessed, options), guesses)
    if min(it.standing.answers for it in guesses) >= _ENOUGH_TO_JUDGE_EM:
        by_em = _train_on_frames(model, data, options)
        if all(fits_better(by_em.model, fit.model, units, it.standing.node) for it in guesses):
            return by_em
    return fit


def as_labelled(model: Model, data: Dataset, options: LearningOptions) -> Dataset:
    """The data with a frame for each thing that has a label of its own."""
    if data.measured.count == data.frames or not _counts_each_candidate(model, data, options):
        return data
    return Dataset(data.measured, data.labels, np.arange(len(data.frame)), np.full(len(data.frame), np.nan))


def _train_with_objects(model: Model, data: Dataset, lives: Lives, options: LearningOptions) -> Fit:
    """The objects' nodes and the scene's are learned apart, since a frame is one case of the scene."""
    by_existence = model.replace(subject=lives.existence)
    candidates = lessons_about_objects(by_existence, data, options)
    scene = (model.nodes.keys() - lives.nodes, data.untracked(lives.one_found(data.frame)))
    fit = Fit(by_existence, 0, {}, {}, (), (), ())
    for nodes, lessons in ((lives.nodes, candidates), scene):
        own = options.restricted(model, nodes)
        if own and any(map(np.any, map(lessons.cases(model).informed, nodes))):
            fit = fit.followed_by(train(fit.model, lessons, own))
    if not fit.cases:
        raise InputError("there is nothing to learn from: no label bears on the nodes to be learned")
    return attrs.evolve(fit, model=fit.model.replace(subject=model.subject))


def lessons_about_objects(model: Model, data: Dataset, options: LearningOptions) -> Dataset:
    """A sequence for each object if they have labels of their own, and otherwise each frame's candidates."""
    if not data.lives:
        return data
    lives, is_found = data.lives, data.lives.found(data.frame)
    candidates = data.untracked(is_found)
    if lives.have_own_labels or _counts_each_candidate(model, candidates, options):
        return data.by_object(~lives.is_nobody | (is_found & (not lives.have_own_labels)))[0]
    return candidates


def teaching_rows(model: Model, data: Dataset, options: LearningOptions) -> Ints:
    """Choose the rows to learn from: all if each candidate has its own label, or else one per frame.

    That one is the candidate that a run would pick. It is found in rounds: learn from the candidates picked
    so far (at first all of them), and let the network pick again.
    """
    rows = np.arange(data.measured.count)
    if len(rows) > data.frames and not _counts_each_candidate(model, data, options):
        cases = data.cases(model, options.unlabelled)
        for _ in range(_ROUNDS_OF_CHOOSING):
            learned = learn_tables(model, cases.rows(rows), options).model
            _, rows = predicted_alone(learned, data, model.subject, data.evidence(learned))
    return rows


def _counts_each_candidate(model: Model, data: Dataset, options: LearningOptions) -> bool:
    """Follow the option, or else check whether the candidates of some frame have different labels."""
    if options.candidates != "auto":
        return options.candidates == "each"
    return bool(np.diff(data.truth.code(model.subject))[np.diff(data.frame) == 0].any())
