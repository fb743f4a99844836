"""How a case enters its node's table: whole, through a Parzen window, or through a fitted Gaussian.

Each way sums a few statistics for every cell of the table, the first being the plain count. The sums add
across chunks of a file, and across observed and inferred cases, and become counts at the end.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lampi.jit import compiled
from lampi.learning.binning import rounded
from lampi.model.bins import Bins
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases

# A tie must be this large, because rounding makes a few continuous measurements equal by chance.
_FEWEST_TIED = 3
_LEAST_TIED_SHARE = 0.05  # of the cases in the value's bin
_CASES_WORTH_COMPILING = 50_000


class Histogram:
    """Equations 13-17: a case adds one to its cell."""

    size = 1

    def survey(self, cases: Cases) -> None:
        """Look over a batch of cases before any of them is counted."""

    def extras(self, cases: Cases) -> list[Floats]:
        """The statistics of each case other than its count."""
        return []

    def counts(self, sums: Floats) -> Floats:
        return sums[..., 0]


class _Continuous(Histogram):
    def __init__(self, name: str, bins: Bins) -> None:
        self.name, self.bins, self.edges = name, bins, np.array(bins.edges)

    def numbers(self, cases: Cases) -> Floats:
        """The measurements that are exact and finite; NaN for the other cases."""
        numbers = cases.numbers.get(self.name, np.full(cases.count, np.nan))
        return np.where(np.isfinite(numbers) & (cases.code(self.name) >= 0), numbers, np.nan)


class Parzen(_Continuous):
    """Each case is spread over a window, and each bin counts the share of the window that it covers.

    The window is as wide as the narrower of the two bins at the nearest edge. A value that is exact rather
    than approximate stays in its bin: a whole number, a value on an edge, or one on which many cases tie.
    Only the last depends on the other cases, so without such ties counts merge exactly.
    """

    size = 3

    def __init__(self, name: str, bins: Bins) -> None:
        super().__init__(name, bins)
        self._tied: Floats = np.empty(0)

    def survey(self, cases: Cases) -> None:
        numbers = self.numbers(cases)
        known = ~np.isnan(numbers)
        values, which = np.unique(rounded(numbers[known]), return_inverse=True)
        times = np.bincount(which, cases.times[known], len(values))
        at = self.bins.indices(values)
        tied = times >= np.maximum(_FEWEST_TIED, _LEAST_TIED_SHARE * np.bincount(at, times)[at])
        self._tied = np.union1d(self._tied, values[tied])

    def extras(self, cases: Cases) -> list[Floats]:
        widths = np.diff(self.edges)
        boxes = np.concatenate([[np.inf], np.minimum(widths[:-1], widths[1:]), [np.inf]])
        boxes[np.isinf(boxes)] = np.nan  # nothing crosses an outer edge
        numbers = self.numbers(cases)
        at = self.bins.indices(numbers)
        down = 0.5 - (numbers - self.edges[at]) / boxes[at]
        up = 0.5 - (self.edges[at + 1] - numbers) / boxes[at + 1]
        exact = (numbers == numbers.round()) | (numbers == self.edges[at])
        exact |= np.isin(rounded(numbers), self._tied)
        return [np.where((share > 0) & ~exact, share, 0.0) for share in (down, up)]

    def counts(self, sums: Floats) -> Floats:
        whole, down, up = np.moveaxis(sums, -1, 0)
        counts: Floats = whole - down - up
        counts[..., :-1] += down[..., 1:]
        counts[..., 1:] += up[..., :-1]
        return counts


class Gaussian(_Continuous):
    """The cases of each row are shared out by the Gaussian that has their mean and variance."""

    size = 4

    def _scaled(self, values: Floats) -> Floats:
        finite = self.edges[np.isfinite(self.edges)]
        return np.asarray((values - finite.mean()) / (np.ptp(finite) or 1.0))

    def extras(self, cases: Cases) -> list[Floats]:
        scaled = self._scaled(self.numbers(cases))
        return [np.isfinite(scaled) * 1.0, np.nan_to_num(scaled), np.nan_to_num(scaled) ** 2]

    def counts(self, sums: Floats) -> Floats:
        from scipy.special import ndtr

        cases, total, squares = np.moveaxis(sums[..., 1:].sum(axis=-2, keepdims=True), -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / cases
            spread = np.sqrt(squares / cases - mean**2)
            shares = np.diff(ndtr((self._scaled(self.edges[1:-1]) - mean) / spread), prepend=0, append=1)
        counts, bins = sums[..., 0].copy(), len(self.edges) - 1
        counts[..., :bins] += np.where(spread > 1e-6, cases * shares - sums[..., :bins, 1], 0)
        return counts


def density(node: Node, method: str) -> Histogram:
    """Choose how this node's cases are counted. Cells that a table states to be impossible stay empty."""
    if (
        method == "histogram"
        or not isinstance(node.bins, Bins)
        or len(node.bins) < 2
        or not possible(node).all()
    ):
        return Histogram()
    return {"parzen": Parzen, "gaussian": Gaussian}[method](node.name, node.bins)


def possible(node: Node) -> Floats:
    """Return 1 for each cell of the table, or 0 where a weighted estimate makes it impossible."""
    table = node.tables[0]
    return np.sign(table.pseudo_counts) if table.sample_size else np.ones(table.shape)


def observed_sums(node: Node, way: Histogram, cases: Cases) -> Floats:
    """The statistics of the cases that give a state for the node and for each of its parents."""
    shape = node.tables[0].shape
    family, size = (*node.parents, node.name), math.prod(shape)
    if not (cases.count and all(name in cases.codes for name in family)):
        return np.zeros((*shape, way.size))
    kind = np.dtype(np.uint16 if size < 2**16 else np.uint32)  # narrow integers are quicker
    cells = np.zeros(cases.count, kind)
    for name, states in zip(family, shape, strict=True):
        cells *= kind.type(states)
        np.add(cells, cases.codes[name], out=cells, casting="unsafe", dtype=kind)
    for name in family:
        if cases.codes[name].min() < 0:
            cells[cases.codes[name] < 0] = size
    is_long = cases.weights is None and cases.count >= _CASES_WORTH_COMPILING
    plain = _tally(cells, size + 1) if is_long else np.bincount(cells, cases.weights, size + 1)
    sums = [plain, *(np.bincount(cells, extra * cases.times, size + 1) for extra in way.extras(cases))]
    return np.stack(sums, axis=-1, dtype=float)[:size].reshape(*shape, way.size)


@compiled
def _tally(cells: NDArray[Any], size: int) -> NDArray[np.int64]:
    """`np.bincount`, without its copy of the cells as 64-bit integers."""
    counts = np.zeros(size, np.int64)
    for cell in cells:
        counts[min(cell, size - 1)] += 1
    return counts
