"""The quick way through a long block of delimited text: find its cells, and parse only the distinct ones."""

import csv
from typing import Any

import numpy as np

from lampi.tables.distinct import Coded
from lampi.tables.hashing import find_cells, number_cells


def regular_columns(block: bytes, separator: str, width: int, empty_rows: bool) -> list[Any] | None:
    """The columns, or None unless every row is whole and, without `empty_rows`, has something in it."""
    text = np.frombuffer(block, np.uint8)
    edges = np.empty(len(block) + 2, np.int32)
    edges = edges[: find_cells(text, ord(separator), edges)]
    rows, spare = divmod(len(edges) - 1, width)
    if spare or edges[-1] != len(block) or not (text[edges[width::width] - 1] == ord("\n")).all():
        return None
    if not (empty_rows or (np.diff(edges[::width]) > width).all()):
        return None
    columns: list[Any] = []
    for at, numbered in enumerate(number_cells(block, rows, width, edges=edges)):
        cells = (numbered[0] if numbered else np.arange(rows)) * width + at
        ending = "\n" if at == width - 1 else separator
        spans = zip(edges[cells].tolist(), edges[cells + 1].tolist(), strict=True)
        values = _parsed([block[start:end].decode() for start, end in spans], separator, ending)
        if values is None:
            return None
        columns.append(Coded(values, numbered[1]) if numbered else values)
    return columns


def _parsed(cells: list[str], separator: str, ending: str) -> list[str] | None:
    """Each cell without its ending and quotes, or None if they are not all single cells with that ending."""
    if any(cell[-1] != ending for cell in cells):
        return None
    try:
        rows = list(
            csv.reader([cell[:-1] for cell in cells], delimiter=separator, skipinitialspace=True, strict=True)
        )
    except csv.Error:
        return None
    return list(map("".join, rows)) if len(rows) == len(cells) and max(map(len, rows)) <= 1 else None
