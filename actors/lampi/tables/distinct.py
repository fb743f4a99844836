"""The distinct values of a column of any kind, so that each is looked up once and not once a row."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.integer[Any]]

_WORTH_COMPILED = 5000
_GLANCE = 200


@attrs.frozen(eq=False)
class Coded:
    """A column that is already known by its distinct values."""

    values: list[Any]
    positions: Positions

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Any]:
        return map(self.values.__getitem__, self.positions.tolist())


def plain(column: Any) -> Any:
    """A list, a numpy array, or an Arrow array of text, or `Coded`."""
    if isinstance(column, np.ma.MaskedArray):
        return column.tolist()
    if isinstance(getattr(column, "dtype", None), np.dtype):
        return np.asarray(column)
    if not (hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")):
        return column if isinstance(column, list | Coded) else list(column)
    import pyarrow
    from pyarrow import types

    array = pyarrow.chunked_array([column] if isinstance(column, pyarrow.Array) else column)
    array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if types.is_integer(array.type) or types.is_floating(array.type):
        return array.to_numpy(zero_copy_only=False)
    if types.is_string_view(array.type):
        return array.cast(pyarrow.large_string())
    if types.is_dictionary(array.type):
        values, indices = [*array.dictionary.to_pylist(), None], array.indices
        if indices.null_count:
            indices = indices.cast("int64").fill_null(len(values) - 1)
        return Coded(values, indices.to_numpy())
    if types.is_string(array.type) or types.is_large_string(array.type):
        return array
    return array.to_pylist()


def distinct(column: Any) -> tuple[list[Any], Positions]:
    """Values, and the position among them of each row of a `plain` column. A value may be listed twice."""
    if isinstance(column, Coded):
        return column.values, column.positions
    if len(column) >= _WORTH_COMPILED and (found := _by_bytes(column)):
        return found
    if not isinstance(column, list):
        column = column.tolist()
    try:
        positions = {value: at for at, value in enumerate(dict.fromkeys(column))}
    except TypeError:  # likelihoods, given as lists
        return column, np.arange(len(column))
    return list(positions), np.fromiter(map(positions.__getitem__, column), np.intp, len(column))


def looked_up(codes: NDArray[np.int16], positions: Positions) -> NDArray[np.int16]:
    """`codes[positions]`, without first widening the positions as numpy does."""
    if len(positions) < _WORTH_COMPILED:
        return codes[positions]
    from lampi.tables.hashing import take

    found = np.empty(len(positions), np.int16)
    take(codes, positions, found)
    return found


def _by_bytes(column: Any) -> tuple[list[Any], Positions] | None:
    from lampi.tables.hashing import number_cells

    count = len(column)
    if hasattr(column, "buffers"):
        column = column.fill_null("") if column.null_count else column
        _, offsets, data = column.buffers()
        edges = np.frombuffer(offsets, np.int32 if column.type == "string" else np.int64)
        found = number_cells(data, count, edges=edges[column.offset :])[0]
        return found and (column.take(found[0]).tolist(), found[1])
    if isinstance(column, np.ndarray) and column.dtype.kind in "biufSU":
        found = number_cells(np.ascontiguousarray(column).view(np.uint8), count, width=column.itemsize)[0]
        return found and (column[found[0]].tolist(), found[1])
    if len(set(map(id, list(column[:_GLANCE])))) < _GLANCE // 2:
        # The column repeats a few objects, and the bytes of an array of objects are their addresses.
        objects = (
            np.fromiter(column, object, count)
            if isinstance(column, list)
            else column.astype(object, copy=False)
        )
        found = number_cells(np.ascontiguousarray(objects), count, width=objects.itemsize)[0]
    else:
        found = (joined := _joined(column)) and number_cells(joined[0], count, edges=joined[1])[0]
    return found and ([column[at] for at in found[0]], found[1])


def _joined(column: Any) -> tuple[bytes, NDArray[np.intp]] | None:
    """The bytes of a column of text, and where each row starts."""
    try:
        data = ("\0" + "\0".join(column if isinstance(column, list) else column.tolist()) + "\0").encode()
    except (TypeError, UnicodeEncodeError):
        return None
    edges = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    return (data, edges) if len(edges) == len(column) + 1 else None
