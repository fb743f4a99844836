"""The states of the unlabelled frames, guessed from a few labels.

EM cannot do this safely. Hundreds of unlabelled frames outweigh the labels, so it settles on whatever groups
explain the clues best, and the labels only name them. Here the labels decide, and the rest merely advise.
"""

import math
from collections.abc import Collection, Sequence

import attrs
import numpy as np

from lampi.learning.clues import Clues
from lampi.learning.committee import Committee, thinned
from lampi.learning.dataset import Dataset
from lampi.learning.parameters import Fit
from lampi.learning.prediction import predicted
from lampi.learning.standing import Standing
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Ints
from lampi.tables.node_columns import label_columns

_MOST_ANSWERS = 300


@attrs.frozen(eq=False)
class Guess:
    committees: Sequence[Committee]
    """One for each state, or only for the first of two."""
    support: Floats
    """For each frame, how the rules' votes are shared among the states."""
    states: Ints
    """The label of each frame, or else the state with most support."""
    standing: Standing

    def most_telling(self, frames: Ints) -> int:
        """The one of these frames whose label would teach most."""
        # An even sample of a long recording may miss the few frames on which the rules differ.
        doubtful = frames[self.support[frames].max(axis=1) < 0.9]
        tried = np.union1d(thinned(frames), thinned(doubtful))
        return int(tried[np.sum([each.lessons(tried) for each in self.committees], axis=0).argmax()])


@attrs.frozen(eq=False)
class Guesser:
    node: Node
    clues: Clues
    elapsed: Floats
    seed: int

    @classmethod
    def of(cls, model: Model, data: Dataset, name: str, seed: int) -> "Guesser | None":
        clues = Clues.of(model, data, name)
        return cls(model.nodes[name], clues, data.elapsed, seed) if clues else None

    def guess(self, labels: Ints) -> Guess:
        """`labels` has the position of each frame's state, or -1."""
        taught, count = thinned(_answers(labels, self.elapsed), _MOST_ANSWERS), len(self.node.states)
        committees = [
            Committee.of(attrs.evolve(self.clues, state=state), taught, labels[taught] == state, self.seed)
            for state in range(1 if count == 2 else count)
        ]
        votes = [committee.support() for committee in committees]
        support = np.column_stack([votes[0], 1 - votes[0]] if count == 2 else votes) + 1e-9
        support /= support.sum(axis=1, keepdims=True)
        states = np.where(labels < 0, support.argmax(axis=1), labels).astype(np.int16)
        doubt = float(np.mean((1 - support.max(axis=1)) * (labels < 0)))
        return Guess(committees, support, states, _standing(self.node, labels, self.elapsed, True, doubt))


def sparsely_labelled(model: Model, data: Dataset, among: Collection[str]) -> list[str]:
    """The nodes that are not measured, and have a label in some of the frames but in under half."""
    told = label_columns(model) if data.labels is None else data.labels.codes
    names = (
        name for name, node in model.nodes.items() if name in told and name in among and not node.feature
    )
    return [name for name in names if 0 < np.mean(data.label_of_each_frame(name) >= 0) < 0.5]


def standing_of(node: Node, data: Dataset, uses_unlabelled: bool) -> Standing:
    return _standing(node, data.label_of_each_frame(node.name), data.elapsed, uses_unlabelled, None)


def _standing(node: Node, labels: Ints, elapsed: Floats, uses_rest: bool, doubt: float | None) -> Standing:
    counts = np.bincount(labels[_answers(labels, elapsed)], minlength=len(node.states)).tolist()
    by_state = dict(zip(node.states, counts, strict=True))
    return Standing(node.name, by_state, int(np.sum(labels >= 0)), len(labels), uses_rest, doubt)


def _answers(labels: Ints, elapsed: Floats) -> Ints:
    """The labelled frames, of which a run of n with one state is thinned to √n."""
    frames = np.flatnonzero(labels >= 0)
    starts = ((np.diff(labels, prepend=-1) != 0) | np.isnan(elapsed))[frames]
    runs = np.split(frames, np.flatnonzero(starts))
    return np.concatenate([thinned(run, round(math.sqrt(len(run)))) for run in runs])


def with_guesses_told_apart(fit: Fit, guesses: Sequence[Guess]) -> Fit:
    """Report as labelled only the cases that were."""
    counted, inferred = dict(fit.counted), dict(fit.inferred)
    standings = {guess.standing.node: guess.standing for guess in guesses}
    for name, cases in fit.counted.items():
        family = standings.keys() & {name, *fit.model.nodes[name].parents}
        counted[name] = min([cases, *(standings[each].labelled for each in family)])
        inferred[name] += cases - counted[name]
    return attrs.evolve(fit, counted=counted, inferred=inferred, standings=standings)


def with_standing_of_subject(fit: Fit) -> Fit:
    """Cases that were streamed are gone, so only the total of the labels is known."""
    name = fit.model.subject
    if not 0 < fit.counted.get(name, 0) < fit.inferred.get(name, 0):
        return fit
    standing = Standing(name, {}, fit.counted[name], fit.counted[name] + fit.inferred[name], False)
    return attrs.evolve(fit, standings={name: standing})


def fits_better(model: Model, other: Model, data: Dataset, name: str) -> bool:
    """Whether a network gets as many of the labels right as the other, and with a lower log loss."""
    labels = data.label_of_each_frame(name)
    frames = _answers(labels, data.elapsed)
    both = np.array([predicted(each, data, name)[0][frames] for each in (model, other)])
    right = (both.argmax(axis=2) == labels[frames]).sum(axis=1)
    fits = np.log(both[:, np.arange(len(frames)), labels[frames]].clip(min=1e-12)).sum(axis=1)
    return bool(right[0] >= right[1] and fits[0] > fits[1])
