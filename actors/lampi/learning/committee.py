"""Many simple rules for one state, each as likely as it fits the labels and the shape of the other frames.

A rule weighs the clues and compares the sum with a threshold. Its parameters are functions of standard
normal numbers, and are drawn from their posterior by sequential Monte Carlo.
"""

import itertools

import attrs
import numpy as np

from lampi.learning.clues import Clues
from lampi.model.table import Floats
from lampi.tables.cases import Ints, Mask

_DRAWN, _KEPT = 2000, 300  # rules
_STAGES, _MOVES = 8, 4
_MOST_FRAMES = 1500  # more say little more about the shape
_FRAMES_AT_ONCE = 8192
_SPARSENESS = 3.0  # the spread of the weights' logarithms, so wide that most rules heed one clue
_BLUR = 0.025  # the usual width of the doubt around a threshold
_SLIPS = 0.04  # the share of labels that go against a clear verdict
_MISTIMED = 0.15  # the share that go with the verdict of a moment earlier, and likewise later
_WORTH_OF_SHAPE, _WORTH_OF_STEADINESS = 10.0, 5.0


@attrs.frozen(eq=False)
class Committee:
    clues: Clues
    rules: Floats

    @classmethod
    def of(cls, clues: Clues, frames: Ints, is_so: Mask, seed: int) -> "Committee":
        """`is_so` says whether each of these labelled `frames` has the state."""
        random = np.random.default_rng(seed)
        drawn = cls(clues, random.normal(size=(_DRAWN, 2 * len(clues.levels) + 2)))
        fitted = drawn._fitted(frames, is_so, random) if len(frames) else drawn
        return cls(clues, fitted.rules[_resampled(fitted._naturalness(), _KEPT)])

    def support(self) -> Floats:
        """For each frame, the share of the rules that give it the state."""
        parts = np.array_split(np.arange(self.clues.frames), self.clues.frames // _FRAMES_AT_ONCE + 1)
        return np.concatenate([(self._margins(part) > 0).mean(axis=0) for part in parts])

    def lessons(self, frames: Ints) -> Floats:
        """How far an answer about each of these frames is expected to lower the squared error over all."""
        votes = (self._margins(thinned(np.arange(self.clues.frames))) > 0).astype(np.float32)
        answers = self._chances(frames)
        mean = answers.mean(axis=0)
        covariances = (answers - mean).T @ (votes - votes.mean(axis=0))
        return np.asarray((covariances**2).sum(axis=1) / (mean * (1 - mean)))

    def _margins(self, frames: Ints) -> Floats:
        """Each rule's log-odds in each frame. Of several candidates, the best one speaks for the frame."""
        from scipy.special import ndtr

        clues, count = self.clues, len(self.clues.levels)
        signs, sizes, blur, threshold = np.split(self.rules.astype(np.float32), [count, -2, -1], axis=1)
        weights = (signs + clues.leanings) * np.exp(_SPARSENESS * sizes) * clues.usual**2
        sums = clues.highest(weights / np.linalg.norm(weights, axis=1, keepdims=True), frames)
        return np.asarray((sums - (ndtr(threshold) - 0.5)) / (_BLUR * np.exp(blur)))

    def _chances(self, frames: Ints) -> Floats:
        """The chance under each rule that a person gives each frame the state."""
        from scipy.special import expit

        around = np.concatenate([frames, self.clues.earlier[frames], self.clues.later[frames]])
        now, earlier, later = np.split(expit(self._margins(around)), 3, axis=1)
        return np.asarray(_SLIPS + (1 - 2 * _SLIPS) * (now + _MISTIMED * (earlier + later - 2 * now)))

    def _fitted(self, frames: Ints, is_so: Mask, random: np.random.Generator) -> "Committee":
        """Bring the labels in by stages. Each move keeps the prior, so only the labels' fit decides on it."""

        def fit_of(rules: Floats) -> Floats:
            chances = Committee(self.clues, rules)._chances(frames)
            return np.asarray(np.log(np.where(is_so, chances, 1 - chances)).sum(axis=1))

        rules, fits = self.rules, fit_of(self.rules)
        for before, share in itertools.pairwise(np.linspace(0, 1, _STAGES + 1) ** 2):
            kept = _resampled((share - before) * fits, _DRAWN)
            rules, fits = rules[kept], fits[kept]
            for _ in range(_MOVES):
                step = np.exp(random.uniform(-3, 0, (_DRAWN, 1)))
                moved = np.sqrt(1 - step**2) * rules + step * random.normal(size=rules.shape)
                is_taken = -random.exponential(size=_DRAWN) < share * ((new := fit_of(moved)) - fits)
                rules[is_taken], fits[is_taken] = moved[is_taken], new[is_taken]
        return Committee(self.clues, rules)

    def _naturalness(self) -> Floats:
        """A log prior from the unlabelled frames: a true state explains several clues, and it lasts.

        It is a mean over the frames, so that however many they are, they count for only a few labels.
        """
        from scipy.special import entr

        clues, frames = self.clues, thinned(np.arange(self.clues.frames))
        votes, next_votes = (
            (self._margins(at) > 0).astype(np.float32) for at in (frames, clues.later[frames])
        )
        share = votes.mean(axis=1)
        variance = share * (1 - share) + 1e-3
        levels = clues.highest(np.eye(len(clues.levels), dtype=np.float32), frames).T
        standard = (levels - levels.mean(axis=0)) / (levels.std(axis=0) + 1e-6)
        explained = (votes @ standard / len(frames)) ** 2 / variance[:, None]
        by_node = np.maximum.reduceat(explained, clues.first_of_node, axis=1)
        shape = -(np.log(1 - 0.98 * by_node).mean(axis=1) + entr(share) + entr(1 - share)) / 2
        steadiness = ((votes * next_votes).mean(axis=1) - share**2) / variance
        return np.asarray(_WORTH_OF_SHAPE * shape + _WORTH_OF_STEADINESS * steadiness)


def thinned(frames: Ints, most: int = _MOST_FRAMES) -> Ints:
    """At most so many of them: the middles of equal stretches."""
    count = min(most, len(frames))
    return frames[((np.arange(count) + 0.5) * len(frames) / max(count, 1)).astype(int)]


def _resampled(log_weights: Floats, count: int) -> Ints:
    totals = np.exp(log_weights - log_weights.max(), dtype=float).cumsum()
    return np.searchsorted(totals / totals[-1], (np.arange(count) + 0.5) / count)
