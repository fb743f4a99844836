"""The layout of a trace file, and how a result is packed into it. See docs/trace-file.md."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import msgpack
import numpy as np

from lampi.inference.record import Propagation
from lampi.model.table import Floats
from lampi.model.values import Likelihood, Uncertain
from lampi.results.events import Change, Moment, Spell, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.sensing.region import Region
from lampi.store.privacy import private

APPLICATION_ID = int.from_bytes(b"LMPI")
VERSION = 2

IS_TROUBLE = "kind IN ('failure', 'timeout', 'impossible', 'skipped')"
SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE frames (
    frame INTEGER PRIMARY KEY, source TEXT NOT NULL, time REAL NOT NULL,
    interpretation TEXT, advice TEXT, rule INTEGER
);
CREATE TABLE details (frame INTEGER PRIMARY KEY, beliefs BLOB NOT NULL, record BLOB NOT NULL, thumbnail BLOB);
CREATE TABLE events (frame INTEGER NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX events_by_frame ON events (frame);
CREATE INDEX trouble_by_frame ON events (frame) WHERE {IS_TROUBLE};
"""

DOUBLE = np.dtype("<f8")


class NameIds(dict[str, int]):
    """Numbers each name when it is first asked for, so that a frame need not spell out its features."""

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self)
        return number


def pack_floats(floats: Floats) -> bytes:
    return floats.astype(DOUBLE, copy=False).tobytes()


def unpack_floats(packed: bytes) -> Floats:
    return np.frombuffer(packed, DOUBLE)


def pack_record(result: Result, ids: NameIds) -> bytes:
    """All of a result that has no column of its own."""
    sent = result.propagation
    record = [
        pack_floats(sent.messages),
        None if sent.carried_in is None else pack_floats(sent.carried_in),
        pack_floats(sent.carried_out),
        sent.log_evidence,
        sent.impossible,
        sent.chosen,
        sent.scores,
        result.elapsed,
        result.target,
        {ids[name]: value for name, value in result.values.items()},
        {ids[name]: finding for name, finding in result.findings.items()},
        result.outside,
        sent.waited,
        sent.silent,
        result.standing and _plain_standing(result.standing),
        [attrs.astuple(attrs.evolve(it, source=private(it.source))) for it in result.changes],
    ]
    packed: bytes = msgpack.packb(record, default=_plain, unicode_errors="replace")
    return packed


def unpack_result(
    layout: BeliefLayout, names: Mapping[int, str], row: Sequence[Any], events: tuple[Event, ...]
) -> Result:
    """`row` holds the columns of `frames`, then `beliefs` and `record`."""
    frame, source, time, interpretation, advice, rule, beliefs, record = row
    fields = msgpack.unpackb(record, use_list=False, strict_map_key=False)
    messages, carried_in, carried_out, *outcome, elapsed, target, values, findings, outside = fields[:12]
    waited, silent, standing, changes = fields[12:] or ((), (), None, ())  # version 1 lacks these
    log_evidence, impossible, chosen, scores = outcome
    propagation = Propagation(
        unpack_floats(beliefs),
        unpack_floats(messages),
        None if carried_in is None else unpack_floats(carried_in),
        unpack_floats(carried_out),
        log_evidence,
        impossible,
        chosen,
        scores,
        waited,
        silent,
    )
    return Result(
        frame=frame,
        source=source,
        time=time,
        beliefs=layout.named(propagation.beliefs),
        interpretation=interpretation,
        advice=advice,
        target=target,
        rule=rule,
        values={names[at]: _rich(value) if type(value) is dict else value for at, value in values.items()},
        findings={names[at]: it if type(it) is int else np.array(it) for at, it in findings.items()},
        outside=outside,
        elapsed=elapsed,
        propagation=propagation,
        events=events,
        changes=tuple(Change(*change) for change in changes),
        standing=standing and _rich_standing(*standing),
    )


def _plain_standing(standing: Standing) -> list[Any]:
    def plain(moment: Moment | None) -> object:
        return moment and (moment.frame, moment.time, private(moment.source))

    spells = {at: (plain(it.since), plain(it.lapsed), it.in_force) for at, it in standing.spells.items()}
    return [plain(standing.now), spells, standing.rule, plain(standing.since)]


def _rich_standing(now: Any, spells: Mapping[int, Any], rule: int | None, since: Any) -> Standing:
    read = {at: Spell(Moment(*it[0]), it[1] and Moment(*it[1]), it[2]) for at, it in spells.items()}
    return Standing(Moment(*now), read, rule, Moment(*since))


def _plain(value: object) -> object:
    match value:
        case Region():
            return {"r": (value.x0, value.y0, value.x1, value.y1)}
        case Likelihood():
            return {"l": value.weights}
        case Uncertain():
            return {"u": (value.value, value.spread)}
        case np.ndarray() | np.generic():
            return value.tolist()
        case int():  # past 64 bits
            return float(value)
    raise TypeError(f"a trace cannot hold a value of type {type(value).__name__}")


def _rich(tagged: dict[str, Any]) -> object:
    if "r" in tagged:
        return Region(*tagged["r"])
    return Likelihood(tagged["l"]) if "l" in tagged else Uncertain(*tagged["u"])
