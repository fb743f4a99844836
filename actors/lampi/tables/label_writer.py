"""Adding answers to a label file, so that a crash loses none and the earlier rows keep their meaning."""

import codecs
import contextlib
import csv
import io
import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from lampi.errors import InputError, about
from lampi.files import Kind, StrPath, check_output, is_stream, replacing, suffix_of
from lampi.tables.delimited import header_in
from lampi.tables.headers import renamings
from lampi.tables.label_rows import OBJECT_COLUMNS, Label, cells_of, new_header, refuse_contradiction
from lampi.tables.places import Places, names_a_place
from lampi.tables.reading import read_rows
from lampi.tables.tabular import read_chunks

__all__ = ["Label", "LabelWriter", "has_rows"]

_KIND = Kind("label file that can be added to", suffixes=(".csv", ".tsv", ".txt", ""))


class LabelWriter:
    """Each call reads the file afresh and has reached the disk when it returns, so nothing needs closing.

    A column that the file lacks is added to its header. Every other byte stays as it was. `names` are the
    columns that hold labels, such as the network's nodes.
    """

    def __init__(self, path: StrPath, names: Collection[str] = ()) -> None:
        self.path, self._names = Path(path), {*names, *OBJECT_COLUMNS}
        self._added: list[bytes] = []
        if is_stream(path):
            raise InputError(f"cannot add to {self.path}: it is not an ordinary file")
        check_output(path, _KIND, overwrite=True)
        if self.path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"cannot add to {self.path}: it is read-only")

    def check(self, label: Label, among_others: bool = False) -> None:
        """Raise InputError if `append` would, or if the row could not tell its source from others."""
        _, after, _ = self._with(label)
        if among_others and not Places(self._read(after, self._names), self._names).files:
            raise InputError(f"cannot add to {self.path}: several sources need a column 'file' in it")

    def append(self, label: Label) -> None:
        before, after, row = self._with(label)
        if before and after.startswith(before):
            with self.path.open("ab") as file:
                _write_through(file, after[len(before) :])
        else:
            self._replace(after)
        self._added.append(row)

    def undo(self) -> None:
        """Take out the latest row that this writer added."""
        if not self._added:
            raise InputError("there is no answer to undo")
        before, row, after = self.path.read_bytes().rpartition(b"\n" + self._added[-1])
        if not row:
            raise InputError(f"cannot undo: that row of {self.path} has been changed since")
        self._replace(before + b"\n" + after)
        self._added.pop()

    def _replace(self, content: bytes) -> None:
        with replacing(self.path, _KIND, overwrite=True) as file:
            _write_through(file, content)
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:  # Windows cannot sync a folder
            stack.callback(os.close, folder := os.open(self.path.resolve().parent, os.O_RDONLY))
            os.fsync(folder)

    def _with(self, label: Label) -> tuple[bytes, bytes, bytes]:
        """The file's content, the same with this label, and the label's row."""
        before = self.path.read_bytes() if self.path.exists() else b""
        expected = {*self._names, label.column}
        rows = read_rows(self.path, expected) if has_rows(self.path, expected) else []
        separator = "\t" if suffix_of(self.path) == ".tsv" else ","
        text = before if _has_text(before) else _line(new_header(label), separator) + b"\n"
        lines, ending = text.splitlines(keepends=True), b"\r\n" if b"\r\n" in text else b"\n"
        lines[-1] += b"" if lines[-1].endswith(b"\n") else b"\n" if lines[-1].endswith(b"\r") else ending
        with about(f"cannot add to {self.path}"):
            top = b"\n".join([*text.removeprefix(codecs.BOM_UTF8).splitlines(), b""])
            header = header_in(top, expected, lambda name: name in expected or names_a_place(name))
            renamed = renamings(header.names, expected)
            names = [renamed.get(name, name) for name in header.names]
            places = Places(rows or [dict.fromkeys(filter(None, names), "")], expected)
            refuse_contradiction(label, rows, places)
            cells = cells_of(label, places, self.path.absolute().parent)
            if new := [name for name in cells if name not in names]:
                old = lines[header.line - 1].rstrip(b"\r\n")
                lines[header.line - 1] = old + _line(["", *new], header.separator) + ending
            row = _line((cells.get(name, "") for name in (*names, *new)), header.separator) + ending
            after = b"".join([*lines, row])
            if _filled(self._read(after, expected)) != _filled([*rows, cells]):
                raise InputError("a new row would change how it is read; remove any remarks below its table")
        return before, after, row

    def _read(self, content: bytes, expected: Collection[str]) -> list[dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            (trial := Path(folder, self.path.name)).write_bytes(content)
            return read_rows(trial, expected)


def has_rows(path: Path, expected: Collection[str]) -> bool:
    """Whether the file exists and has more than a header."""
    chunks = (
        read_chunks(path, expected, names_a_place) if path.exists() and _has_text(path.read_bytes()) else ()
    )
    return any(str(cell).strip() for chunk in chunks for column in chunk.values() for cell in column)


def _has_text(content: bytes) -> bool:
    return bool(content.removeprefix(codecs.BOM_UTF8).strip())


def _filled(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{name: cell.strip() for name, cell in row.items() if cell} for row in rows]


def _line(cells: Iterable[str], separator: str) -> bytes:
    csv.writer(text := io.StringIO(), delimiter=separator).writerow(cells)
    return text.getvalue().removesuffix("\r\n").encode()


def _write_through(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
    os.fsync(file.fileno())
