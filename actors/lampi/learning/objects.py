"""What a dataset knows of its rows when they are tracked objects."""

import attrs
import numpy as np

from lampi.inference.candidates import highest_in_each_frame
from lampi.model.table import Floats
from lampi.tables.cases import Ints, Mask


@attrs.frozen(eq=False)
class Lives:
    """Each frame has a row for each object, and a last one for nobody."""

    nodes: frozenset[str]
    """Those of the split network that stand for each object."""
    existence: str
    least_belief: float
    have_own_labels: bool
    """Whether true boxes or rows of labels are about single objects."""
    life: Ints
    is_seen: Mask
    is_nobody: Mask

    def rows(self, rows: Mask) -> "Lives":
        return attrs.evolve(
            self, life=self.life[rows], is_seen=self.is_seen[rows], is_nobody=self.is_nobody[rows]
        )

    def found(self, frame: Ints) -> Mask:
        """The rows that an untracked run would have: what was seen, or else nobody."""
        return self.is_seen | (self.is_nobody & (np.bincount(frame, self.is_seen) == 0)[frame])

    def one_found(self, frame: Ints) -> Mask:
        """The first of those in each frame, which has the scene's labels."""
        found = np.flatnonzero(self.found(frame))
        return np.isin(np.arange(len(frame)), found[np.diff(frame[found], prepend=-1) > 0])

    def listed(self, existence: Floats) -> Mask:
        return (self.is_seen | (existence >= self.least_belief)) & ~self.is_nobody

    def best(self, existence: Floats, frame: Ints) -> Ints:
        """The row that speaks for each frame in a run."""
        return highest_in_each_frame(np.where(self.listed(existence), existence, self.is_nobody - 2.0), frame)
