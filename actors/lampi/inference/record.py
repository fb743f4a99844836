"""What the node tasks said in one frame, in a form that can be stored and read without numba."""

from collections.abc import Iterable, Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.model.node import Finding
from lampi.model.table import Floats


@attrs.frozen
class Slot:
    """One message that is sent in every frame: who sends it, what it is about, and where its numbers lie."""

    sender: str
    receiver: str
    kind: str
    """"lambda" (to a parent), "pi" (to a child), "carried" (from the frame before) or "clique"."""
    over: tuple[str, ...]
    """The nodes whose states index the message, the first changing slowest."""
    start: int
    size: int
    tick: int
    """Logical time: one more than the latest message that this one was computed from."""


@attrs.frozen(eq=False)
class Propagation:
    """One frame's inference. Shared leaves appear as their copies."""

    beliefs: Floats
    """The posterior of every node of `model.split`, end to end in declared order."""
    messages: Floats
    """Natural logarithms, each message up to an added constant, laid out by the slots.

    It is empty if the compiled engine did the work, since that sends no messages.
    """
    carried_in: Floats | None
    """Logarithms of the joint belief about each tree's linked nodes in the frame before; None at first."""
    carried_out: Floats
    """What the next frame receives as `carried_in`; empty if no node is linked."""
    log_evidence: float
    impossible: str | None = None
    """Names the findings if they cannot all hold. The beliefs are then the prediction alone."""
    chosen: int = 0
    """The candidate that all of this is about: the one most believed to be in the subject's first state."""
    scores: tuple[float, ...] = ()
    """That belief for each candidate, when there were several."""
    waited: tuple[float, ...] = ()
    """For each witness with a renewal time, the seconds from its last finding to this frame."""
    silent: tuple[float, ...] = ()
    """The same after this frame: 0 for those that had a finding in it."""
    afresh: tuple[str, ...] = ()
    """The linked nodes that have no past although the frame has one: those of an object that is new."""


@attrs.frozen(eq=False)
class LaneFindings:
    """The findings of a frame's objects, with a row for each node and a lane for each object."""

    codes: NDArray[np.int16]
    """The position of the state that was observed, or -1."""
    soft: Mapping[tuple[int, int], Floats]
    """The likelihoods, by row and lane."""

    def of_lane(self, names: Iterable[str], lane: int) -> dict[str, Finding]:
        found: dict[str, Finding] = {}
        for row, (name, code) in enumerate(zip(names, self.codes[:, lane].tolist(), strict=True)):
            if code >= 0 or (row, lane) in self.soft:
                found[name] = code if code >= 0 else self.soft[row, lane]
        return found

    def without(self, rows: Iterable[bool], lanes: Iterable[int]) -> "LaneFindings":
        """In these lanes, the nodes that are flagged in `rows` lose their findings."""
        hidden = np.zeros(self.codes.shape, bool)
        hidden[np.ix_(list(rows), list(lanes))] = True
        kept = {place: it for place, it in self.soft.items() if not hidden[place]}
        return LaneFindings(np.where(hidden, -1, self.codes), kept)


@attrs.frozen(eq=False)
class Lanes:
    """The propagations of a frame's objects side by side: the last axis of each array is the lane.

    The scene's nodes have the same numbers in every lane.
    """

    beliefs: Floats
    messages: Floats
    carried_in: Floats | None
    carried_out: Floats
    log_evidence: Floats
    waited: Floats
    silent: Floats
    is_new: NDArray[np.bool_]
    impossible: Mapping[int, str]
    own_links: tuple[str, ...]
    """The linked nodes that stand for each object, and so start afresh in a new lane."""

    def of_lane(self, lane: int) -> Propagation:
        has_past = self.carried_in is not None
        return Propagation(
            self.beliefs[:, lane],
            self.messages[:, lane],
            None if self.carried_in is None else self.carried_in[:, lane],
            self.carried_out[:, lane],
            self.log_evidence.item(lane),
            self.impossible.get(lane),
            waited=tuple(self.waited[:, lane].tolist()) if has_past else (),
            silent=tuple(self.silent[:, lane].tolist()),
            afresh=self.own_links if has_past and self.is_new[lane] else (),
        )
