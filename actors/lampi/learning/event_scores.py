"""How well the decisions in a sequence find its events."""

import attrs
import numpy as np

from lampi.model.table import Floats
from lampi.tables.cases import Ints, Mask


@attrs.frozen
class EventScores:
    """An event is a run of labelled frames in one state. Of two states, only the first makes events."""

    events: int
    missed: int
    """True events in which no frame was decided rightly."""
    false: int
    """Decided events in which no frame truly had that state."""
    delay: float | None
    """Mean seconds from a true event's first frame to its first right decision. Missed events are left out,
    and so are those that were already going on when their sequence began."""
    changes: int
    """How often the decision changed within a sequence."""


def event_scores(decided: Ints, truth: Ints, elapsed: Floats, states: int) -> EventScores:
    """The arrays have an entry for every frame. `truth` is -1 where there is no label."""
    starts, known = np.isnan(elapsed), truth >= 0
    changes = int(np.count_nonzero(_begins(decided, starts) & ~starts))
    opens = np.diff(starts.cumsum()[known], prepend=-1) != 0
    decided, truth, clock = decided[known], truth[known], np.nan_to_num(elapsed).cumsum()[known]
    counted = range(1 if states == 2 else states)
    true_firsts, true_hits = _runs(truth, opens, decided == truth, counted)
    _, decided_hits = _runs(decided, opens, decided == truth, counted)
    timed = (true_hits >= 0) & ~opens[true_firsts]
    delays = clock[true_hits[timed]] - clock[true_firsts[timed]]
    missed, false = (int(np.count_nonzero(hits < 0)) for hits in (true_hits, decided_hits))
    return EventScores(
        len(true_firsts), missed, false, float(delays.mean()) if len(delays) else None, changes
    )


def _begins(states: Ints, starts: Mask) -> Mask:
    return starts | (np.diff(states, prepend=-2) != 0)


def _runs(states: Ints, starts: Mask, right: Mask, counted: range) -> tuple[Ints, Ints]:
    """The first frame of each run in a counted state, and its first frame that is right, or -1."""
    firsts = np.flatnonzero(_begins(states, starts))
    hits = np.minimum.reduceat(np.where(right, np.arange(len(states)), len(states)), firsts)
    kept = np.isin(states[firsts], counted)
    return firsts[kept], np.where(hits < len(states), hits, -1)[kept]
