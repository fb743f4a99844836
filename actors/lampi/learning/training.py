"""Tables and links in time from a dataset."""

import warnings
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from lampi.learning.dataset import Dataset, Timing, timing_among
from lampi.learning.links import learn_links
from lampi.learning.options import LearningOptions
from lampi.learning.parameters import Fit, UnseenInCases, learn_tables
from lampi.learning.prediction import predicted_alone
from lampi.model.model import Model
from lampi.model.sharing import rejoined
from lampi.tables.cases import Cases, Ints
from lampi.tables.reading import read_in_parts

_ROUNDS_OF_CHOOSING = 3


def fit(model: Model, cases: Any, **options: Any) -> Model:
    """The network learned from a table of cases. Warns of states and rows that the cases lack."""
    timing = timing_among(options)
    chosen = LearningOptions.of(model, options)
    learned = train(model.split, lessons_in(cases, model, **timing), chosen)
    if not chosen.add and (gaps := learned.gaps()):
        warnings.warn(". ".join(gaps), UnseenInCases, stacklevel=3)
    return rejoined(learned.model, model)


def lessons_in(table: Any, model: Model, **timing: Unpack[Timing]) -> Dataset | Iterable[Cases]:
    """Hold the cases if links in time may be learned from them, and otherwise only stream them through."""
    if model.is_linked or any(timing.values()):
        return Dataset.of_table(table, model, **timing)
    return read_in_parts(table, model)


def train(model: Model, data: Dataset | Cases | Iterable[Cases], options: LearningOptions) -> Fit:
    """Learn from a dataset, or from plain cases, which are then only streamed through."""
    if not isinstance(data, Dataset):
        return learn_tables(model, data, options)
    cases = data.cases(model, options.unlabelled)
    fit = learn_tables(model, cases.rows(teaching_rows(model, data, options)), options)
    return learn_links(model, fit, data, options)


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
