"""The semi-static link in time (Figure 8b)."""

import functools
import math

import attrs
import numpy as np

from lampi.errors import InvalidNetwork
from lampi.model.table import Floats, array_field

_SERIES_TERMS = 14


@attrs.frozen
class Link:
    """How a node follows its own state in the frame before: a Markov process in continuous time.

    Give one of:

    - `persistence`: the mean number of seconds until the node is drawn afresh from its table.
    - `rates`: `rates[i][j]` is the number of changes per second from state i to state j. The diagonal is
      ignored. A node with parents has one such matrix for each combination of their states.

    In the first frame, and after a cut, the node follows its table. The other fields keep the belief honest
    although successive frames share their mistakes, and `lampi learn` fits them (docs/time.md):

    - `renewal`: the seconds that evidence takes to be new again, for the nodes that do not say so themselves.
    - `trust`, `smoothed_trust`: the share of the carried belief's distance from the prior, in log-odds, that
      is reported when filtering and when smoothing.
    """

    persistence: float | None = None
    rates: Floats | None = array_field()
    renewal: float | None = None
    trust: float = 1.0
    smoothed_trust: float = 1.0

    def __attrs_post_init__(self) -> None:
        check_renewal(self.renewal)
        if not (0 < self.trust <= 1 and 0 < self.smoothed_trust <= 1):
            raise InvalidNetwork(
                f"trust must be above 0 and at most 1, got {self.trust} and {self.smoothed_trust}"
            )
        if (self.persistence is None) == (self.rates is None):
            raise InvalidNetwork("a link in time takes either persistence or rates")
        if self.persistence is not None and not 0 < self.persistence < math.inf:
            raise InvalidNetwork(f"persistence must be a number of seconds above 0, got {self.persistence}")
        if self.rates is not None:
            if self.rates.ndim < 2 or self.rates.shape[-1] != self.rates.shape[-2]:
                raise InvalidNetwork(f"rates must be square, got shape {self.rates.shape}")
            changes = self.rates[..., ~np.eye(self.rates.shape[-1], dtype=bool)]
            if not (np.isfinite(self.rates).all() and (changes >= 0).all()):
                raise InvalidNetwork("rates of change must be finite and not negative")

    @property
    def memory(self) -> float:
        """The persistence, or the one under which changes would be about as frequent as under these rates."""
        if self.rates is None:
            return float(self.persistence or 0)
        size = self.rates.shape[-1]
        leaving = float((self.rates * (1 - np.eye(size))).sum(axis=-1).mean())
        return (size - 1) / size / leaving if leaving else math.inf

    def transition(self, table: Floats, elapsed: float | Floats) -> Floats:
        """exp(Q·elapsed) for a node with this table. Its axes are (*elapsed's, *parents, before, now)."""
        seconds = np.asarray(elapsed, float)
        if self.rates is not None:
            return _exponentials(*self._series, seconds.ravel()).reshape(*seconds.shape, *self.rates.shape)
        redrawn = -np.expm1(-seconds / self.memory).reshape(*seconds.shape, *[1] * (table.ndim + 1))
        return (1 - redrawn) * np.eye(table.shape[-1]) + redrawn * table[..., None, :]

    @functools.cached_property
    def _series(self) -> tuple[float, Floats]:
        """The rate of a clock that ticks for every change, and the terms of the series for its jumps."""
        assert self.rates is not None
        stay = np.eye(self.rates.shape[-1])
        rates = self.rates * (1 - stay)
        leaving = rates.sum(axis=-1, keepdims=True)
        fastest = float(leaving.max()) or 1.0
        jump, terms = (rates + stay * (fastest - leaving)) / fastest, [np.broadcast_to(stay, rates.shape)]
        for order in range(1, _SERIES_TERMS + 1):
            terms.append(terms[-1] @ jump / order)
        return fastest, np.array(terms)


def doubted(beliefs: Floats, usual: Floats, trust: Floats | float, together: Floats) -> Floats:
    """Beliefs along the last axis, drawn back toward the usual ones. Their log-odds shrink by `trust`.

    The columns of `together` mark the states of each node, which sum to 1.
    """
    weights = beliefs**trust * usual ** (1 - trust)
    return weights / (weights @ together)


def check_renewal(renewal: float | None) -> None:
    if renewal is not None and not 0 <= renewal < math.inf:
        raise InvalidNetwork(f"renewal must be a number of seconds, 0 or more, got {renewal}")


def _exponentials(fastest: float, terms: Floats, seconds: Floats) -> Floats:
    """exp(Q·t) for each t, by uniformisation and squaring.

    Nothing is subtracted, so small probabilities are accurate. All the times share the powers of one matrix,
    and importing scipy's `expm` would take longer than the whole of `lampi trace why`.
    """
    squarings = np.maximum(np.frexp(fastest * seconds)[1] + 1, 0)  # so that a step has under half a jump
    jumps = np.ldexp(fastest * seconds, -squarings)
    weights = np.vander(jumps, len(terms), increasing=True) * np.exp(-jumps)[:, None]
    rows = (weights @ terms.reshape(len(terms), -1)).reshape(-1, *terms.shape[1:])
    for done in range(squarings.max(initial=0)):
        squared = rows[squarings > done] @ rows[squarings > done]
        rows[squarings > done] = squared / squared.sum(axis=-1, keepdims=True)
    return rows
