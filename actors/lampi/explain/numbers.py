"""Which numbers matter: the table entries that a belief is most sensitive to, and changes that flip it.

When an entry changes, the others in its row are scaled in proportion.
"""

import attrs

from lampi.errors import InputError
from lampi.explain.entries import Entries, Entry, EntryFlip
from lampi.explain.history import MOST_FRAMES, earlier_frames
from lampi.explain.messages import connected
from lampi.explain.tipping import boundaries
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.store.reader import TraceReader

USUAL_COUNT = 8


@attrs.frozen
class Numbers:
    """The table entries that matter most to the belief in one state of a node."""

    node: str
    state: str
    belief: float
    decision: str
    threshold: float | None
    """The nearest at which a rule changes the decision. With None, the most believed state decides."""
    entries: tuple[Entry, ...]
    """The steepest first, and only one from a row."""
    flips: tuple[EntryFlip, ...]
    """The smallest first."""
    frames: int
    """How many frames were solved again, with this one."""
    replayed_belief: float
    """It differs from `belief` only if frames before those still matter."""


def numbers(
    layout: BeliefLayout, trace: TraceReader | None, result: Result, node: str | None, count: int
) -> Numbers:
    if count < 1:
        raise InputError(f"the number of entries to list must be at least 1, got {count}")
    if not (limits := boundaries(layout, result, node)):
        raise InputError(f"node {layout.resolve(node)!r} has one state, so no number can change its belief")
    name = limits[0].node
    recorded = result.propagation.beliefs[layout.spans[name]]
    nearest = max(limits, key=lambda it: float(it.normal @ recorded))
    earlier = [] if trace is None else earlier_frames(trace, result, connected(layout, name), MOST_FRAMES - 1)
    state = layout.nodes[name].index(nearest.state)
    tables = Entries(layout, name, state, [*earlier, result])
    return Numbers(
        name,
        nearest.state,
        recorded.item(state),
        nearest.within,
        nearest.threshold,
        tuple(map(tables.entry, tables.steepest()[:count])),
        tuple(tables.flips(limits)),
        len(earlier) + 1,
        tables.replay.belief.item(state),
    )
