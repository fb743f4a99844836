"""Recording a run. Frames are packed as they come, and committed a batch at a time."""

import contextlib
import json
import os
import re
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs

from lampi.errors import InputError, LampiError
from lampi.files import StrPath, replacing
from lampi.formats import toml
from lampi.inference.record import Slot
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.reader import TraceReader
from lampi.store.schema import SCHEMA, NameIds, pack_floats, pack_record
from lampi.store.thumbnail import pack_thumbnail

if TYPE_CHECKING:
    from lampi.sensing.frame import Frame

_PATIENCE_SECONDS = 60  # with another program that is reading the file
_MOST_WAITING_BYTES = 16 * 2**20
_ROWS_A_STATEMENT = 1000

_ROOT = r"(?:/|[A-Za-z]:[\\/]|\\\\)"
_FOLDERS = re.compile(
    rf"""(?:^|(?<=['"])){_ROOT}[^'":\n]*[\\/]"""  # alone or in quotes, a path may hold spaces
    rf"""|(?<=[\s(\[=,]){_ROOT}[^\s'"]*[\\/]"""
)

_Rows = dict[str, list[tuple[Any, ...]]]


class TraceWriter:
    """Writes a trace. Whatever stops the process, the file holds whole frames: those that were committed.

    `header` says how the run was made, as JSON. With `resume`, frames are added to an existing trace of the
    same network and header. A failure to write is raised by the next call to `add`, `note` or `close`.
    """

    def __init__(
        self,
        path: StrPath,
        model: Model,
        slots: Sequence[Slot],
        header: Mapping[str, Any],
        *,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        self.path = Path(path)
        self._view = model.view
        self._waiting: deque[_Rows] = deque()  # one append a frame, so that Ctrl-C cannot leave half of one
        self._failure: LampiError | None = None
        self._frame_bytes = 0
        self._writing, self._closed = threading.Lock(), False
        about = {
            "network": toml.dumps(model),
            "slots": _slots_json(slots),
            "header": _json(header),
        }
        resume = resume and self.path.exists()
        with self._reporting_failure():
            if resume:
                _check_resumable(self.path, about)
            else:
                _create(self.path, about, overwrite)
            self._database = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS, check_same_thread=False)
            self._ids = NameIds(self._database.execute("SELECT name, id FROM names ORDER BY id"))
            self._names_stored = len(self._ids)
            if resume:
                with self._database:
                    self._database.execute("DELETE FROM about WHERE key = 'summary'")
                    self._database.execute(
                        "DELETE FROM events WHERE frame > (SELECT ifnull(max(frame), -1) FROM frames)"
                    )

    def add(self, result: Result, frame: "Frame | None" = None) -> None:
        """Record a result, with a thumbnail of `frame` if there is one."""
        at = result.frame
        beliefs, record = pack_floats(result.propagation.beliefs), pack_record(result, self._ids)
        thumbnail = None if frame is None else pack_thumbnail(frame, result.values.get(self._view or ""))
        row = at, _private(result.source), result.time, result.interpretation, result.advice, result.rule
        events = [_event_row(at, event) for event in result.events]
        self._waiting.append(
            {"frames": [row], "details": [(at, beliefs, record, thumbnail)], "events": events}
        )
        self._frame_bytes = len(beliefs) + len(record)
        self._raise_failure()

    def note(self, frame: int, event: Event) -> None:
        """Record an event at a frame that has no result, such as one that was skipped."""
        self._waiting.append({"events": [_event_row(frame, event)]})
        self._raise_failure()

    @property
    def is_behind(self) -> bool:
        """Whether so much is waiting that the run should pause for a commit."""
        return len(self._waiting) * self._frame_bytes > _MOST_WAITING_BYTES

    def commit(self) -> None:
        """Write what is waiting. This blocks, and another thread may add frames meanwhile."""
        with self._writing:
            if self._closed or self._failure:
                return
            try:
                with self._reporting_failure():
                    self._commit()
            except LampiError as failure:
                self._failure = failure

    def close(self, summary: Mapping[str, Any] | None = None) -> None:
        """Commit what is left. Without a `summary`, the trace is of an unfinished run."""
        if not self._closed:
            if summary is not None:
                self._waiting.append({"about": [("summary", _json(summary))]})
            self.commit()
            with self._writing:
                self._closed = True
                self._database.close()
            self._raise_failure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _commit(self) -> None:
        batch: _Rows = defaultdict(list)
        for _ in range(len(self._waiting)):
            for table, rows in self._waiting.popleft().items():
                batch[table] += rows
        batch["names"] = list(enumerate(list(self._ids)))[self._names_stored :]
        with self._database:
            _insert(self._database, batch)
        self._names_stored += len(batch["names"])

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError, OverflowError) as error:
            raise LampiError(f"cannot write the trace {os.fspath(self.path)}: {error}") from error


def _create(path: Path, about: Mapping[str, str], overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write the trace {os.fspath(path)}: it is not an ordinary file")
    if path.exists() and path.stat().st_size and not overwrite:
        raise InputError(f"the trace {os.fspath(path)} exists; overwrite it, resume it or give another name")
    with replacing(path) as scratch:
        with contextlib.closing(sqlite3.connect(scratch)) as database, database:
            database.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {SCHEMA}")
            _insert(database, {"about": list(about.items())})
        # The journal of a killed run would be played back into the new file.
        Path(f"{path.resolve()}-journal").unlink(missing_ok=True)


def _check_resumable(path: Path, about: Mapping[str, str]) -> None:
    with TraceReader(path) as trace:
        header = json.loads(about["header"])
        changed = [key for key in trace.header | header if trace.header.get(key) != header.get(key)]
        if toml.dumps(trace.model) != about["network"]:
            changed.insert(0, "network")
        elif _slots_json(trace.slots) != about["slots"]:
            changed.append("order of messages")
    if changed:
        raise InputError(f"cannot resume {os.fspath(path)}: this run differs in its {' and '.join(changed)}")


def _insert(database: sqlite3.Connection, batch: _Rows) -> None:
    # One statement for many rows: `executemany` would queue for the interpreter's lock after every row.
    for table, rows in batch.items():
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            database.execute(f"INSERT INTO {table} VALUES {marks}", [cell for row in some for cell in row])


def _slots_json(slots: Sequence[Slot]) -> str:
    return json.dumps([attrs.asdict(slot) for slot in slots])


def _event_row(frame: int, event: Event) -> tuple[int, str, str, str]:
    return frame, event.kind, _private(event.subject), _private(event.detail)


def _private(text: str) -> str:
    """The text with each absolute path cut down to its file name, since folders name people and places."""
    return _FOLDERS.sub("", text).encode(errors="replace").decode()


def _json(given: Mapping[str, Any]) -> str:
    def private(value: object) -> object:
        if isinstance(value, Mapping):
            return {_private(str(key)): private(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [private(each) for each in value]
        return value if isinstance(value, int | float | None) else _private(str(value))

    return json.dumps(private(given))
