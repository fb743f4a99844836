"""The semi-static link in time (Figure 8b)."""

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

    In the first frame, and after a cut, the node follows its table.
    """

    persistence: float | None = None
    rates: Floats | None = array_field()

    def __attrs_post_init__(self) -> None:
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

    def transition(self, table: Floats, elapsed: float) -> Floats:
        """exp(Q·elapsed), with axes (*parents, state before, state now), for a node with this table."""
        stay = np.eye(table.shape[-1])
        if self.persistence is not None:
            redrawn = -math.expm1(-elapsed / self.persistence)
            return (1 - redrawn) * stay + redrawn * table[..., None, :]
        assert self.rates is not None
        return _exponential(self.rates * (1 - stay) * elapsed)


def _exponential(changes: Floats) -> Floats:
    """exp(Q) from Q's rates of change, by uniformisation and squaring, which avoids cancellation.

    Importing scipy's `expm` would take longer than the whole of `lampi trace why`.
    """
    stay, leaving = np.eye(changes.shape[-1]), changes.sum(axis=-1, keepdims=True)
    squarings = max(math.frexp(leaving.max())[1] + 1, 0)  # so that each row of a step sums to under 1/2
    step = np.ldexp(changes + stay * (leaving.max() - leaving), -squarings)
    rows = stay
    for order in range(_SERIES_TERMS, 0, -1):
        rows = stay + step @ rows / order
    rows = rows / rows.sum(axis=-1, keepdims=True)
    for _ in range(squarings):
        rows = rows @ rows
        rows /= rows.sum(axis=-1, keepdims=True)
    return rows
