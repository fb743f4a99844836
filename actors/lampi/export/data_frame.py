"""A trace as an Arrow table, on its way to pandas or polars."""

from typing import Any

import pyarrow

from lampi.export.table import frame_records
from lampi.results.file import table_rows
from lampi.store.reader import TraceReader


def arrow_table(trace: TraceReader) -> Any:
    """The rows and columns of an exported table with features: a row per frame, or per object in a frame."""
    records = frame_records(trace, trace.results(), None, most_probable=False, features=True)
    columns: dict[str, list[Any]] = {}
    for row in (row for record in records for row in table_rows(record)):
        for name, cell in row.items():
            columns.setdefault(name, []).append(cell)
    return pyarrow.table({name: _typed(cells) for name, cells in columns.items()})


def _typed(cells: list[Any]) -> Any:
    try:
        return pyarrow.array(cells)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowTypeError):  # a feature that is now a number, now a state
        return pyarrow.array([None if cell is None else str(cell) for cell in cells])
