"""A long column of numbers written as text, which Arrow reads all at once."""

import contextlib
import re
from typing import Any

import numpy as np

from lampi.tables.cells import NO_VALUE
from lampi.tables.distinct import as_numpy, is_worth_arrow

_FEWEST_IN_ARROW = 200
_GAP = f"(?i)^({'|'.join(map(re.escape, sorted(NO_VALUE)))})$"


def parsed_numbers(column: Any) -> Any:
    """Turn a `plain` column of text into an array, with NaN in its gaps, if Arrow can read every cell.

    Any other column is left as it is: a short or empty one, or one with a word or a decimal comma in it.
    """
    is_arrow = hasattr(column, "type")
    if not (len(column) >= _FEWEST_IN_ARROW if is_arrow else is_worth_arrow(column)):
        return column
    if isinstance(column, np.ndarray) and (column.dtype.kind not in "OU" or column.ndim > 1):
        return column
    import pyarrow
    from pyarrow import compute

    with contextlib.suppress(pyarrow.ArrowException, UnicodeError):
        texts = column if is_arrow else pyarrow.array(column, pyarrow.string())
        texts = compute.utf8_trim_whitespace(texts.cast(pyarrow.large_string()))
        filled = compute.indices_nonzero(compute.invert(compute.match_substring_regex(texts, _GAP)))
        texts.take(filled[:100]).cast("float64")  # a long cast that fails is slow
        if len(filled):
            values, numbers = texts.take(filled).cast("float64"), np.full(len(column), np.nan)
            numbers[as_numpy(filled)] = as_numpy(values)
            return numbers
    return column
