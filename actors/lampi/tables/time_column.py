"""The time of each case of a table."""

import contextlib
from typing import Any

import numpy as np

from lampi.errors import about
from lampi.model.table import Floats
from lampi.tables.distinct import distinct, is_worth_arrow
from lampi.tables.numerals import parsed_numbers
from lampi.tables.places import Heading, heading_of_times
from lampi.tables.reading import pieces_of_column
from lampi.tables.times import EPOCH_UNITS, EPOCH_YEARS, FIRST_DATE, PER_SECOND, in_seconds


def read_times(given: Any, name: str = "time") -> Floats:
    """Read a column of any table as seconds, with NaN where a time is missing.

    Dates and epoch times count from the earliest one. Other times are kept as they are written.
    """
    pieces = [_seconds(column, heading_of_times(own)) for own, column in pieces_of_column(given, name)]
    times = np.concatenate(pieces) if pieces[1:] else pieces[0]
    if (first := np.fmin.reduce(times, initial=np.inf)) >= FIRST_DATE:
        return (times - first).round(6)  # a date is exact only to the microsecond
    return times


def _seconds(column: Any, heading: Heading) -> Floats:
    """Read a `plain` column. Numbers and dates give what `read_time` would, but are read all at once."""
    column = parsed_numbers(column)
    if is_worth_arrow(column) and getattr(getattr(column, "dtype", None), "kind", "O") in "OU":
        column = _parsed_by_arrow(column)
    kind = column.dtype.kind if isinstance(column, np.ndarray) and heading.origin is None else "O"
    if kind in "mM":
        return (column - np.zeros((), column.dtype)) / np.timedelta64(1, "s")
    if kind in "iuf" and heading.unit in PER_SECOND:
        return column / PER_SECOND[str(heading.unit)]
    if kind in "iuf" and heading.unit is None:
        low, high = EPOCH_YEARS
        if np.fmax.reduce(column, initial=0) < low:
            return column.astype(float, copy=False)
        scaled = [column / count for count in EPOCH_UNITS]
        return np.select([(low <= each) & (each < high) for each in scaled], scaled, column.astype(float))
    values, positions = distinct(column)
    with about(f"column {heading.name!r}"):
        return np.array([in_seconds(heading.time(value)) for value in values], float)[positions]


def _parsed_by_arrow(column: Any) -> Any:
    """Turn a column of ISO dates, or a list of numbers or dates, into an array. Leave any other as it is."""
    import pyarrow
    from pyarrow import compute

    with contextlib.suppress(pyarrow.ArrowException):
        array = column if hasattr(column, "type") else pyarrow.array(column, from_pandas=True)
        if pyarrow.types.is_timestamp(array.type) or pyarrow.types.is_duration(array.type):
            return array.to_numpy(zero_copy_only=False)
        text = compute.utf8_trim_whitespace(array.cast(pyarrow.string()))
        text = compute.if_else(compute.equal(text, ""), None, text)
        for kind in (pyarrow.float64(), pyarrow.timestamp("ns"), pyarrow.timestamp("ns", "UTC")):
            with contextlib.suppress(pyarrow.ArrowInvalid):
                text[:100].cast(kind)  # a cast that fails is slow
                return text.cast(kind).to_numpy(zero_copy_only=False)
    return column
