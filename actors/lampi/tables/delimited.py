"""Delimited text as people really save it, read one block of lines at a time.

Arrow parses a long block in which every row is whole. It cannot pad a short row or give the line of a
fault, so the `csv` module parses the other blocks.
"""

import codecs
import csv
import io
import itertools
import re
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Any, BinaryIO

import attrs

from lampi.errors import InputError, TooLarge
from lampi.tables.headers import by_name, resembling, respelled

MOST_LINE_LENGTH = 2**22
MOST_LINES_ABOVE_HEADER = 50

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**23
_ARROW_BLOCK_BYTES = 2**19  # each of Arrow's threads takes this much at a time
_BYTES_WORTH_ARROW = 2**14
_BYTES_WORTH_IMPORTING = 2**19  # a shorter block is parsed in less time than it takes to import Arrow
_LAST_REMARK = re.compile(r"\D\S*\s+\S|.*:$|\W+$")
_FINE = re.compile(rb"\.\d{5}")  # such numbers seldom repeat, so making categories of them is wasted
TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)


@attrs.frozen
class _Header:
    names: list[str]
    separator: str
    line: int
    expected: list[bool]
    """Whether each column is expected."""

    @property
    def keeps_empty_rows(self) -> bool:
        """A line of bare separators is a case with nothing observed, but only if every column is expected."""
        return all(self.expected) or len(self.names) == 1

    def is_row(self, cells: list[str]) -> bool:
        """A blank line is no row, except in a table of one column. Nor is a lone cell that starts with #."""
        if self._is_alone(cells) and cells[0].startswith("#"):
            return False
        return any(map(str.strip, cells)) or (max(len(cells), 1) >= len(self.names) and self.keeps_empty_rows)

    def may_be_remark(self, cells: list[str]) -> bool:
        """A total, or "Exported on Monday", is a remark if it is below the table, but a row within it."""
        is_total = not self.expected[0] and any(map(TOTAL.fullmatch, cells[:1]))
        return is_total or (self._is_alone(cells) and bool(_LAST_REMARK.match(cells[0])))

    def _is_alone(self, cells: list[str]) -> bool:
        return len(cells) == 1 < len(self.names) and not self.expected[0]


