"""The distinct values of a column of any kind, so that each is read once instead of once per row."""

import contextlib
import sys
from typing import Any

import numpy as np

from lampi.tables.cases import Ints

_ROWS_WORTH_ARROW = 5000
_ROWS_WORTH_IMPORTING = 50_000  # Arrow imports pandas too, if it is installed, to look at a list
_ROWS_GLANCED_AT = 200


def distinct(column: Any) -> tuple[list[Any], Ints]:
    """Return the values of a `plain` column, and each row's position among them.

    A value may be listed twice, and a category is listed even if no row has it.
    """
    if not isinstance(column, list | np.ndarray):
        return _arrow_distinct(column)
    if is_worth_arrow(column) and (found := _long_distinct(column)):
        return found
    cells = column if isinstance(column, list) else column.tolist()
    try:
        positions = {value: at for at, value in enumerate(dict.fromkeys(cells))}
    except TypeError:  # likelihoods, given as lists
        return list(cells), np.arange(len(cells))
    return list(positions), np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))


def is_worth_arrow(column: Any) -> bool:
    is_loaded = not isinstance(column, list) or {"pyarrow", "pandas"} <= sys.modules.keys()
    return len(column) >= (_ROWS_WORTH_ARROW if is_loaded else _ROWS_WORTH_IMPORTING)


def as_numpy(numbers: Any) -> Any:
    """Arrow's numbers, of which none is null. Their own `to_numpy` would first import pandas."""
    return np.from_dlpack(numbers.combine_chunks() if hasattr(numbers, "chunks") else numbers)


def _arrow_distinct(chunks: Any) -> tuple[list[Any], Ints]:
    encoded = chunks.dictionary_encode()
    encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
    values, positions = encoded.dictionary.to_pylist(), encoded.indices
    if positions.null_count:
        values, positions = [*values, None], positions.cast("int32").fill_null(len(values))
    return values, as_numpy(positions)


def _long_distinct(column: Any) -> tuple[list[Any], Ints] | None:
    """Let Arrow hash a list or numpy array, if that can be done without looking at each cell in Python."""
    import pyarrow

    if isinstance(column, list) or column.dtype == object:
        if len(set(map(id, column[:_ROWS_GLANCED_AT]))) > _ROWS_GLANCED_AT // 2:
            with contextlib.suppress(pyarrow.ArrowException, UnicodeError):  # not all cells are text
                return _arrow_distinct(pyarrow.chunked_array([column], pyarrow.string()))
            return None
        # The column repeats a few objects. Their addresses, which are the array's bytes, tell them apart.
        column = np.fromiter(column, object, len(column)) if isinstance(column, list) else column
    elif column.dtype.kind not in "biufSU":
        return None
    size, cells = column.itemsize, np.frombuffer(np.ascontiguousarray(column), np.uint8)
    kind = pyarrow.uint64() if size == 8 else pyarrow.binary(size)  # integers are hashed faster
    encoded = pyarrow.Array.from_buffers(kind, len(column), [None, pyarrow.py_buffer(cells)])
    positions = as_numpy(encoded.dictionary_encode().indices)
    # Arrow numbers the values in order of appearance, so all have appeared by the first row of the last one.
    examples = np.unique(positions[: positions.argmax() + 1], return_index=True)[1]
    return column[examples].tolist(), positions
