"""A classifier's whole vector of scores, read as one likelihood."""

import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError, InvalidNetwork
from lampi.model.table import Floats, array_field
from lampi.model.values import Likelihood, as_names, plain_value

LEAST_PROBABILITY = 1e-4
"""A smaller score counts as this, so that a classifier's 0 cannot veto a state."""
_WIDEST_LOG_ODDS = 50


@attrs.frozen
class Scores:
    """The logarithm of each state's likelihood is a weighted sum of all the scores, plus a constant.

    `names` are the columns of a table, or the keys of a plugin's `Likelihood`. `weights` has a row for each
    state, with a weight for each score and then the constant; `lampi learn` fits them. If `logarithmic`, the
    scores are probabilities, and it is their logarithms that are weighted.

    With no weights, the scores must be the probabilities of the states, in order. The last may be left out.
    """

    names: tuple[str, ...] = attrs.field(converter=as_names)
    weights: Floats | None = array_field()
    logarithmic: bool = True

    def check(self, states: int) -> None:
        if not self.names or len(set(self.names)) < len(self.names):
            raise InvalidNetwork(f"scores need names that all differ, got {list(self.names)}")
        shape = (states, len(self.names) + 1)
        if self.weights is not None and not (self.weights.shape == shape and np.isfinite(self.weights).all()):
            raise InvalidNetwork(f"expected finite weights of shape {shape}, got shape {self.weights.shape}")

    def vector(self, value: Any) -> Floats:
        """Read one frame's scores, given in order or by name. They are all NaN if they are missing."""
        value = value.weights if isinstance(value, Likelihood) else value
        if isinstance(value, float) and value != value:
            return np.full(len(self.names), np.nan)
        if isinstance(value, Mapping):
            if value.keys().isdisjoint(self.names):
                raise InputError(f"expected scores named {list(self.names)}, got {list(value)!r:.60}")
            value = [value.get(name, 0.0) for name in self.names]
        try:
            cells = [value] if isinstance(value, numbers.Real) else value
            vector = np.array(list(map(plain_value, cells)), float)
        except (TypeError, ValueError):
            vector = np.empty(0)
        if vector.shape != (len(self.names),):
            raise InputError(f"expected {len(self.names)} score(s), got {value!r:.60}")
        if not (np.isfinite(vector).all() or np.isnan(vector).all()):
            raise InputError(f"the scores must be all finite or all missing, got {vector.tolist()}")
        return vector

    def can_read(self, rows: Floats, states: int) -> bool:
        """Whether `likelihoods` has a meaning for these scores."""
        if self.weights is not None:
            return True
        return states - len(self.names) in (0, 1) and are_probabilities(rows)

    def inputs(self, rows: Floats) -> Floats:
        """The numbers that are weighted. A lone probability gives its log-odds."""
        if not self.logarithmic:
            return rows
        return _logs(rows) - _logs(1 - rows) if len(self.names) == 1 else _logs(rows)

    def likelihoods(self, rows: Floats, states: int) -> Floats:
        """A row for each row of scores. Missing scores give ones."""
        if self.weights is None:
            logs = _logs(np.column_stack([rows, 1 - rows.sum(axis=1)])[:, :states])
        else:
            logs = self.inputs(rows) @ self.weights[:, :-1].T + self.weights[:, -1]
        logs = np.nan_to_num(logs - logs.max(axis=1, keepdims=True))
        return np.exp(logs.clip(min=-_WIDEST_LOG_ODDS))


def are_probabilities(rows: Floats) -> bool:
    return not ((rows < 0) | (rows > 1)).any()


def _logs(probabilities: Floats) -> Floats:
    return np.log(probabilities.clip(min=LEAST_PROBABILITY))
