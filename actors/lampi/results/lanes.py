"""One lane of a crowd as an ordinary result: that of the whole frame, or that of one object."""

from collections.abc import Container, Iterator
from typing import Any

import attrs

from lampi.model.bins import Bins
from lampi.model.model import TARGET, Model
from lampi.model.objects import NOBODY
from lampi.model.rules import Values
from lampi.results.advice import believing, said_by
from lampi.results.crowd import Crowd
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.sensing.event import Event

_OF_ONE_LANE = ("outside", "impossible")


def lane_fields(crowd: Crowd, lane: int) -> dict[str, Any]:
    """The fields of a `Result` that differ from lane to lane, but for its events and the rules' verdict."""
    values = crowd.values.of_lane(lane)
    target = values.get(TARGET)
    return {
        "target": None if target is None else (target.x, target.y),
        "values": values,
        "findings": crowd.findings.of_lane(crowd.layout.model.nodes, lane),
        **believing(crowd.layout, crowd.lanes.of_lane(lane)),
    }


def of_object(result: Result, object_id: int) -> Result | None:
    """The frame as it is for one object, or None if association has no such object in it."""
    crowd = result.crowd
    if crowd is None or object_id not in crowd.values.ids:
        return None
    lane, model = crowd.values.ids.index(object_id), crowd.layout.model
    fields, events = lane_fields(crowd, lane), [it for it in result.events if it.kind not in _OF_ONE_LANE]
    events += beyond_bins(model, fields["values"], result.outside)
    if lane in crowd.lanes.impossible:
        events.append(Event("impossible", result.source, crowd.lanes.impossible[lane]))
    assert result.standing
    standing = result.standing.of_object(object_id)
    return attrs.evolve(
        result,
        **fields,
        **said_by(model.rules, standing.rule),
        object=object_id,
        events=tuple(events),
        changes=tuple(change for change in result.changes if change.object == object_id),
        standing=standing,
    )


def owner(layout: BeliefLayout, result: Result, node: str | None) -> int | None:
    """Whose lane holds the result's belief in this node: an object's, or NOBODY's. None is the scene."""
    if result.crowd is None or layout.resolve(node) not in layout.of_each:
        return None
    return result.crowd.best_id if result.object is None else result.object


def speaker(layout: BeliefLayout, result: Result, node: str | None = None) -> int | None:
    """The object that the result's belief in this node is about. None if it is the scene, or nobody."""
    who = owner(layout, result, node)
    return None if who == NOBODY else who


def beyond_bins(model: Model, values: Values, outside: Container[str]) -> Iterator[Event]:
    """An event for each measurement that lay beyond its node's bins. The nodes in `outside` took none."""
    for node in model.binned:
        value = values.get(node.reads)
        assert isinstance(node.bins, Bins)
        if isinstance(value, int | float) and not node.bins.covers(value) and node.name not in outside:
            yield Event("outside", node.name, f"{value:.4g} is beyond the bins; took the end bin")
