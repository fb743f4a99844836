"""Events, as plain data: where they start and end, and what the rules remember between frames."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import attrs


class Moment(NamedTuple):
    frame: int
    time: float
    source: str


class Spell(NamedTuple):
    """A stretch of time in which one rule's conditions have held, but for gaps shorter than its `linger`."""

    since: Moment
    lapsed: Moment | None
    """The first frame of the gap, if the conditions do not hold at present."""
    in_force: bool


@attrs.frozen
class Change:
    """The start or the end of an event, which is a stretch of frames with one interpretation and advice.

    `frame` and `time` say when the state began or ended. That may be before the frame that announces it.
    """

    event: Literal["start", "end"]
    interpretation: str | None
    advice: str | None
    frame: int
    time: float
    source: str
    rule: int = attrs.field(repr=False)
    """The position of the rule that started the event, or that last kept it going."""
    cut_short: bool = attrs.field(default=False, repr=False)
    """Whether the recording or the object ended first. Only then is `frame` a part of the event."""
    object: int | None = None
    """The id of the object that it is about; None for the scene."""

    def as_record(self) -> dict[str, Any]:
        """The line of an events file."""
        return {
            "event": self.event,
            "interpretation": self.interpretation,
            "advice": self.advice,
            "object": self.object,
            "frame": self.frame,
            "time": self.time,
            "source": self.source,
        }


class Standing(NamedTuple):
    """How the rules stand after a frame."""

    now: Moment
    spells: Mapping[int, Spell]
    """By the position of the rule."""
    rule: int | None
    """The first rule that is in force."""
    since: Moment
    """When the present event began, or the last one ended."""
    objects: Mapping[int, "Standing"] = {}
    """By id, for the objects of which some rule holds or lingers. Their own `now` may be out of date."""

    def of_object(self, object_id: int) -> "Standing":
        own = self.objects.get(object_id)
        return (
            Standing(self.now, own.spells, own.rule, own.since)
            if own
            else Standing(self.now, {}, None, self.now)
        )
