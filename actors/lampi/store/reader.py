"""Reading a trace file: its results, pictures and events, and quick searches through a long one."""

import contextlib
import json
import operator
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lampi.errors import InputError, UnknownName
from lampi.files import StrPath
from lampi.formats import toml
from lampi.inference.record import Slot
from lampi.model.table import Floats
from lampi.model.witnesses import without_discounts
from lampi.results.events import Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.lives import Life
from lampi.store.packing import unpack_floats
from lampi.store.privacy import private
from lampi.store.schema import APPLICATION_ID, IS_TROUBLE, VERSION, unpack_result
from lampi.store.thumbnail import Thumbnail, unpack_thumbnail

if TYPE_CHECKING:
    from lampi.sensing.frame import Frame

# Frames read at a time: few for a caller that stops early, and never so many that a run in progress waits.
_FIRST_PAGE, _LARGEST_PAGE = 16, 256
_DECODER_NOISE = 8  # grey levels by which two builds of a decoder may differ
LAST = 2**63 - 1


class TraceReader:
    """The results of a run, by frame number. Numbers may have gaps, and a run in progress adds more."""

    object_id: int | None = None
    """The object that its results are about, if it is the trace of one."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"no trace file {os.fspath(path)}")
        with self._reading():
            # Not mode=ro: after a crash, SQLite must be free to roll back the half-written batch.
            self._database = sqlite3.connect(
                f"{self.path.resolve().as_uri()}?mode=rw", timeout=30, uri=True, check_same_thread=False
            )
            version = self._check_format()
            about = dict(self._rows("SELECT key, value FROM about"))
            self.model = self.written_model = toml.loads(about["network"])
            if version == 1:  # those runs counted every frame in full
                self.model = without_discounts(self.model)
            self.header: dict[str, Any] = {**json.loads(about["header"])}
            slots = json.loads(about["slots"])
            self.slots = tuple(Slot(**slot | {"over": tuple(slot["over"])}) for slot in slots)
        self.layout = BeliefLayout.of(self.model)
        self.whole = self

    def _check_format(self) -> int:
        self._database.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")
        if self._rows("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise InputError(f"{self.path} is not a lampi trace")
        [(version,)] = self._rows("PRAGMA user_version")
        if version > VERSION:
            raise InputError(f"{self.path} has trace format {version}; this lampi reads up to {VERSION}")
        if self._rows("SELECT 1 FROM sqlite_master WHERE type IN ('view', 'trigger')"):
            raise InputError(f"{self.path} holds views or triggers, which no trace does")
        return int(version)

    @property
    def summary(self) -> dict[str, Any] | None:
        """What the run reported when it ended; None if it has not."""
        return self._about("summary")

    @property
    def is_finished(self) -> bool:
        """Whether no more frames will come."""
        return self.summary is not None

    @property
    def wiring(self) -> dict[str, Any]:
        """Which plugins gave candidates, and the like. Traces before version 3 do not say."""
        return self._about("wiring") or {}

    @property
    def value_names(self) -> list[str]:
        return [name for (name,) in self._rows("SELECT name FROM names")]

    @property
    def sources(self) -> set[str]:
        """The names of the files that the frames came from."""
        return {name for (name,) in self._rows("SELECT DISTINCT source FROM frames")}

    @property
    def identity(self) -> dict[str, str | None]:
        """A digest of each thing that decided the results. Traces of lampi 0.1.0 have none."""
        return self._about("identity") or {}

    def _about(self, key: str) -> dict[str, Any] | None:
        with self._reading():
            found = self._rows("SELECT value FROM about WHERE key = ?", key)
            return dict(json.loads(found[0][0])) if found else None

    def has_source(self, name: str) -> bool:
        """Whether any frame came from a file of this name."""
        return bool(self._rows("SELECT 1 FROM frames WHERE source = ? LIMIT 1", private(name)))

    @property
    def frames(self) -> list[int]:
        """The frame numbers in ascending order."""
        return [frame for (frame,) in self._rows("SELECT frame FROM frames ORDER BY frame")]

    @property
    def times(self) -> dict[int, float]:
        """The time of each frame, by its number."""
        return dict(self._rows("SELECT frame, time FROM frames"))

    @property
    def span(self) -> range:
        """From the first frame number to the last."""
        [(first, last)] = self._rows(
            "SELECT (SELECT min(frame) FROM frames), (SELECT max(frame) FROM frames)"
        )
        return range(0) if first is None else range(first, last + 1)

    @property
    def last(self) -> Result | None:
        return self[span[-1]] if (span := self.span) else None

    def __len__(self) -> int:
        return int(self._rows("SELECT count(*) FROM frames")[0][0])

    def __getitem__(self, frame: int) -> Result:
        """The result of the frame with this number."""
        span, frame = self.span, operator.index(frame)
        if frame not in span:
            known = f"frames {span[0]} to {span[-1]}" if span else "none"
            raise UnknownName(f"no frame {frame} in {self.path}, which has {known}")
        for result in self.results(frame, frame):
            return result
        reasons = "".join(f" ({it.kind}: {it.detail})" for _, it in self.events(frame, frame))
        nearest = f"{self.neighbour(frame, backwards=True)} and {self.neighbour(frame)}"
        raise UnknownName(f"no frame {frame} in {self.path}{reasons}; the nearest are {nearest}")

    def __iter__(self) -> Iterator[Result]:
        return self.results()

    def results(self, first: int = 0, last: int = LAST) -> Iterator[Result]:
        """The results from frame `first` to frame `last`, both included."""
        page = _FIRST_PAGE
        while rows := self._rows(
            "SELECT frames.*, beliefs, record FROM frames JOIN details USING (frame) "
            "WHERE frame BETWEEN ? AND ? ORDER BY frame LIMIT ?",
            first,
            last,
            page,
        ):
            names = dict(self._rows("SELECT id, name FROM names"))
            events: dict[int, list[Event]] = {}
            for frame, event in self.events(first, rows[-1][0]):
                events.setdefault(frame, []).append(event)
            for row in rows:
                yield self._unpacked(names, row, tuple(events.get(row[0], ())))
            first, page = rows[-1][0] + 1, min(4 * page, _LARGEST_PAGE)

    def _unpacked(self, names: Mapping[int, str], row: Sequence[Any], events: tuple[Event, ...]) -> Result:
        with self._reading():
            return unpack_result(self.layout, names, row, events)

    def events(self, first: int = 0, last: int = LAST) -> list[tuple[int, Event]]:
        """Each event with its frame number, including those of frames that have no result."""
        rows = self._rows(
            "SELECT * FROM events WHERE frame BETWEEN ? AND ? ORDER BY frame, rowid", first, last
        )
        return [(frame, Event(*fields)) for frame, *fields in rows]

    def lives(self, object: int | None = None) -> list[Life]:
        """The stretch of frames in which each object, or only this one, was followed, in order of birth."""
        if not self.model.objects:
            return []
        which, given = ("", ()) if object is None else ("WHERE object = ?", (object,))
        return [
            Life(*row) for row in self._rows(f"SELECT * FROM lives {which} ORDER BY first, object", *given)
        ]

    def standing_before(self, frame: int) -> Standing | None:
        """How the rules stood after the frame before this one."""
        before = self.neighbour(frame, backwards=True)
        return None if before is None else self[before].standing

    def thumbnail(self, frame: int) -> Thumbnail | None:
        with self._reading():
            return unpack_thumbnail(packed) if (packed := self.packed_thumbnail(frame)) else None

    def packed_thumbnail(self, frame: int) -> bytes | None:
        return next(
            (it for (it,) in self._rows("SELECT thumbnail FROM details WHERE frame = ?", frame)), None
        )

    def thumbnail_fits(self, result: Result, frame: "Frame", exactly: bool = False) -> bool:
        """False if the thumbnail of this result shows that it was not made from `frame`."""
        stored = self.thumbnail(result.frame)
        return stored is None or stored.shows(
            frame, result.values.get(self.model.view or ""), 0 if exactly else _DECODER_NOISE
        )

    def neighbour(self, frame: int, backwards: bool = False) -> int | None:
        """The next frame that has a result."""
        return self._next("frames", frame, backwards)

    def next_change(self, frame: int, backwards: bool = False) -> int | None:
        """The next frame whose interpretation or advice is not that of `frame`."""
        other = "(interpretation, advice) IS NOT (SELECT interpretation, advice FROM frames WHERE frame = ?1)"
        return self._next("frames", frame, backwards, other)

    def next_trouble(self, frame: int, backwards: bool = False) -> int | None:
        """The next frame on which a plugin failed, the findings were impossible, or that was skipped."""
        return self._next("events", frame, backwards, IS_TROUBLE)

    def _next(self, table: str, frame: int, backwards: bool, test: str = "1") -> int | None:
        beyond, order = ("<", "DESC") if backwards else (">", "ASC")
        query = f"SELECT frame FROM {table} WHERE frame {beyond} ?1 AND {test} ORDER BY frame {order} LIMIT 1"
        return next((found for (found,) in self._rows(query, frame)), None)

    def glimpses(self, frames: Iterable[int], node: str) -> list[tuple[str | None, Floats]]:
        """The interpretation and the node's belief at each of these frames, without reading whole results.

        A frame that has no result takes those of the last one before it.
        """
        query = (
            "SELECT interpretation, beliefs FROM frames JOIN details USING (frame) "
            "WHERE frame <= ? ORDER BY frame DESC LIMIT 1"
        )
        rows = [row for frame in frames for row in self._rows(query, frame)]
        with self._reading():
            return [(said, unpack_floats(beliefs)[self.layout.spans[node]]) for said, beliefs in rows]

    def decision_counts(self) -> list[tuple[str | None, str | None, int]]:
        """Each interpretation and advice, with its number of frames, commonest first."""
        return self._rows("SELECT interpretation, advice, count(*) FROM frames GROUP BY 1, 2 ORDER BY 3 DESC")

    def event_counts(self) -> list[tuple[str, str, int, int]]:
        """Each kind of event and its plugin or node, with how many there were and the first frame."""
        subject = "iif(kind IN ('failure', 'timeout', 'uncalled', 'outside'), subject, '')"
        return self._rows(
            f"SELECT kind, {subject}, count(*), min(frame) FROM events GROUP BY 1, 2 ORDER BY 3 DESC"
        )

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._reading():
            return self._database.execute(query, parameters).fetchall()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (
            sqlite3.Error,
            ValueError,
            TypeError,
            LookupError,
            OverflowError,
            OSError,
            zlib.error,
        ) as error:
            raise InputError(f"cannot read {self.path} as a trace: {error}") from error
