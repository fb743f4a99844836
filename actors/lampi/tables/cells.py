"""What one cell of a table says about a node."""

import contextlib
import math
import numbers
from typing import Any

import fastnumbers
import numpy as np

from lampi.errors import InputError
from lampi.files import spreadsheet_text
from lampi.model.node import Finding, Node
from lampi.model.table import Floats
from lampi.tables.tabular import NO_VALUE, number, unambiguous

MISSING = -1


def plain_numbers(node: Node, values: list[Any]) -> Floats:
    """The measurements that need no more thought, all at once; NaN for the cells left to `read_cell`."""
    if node.bins is None or any(map(fastnumbers.check_real, node.states)):
        return np.full(len(values), np.nan)
    return np.asarray(fastnumbers.try_array(values, on_fail=math.nan, on_type_error=math.nan))


def read_cell(node: Node, value: Any) -> tuple[Finding, float]:
    """A finding, or a measurement for the bins."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        value = value if value in node.states else _understood(node, value.strip())
    elif type(value).__name__ == "NAType":  # pandas' missing value
        value = None
    if node.bins is not None and isinstance(value, numbers.Real):
        return MISSING, float(value)
    finding = node.finding(value)
    return MISSING if finding is None else finding, math.nan


def _understood(node: Node, text: str) -> str | float | None:
    """What a cell means when it is not exactly the name of a state."""
    folded = spreadsheet_text(text).casefold()
    if node.bins is not None and text not in node.states:
        with contextlib.suppress(ValueError):
            return float(text)
    spellings = unambiguous((spreadsheet_text(state.strip()).casefold(), state) for state in node.states)
    if text in node.states or folded in spellings:
        return text if text in node.states else str(spellings[folded])
    if folded in NO_VALUE:
        return None
    if node.bins is not None and any(map(str.isdigit, text)):
        try:
            return number(text)
        except InputError as error:
            raise InputError(f"node {node.name!r}: {error}") from None
    with contextlib.suppress(InputError):
        return node.states[node.index(folded == "true" if folded in ("true", "false") else number(text))]
    return text
