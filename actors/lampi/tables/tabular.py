"""Reading and writing the files that hold tables: Parquet, Excel workbooks or delimited text."""

import contextlib
import csv
import functools
import gzip
import os
import sys
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from lampi.errors import InputError
from lampi.files import Kind, StrPath, replacing
from lampi.tables.delimited import read_delimited
from lampi.tables.headers import by_name, resembling
from lampi.tables.workbook import as_csv

_PARQUET_ROWS = 2**17


def read_chunks(
    path: StrPath,
    expected: Collection[str] = (),
    also_known: Callable[[str], bool] = lambda name: False,
    only_header: bool = False,
) -> Iterator[dict[str, Any]]:
    """Read the file in one or more pieces of bounded size. Each has its columns as lists or Arrow arrays.

    The header is the row with the most names that are `expected` or `also_known`. A column that differs
    from an expected one only in letter case is given the expected spelling. With `only_header`, the
    first piece names the columns, but may lack their cells.
    """
    name, is_expected = os.fspath(path), resembling(expected)

    @functools.cache  # the search for the header asks about each cell of the first lines
    def is_known(column: str) -> bool:
        return is_expected(column) or also_known(column)

    try:
        if is_parquet(path):
            yield from _read_parquet(path, expected)
        else:
            opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
            with opener(path, "rb") as file:
                text = as_csv(file, is_known, only_header) if _is_workbook(path) else file
                yield from read_delimited(text, expected, is_known, only_header)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def is_parquet(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".parquet", ".pq")


def _is_workbook(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def _read_parquet(path: StrPath, expected: Collection[str]) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        for batch in file.iter_batches(_PARQUET_ROWS) if file.metadata.num_rows else [file.read()]:
            yield by_name(batch.column_names, batch.columns, expected)


@contextlib.contextmanager
def table_writer(
    path: StrPath | None, schema: Any, kind: Kind, overwrite: bool, quoting: str = "needed"
) -> Iterator[Any]:
    """Open an Arrow writer of Parquet, TSV or CSV, as the extension says. With no path it prints CSV."""
    import pyarrow
    import pyarrow.csv
    import pyarrow.parquet

    if path and _is_workbook(path):
        raise InputError(
            f"cannot write {os.fspath(path)}: workbooks are only read; write .csv, which Excel opens"
        )
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(replacing(path, kind, overwrite)) if path else sys.stdout.buffer
        if path and Path(path).suffix.lower() == ".gz":
            file = stack.enter_context(pyarrow.output_stream(file, compression="gzip"))
        if path and is_parquet(path):
            yield stack.enter_context(
                pyarrow.parquet.ParquetWriter(file, schema.with_metadata({"lampi": kind.mark}))
            )
        else:
            tabs = ".tsv" in Path(os.fspath(path or "").lower()).suffixes[-2:]
            options = pyarrow.csv.WriteOptions(delimiter="\t" if tabs else ",", quoting_style=quoting)
            yield stack.enter_context(pyarrow.csv.CSVWriter(file, schema, write_options=options))
