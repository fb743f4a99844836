"""Everything that is known about one frame: what a run yields and a trace stores."""

from collections.abc import Mapping
from typing import Any

import attrs

from lampi.inference.record import Propagation
from lampi.model.node import Finding
from lampi.model.rules import Beliefs, Values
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

    def as_record(self) -> dict[str, Any]:
        """The line of a results file."""
        return {
            "frame": self.frame,
            "source": self.source,
            "time": self.time,
            "beliefs": {node: dict(belief) for node, belief in self.beliefs.items()},
            "interpretation": self.interpretation,
            "advice": self.advice,
            "target": None if self.target is None else list(self.target),
        }
