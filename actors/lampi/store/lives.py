"""The index of a trace's objects."""

from collections.abc import Mapping
from typing import NamedTuple

from lampi.results.crowd import Crowd


class Life(NamedTuple):
    """The frames in which one object was followed. An id that the user gave may have several lives."""

    object: int
    first: int
    last: int
    peak: float
    """The highest belief that it was real."""


def prolonged(alive: Mapping[int, Life], crowd: Crowd, frame: int) -> dict[int, Life]:
    """The lives that go on in this frame, by id."""
    lives = {}
    for who, is_new, belief in zip(
        crowd.values.ids[:-1], crowd.lanes.is_new.tolist(), crowd.existence.tolist(), strict=False
    ):
        old = Life(who, frame, frame, belief) if is_new else alive[who]
        lives[who] = Life(who, old.first, frame, max(old.peak, belief))
    return lives
