"""What is believed of every object in one frame."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from lampi.inference.arrays import Flags
from lampi.inference.candidates import best_candidates
from lampi.inference.record import LaneFindings, Lanes
from lampi.model.model import Model
from lampi.model.objects import SEEN, Count
from lampi.model.rules import Beliefs, Condition, Rule, Values
from lampi.model.table import Floats
from lampi.results.layout import BeliefLayout
from lampi.sensing.object_values import ObjectValues
from lampi.sensing.region import Region

BELIEVED = 0.5


@attrs.frozen(eq=False, slots=False)
class Crowd:
    """A lane for each object that association proposes, and a last one for nobody."""

    layout: BeliefLayout
    values: ObjectValues
    findings: LaneFindings
    lanes: Lanes

    @functools.cached_property
    def existence(self) -> Floats:
        """The belief that each is real."""
        return self.lanes.beliefs[self.layout.existence]

    @functools.cached_property
    def is_listed(self) -> Flags:
        """Whether each is in the result: it was seen, or it is still believed enough."""
        listed = (self.existence >= self.layout.model.tracking.least_belief) | self.values.columns[SEEN]
        listed[-1] = False
        return listed

    @functools.cached_property
    def listed(self) -> list[int]:
        return self.is_listed.nonzero()[0].tolist()

    @functools.cached_property
    def best(self) -> int:
        """The lane that speaks for the frame: that of the most believed object, or else nobody's."""
        if not self.listed:
            return len(self.values.ids) - 1
        beliefs = self.existence[self.is_listed]
        if self.lanes.impossible:
            log_evidence = self.lanes.log_evidence[self.is_listed]
            return self.listed[best_candidates(beliefs, log_evidence, np.zeros(len(beliefs), int)).item()]
        return self.listed[beliefs.argmax()]

    @property
    def best_id(self) -> int:
        return self.values.ids[self.best]

    def holds(self, rule: Rule) -> list[bool]:
        """Whether a rule's conditions hold in each lane. They never do of an object that has ended."""
        holding = self.is_listed.copy()
        holding[-1] = not self.listed
        for test in rule.when:
            holding &= self._passes(test)
        return holding.tolist()

    def _passes(self, test: Condition) -> Flags | list[bool]:
        if test.belief is None:
            return list(map(test.accepts, self.values.column(test.feature or "")))
        if test.belief[0] not in self.layout.spans:  # a shared leaf, which has no one belief
            return [False]
        return test.beliefs_pass(self.lanes.beliefs[self.layout.row(*test.belief)])


def counted(
    counts: Iterable[Count], values: ObjectValues, belief: Callable[[str, str], Floats]
) -> dict[str, int | bool]:
    """The value of each count, given the `belief` in a node's state in every lane."""
    found: dict[str, int | bool] = {}
    for count in counts:
        passing = np.all([belief(*claim)[:-1] > BELIEVED for claim in count.beliefs], axis=0)
        for feature in count.truths:
            passing &= np.array(
                [value == value and bool(value) for value in values.column(feature)[:-1]], bool
            )
        found[count.name] = bool(passing.any()) if count.wants_any else int(passing.sum())
    return found


def counted_in_rows(
    counts: Iterable[Count], values: ObjectValues, model: Model, beliefs: Mapping[str, Floats], rows: slice
) -> dict[str, int | bool]:
    """The same from the beliefs of a whole recording, by node, of which these `rows` are the frame's."""
    return counted(counts, values, lambda node, state: beliefs[node][rows, model.nodes[node].index(state)])


class TrackedObject:
    """One object in one frame. Its box is predicted if no detector has `seen` it."""

    __slots__ = ("_crowd", "_lane", "advice", "id", "interpretation")

    def __init__(self, crowd: Crowd, lane: int, rule: Rule) -> None:
        self._crowd, self._lane = crowd, lane
        self.id, self.interpretation, self.advice = crowd.values.ids[lane], rule.interpretation, rule.advice

    @property
    def box(self) -> Region:
        return Region(*self._crowd.values.corners[self._lane].tolist())

    @property
    def seen(self) -> bool:
        return self._crowd.values.columns[SEEN][self._lane]

    @property
    def belief(self) -> float:
        """The belief that it is real: that in the first state of the objects' subject."""
        return self._crowd.existence.item(self._lane)

    @property
    def beliefs(self) -> Beliefs:
        """By node, then state, for the nodes that stand for each object."""
        layout, beliefs = self._crowd.layout, self._crowd.lanes.beliefs[:, self._lane]
        return {node: layout.belief(beliefs, node) for node in layout.reported_of_each}

    @property
    def values(self) -> Values:
        """Its features, and the scene's."""
        return self._crowd.values.of_lane(self._lane)

    def as_record(self) -> Mapping[str, Any]:
        return {
            "id": self.id,
            "box": self._crowd.values.corners[self._lane].tolist(),
            "seen": self.seen,
            "beliefs": self.beliefs,
            "interpretation": self.interpretation,
            "advice": self.advice,
        }

    def __repr__(self) -> str:
        return f"<object {self.id}, believed {self.belief:.3f}, at {self.box}>"
