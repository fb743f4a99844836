"""How well some parents explain a column, by a quotient Bayesian Dirichlet score.

Each set of columns has the marginal likelihood of its table of counts, and a family's score is that of all
its members less that of the parents. Graphs with the same independences therefore tie. A set of columns is
an integer with a bit for each.
"""

import concurrent.futures
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lampi.inference.arrays import Codes, Ints
from lampi.inference.solving import THREADS
from lampi.jit import compiled, helper
from lampi.model.table import Floats

MOST_CELLS = 2**16
"""The largest table that the search will make."""
HOPELESS = -1e30
"""The score of a family with more cells than that. It is finite, so that differences are never NaN."""
TIE = 1e-3

_LINK_COST = 4.0  # the logarithm of the prior odds against a link
_CASES_PER_CALL = 5000  # this many are counted in the time that a call from Python takes
_WORK_PER_THREAD = 8_000_000
_COPIES = 4  # successive cases go to different copies of a small tally, so that none waits for the last one


@functools.lru_cache(4096)
def members(columns: int) -> tuple[int, ...]:
    found = []
    while columns:
        found.append((columns & -columns).bit_length() - 1)
        columns &= columns - 1
    return tuple(found)


class FamilyScores:
    """The scores of cases that have no gaps. `codes` has a row for each column."""

    def __init__(self, codes: Codes, sizes: Ints, weights: Floats | None) -> None:
        total = float(codes.shape[1] if weights is None else weights.sum())
        self._cases = codes, sizes, weights, _scratch(MOST_CELLS, weights), total

        self.work = 0
        """Roughly how many cases have been counted."""
        self._each = codes.shape[1] + _CASES_PER_CALL
        starts = np.zeros((len(sizes), sizes.max() + 1), np.int64)
        rows = np.empty(codes.size + 1, np.uint32)
        self._lists = starts, rows[: _list_cases(codes, sizes, starts, rows)]

    def best_subset(self, child: int, parents: int, kept: int, most: int) -> tuple[int, float]:
        """Drop parents, but none that is `kept`, while that helps or they are too many. Add the score."""
        self.work += self._each
        optional = members(parents & ~kept)
        family = np.array([*optional, *members(kept), child])
        dropped, score = _shrink(*self._cases, family, len(optional), most)
        return parents - sum(1 << optional[at] for at in members(dropped)), score

    def gains(self, families: Sequence[tuple[int, int, Sequence[int]]]) -> list[Floats]:
        """For each (child, parents, other columns), what each of the others would add as one more parent."""
        codes, sizes, weights, _, total = self._cases

        def take(share: Sequence[tuple[int, int, Sequence[int]]]) -> list[Floats]:
            own = codes, sizes, weights, _scratch(MOST_CELLS, weights), total
            return [
                _gains(*own, np.array([*members(parents), child]), np.array(others, np.int64), *self._lists)
                for child, parents, others in share
            ]

        work = self._each * sum(len(others) for _, _, others in families) // 4
        self.work += work
        if (threads := min(THREADS, len(families), work // _WORK_PER_THREAD)) < 2:
            return take(families)
        edges = [len(families) * share // threads for share in range(threads + 1)]
        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            shares = pool.map(take, (families[start:end] for start, end in itertools.pairwise(edges)))
            return [gains for share in shares for gains in share]


def family_counts(codes: Codes, sizes: Ints, weights: Floats | None, family: list[int]) -> Floats:
    """The table of counts, with an axis for each of these columns."""
    shape = sizes[family]
    if (count := math.prod(shape.tolist())) > MOST_CELLS:  # the user required these parents
        return (
            np.bincount(np.ravel_multi_index(codes[family], shape), weights, count)
            .reshape(shape)
            .astype(float)
        )
    return _count(codes, sizes, weights, _scratch(_COPIES * count, weights), np.array(family))[1].reshape(
        shape
    )


def _scratch(size: int, weights: Floats | None) -> Any:
    return np.zeros(size, np.uint32 if weights is None else np.float64)


@compiled
def _list_cases(codes: Codes, sizes: Ints, starts: Ints, rows: Any) -> int:
    """List the cases in each state of each column, end to end, and return how many are listed.

    The commonest state's list is left empty.
    """
    end = 0
    for column in range(len(sizes)):
        states, commonest, most = codes[column], 0, 0
        for state in range(sizes[column]):
            count = 0
            for row in range(len(states)):
                count += states[row] == np.int16(state)
            if count > most:
                commonest, most = state, count
        starts[column, 0] = end
        for state in range(sizes[column]):
            for row in range(len(states) * (state != commonest)):
                rows[np.uint64(end)] = row
                end += states[row] == state
            starts[column, state + 1] = end
    return end


@helper(forceinline=True)
def _row(rows: Any, at: int) -> Any:
    return np.uint64(at if rows is None else rows[np.uint64(at)])


@helper(forceinline=True)
def _weight(weights: Any, row: int) -> Any:
    return 1 if weights is None else weights[row]


@helper()
def _tally(cells: Any, rows: Any, weights: Any, scratch: Any, counts: Floats) -> None:
    """Count some rows, or all if `rows` is None. `scratch` is left as it came, with zeros."""
    total = len(cells) if rows is None else len(rows)
    apart = len(counts) if 32 * len(counts) < min(total, MOST_CELLS) else 0
    for turn in range(total // _COPIES):
        for copy in range(_COPIES):
            row = _row(rows, turn * _COPIES + copy)
            scratch[np.uint64(copy * apart + cells[row])] += _weight(weights, row)
    for at in range(total - total % _COPIES, total):
        scratch[cells[_row(rows, at)]] += _weight(weights, _row(rows, at))
    for cell in range(len(counts)):
        counts[cell] = 0
    for copy in range(_COPIES if apart else 1):
        part = scratch[copy * apart :]
        for cell in range(len(counts)):
            counts[cell] += part[cell]
            part[cell] = 0


@compiled
def _count(codes: Codes, sizes: Ints, weights: Any, scratch: Any, family: Ints) -> tuple[Any, Floats]:
    """The cell of each case in the table of these columns, and that table, which is empty if too large."""
    cells, count = np.zeros(codes.shape[1], np.uint16), 1
    for column in family:
        size, states = np.uint16(sizes[column]), codes[column]
        count *= sizes[column] * (count * sizes[column] <= MOST_CELLS)
        for row in range(len(cells)):
            cells[row] = np.uint16(cells[row] * size) + np.uint16(states[row])
    counts = np.empty(count)
    if count:
        _tally(cells, None, weights, scratch, counts)
    return cells, counts


@helper(forceinline=True)
def _prior(cells: int) -> float:
    """The imagined cases in each cell of a table.

    A fixed number would let tables with more cells than cases off too lightly. A fixed total, as in BDeu,
    would add many wrong links where some states are rare.
    """
    return 2 / math.sqrt(cells)


@helper(forceinline=True)
def _log_gamma(x: float) -> float:
    """By Stirling's series, which is quicker than `math.lgamma`. The error is below 1e-5."""
    if x < 2:
        return math.lgamma(x)
    step = 1 / x
    series = step * (1 / 12 - step * step * (1 / 360 - step * step / 1260))
    return (x - 0.5) * math.log(x) - x + 0.5 * math.log(2 * math.pi) + series


@helper()
def _fit(counts: Floats, states: int, cells: int) -> float:
    """The part of the score that rewards fit, for some rows of a table of `cells`. A row has `states`."""
    own, parents = _prior(cells), _prior(cells // states)
    empty_cell, empty_row, score = math.lgamma(own), math.lgamma(parents), 0.0
    for first in range(0, len(counts), states):
        total = 0.0
        for at in range(first, first + states):
            count = counts[np.uint64(at)]
            if count > 0:
                score += math.log(own) if count == 1 else _log_gamma(count + own) - empty_cell
                total += count
        if total:
            score -= math.log(parents) if total == 1 else _log_gamma(total + parents) - empty_row
    return score


@helper()
def _cost(cells: int, states: int, parents: int, cases: float) -> float:
    """The rest of the score, which grows with the size of the table."""
    whole, rows = cells * _prior(cells), cells // states * _prior(cells // states)
    gammas = math.lgamma(cases + whole) - math.lgamma(whole) - math.lgamma(cases + rows) + math.lgamma(rows)
    return gammas + parents * _LINK_COST


@helper()
def _summed(counts: Floats, size: int, inner: int) -> Floats:
    """Sum over an axis of `size` entries that lie `inner` apart."""
    sums = np.zeros(len(counts) // size)
    for outer in range(len(sums) // inner):
        for state in range(size):
            for at in range(inner):
                sums[np.uint64(outer * inner + at)] += counts[np.uint64((outer * size + state) * inner + at)]
    return sums


@compiled
def _shrink(
    codes: Codes,
    sizes: Ints,
    weights: Any,
    scratch: Any,
    cases: float,
    family: Ints,
    optional: int,
    most: int,
) -> tuple[int, float]:
    """The cases are counted once, and each smaller table is a sum over the last."""
    counts = _count(codes, sizes, weights, scratch, family)[1]
    if not len(counts):
        return 0, HOPELESS
    states, parents, dropped = sizes[family[-1]], len(family) - 1, 0
    score = _fit(counts, states, len(counts)) - _cost(len(counts), states, parents, cases)
    while True:
        best, highest, smaller, inner = -1, -np.inf if parents > most else score - TIE, counts, len(counts)
        for at in range(optional):
            if not dropped >> at & 1:
                inner //= sizes[family[at]]
                sums = _summed(counts, sizes[family[at]], inner)
                trial = _fit(sums, states, len(sums)) - _cost(len(sums), states, parents - 1, cases)
                if trial > highest:
                    best, highest, smaller = at, trial, sums
        if best < 0:
            return dropped, score
        counts, score, parents, dropped = smaller, highest, parents - 1, dropped | 1 << best


@compiled
def _gains(
    codes: Codes,
    sizes: Ints,
    weights: Any,
    scratch: Any,
    cases: float,
    family: Ints,
    others: Ints,
    starts: Ints,
    rows: Any,
) -> Floats:
    """The cases in a column's commonest state are not visited: they are those that are left."""
    cells, whole = _count(codes, sizes, weights, scratch, family)
    gains, states, count = np.empty(len(others)), sizes[family[-1]], len(whole)
    for at in range(len(others)):
        gains[at] = HOPELESS
    if not count:
        return gains
    part, rest = np.empty(count), np.empty(count)
    before = _fit(whole, states, count) - _cost(count, states, 0, cases)
    for at, other in enumerate(others):
        if count * sizes[other] <= MOST_CELLS:
            score = -_cost(count * sizes[other], states, 1, cases)
            for cell in range(count):
                rest[cell] = whole[cell]
            for state in range(sizes[other]):
                listed = rows[starts[other, state] : starts[other, state + 1]]
                if len(listed):
                    _tally(cells, listed, weights, scratch, part)
                    score += _fit(part, states, count * sizes[other])
                    for cell in range(count):
                        rest[cell] = max(rest[cell] - part[cell], 0.0)
            gains[at] = score + _fit(rest, states, count * sizes[other]) - before
    return gains