def read_delimited(
    file: BinaryIO, expected: Collection[str], is_known: Callable[[str], bool], only_header: bool
) -> Iterator[dict[str, Any]]:
    """Yield the columns of each block by name. The cells are not stripped."""
    first = _read_lines(file, _BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    header = header_in(first, expected, is_known)
    if only_header:
        yield by_name(header.names, [[] for _ in header.names], expected)
        return
    later = iter(lambda: _read_lines(file, _BLOCK_BYTES), b"")
    line = header.line
    for block in itertools.chain([first.split(b"\n", header.line)[-1]], later):
        worthwhile = _BYTES_WORTH_ARROW if "pyarrow" in sys.modules else _BYTES_WORTH_IMPORTING
        if len(block) >= worthwhile and (columns := _parse_whole_rows(block, header)):
            lines = len(columns[0])
        else:
            columns, lines = _parse_any_rows(block, file, header, line)
        line += lines
        yield by_name(header.names, columns, expected)


def header_in(lines: bytes, expected: Collection[str], is_known: Callable[[str], bool]) -> _Header:
    top = itertools.islice(io.BytesIO(lines), MOST_LINES_ABOVE_HEADER + 1)
    whole = [_checked(line[:-1]).decode() for line in top if line.endswith(b"\n")]
    return _find_header(whole, expected, is_known)


def _read_lines(file: BinaryIO, size: int) -> bytes:
    """Read `size` bytes and the rest of the line, and end every line with a line feed."""
    block = file.read(size) + _checked(file.readline(MOST_LINE_LENGTH))
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block if block.endswith(b"\n") or not block else block + b"\n"


def _checked(line: bytes) -> bytes:
    if len(line) >= MOST_LINE_LENGTH:
        raise TooLarge(f"a line may hold at most {MOST_LINE_LENGTH:,} bytes")
    return line


def _find_header(lines: list[str], expected: Collection[str], is_known: Callable[[str], bool]) -> _Header:
    """Take the first row with the most known names and, among those, the most names."""
    best, most = None, (0, 0)
    text = "".join(lines)
    absent = [each for each in _SEPARATORS if each not in text]  # these all read it alike
    separators = [each for each in _SEPARATORS if each not in absent[1:]]
    for separator, (at, line) in itertools.product(separators, enumerate(lines, 1)):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:  # with the wrong separator, a wide row is one overlong cell
            continue
        names = [name for name in map(str.strip, cells) if name]
        index = bool(names and not cells[0])  # pandas leaves the cell above its index empty
        if (merit := (sum(map(is_known, set(names))), len(names) + index)) > most:
            best, most = _Header(cells, separator, at, []), merit
    if best is None:
        raise InputError("it has no header row")
    if any("\0" in name for name in best.names):
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8'")
    is_expected = resembling(expected) if expected else lambda name: True
    return attrs.evolve(
        best, names=respelled(best.names, expected), expected=list(map(is_expected, best.names))
    )


def _parse_whole_rows(block: bytes, header: _Header) -> list[Any] | None:
    """Return the columns as Arrow text or categories, or None unless each line is one whole row."""
    import pyarrow
    import pyarrow.csv
    from pyarrow import compute

    # Arrow is lax about quotation marks: it reads "a"b as ab, and an unclosed one on into the next lines.
    ends = rf"\x{ord(header.separator):02x}\n"
    well_quoted = rf'\A(?:(?:"(?:[^"\n]|"")*"| *(?:[^" {ends}][^{ends}]*)?)[{ends}])*\z'
    if b'"' in block and not compute.match_substring_regex(pyarrow.scalar(block), well_quoted).as_py():
        return None
    places = list(map(str, range(len(header.names))))
    types = dict.fromkeys(places, pyarrow.dictionary(pyarrow.int32(), pyarrow.string()))
    first = block[: block.find(b"\n")].split(header.separator.encode())
    types |= {at: pyarrow.string() for at, cell in zip(places, first, strict=False) if _FINE.search(cell)}
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=places, block_size=_ARROW_BLOCK_BYTES),
            pyarrow.csv.ParseOptions(delimiter=header.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types),
        )
    except pyarrow.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if header.may_be_remark([column[-1].as_py().lstrip(" ") for column in columns]):
        return None
    texts = [getattr(column, "dictionary", column) for column in columns]
    if compute.max(compute.utf8_length(pyarrow.chunked_array(texts))).as_py() > csv.field_size_limit():
        return None
    blanks = (compute.match_substring_regex(each, r"^\s*$") for each in texts)
    if all(blank.true_count for blank in blanks):  # so there may be lines that are not rows
        no_row = rb"(?m)^\n" if header.keeps_empty_rows else rb'(?m)^[ \t",;|]*\n'
        return None if re.search(no_row, block) else columns
    return columns


def _parse_any_rows(block: bytes, file: BinaryIO, header: _Header, before: int) -> tuple[list[Any], int]:
    """Return the columns and the number of lines read. A quoted cell may continue in `file`."""
    width, lines = len(header.names), io.StringIO(block.decode()).readlines()
    later = iter(lambda: _read_lines(file, 0).decode(), "")
    reader = csv.reader(
        itertools.chain(lines, later), delimiter=header.separator, skipinitialspace=True, strict=True
    )
    columns: list[list[str]] = [[] for _ in range(width)]
    held: list[list[str]] = []  # these are rows only if another row follows
    try:
        while (reader.line_num < len(lines) or held) and (row := next(reader, None)) is not None:
            if any(cell.strip() for cell in row[width:]):
                raise csv.Error(f"it has {len(row)} cells, but the header has {width}")
            if not header.is_row(row):
                continue
            held.append(row)
            if not header.may_be_remark(row):
                for cells in held:
                    for column, cell in zip(columns, cells + [""] * (width - len(cells)), strict=False):
                        column.append(cell)
                held.clear()
    except csv.Error as error:
        raise InputError(f"line {before + reader.line_num}: {error}") from None
    return columns, reader.line_num
