"""The results file: a record for each frame, as JSON Lines or CSV."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Self

from lampi.files import Kind, StrPath, is_stream, printable, replacing, spreadsheet_text
from lampi.results.result import Result

SEPARATORS = {".csv": ",", ".tsv": "\t"}
_SUFFIXES = (".jsonl", *SEPARATORS, ".ndjson", ".json", ".txt", ".log", ".out", "")
_LONGEST_LINE = 2**24


def records_kind(name: str, keys: str) -> Kind:
    """A kind of file of records. `keys` is a pattern for its keys, or its columns, joined by commas."""

    def recognises(path: Path) -> object:
        with path.open(encoding="utf-8") as file:
            line = file.readline(_LONGEST_LINE).rstrip("\n")
        found = ",".join(json.loads(line)) if line.startswith("{") else line.replace("\t", ",")
        return re.fullmatch(keys, found.replace('"', ""))

    return Kind(name, recognises, _SUFFIXES)


RESULTS = records_kind(
    "results file",
    r"frame,source,time,(object,seen,x0,y0,x1,y1,)?(beliefs,|P\(.*\),)?interpretation,advice,"
    r"(target|target_x,target_y|frame_interpretation,frame_advice)"
    r"(,(objects|most_probable|features).*)?",
)


class RecordWriter:
    """Writes records that all have the same keys: as JSON Lines, or with a `separator` as a table.

    In a table, a record that lists objects takes a row for each of them.
    """

    def __init__(self, file: IO[str], separator: str | None) -> None:
        self.count = 0
        self._file = file
        self._shown = printable if file.isatty() else str
        self._table = separator and csv.writer(file, delimiter=separator, lineterminator="\n")

    def add(self, record: Mapping[str, Any]) -> None:
        if self._table:
            rows = table_rows(record)
            for row in [[*rows[0]]] * (not self.count) + [[*cells.values()] for cells in rows]:
                self._table.writerow(
                    spreadsheet_text(self._shown(it)) if isinstance(it, str) else it for it in row
                )
        else:
            self._file.write(json.dumps(record) + "\n")
        self.count += 1


@contextlib.contextmanager
def writing_records(path: StrPath, kind: Kind, overwrite: bool) -> Iterator[RecordWriter]:
    """Write CSV or TSV by the suffix, or else JSON Lines. The file appears only if the block succeeds."""
    with (
        replacing(path, kind, overwrite) as file,
        io.TextIOWrapper(file, "utf-8", "replace", newline="", line_buffering=is_stream(path)) as text,
    ):
        yield RecordWriter(text, SEPARATORS.get(Path(path).suffix.lower()))


class ResultsWriter:
    """The results file of a run. It appears when the writer closes.

    An interrupted run keeps the frames that it reached. A failed run does too, unless that would replace
    an existing file.
    """

    def __init__(self, path: StrPath, overwrite: bool = False) -> None:
        self._path = Path(path)
        self._stack = contextlib.ExitStack()
        self._records = self._stack.enter_context(writing_records(path, RESULTS, overwrite))

    def add(self, result: Result) -> None:
        try:
            self._records.add(result.as_record())
        except OSError as error:  # the last line may be cut, so the file is dropped
            self._stack.__exit__(type(error), error, error.__traceback__)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        displaces = isinstance(error, Exception) and self._path.is_file()
        if error is not None and (displaces or not self._records.count):
            self._stack.__exit__(type(error), error, error.__traceback__)
        else:
            self._stack.close()


def table_rows(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(_cells(part)) for part in (_by_object(record) if "objects" in record else [record])]


def _by_object(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A record for each object, with the scene's values beside its own. A frame with none still has one."""
    for each in record["objects"] or [{}]:
        yield {
            **{key: record[key] for key in ("frame", "source", "time")},
            "object": each.get("id"),
            "seen": each.get("seen"),
            **dict(zip(("x0", "y0", "x1", "y1"), each.get("box", [None] * 4), strict=True)),
            "beliefs": record["beliefs"] | each.get("beliefs", {}),
            "interpretation": each.get("interpretation"),
            "advice": each.get("advice"),
            "frame_interpretation": record["interpretation"],
            "frame_advice": record["advice"],
            "most_probable": record.get("most_probable", {}),
            "features": record.get("features", {}) | each.get("features", {}),
        }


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
            yield key, json.dumps(value) if isinstance(value, list) else value
