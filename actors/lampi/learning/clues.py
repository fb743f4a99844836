"""Any evidence as columns of numbers of one scale, which need neither bins nor tables."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.learning.binning import rounded
from lampi.learning.dataset import Dataset
from lampi.learning.prediction import beliefs
from lampi.model.graph import tree_of
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

_BANDS = (0.25, 0.5, 0.75)
_UNUSUAL = 0.1  # how much less often a middle band of values marks a state than its high or low values do
_CONSENSUS = 3.0  # how much more often it decides than one clue does
_MOMENT = 0.2  # seconds
_SHORT: Any = np.float32  # which halves the wait for the next question


@attrs.frozen(eq=False)
class Clues:
    """What the frames say about one node."""

    levels: Floats
    """A row for each clue and a column for each candidate, from -0.5 to 0.5."""
    usual: Floats
    """How usual it is that each clue decides."""
    is_belief: Floats
    """The position of the state whose belief each clue is, or -1."""
    first_of_node: Ints
    bounds: Ints
    """The first candidate of each frame, and then their number."""
    earlier: Ints
    later: Ints
    """For each frame, the one a moment later in its sequence. A still has only itself."""
    state: int = 0

    @classmethod
    def of(cls, model: Model, data: Dataset, name: str) -> "Clues | None":
        """None if no evidence in the node's tree varies. If it has tables, its belief is one more clue."""
        tree = tree_of(model, name)
        evidence = data.evidence(model, [name]).columns(tree.nodes)
        by_node = [
            [(level, usual, -1) for level, usual in _readings(node, evidence)] for node in tree.nodes.values()
        ]
        by_node.append(
            [(evened(it.round(9)), 1.0, at) for at, it in enumerate(beliefs(tree, evidence, name).T)]
        )
        by_node = [kept for each in by_node if (kept := [clue for clue in each if np.ptp(clue[0])])]
        if not by_node:
            return None
        if len(by_node) > 2:
            by_node.append([(_consensus([clue for each in by_node for clue in each]), _CONSENSUS, -1)])
        columns = zip(*itertools.chain(*by_node), strict=True)
        levels, usual, is_belief = (np.array(column, _SHORT) for column in columns)
        first_of_node = np.cumsum([0, *map(len, by_node[:-1])])
        return cls(levels - 0.5, usual, is_belief, first_of_node, data.bounds, *_neighbours(data.elapsed))

    @property
    def frames(self) -> int:
        return len(self.later)

    @property
    def leanings(self) -> Floats:
        """A belief is expected to speak for its own state. Any other clue may speak either way."""
        return np.select([self.is_belief == self.state, self.is_belief >= 0], [2, -2]).astype(np.float32)

    def highest(self, weights: Floats, frames: Ints) -> Floats:
        """For each row of weights, the highest weighted sum among each frame's candidates."""
        sizes = self.bounds[frames + 1] - self.bounds[frames]
        starts = sizes.cumsum() - sizes
        sums = (
            weights @ self.levels[:, np.repeat(self.bounds[frames] - starts, sizes) + np.arange(sizes.sum())]
        )
        return sums if sums.shape[1] == len(frames) else np.maximum.reduceat(sums, starts, axis=1)


def _consensus(clues: Sequence[tuple[Floats, float, int]]) -> Floats:
    """Their first principal component. Many weak clues that agree can say more than any one of them."""
    standard = np.array([usual**0.5 * (level - level.mean()) / level.std() for level, usual, _ in clues])
    return evened(np.linalg.eigh(standard @ standard.T)[1][:, -1] @ standard)


def _neighbours(elapsed: Floats) -> tuple[Ints, Ints]:
    frames, sequence = np.arange(len(elapsed)), np.isnan(elapsed).cumsum()
    step = round(_MOMENT / np.median(elapsed[elapsed > 0])) if (elapsed > 0).any() else 0
    first, beyond = (np.searchsorted(sequence, sequence, side) for side in ("left", "right"))
    return np.maximum(frames - step, first), np.minimum(frames + step, beyond - 1)


def _readings(node: Node, cases: Cases) -> Iterator[tuple[Floats, float]]:
    """Yield each way to read a node's evidence, from 0 to 1, with how usual that way is."""
    codes = cases.code(node.name)
    if (numbers := cases.numbers.get(node.name)) is not None:
        for column in numbers.reshape(cases.count, -1).T:
            level = evened(column)
            if node.nothing and (is_nothing := codes == len(node.states) - 1).any():
                yield from ((evened(np.where(is_nothing, end, column)), 0.5) for end in _beyond(column))
            else:
                yield level, 1.0
            yield from ((evened(np.abs(level - middle)), _UNUSUAL / len(_BANDS)) for middle in _BANDS)
    elif (likelihoods := cases.likelihoods.get(node.name)) is not None:
        weights = np.where(codes[:, None] >= 0, np.eye(len(node.states))[codes], likelihoods)
        shares = (weights / weights.sum(axis=1, keepdims=True)).T[: 1 if len(node.states) == 2 else None]
        yield from ((evened(share), 1 / len(shares)) for share in shares)
    elif (codes >= 0).any():
        states = np.unique(codes[codes >= 0])
        yield evened(np.where(codes < 0, np.nan, codes)), 0.5
        yield from ((np.where(codes < 0, 0.5, codes == state), 0.5 / len(states)) for state in states)


def _beyond(values: Floats) -> tuple[float, float]:
    """A value just below them all, and one just above. Finding nothing may be like either."""
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    gap = np.ptp(known) / 10 or 1.0
    return known.min() - gap, known.max() + gap


def evened(values: Floats) -> Floats:
    """The mean of each value's rank and of its place in their range, and a half where it is missing.

    Neighbours then lie furthest apart at a gap or beside a large tie, which is where states tend to part.
    """
    known, level = np.isfinite(values), np.full(len(values), 0.5)
    distinct, position, times = np.unique(rounded(values[known]), return_inverse=True, return_counts=True)
    if len(distinct) > 1:
        ranks = times.cumsum() - times / 2
        level[known] = np.mean([(each - each[0]) / np.ptp(each) for each in (ranks, distinct)], axis=0)[
            position
        ]
    return level
