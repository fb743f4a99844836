"""A trace as the rows of a table."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lampi.explain.hindsight import most_probable_sequence
from lampi.files import Kind, StrPath
from lampi.model.node import Node
from lampi.model.rules import Values
from lampi.results.file import RecordWriter, writing_records
from lampi.results.result import Result
from lampi.results.wording import jsonable
from lampi.store.reader import TraceReader


def frame_records(
    trace: TraceReader, results: Iterable[Result], node: str | None, most_probable: bool, features: bool
) -> Iterator[dict[str, Any]]:
    """The lines of a results file, with the most probable states and the measured values if asked for."""
    layout = trace.layout
    shown = layout.reported if node is None else [layout.resolve(node)]
    sequence = most_probable_sequence(trace) if most_probable else None
    model, is_table = trace.model, trace.header.get("table", False)
    columns = [it for it in model.nodes.values() if is_table and not (it.link or it.name == model.subject)]
    measured = {it.reads: it for it in [it for it in model.nodes.values() if it.feature] or columns}
    own = {name: it for name, it in measured.items() if it.name in model.each_object}
    for result in results:
        record = result.as_record()
        record["beliefs"] = {name: layout.belief(result.propagation.beliefs, name) for name in shown}
        if sequence is not None:
            if result.frame not in sequence:  # recorded since the export began
                return
            record["most_probable"] = {name: sequence[result.frame][name] for name in shown}
        if features:
            record["features"] = _features(measured, result.values)
        if result.crowd and (node or features):
            lane_of = {who: lane for lane, who in enumerate(result.crowd.values.ids)}
            for listed, each in zip(record["objects"], result.objects, strict=True):
                beliefs = result.crowd.lanes.beliefs[:, lane_of[each.id]]
                listed["beliefs"] = {it: layout.belief(beliefs, it) for it in shown if it in layout.of_each}
                listed |= {"features": _features(own, each.values)} if features else {}
        yield record


def _features(nodes: Mapping[str, Node], values: Values) -> dict[str, Any]:
    return {name: jsonable(node.value_in(values)) for name, node in nodes.items()}


def print_table(records: Iterable[dict[str, Any]], as_json: bool) -> None:
    """Print CSV or, with `as_json`, JSON Lines."""
    writer = RecordWriter(sys.stdout, None if as_json else ",")
    for record in records:
        writer.add(record)


def write_table(records: Iterable[dict[str, Any]], path: StrPath, kind: Kind, overwrite: bool) -> None:
    with writing_records(path, kind, overwrite) as writer:
        for record in records:
            writer.add(record)
