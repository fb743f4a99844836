"""Everything that is known about one frame: what a run yields and a trace stores."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from lampi.inference.record import Propagation
from lampi.model.node import Finding
from lampi.model.rules import Beliefs, Values, rule_at
from lampi.results.crowd import Crowd, TrackedObject
from lampi.results.events import Change, Standing
from lampi.sensing.event import Event


@attrs.frozen(eq=False)
class Result:
    """The beliefs and advice for one frame, and all that led to them."""

    frame: int
    source: str
    time: float
    beliefs: Beliefs
    """By node, then state. Leaves that only stand for a measurement are left out; see `propagation`."""
    interpretation: str | None = attrs.field(default=None, kw_only=True)
    advice: str | None = attrs.field(default=None, kw_only=True)
    target: tuple[float, float] | None
    rule: int | None = attrs.field(default=None, kw_only=True, repr=False)
    """The position of the rule that gave the advice."""
    values: Values = attrs.field(repr=False)
    """Every value that the plugins gave, the network's features, and `target`, `target.x`, `target.y`."""
    findings: Mapping[str, Finding] = attrs.field(repr=False)
    """The evidence that entered the network. A missing finding is left out."""
    outside: tuple[str, ...] = attrs.field(repr=False)
    """The nodes whose finding came from the caller or an evidence file, and not from a plugin."""
    elapsed: float | None = attrs.field(repr=False)
    """Seconds since the frame before; None in a first frame, after a cut and for stills."""
    propagation: Propagation = attrs.field(repr=False)
    events: tuple[Event, ...] = ()
    """What went wrong in this frame, or was out of the ordinary."""
    changes: tuple[Change, ...] = ()
    """The starts and ends of the rules' events that became known in this frame."""
    standing: Standing | None = attrs.field(default=None, repr=False)
    """What the rules remember for the next frame. Traces of version 1 do not have it."""
    candidates: Sequence[Values] = attrs.field(default=(), repr=False)
    """The values of every candidate, if there were several and they were not tracked."""
    crowd: Crowd | None = attrs.field(default=None, repr=False)
    """All that is known of the objects, if the run tracks them. The other fields are about the best one."""
    object: int | None = attrs.field(default=None, repr=False)
    """The id of the object that the other fields are about, in a trace of one object."""

    @property
    def objects(self) -> list[TrackedObject]:
        """The objects that were seen, or that are still believed to be there, oldest first."""
        if self.crowd is None or self.standing is None:
            return []
        crowd, standings, found = self.crowd, self.standing.objects, []
        for lane in crowd.listed:
            if self.object is None:
                standing = standings.get(crowd.values.ids[lane])
            elif crowd.values.ids[lane] == self.object:
                standing = self.standing
            else:
                continue
            rule = rule_at(crowd.layout.model.rules, standing and standing.rule)
            found.append(TrackedObject(crowd, lane, rule))
        return found

    def as_record(self) -> dict[str, Any]:
        """The line of a results file."""
        record = {
            "frame": self.frame,
            "source": self.source,
            "time": self.time,
            "beliefs": {node: dict(belief) for node, belief in self.beliefs.items()},
            "interpretation": self.interpretation,
            "advice": self.advice,
            "target": None if self.target is None else list(self.target),
        }
        return record | {"objects": [each.as_record() for each in self.objects]} if self.crowd else record
