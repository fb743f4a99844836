"""What the node tasks said in one frame, in a form that can be stored and read without numba."""

import attrs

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
