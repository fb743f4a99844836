"""The results file: a record for each frame, as JSON Lines or CSV."""

import contextlib
import csv
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Self

from lampi.files import StrPath, replacing, spreadsheet_text
from lampi.results.result import Result

SEPARATORS = {".csv": ",", ".tsv": "\t"}


class RecordWriter:
    """Writes records that all have the same keys: as JSON Lines, or with a `separator` as a table."""

    def __init__(self, file: IO[str], separator: str | None) -> None:
        self.count = 0
        self._file = file
        self._table = separator and csv.writer(file, delimiter=separator, lineterminator="\n")

    def add(self, record: Mapping[str, Any]) -> None:
        if self._table:
            cells = dict(_cells(record))
            for row in [[*cells.values()]] if self.count else [[*cells], [*cells.values()]]:
                self._table.writerow([spreadsheet_text(it) if isinstance(it, str) else it for it in row])
        else:
            self._file.write(json.dumps(record) + "\n")
        self.count += 1


@contextlib.contextmanager
def writing_records(path: StrPath) -> Iterator[RecordWriter]:
    """Write CSV or TSV by the suffix, or else JSON Lines. The file appears only if the block succeeds."""
    with replacing(path) as scratch:
        buffering = -1 if scratch.is_file() else 1  # a pipe gets each line as it comes
        with scratch.open("w", buffering, "utf-8", "replace", newline="") as file:
            yield RecordWriter(file, SEPARATORS.get(Path(path).suffix.lower()))


class ResultsWriter:
    """The results file of a run. It appears when the writer closes.

    An interrupted run keeps the frames that it reached. A failed run does too, unless that would replace
    an existing file.
    """

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        self._stack = contextlib.ExitStack()
        self._records = self._stack.enter_context(writing_records(path))

    def add(self, result: Result) -> None:
        self._records.add(result.as_record())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        displaces = isinstance(error, Exception) and self._path.is_file()
        if error is not None and (displaces or not self._records.count):
            self._stack.__exit__(type(error), error, error.__traceback__)
        else:
            self._stack.close()


def _cells(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A record as table cells, with a column for each belief, coordinate and member of a group."""
    for key, value in record.items():
        if key == "beliefs":
            yield from (
                (f"P({node}={state})", p) for node, belief in value.items() for state, p in belief.items()
            )
        elif key == "target":
            yield from zip(("target_x", "target_y"), value or (None, None), strict=True)
        elif isinstance(value, Mapping):
            for name, each in value.items():
                yield f"{key}:{name}", json.dumps(each) if isinstance(each, dict | list) else each
        else:
            yield key, value
