"""The objects that are being followed in a frame."""

import functools
from collections.abc import Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.model.table import Floats

Ints = NDArray[np.int64]


@attrs.frozen(eq=False, slots=False)
class Objects:
    """Every object that association proposes, side by side: each array has an entry for every object.

    An extractor with a parameter of this type runs once per frame, and returns a value for each object.
    """

    ids: Ints
    corners: Floats
    """A row of x0, y0, x1, y1 for each object, in fractions of the frame. An unseen object's is predicted."""
    velocity: Floats
    """How fast the centre moves across and down, in fractions of the frame per second."""
    seen: NDArray[np.bool_]
    age: Floats
    """The seconds since it was first seen."""
    unseen: Floats
    """The seconds since it was last seen."""
    kinds: tuple[str | None, ...]
    matches: Mapping[str, Ints]
    """By detector, the position of the object's box, or -1. A detector that did not look is left out."""
    scores: Mapping[str, Floats]
    """By detector, the score of that box, or NaN."""
    time: float
    size: tuple[int, int]
    """The frame's width and height in pixels."""
    sureness: Floats
    """From 0 to 1, how sure the detectors have lately been of it. This is not the network's belief."""
    surprise: Floats
    """How far its last few boxes were from their predictions, as a mean square of standard deviations."""
    tracks: Floats
    """Association's own memory of each object."""
    next_id: int
    last_look: "Objects | None" = None
    """What these were predicted from, if the detectors were skipped in this frame."""

    def later(self, time: float) -> "Objects":
        """Moved on to a frame in which no detector was called. All else stays as it was at the last look."""
        step = time - self.time
        corners = self.corners + np.tile(self.velocity, 2) * step
        return attrs.evolve(
            self, corners=corners, age=self.age + step, matches={}, scores={}, time=time, last_look=self
        )

    @functools.cached_property
    def standing(self) -> Floats:
        """How well established each object is, from 0 to 1: sure, followed for a second, and lately seen."""
        return self.sureness * np.minimum(self.age - self.unseen + 0.1, 1) / (1 + self.unseen)

    def __len__(self) -> int:
        return len(self.ids)
