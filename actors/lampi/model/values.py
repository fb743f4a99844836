"""Values of evidence: the soft ones that a plugin may return, and those of other libraries."""

import datetime
import decimal
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError

_ALREADY_PLAIN = (str, float, int, bool, type(None))
_NO_VALUE = ("NAType", "NaTType", "MaskedConstant")


def plain_value(value: Any) -> Any:
    """Turn a cell of numpy, pandas, polars or Arrow into Python's own value, or None if it is missing."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if type(value).__name__ in _NO_VALUE:
        return None
    if hasattr(value, "as_py"):
        return plain_value(np.float32(value.as_py()) if value.type == "float" else value.as_py())
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.floating | decimal.Decimal):
        return float(str(value))  # a float32 0.7 stays 0.7
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        return plain_value(value.item())
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime.timedelta):
        return datetime.timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.UTC).replace(tzinfo=None)
    if hasattr(value, "to_dict") and getattr(value, "ndim", 0) == 1 and value.index.dtype.kind == "O":
        return value.to_dict()  # a Series of weights by state
    return value


def as_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Read an argument that is one name, several or none."""
    return (given,) if isinstance(given, str) else () if given is None else tuple(map(str, given))


def _weights(given: Mapping[str, float] | Sequence[float]) -> dict[str, float] | tuple[float, ...]:
    if isinstance(given, Mapping):
        return {str(state): float(weight) for state, weight in given.items()}
    return tuple(map(float, given))


@attrs.frozen
class Likelihood:
    """How probable what was seen is under each state, by name or in state order. Only ratios matter."""

    weights: dict[str, float] | tuple[float, ...] = attrs.field(converter=_weights)

    def __attrs_post_init__(self) -> None:
        weights = self.weights.values() if isinstance(self.weights, dict) else self.weights
        if not (all(0 <= weight < math.inf for weight in weights) and any(weights)):
            raise InputError(f"a likelihood must be finite, not negative and not all zero: {self.weights}")


@attrs.frozen
class Uncertain:
    """A measurement with a Gaussian error of standard deviation `spread`, read as a likelihood over bins."""

    value: float = attrs.field(converter=float)
    spread: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not (math.isfinite(self.value) and 0 < self.spread < math.inf):
            raise InputError(f"expected a finite value and a spread above 0, got {self}")

    def __float__(self) -> float:
        return self.value
