"""Cases that count more or less than once."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.node_columns import as_numbers
from lampi.tables.reading import held, read_cases, read_numbers


def weighted(table: Any, model: Model, weights: Any) -> Any:
    """The table's cases with their `weights`: a column's name, or a number for each. None leaves it as it is.

    A case of weight 3 counts as three such cases, and one of weight 0 is dropped.
    """
    if weights is None:
        return table
    if model.is_linked or any(node.scores for node in model.nodes.values()):
        raise InputError("cases cannot have weights for a network with links in time or with scores")
    table = held(table, model)
    cases = read_cases(table, model)
    if isinstance(weights, str):
        weights = read_numbers(table, weights)
        filled = [*map(cases.informed, cases), *(~np.isnan(it) for it in (weights, *cases.numbers.values()))]
        weights = np.where(np.any(filled, axis=0), weights, 0)  # an empty row needs no weight
    numbers = read_weights(weights, cases.count)
    cases = attrs.evolve(cases, weights=numbers)
    return cases if numbers.all() else cases.rows(numbers > 0)


def read_weights(given: Any, count: int) -> Floats:
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise InputError(f"weights must be a column's name, or a number for each case, got {given!r:.60}")
    numbers = as_numbers(given, "weights")
    if numbers.shape != (count,):
        raise InputError(f"expected a weight for each of {count:,} cases, got shape {numbers.shape}")
    for row in np.flatnonzero(~(np.isfinite(numbers) & (numbers >= 0)))[:1]:
        raise InputError(f"case {row + 1}: a weight must be finite and not negative, got {numbers[row]}")
    if not numbers.any():
        raise InputError("there is nothing to learn from: every weight is zero")
    return numbers
