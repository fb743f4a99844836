"""Tables of cases, labels and evidence: Parquet, or delimited text as people really save it."""

import codecs
import collections
import contextlib
import csv
import gzip
import io
import itertools
import math
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import attrs
import numpy as np

from lampi.errors import InputError, TooLarge
from lampi.files import StrPath, spreadsheet_text

MOST_LINE_LENGTH = 2**22
MOST_LINES_ABOVE_HEADER = 50
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
"""How a missing value is spelled, in lower case."""

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**23
_BLOCKS_AHEAD = 2
_WORTH_COMPILED = 2**19  # bytes; less is parsed sooner than a kernel is loaded
_PARQUET_ROWS = 2**17
_DECIMAL_COMMA = re.compile(r"[+-]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


def number(text: str) -> float:
    """The number in a cell, with a decimal point or comma, or as a percentage. NaN if there is none."""
    plain = text.strip().replace("−", "-")
    if plain.casefold() in NO_VALUE:
        return math.nan
    plain, scale = (plain[:-1], 100) if plain.endswith("%") else (plain, 1)
    decimal, thousands = _DECIMAL_COMMA.fullmatch(plain), _THOUSANDS_COMMA.fullmatch(plain)
    if decimal and thousands:
        readings = plain.replace(",", "."), plain.replace(",", "")
        raise InputError(f"{text!r} may mean {' or '.join(readings)}; write it as one of those")
    try:
        return float(plain.replace(".", "").replace(",", ".") if decimal else _ungrouped(plain)) / scale
    except ValueError:
        raise InputError(f"expected a number, got {text!r:.60}") from None


def _ungrouped(text: str) -> str:
    return text.replace(",", "") if _THOUSANDS_COMMA.fullmatch(text) else text


def read_rows(path: StrPath, expected: Collection[str] = ()) -> list[dict[str, str]]:
    """Every row that is not empty, as stripped text by column name. An empty cell is "".

    The header is the row that holds the most of the `expected` names, in any letter case, and those
    columns are given the expected spelling. Other columns are kept too.
    """
    rows = []
    for chunk in read_chunks(path, expected):
        columns = [
            column.to_pylist() if is_parquet(path) and len(column) else column for column in chunk.values()
        ]
        for values in zip(*columns, strict=True):
            cells = ["" if value is None else str(value).strip() for value in values]
            if any(cells) and cells != list(chunk):
                rows.append(dict(zip(chunk, cells, strict=True)))
    return rows


def read_chunks(path: StrPath, expected: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """The file in pieces of bounded size, at least one: columns by name, in the forms that `plain` takes.

    Cells are not stripped. A line of bare separators is a case with nothing observed if every column is
    expected, and is otherwise no row. Nor is a blank line, or a remark alone in an unexpected first column.
    """
    with _reading(path):
        if is_parquet(path):
            yield from _parquet_chunks(path, expected)
        else:
            opener: Any = gzip.open if Path(path).suffix.lower() == ".gz" else open
            with opener(path, "rb") as file:
                yield from _text_chunks(file, expected)


def is_parquet(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".parquet", ".pq")


def respelled(names: Iterable[object], expected: Collection[str]) -> list[str]:
    """The names, with the expected spelling for each that differs from it only in letter case or spaces."""
    exact = set(expected)
    spellings = unambiguous((spreadsheet_text(name).casefold(), name) for name in exact)
    return [name if name in exact else spellings.get(_folded(name), name.strip()) for name in map(str, names)]


def unambiguous(spellings: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """What each spelling stands for, leaving out those that stand for two things."""
    meanings: dict[Any, set[Any]] = {}
    for spelling, meaning in spellings:
        meanings.setdefault(spelling, set()).add(meaning)
    return {spelling: meant.pop() for spelling, meant in meanings.items() if len(meant) == 1}


def _folded(text: str) -> str:
    return spreadsheet_text(text.strip()).casefold()


@contextlib.contextmanager
def _reading(path: StrPath) -> Iterator[None]:
    name = os.fspath(path)
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except (OSError, EOFError, ValueError, zlib.error, csv.Error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def _named(names: list[str], columns: Iterable[Any]) -> dict[str, Any]:
    found = {}
    for name, column in zip(names, columns, strict=True):
        if name in found:
            raise InputError(f"two columns are named {name!r}")
        if name:
            found[name] = column
    return found


def _parquet_chunks(path: StrPath, expected: Collection[str]) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        names = respelled(file.schema_arrow.names, expected)
        if not file.metadata.num_rows:
            yield _named(names, [[] for _ in names])
        for batch in file.iter_batches(_PARQUET_ROWS):
            yield _named(names, batch.columns)


@attrs.frozen
class _Header:
    names: list[str]
    separator: str
    line: int
    expected: Collection[str] = ()

    def is_row(self, cells: list[str]) -> bool:
        if len(cells) == 1 < len(self.names) and self.expected and self.names[0] not in self.expected:
            return False
        return any(map(str.strip, cells)) or (len(cells) >= len(self.names) and self.all_expected)

    @property
    def all_expected(self) -> bool:
        return all(name in self.expected for name in self.names)


def _text_chunks(file: BinaryIO, expected: Collection[str]) -> Iterator[dict[str, Any]]:
    first = _block(file).removeprefix(codecs.BOM_UTF8)
    lines = first.split(b"\n", MOST_LINES_ABOVE_HEADER + 1)[:-1]
    if max(map(len, lines), default=0) >= MOST_LINE_LENGTH:
        raise _too_long()
    header = _header([line.decode() for line in lines], expected)
    blocks = itertools.chain([first.split(b"\n", header.line)[-1]], iter(lambda: _block(file), b""))
    lines_before = header.line
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as pool:
        started = ((block, pool.submit(_regular_columns, block, header)) for block in blocks)
        ahead = collections.deque(itertools.islice(started, _BLOCKS_AHEAD))
        while ahead:
            block, columns = ahead.popleft()
            ahead.extend(itertools.islice(started, 1))
            yield _named(header.names, columns.result() or _columns(block.decode(), header, lines_before))
            lines_before += _count(block, "\n")


def _block(file: BinaryIO) -> bytes:
    """Whole lines, each ending in a line feed, and if it can be helped not ending within a quoted cell."""
    block = file.read(_BLOCK_BYTES) + _line(file)
    if b'"' in block and _count(block, '"') % 2:
        block += _rest_of_quoted_cell(file)
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block if block.endswith(b"\n") or not block else block + b"\n"


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))  # faster than bytes.count


def _line(file: BinaryIO) -> bytes:
    line = file.readline(MOST_LINE_LENGTH)
    if len(line) == MOST_LINE_LENGTH:
        raise _too_long()
    return line


def _too_long() -> TooLarge:
    return TooLarge(f"a line may hold at most {MOST_LINE_LENGTH:,} bytes")


def _rest_of_quoted_cell(file: BinaryIO) -> bytes:
    rest = bytearray()
    while len(rest) < csv.field_size_limit() and (line := _line(file)):
        rest += line
        if line.count(b'"') % 2:
            break
    return bytes(rest)


def _header(lines: list[str], expected: Collection[str]) -> _Header:
    """The first row with the most expected names and, among those, the most names."""
    wanted = set(map(_folded, expected))
    best, most = None, (0, 0)
    for separator, at in itertools.product(_SEPARATORS, range(len(lines))):
        with contextlib.suppress(csv.Error):  # with the wrong separator, a wide row is one overlong cell
            cells = next(csv.reader(lines[at : at + 1], delimiter=separator, skipinitialspace=True), [])
            names = set(map(_folded, cells)) - {""}
            merit = len(names & wanted), _width(cells)
            if merit > most:
                best, most = _Header(cells, separator, at + 1), merit
    if best is None:
        raise InputError("it has no header row")
    if any("\0" in name for name in best.names):
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8'")
    return attrs.evolve(best, names=respelled(best.names, expected), expected=expected)


def _width(cells: list[str]) -> int:
    """The cells that hold something, and an empty one before them, as pandas leaves above its index."""
    filled = sum(bool(cell.strip()) for cell in cells)
    return filled + bool(filled and not cells[0])


def _columns(block: str, header: _Header, lines_before: int) -> list[list[str]]:
    width = len(header.names)
    columns: list[list[str]] = [[] for _ in range(width)]
    reader = csv.reader(io.StringIO(block), delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise csv.Error(f"it has {len(row)} cells, but the header has {width}")
            if header.is_row(row):
                for column, cell in zip(columns, itertools.chain(row, itertools.repeat("")), strict=False):
                    column.append(cell)
    except csv.Error as error:
        raise InputError(f"line {lines_before + reader.line_num}: {error}") from None
    return columns


def _regular_columns(block: bytes, header: _Header) -> list[Any] | None:
    if len(block) < _WORTH_COMPILED:
        return None
    from lampi.tables.splitting import regular_columns

    width = len(header.names)
    return regular_columns(block, header.separator, width, empty_rows=header.all_expected and width > 1)
