"""The tables, rows and columns of pandas, polars, Arrow and numpy, in a few plain forms.

None of those libraries is imported unless the caller's objects come from it.
"""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError
from lampi.model.values import plain_value

Named = list[tuple[Any, Any]]
"""Columns or cells with their names, which may repeat."""

_ARROW_TEXT = ("string", "large_string", "string_view")


def is_table(given: Any) -> bool:
    """Whether it is a data frame or a mapping of columns, rather than a list of rows."""
    marks = ("collect", "read_all", "columns")
    is_records = isinstance(given, np.ndarray) and bool(given.dtype.names)
    return isinstance(given, Mapping) or is_records or any(hasattr(type(given), mark) for mark in marks)


def named_columns(table: Any) -> Named:
    """Return the columns of something that `is_table`."""
    if isinstance(table, Mapping):
        return list(table.items())
    if isinstance(table, np.ndarray):
        return [(name, table[name]) for name in table.dtype.names or ()]
    for whole in ("collect", "read_all"):  # a lazy frame of polars, or a stream of Arrow batches
        if hasattr(type(table), whole):
            return named_columns(getattr(table, whole)())
    if hasattr(type(table), "column_names"):
        return list(zip(table.column_names, table.columns, strict=True))
    return list(table.items()) if hasattr(type(table), "items") else [(n, table[n]) for n in table.columns]


def named_cells(row: Any) -> Named | None:
    """Return the cells of a mapping, a Series, a named tuple or a table of one row. Otherwise give None."""
    if isinstance(row, Mapping):
        return list(row.items())
    if hasattr(row, "_asdict"):  # `itertuples` of pandas adds the index
        return [(name, cell) for name, cell in row._asdict().items() if name != "Index"]
    if is_table(row):
        columns = named_columns(row)
        if any(len(column) != 1 for _, column in columns):
            raise InputError(f"expected one row, got a table of {len(columns[0][1]):,}; see query_batch")
        return [(name, next(cells(column))) for name, column in columns]
    if hasattr(row, "index") and hasattr(row, "items"):
        return list(zip(row.index, cells(row), strict=True))
    return list(row.items()) if hasattr(row, "items") else None


def cells(column: Iterable[Any]) -> Iterator[Any]:
    """Yield the cells of any column as Python's own values, with None for those that are missing."""
    values: Any = column if isinstance(column, Iterator) else plain(column)
    return map(plain_value, values.to_pylist() if hasattr(values, "to_pylist") else values)


def plain(column: Any) -> Any:
    """Turn any column into a list, a numpy array, or an Arrow array of text."""
    if isinstance(column, np.ma.MaskedArray):
        return column.tolist()
    if isinstance(getattr(column, "dtype", None), np.dtype):
        return _plain_array(np.asarray(column))
    if (array := _as_arrow(column)) is not None:
        from pyarrow import types

        kind = array.type
        if str(kind.value_type if types.is_dictionary(kind) else kind) in _ARROW_TEXT:
            return array
        checks = (types.is_integer, types.is_floating, types.is_timestamp, types.is_duration)
        if any(check(kind) for check in checks):
            return _plain_array(array.to_numpy())
    if hasattr(column, "to_pylist"):
        if str(column.type).startswith("dictionary"):
            return plain(column.cast(column.type.value_type))
        return column.to_pylist(maps_as_pydicts="strict")
    return column if isinstance(column, list) else getattr(column, "to_list", lambda: list(column))()


def _as_arrow(column: Any) -> Any:
    """Return None if Arrow cannot hold the column, as with categories of mixed types."""
    if not (hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")):
        return None
    import pyarrow

    with contextlib.suppress(pyarrow.ArrowException, TypeError):
        if hasattr(type(column), "array"):  # the stream of a pandas column is slow to open
            column = pyarrow.array(column.array, from_pandas=True)
        return pyarrow.chunked_array([column] if isinstance(column, pyarrow.Array) else column)
    return None


def _plain_array(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind in "mM":  # finer units would turn into whole numbers in a list
        return array.astype(f"{array.dtype.kind}8[us]")
    if array.dtype.kind != "f" or array.itemsize >= 8:
        return array
    # A float32 0.7 is 0.69999999, which would miss both the state "0.7" and the bin that starts at 0.7.
    wide = array.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.maximum(np.finfo(array.dtype).precision - 1 - np.floor(np.log10(np.abs(wide))), 0)
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(array.dtype) == array, short, wide)


def ordered_categories(column: Any) -> list[Any] | None:
    """Return the categories of an ordered pandas or Arrow column, or of a polars enum."""
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        return list(cells(dtype.categories))  # type: ignore[union-attr]
    arrow_type = column.type if hasattr(type(column), "type") else getattr(dtype, "pyarrow_dtype", None)
    if getattr(arrow_type, "ordered", False):
        return list(cells(_as_arrow(column).combine_chunks().dictionary))
    return None
