"""Recording a run. Frames are packed as they come, and committed a batch at a time."""

import contextlib
import json
import os
import sqlite3
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import attrs

from lampi.errors import InputError, LampiError
from lampi.files import Kind, StrPath, is_stream, replacing
from lampi.formats import toml
from lampi.inference.record import Slot
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.lives import Life, prolonged
from lampi.store.packing import NameIds, pack_floats
from lampi.store.privacy import private, private_json
from lampi.store.reader import TraceReader
from lampi.store.schema import APPLICATION_ID, SCHEMA, VERSION, pack_record
from lampi.store.thumbnail import pack_thumbnail

if TYPE_CHECKING:
    from lampi.sensing.frame import Frame

_PATIENCE_SECONDS = 60  # with another program that is reading the file
_MOST_WAITING_BYTES = 16 * 2**20
_ROWS_PER_STATEMENT = 1000

_Rows = dict[str, list[tuple[Any, ...]]]


def _is_trace(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(72)[68:] == APPLICATION_ID.to_bytes(4)  # where SQLite's header keeps it


TRACE = Kind("trace", _is_trace, precious=True)


class TraceWriter:
    """Writes a trace. Whatever stops the process, the file holds whole frames: those that were committed.

    `header` says how the run was made, as JSON, and `identity` holds its digests. With `resume`, frames are
    added to an existing trace of the same network and header, which is untouched until there is one to add.
    A failure to write is raised by the next call to `add`, `note` or `close`.
    """

    def __init__(
        self,
        path: StrPath,
        model: Model,
        slots: Sequence[Slot],
        header: Mapping[str, Any],
        *,
        identity: Mapping[str, str | None] | None = None,
        wiring: Mapping[str, Any] | None = None,
        overwrite: bool = False,
        resume: bool = False,
    ) -> None:
        self.path = Path(path)
        self._view = model.view
        self._waiting: deque[_Rows] = deque()  # one append per frame, so that Ctrl-C cannot leave half of one
        self._failure: LampiError | None = None
        self._frame_bytes = 0
        self._writing, self._closed = threading.Lock(), False
        about = {
            "network": toml.dumps(model),
            "slots": _slots_json(slots),
            "header": _json(header),
        }
        if identity:
            about["identity"] = json.dumps(identity)
        if wiring:
            about["wiring"] = json.dumps(wiring)
        self._reopening = resume
        with self._reporting_failure():
            if resume:
                _check_resumable(self.path, about)
            else:
                _create(self.path, about, overwrite)
            self._database = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS, check_same_thread=False)
            self._ids = NameIds(self._database.execute("SELECT name, id FROM names ORDER BY id"))
            self._names_stored = len(self._ids)
            alive = "SELECT * FROM lives WHERE last = (SELECT max(frame) FROM frames)"
            rows = self._database.execute(alive) if model.objects else ()
            self._alive = {row[0]: Life(*row) for row in rows}

    def add(self, result: Result, frame: "Frame | None" = None) -> None:
        """Record a result, with a thumbnail of `frame` if there is one."""
        at = result.frame
        beliefs, record = pack_floats(result.propagation.beliefs), pack_record(result, self._ids)
        view = result.values.get(self._view or "")
        thumbnail = (
            pack_thumbnail(frame, view) if frame and frame.has_picture else getattr(frame, "thumbnail", None)
        )
        row = at, private(result.source), result.time, result.interpretation, result.advice, result.rule
        events = [_event_row(at, event) for event in result.events]
        rows: _Rows = {"frames": [row], "details": [(at, beliefs, record, thumbnail)], "events": events}
        if result.crowd:
            self._alive = prolonged(self._alive, result.crowd, at)
            rows["lives"] = list(self._alive.values())
        self._waiting.append(rows)
        self._frame_bytes = len(beliefs) + len(record)
        self._raise_failure()

    def note(self, frame: int, event: Event) -> None:
        """Record an event at a frame that has no result, such as one that was skipped."""
        self._waiting.append({"events": [_event_row(frame, event)]})
        self._raise_failure()

    def identify(self, identity: Mapping[str, str | None]) -> None:
        """Replace the stored identity, once more of it is known."""
        self._waiting.append({"about": [("identity", json.dumps(identity))]})

    @property
    def is_behind(self) -> bool:
        """Whether so much is waiting that the run should pause for a commit."""
        return len(self._waiting) * self._frame_bytes > _MOST_WAITING_BYTES

    def commit(self) -> None:
        """Write what is waiting. This blocks, and another thread may add frames meanwhile."""
        with self._writing:
            if self._closed or self._failure or not self._waiting:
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
            if self._reopening:
                self._database.execute(f"PRAGMA user_version = {VERSION}")
                self._database.execute("DELETE FROM about WHERE key = 'summary'")
                self._database.execute(
                    "DELETE FROM events WHERE frame > (SELECT ifnull(max(frame), -1) FROM frames)"
                )
            self._database.executemany("REPLACE INTO about VALUES (?, ?)", batch.pop("about", ()))
            latest = {life[:2]: life for life in batch.pop("lives", ())}
            _insert(self._database, {"lives": list(latest.values())}, "REPLACE")
            _insert(self._database, batch)
        self._reopening = False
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
    if is_stream(path):
        raise InputError(f"cannot write the trace {os.fspath(path)}: it is not an ordinary file")
    with replacing(path, TRACE, overwrite) as file:
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            database.executescript(SCHEMA)
            _insert(database, {"about": list(about.items())})
            database.commit()
            file.write(database.serialize())
        file.flush()
        # The journal of a killed run would be played back into the new file.
        Path(f"{path.resolve()}-journal").unlink(missing_ok=True)


def _check_resumable(path: Path, about: Mapping[str, str]) -> None:
    with TraceReader(path) as trace:
        old, new = json.loads(_json(trace.header)), json.loads(about["header"])
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        if toml.dumps(trace.model) != about["network"]:
            if toml.dumps(trace.written_model) == about["network"]:
                raise InputError(
                    f"cannot resume {os.fspath(path)}: it is from an earlier lampi, which counted the "
                    "evidence of every frame in full; run the source again, with a new trace"
                )
            changed.insert(0, "network")
        elif _slots_json(trace.slots) != about["slots"]:
            changed.append("order of messages")
    if changed:
        raise InputError(f"cannot resume {os.fspath(path)}: this run differs in its {' and '.join(changed)}")


def _insert(database: sqlite3.Connection, batch: _Rows, verb: str = "INSERT") -> None:
    # One statement for many rows: `executemany` would queue for the interpreter's lock after every row.
    for table, rows in batch.items():
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[start : start + _ROWS_PER_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            database.execute(f"{verb} INTO {table} VALUES {marks}", [cell for row in some for cell in row])


def _slots_json(slots: Sequence[Slot]) -> str:
    return json.dumps([attrs.asdict(slot) for slot in slots])


def _event_row(frame: int, event: Event) -> tuple[int, str, str, str]:
    is_ours = event.kind == "impossible"  # it names only states, which may hold a slash
    return frame, event.kind, private(event.subject), event.detail if is_ours else private(event.detail)


def _json(given: Mapping[str, Any]) -> str:
    return json.dumps(private_json(given))
