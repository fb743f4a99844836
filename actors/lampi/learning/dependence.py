"""Tests of whether two siblings are independent given their parent, and of how much each tells about it."""

import itertools
import math

import attrs
import numpy as np
from scipy import special, stats

from lampi.model.table import Floats
from lampi.tables.cases import Ints

FEWEST_CASES = 10
_MOST_CASES = 5000  # enough to know a correlation within 0.03


@attrs.frozen
class Thresholds:
    """T_ρ and T_τ of Algorithm 3, and the chance of a false alarm among all the tests of one subtree."""

    rho: float = 0.3
    tau: float = 0.25
    chance: float = 0.01


@attrs.frozen
class Variable:
    """A node's value in each case, as a code and as a number for ordering. Gaps are -1 and NaN."""

    codes: Ints
    values: Floats


@attrs.frozen
class Correlation:
    """The correlation of two siblings, among the cases in one state of their parent."""

    pair: tuple[str, str]
    state: str
    cases: int
    rho: float
    tau: float
    v: float
    """Cramér's V, which also finds dependence between states that have no order."""
    dependent: bool

    @property
    def strength(self) -> float:
        return max(abs(self.rho), abs(self.tau), self.v)


def correlation(
    pair: tuple[str, str], state: str, one: Variable, other: Variable, rows: Ints, limits: Thresholds
) -> Correlation:
    """Find the pair dependent if a coefficient passes its threshold and chance cannot explain that."""
    rows = rows[(one.codes[rows] >= 0) & (other.codes[rows] >= 0)]
    cases, rows = len(rows), rows[:: max(math.ceil(len(rows) / _MOST_CASES), 1)]
    x, y = one.values[rows], other.values[rows]
    x, y = x[np.isfinite(x + y)], y[np.isfinite(x + y)]
    rho = tau = v = (0.0, 1.0)
    if len(x) >= FEWEST_CASES and np.ptp(x) and np.ptp(y):
        rho, tau = stats.pearsonr(x - x.mean(), y - y.mean()), stats.kendalltau(x, y)
    if len(rows) >= FEWEST_CASES:
        v = _cramers_v(one.codes[rows], other.codes[rows])
    tests = (rho, limits.rho), (tau, limits.tau), (v, limits.rho)
    dependent = any(
        abs(value) >= least and chance * len(tests) < limits.chance for (value, chance), least in tests
    )
    return Correlation(pair, state, cases, float(rho[0]), float(tau[0]), float(v[0]), dependent)


def _cramers_v(one: Ints, other: Ints) -> tuple[float, float]:
    """Return V, corrected for what chance alone adds, and the p-value of the dependence."""
    counts = stats.contingency.crosstab(one, other).count
    if min(counts.shape) < 2:
        return 0.0, 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(one)
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    squares, ratio = (
        ((counts - expected) ** 2 / expected).sum(),
        2 * special.xlogy(counts, counts / expected).sum(),
    )
    chance = special.chdtrc(freedom, max(min(squares, ratio), 0))  # either alone errs on sparse tables
    return math.sqrt(max(squares - freedom, 0) / len(one) / (min(counts.shape) - 1)), float(chance)


def patrick_fisher(table: Floats) -> float:
    """Equation 23, for P(child | parent). With over two classes, the root mean square over their pairs."""
    squares = [((one - other) ** 2).sum() for one, other in itertools.combinations(table, 2)]
    return math.sqrt(sum(squares) / max(len(squares), 1))
