"""The layout of a trace file, and how a result is packed into it. See docs/trace-file.md."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import msgpack
import numpy as np

from lampi.inference.record import Propagation
from lampi.results.events import Change, Moment, Spell, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.crowds import plain_crowd, rich_crowd
from lampi.store.packing import NameIds, pack_floats, plain_value, rich_values, unpack_floats
from lampi.store.privacy import private

APPLICATION_ID = int.from_bytes(b"LMPI")
VERSION = 3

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
CREATE TABLE lives (
    object INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, peak REAL NOT NULL,
    PRIMARY KEY (object, first)
);
CREATE INDEX events_by_frame ON events (frame);
CREATE INDEX trouble_by_frame ON events (frame) WHERE {IS_TROUBLE};
"""

_MOST_RECORD_BYTES = 2**30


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
        sent.afresh,
        [{ids[name]: value for name, value in values.items()} for values in result.candidates],
        result.crowd and plain_crowd(result.crowd, ids),
    ]
    packed: bytes = msgpack.packb(record, default=plain_value, unicode_errors="replace")
    return zlib.compress(packed, 1) if result.crowd else packed  # objects repeat one another's messages


def unpack_result(
    layout: BeliefLayout, names: Mapping[int, str], row: Sequence[Any], events: tuple[Event, ...]
) -> Result:
    """`row` holds the columns of `frames`, then `beliefs` and `record`."""
    frame, source, time, interpretation, advice, rule, beliefs, record = row
    fields = msgpack.unpackb(
        _inflated(record) if layout.model.objects else record, use_list=False, strict_map_key=False
    )
    messages, carried_in, carried_out, *outcome, elapsed, target, values, findings, outside = fields[:12]
    waited, silent, standing, changes = fields[12:16] or ((), (), None, ())  # version 1 lacks these
    afresh, candidates, crowd = fields[16:] or ((), (), None)  # and version 2 these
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
        afresh,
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
        values=rich_values(values, names),
        findings={names[at]: it if type(it) is int else np.array(it) for at, it in findings.items()},
        outside=outside,
        elapsed=elapsed,
        propagation=propagation,
        events=events,
        changes=tuple(Change(*change) for change in changes),
        standing=standing and _rich_standing(*standing),
        candidates=tuple(rich_values(each, names) for each in candidates),
        crowd=crowd and rich_crowd(layout, names, *crowd),
    )


def _inflated(record: bytes) -> bytes:
    return zlib.decompressobj().decompress(record, _MOST_RECORD_BYTES)


def _plain_standing(standing: Standing) -> list[Any]:
    def plain(moment: Moment | None) -> object:
        return moment and (moment.frame, moment.time, private(moment.source))

    spells = {at: (plain(it.since), plain(it.lapsed), it.in_force) for at, it in standing.spells.items()}
    objects = {who: _plain_standing(standing.of_object(who)) for who in standing.objects}
    return [plain(standing.now), spells, standing.rule, plain(standing.since), objects]


def _rich_standing(
    now: Any, spells: Mapping[int, Any], rule: int | None, since: Any, objects: Any = None
) -> Standing:
    read = {at: Spell(Moment(*it[0]), it[1] and Moment(*it[1]), it[2]) for at, it in spells.items()}
    own = {who: _rich_standing(*each) for who, each in (objects or {}).items()}
    return Standing(Moment(*now), read, rule, Moment(*since), own)
