"""A fixed plan that is solved in logarithms, for many frames side by side."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from lampi.inference import kernel
from lampi.inference.factors import Factors, ints, logarithm
from lampi.inference.plan import make_plan
from lampi.model.table import Floats
from lampi.tables.cases import Cases

Scope = Sequence[str]
Inputs = Callable[[slice], Iterable[Floats]]
"""For some of the frames, each given table, with a row per entry and a column per frame."""

_NUMBERS_AT_ONCE = 2**18
_MOST_LANES = 2048


class LogPlan:
    """Multiplies the factors by a table over each `given` scope, and sums the product onto the `wanted` ones.

    The wanted tables are not normalised. Each holds the product over its own connected part alone.
    """

    def __init__(self, factors: Factors, given: Sequence[Scope], wanted: Sequence[Scope]) -> None:
        number = factors.number
        self._factors, scopes = factors.with_scopes(
            [[number[n] for n in scope] for scope in (*given, *wanted)]
        )
        self._free = np.full((len(number), 1), -1, np.int16)
        self._plan = make_plan(
            self._factors,
            ints([-1] * len(number)),
            scopes[: len(given)],
            scopes[len(given) :],
            everything=True,
            condition=False,
        )
        self._ends = self._plan.program.wanted.tolist()

    def solve_block(self, given: Iterable[Floats], lanes: int, arithmetic: int = kernel.LOG) -> list[Floats]:
        """The wanted tables, laid out as the given ones are."""
        wanted, first = self.end_to_end(given, lanes, arithmetic), self._ends[0]
        return [wanted[start - first : end - first] for start, end in itertools.pairwise(self._ends)]

    def end_to_end(self, given: Iterable[Floats], lanes: int, arithmetic: int = kernel.LOG) -> Floats:
        work, row = np.empty((self._plan.space, lanes)), 0
        for table in given:
            work[row : (row := row + len(table))] = table
        steps, free = len(self._plan.program.steps), self._free.repeat(lanes, axis=1)
        kernel.run(self._plan.packed, 0, steps, arithmetic, self._factors.logs, work, free)
        return work[self._ends[0] : self._ends[-1]]

    def blocks(self, given: Inputs, count: int, arithmetic: int) -> Iterator[tuple[slice, list[Floats]]]:
        lanes = max(1, min(_MOST_LANES, _NUMBERS_AT_ONCE // self._plan.footprint))
        for first in range(0, count, lanes):
            frames = slice(first, min(first + lanes, count))
            yield frames, self.solve_block(given(frames), frames.stop - first, arithmetic)

    def solve(self, given: Inputs, count: int, arithmetic: int = kernel.LOG) -> list[Floats]:
        """The wanted tables for `count` frames, with a row per frame."""
        found = [np.empty((count, size)) for size in np.diff(self._ends)]
        for frames, tables in self.blocks(given, count, arithmetic):
            for whole, table in zip(found, tables, strict=True):
                whole[frames] = table.T
        return found


def log_findings(cases: Cases, name: str, frames: slice) -> Floats:
    """The logarithms of the findings on one node, with a row per state."""
    logs = log_indicators(cases.codes[name][frames], len(cases.states[name]))
    return logs + logarithm(cases.likelihoods[name][frames].T) if name in cases.likelihoods else logs


def log_indicators(codes: np.typing.NDArray[np.signedinteger], size: int) -> Floats:
    """For each code a column that rules out the other states, or none if the code is missing."""
    return np.where((codes == np.arange(size, dtype=codes.dtype)[:, None]) | (codes < 0), 0.0, -np.inf)
