"""An Excel workbook, turned into the CSV text that its sheet would be saved as."""

import contextlib
import csv
import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable
from typing import Any, BinaryIO

from lampi.errors import InputError
from lampi.tables.delimited import MOST_LINES_ABOVE_HEADER


def as_csv(file: BinaryIO, is_known: Callable[[str], bool], only_top: bool) -> BinaryIO:
    """Take the only visible sheet that holds anything, or else the only one with a known column."""
    import openpyxl

    text = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # they are about styles, which are not read
            contextlib.closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            sheet = _sheet(book, is_known)
            rows = itertools.islice(sheet.iter_rows(), MOST_LINES_ABOVE_HEADER + 1 if only_top else None)
            cells = list(map(list, rows))
            if not only_top:
                _refuse_uncomputed(file, sheet.title, cells)
            table = [list(map(_shown, row)) for row in cells]
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"it is damaged, or not an .xlsx workbook: {error}") from None
    while table and not any(table[-1]):  # a sheet keeps the rows that once held something
        table.pop()
    width = max(map(len, table), default=0)
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in table)
    return io.BytesIO(text.getvalue().encode())


def _sheet(book: Any, is_known: Callable[[str], bool]) -> Any:
    tops = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        rows = itertools.islice(sheet.values, MOST_LINES_ABOVE_HEADER + 1)
        if sheet.sheet_state == "visible":
            tops[sheet.title] = [str(cell) for row in rows for cell in row if cell is not None]
    filled = [title for title, top in tops.items() if top]
    titles = [title for title in filled if any(map(is_known, tops[title]))] or filled
    if len(titles) > 1:
        raise InputError(f"it has tables on the sheets {titles}; hide or remove all but one")
    if not titles:
        raise InputError("it is empty")
    return book[titles[0]]


def _refuse_uncomputed(file: BinaryIO, title: str, cells: list[list[Any]]) -> None:
    """A workbook that a program wrote has no results for its formulas, so they would pass for empty cells."""
    import openpyxl

    stored = (cell for row in cells for cell in row if hasattr(cell, "coordinate"))
    if blank := {cell.coordinate for cell in stored if cell.value is None and cell.data_type == "n"}:
        with contextlib.closing(openpyxl.load_workbook(file, read_only=True)) as book:
            book[title].reset_dimensions()
            for cell in itertools.chain.from_iterable(book[title].iter_rows()):
                if cell.data_type == "f" and cell.coordinate in blank:
                    raise InputError(
                        f"the formula in cell {cell.coordinate} has no stored result; "
                        "open the workbook in a spreadsheet program and save it"
                    )


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if not isinstance(value, datetime.timedelta):
        return "" if value is None else str(value)
    minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    # Excel stores a typed 1:30 as an hour and a half, but shows and saves it as it was typed.
    return f"{clock}:{seconds:06.3f}" if "s" in cell.number_format.partition(";")[0].lower() else clock
