"""What one detector found in one frame."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.model.table import Floats

MOST_BOXES = 2000
"""The most boxes that one detector may give for a frame."""


@attrs.frozen(eq=False)
class Boxes:
    """Boxes side by side: each field has an entry for every box."""

    corners: Floats
    """A row of x0, y0, x1, y1 for each box, in fractions of the frame. A box may reach outside it."""
    scores: Floats
    """On the detector's own scale, where higher is surer; NaN if it gives none."""
    kinds: tuple[str, ...] | None = None
    """The name of each box's class."""
    ids: NDArray[np.int64] | None = None
    """The user's own track ids, which take the place of association; -1 for a box that has none."""

    def __len__(self) -> int:
        return len(self.corners)
