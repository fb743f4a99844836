"""The objects of a whole recording at once: each life is a sequence, and all of them make one table."""

from collections.abc import Collection, Sequence

import numpy as np

from lampi.inference.arrays import Ints
from lampi.inference.temporal import solved
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases


def life_by_life(life: Ints, elapsed: Floats) -> tuple[Ints, Floats]:
    """The order that puts rows of one life together, and in that order the seconds since the row before."""
    order = life.argsort(kind="stable")
    return order, np.where(np.diff(life[order], prepend=-1) == 0, elapsed[order], np.nan)


class SolvedLives:
    """Some whole trees of a split network, solved on cases that have a row for each object in each frame.

    `life` numbers each row's life from 0, and `elapsed` is that of its frame, or NaN.
    """

    def __init__(
        self,
        model: Model,
        nodes: Collection[str],
        cases: Cases,
        life: Ints,
        elapsed: Floats,
        maximise: bool = False,
    ) -> None:
        order, steps = life_by_life(life, elapsed)
        part = Model(node for name, node in model.nodes.items() if name in nodes)
        self._sequence, _ = solved(part, cases.columns(nodes).rows(order), steps, maximise)
        self._back = order.argsort()

    def beliefs(self, names: Sequence[str], smoothed: bool) -> dict[str, Floats]:
        return {name: rows[self._back] for name, rows in self._sequence.beliefs(names, smoothed).items()}

    def path(self, name: str) -> Ints:
        return self._sequence.path(name)[self._back]


class LifeCounter:
    """Numbers the lives of a recording's objects, frame by frame."""

    def __init__(self) -> None:
        self._alive: dict[int, int] = {}
        self._count = 0

    def __call__(self, ids: Sequence[int], is_cut: bool) -> list[int]:
        before, self._alive = {} if is_cut else self._alive, {}
        for each in ids:
            self._alive[each] = before.get(each, self._count)
            self._count += each not in before
        return list(self._alive.values())
