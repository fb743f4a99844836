"""Tables of cases, many to each message."""

from collections.abc import Hashable, Iterator

import attrs
import numpy as np

from lampi.errors import TooLarge
from lampi.inference.answers import Posteriors
from lampi.inference.arrays import Ints
from lampi.inference.factors import Factors
from lampi.inference.limits import MEMORY
from lampi.inference.plan import Plan, Shape
from lampi.inference.queries import Names, Queries
from lampi.inference.solving import Engine, solve, sweep
from lampi.model.table import Floats
from lampi.tables.cases import Cases

Rows = slice | Ints

_NUMBERS_PER_PIECE = 2**20
_WORK_PER_NODE = 1000  # entries that the kernel visits in the time that it takes to plan for a node


@attrs.frozen
class Batch:
    """A question put to every case: the `wanted` scopes, which `key` stands for among the stored plans."""

    queries: Queries
    factors: Factors
    cases: Cases
    key: Hashable
    wanted: Ints
    engine: Engine = sweep
    memory: float = MEMORY
    summed: bool = False
    """Whether the caller keeps only sums of the answers, so that pieces should be small."""

    def pieces(self) -> Iterator[tuple[Rows, Floats]]:
        """Some of the cases, and their answers. A missing cell is a likelihood of ones.

        That leaves its node in the cliques of every case. Where they are large, it is faster to plan for
        each pattern of missing cells.
        """
        codes, count = self.cases.codes, self.cases.count
        if not count:
            return
        soft = tuple(self.cases.likelihoods)
        coded = [name for name in codes if name not in soft]
        hard = tuple(name for name in coded if codes[name].min() >= 0)
        gapped = tuple(name for name in coded if name not in hard and codes[name].max() >= 0)
        if not gapped or self._is_light(hard, soft + gapped):
            yield from self._solve(range(count), hard, soft + gapped)
            return
        seen = np.array([codes[name] >= 0 for name in gapped])
        patterns, which, sizes = np.unique(seen, axis=1, return_inverse=True, return_counts=True)
        groups = np.split(which.argsort(kind="stable"), sizes.cumsum())
        for pattern, rows in zip(patterns.T, groups, strict=False):
            yield from self._solve(rows, hard + tuple(gapped[at] for at in np.flatnonzero(pattern)), soft)

    def _plan(self, hard: Names, soft: Names) -> Plan:
        shape: Shape = "nodes" if self.engine is not sweep else "many" if self.cases.count > 16 else "one"
        return self.queries.plan(hard, soft, self.key, self.wanted, shape, self.memory)

    def _is_light(self, hard: Names, soft: Names) -> bool:
        try:
            plan = self._plan(hard, soft)
        except TooLarge:
            return False
        return not plan.cutset and plan.tree.work <= _WORK_PER_NODE * len(plan.names)

    def _solve(self, chosen: range | Ints, hard: Names, soft: Names) -> Iterator[tuple[Rows, Floats]]:
        plan = self._plan(hard, soft)
        height = plan.program.wanted[0]
        length = max(1, _NUMBERS_PER_PIECE // (height + plan.answers * self.summed or 1))
        for first in range(0, len(chosen), length):
            some = chosen[first : first + length]
            rows = slice(some.start, some.stop) if isinstance(some, range) else some
            codes, given = np.empty((len(hard), len(some)), np.int16), np.empty((height, len(some)))
            for at, name in enumerate(hard):
                codes[at] = self.cases.codes[name][rows]
            at = 0
            log_scale: Floats | float = 0.0
            for name in soft:
                likelihoods, logs = self._likelihoods(name, rows)
                given[at : at + len(likelihoods)] = likelihoods
                at, log_scale = at + len(likelihoods), log_scale + logs
            answers = solve(plan, self.factors, codes, given, self.engine)
            answers[-1] += log_scale
            yield rows, answers

    def _likelihoods(self, name: str, rows: Rows) -> tuple[Floats, Floats | float]:
        """Return one row per state, scaled to at most 1, and the logarithms of the scales."""
        codes = self.cases.code(name)[rows]
        allowed = (codes == np.arange(len(self.queries.positions[name]), dtype=np.int16)[:, None]) | (
            codes < 0
        )
        if name not in self.cases.likelihoods:
            return allowed, 0.0
        values = np.multiply(self.cases.likelihoods[name][rows].T, allowed, order="C")
        scales = values.max(axis=0, initial=np.finfo(float).tiny)
        return values / scales, np.log(scales)


def posteriors(
    queries: Queries, cases: Cases, targets: Names | None, engine: Engine = sweep, memory: float = MEMORY
) -> Posteriors:
    layout, wanted = queries.targets(targets)
    answers = np.empty((sum(len(node.states) for node in layout.nodes) + 1, cases.count))
    for rows, piece in Batch(queries, queries.factors, cases, targets, wanted, engine, memory).pieces():
        if piece.shape == answers.shape:
            return Posteriors(layout, piece)
        answers[:, rows] = piece
    return Posteriors(layout, answers)
