"""How the objects of one frame are packed into its record. See docs/trace-file.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lampi.inference.record import LaneFindings, Lanes
from lampi.results.crowd import Crowd
from lampi.results.layout import BeliefLayout
from lampi.sensing.boxes import Boxes
from lampi.sensing.object_values import ObjectValues
from lampi.store.packing import NameIds, pack_floats, rich_value, rich_values, unpack_floats

_CODE = np.dtype("<i2")


def plain_crowd(crowd: Crowd, ids: NameIds) -> list[Any]:
    values, lanes = crowd.values, crowd.lanes
    arrays = lanes.beliefs, lanes.messages, lanes.carried_in, lanes.carried_out, lanes.waited, lanes.silent
    detections = {
        name: (pack_floats(it.corners), pack_floats(it.scores), it.kinds, it.ids, values.matches[name])
        for name, it in values.detections.items()
    }
    return [
        [
            values.ids,
            pack_floats(values.corners),
            values.size,
            {ids[name]: value for name, value in values.common.items()},
            {ids[name]: column for name, column in values.columns.items()},
            values.targets,
            detections,
        ],
        [crowd.findings.codes.astype(_CODE).tobytes(), [(*at, it) for at, it in crowd.findings.soft.items()]],
        [
            [None if array is None else pack_floats(array) for array in arrays],
            pack_floats(lanes.log_evidence),
            lanes.is_new,
            lanes.impossible,
            lanes.own_links,
        ],
    ]


def rich_crowd(
    layout: BeliefLayout, names: Mapping[int, str], values: Any, findings: Any, lanes: Any
) -> Crowd:
    measured = _rich_values(names, *values)
    count, (codes, soft) = len(measured.ids), findings
    read = LaneFindings(
        np.frombuffer(codes, _CODE).reshape(len(layout.model.nodes), count),
        {(row, lane): np.array(likelihood) for row, lane, likelihood in soft},
    )
    return Crowd(layout, measured, read, _rich_lanes(count, *lanes))


def _rich_values(
    names: Mapping[int, str],
    ids: Any,
    corners: bytes,
    size: Any,
    common: Any,
    columns: Any,
    targets: Any,
    detections: Any,
) -> ObjectValues:
    return ObjectValues(
        list(ids),
        unpack_floats(corners).reshape(len(ids) - 1, 4),
        size,
        rich_values(common, names),
        {names[at]: list(map(rich_value, column)) for at, column in columns.items()},
        targets,
        {name: _rich_boxes(*stored[:4]) for name, stored in detections.items()},
        {name: np.array(stored[4], np.int64) for name, stored in detections.items()},
    )


def _rich_boxes(corners: bytes, scores: bytes, kinds: Any, ids: Any) -> Boxes:
    given = None if ids is None else np.array(ids, np.int64)
    return Boxes.unchecked(unpack_floats(corners).reshape(-1, 4), unpack_floats(scores), kinds, given)


def _rich_lanes(
    count: int, arrays: Any, log_evidence: bytes, is_new: Any, impossible: Any, links: Any
) -> Lanes:
    read: list[Any] = [None if it is None else unpack_floats(it).reshape(-1, count) for it in arrays]
    beliefs, messages, carried_in, carried_out, waited, silent = read
    evidence, new = unpack_floats(log_evidence), np.array(is_new, bool)
    return Lanes(beliefs, messages, carried_in, carried_out, evidence, waited, silent, new, impossible, links)
