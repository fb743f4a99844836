"""A frame that was measured elsewhere."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from lampi.model.rules import Values
from lampi.sensing.frame import Frame

_NO_PICTURE = np.zeros((1, 1, 3), np.uint8)


@attrs.frozen(eq=False, slots=False)
class Row(Frame):
    """A row of a table. It has values in place of a picture, so no extractor sees it."""

    values: Values = attrs.field(factory=dict)
    candidates: Mapping[str, Sequence[Values]] = attrs.field(factory=dict)
    """By detector, the values of each of its boxes, and last those of an object that it did not see."""

    @classmethod
    def of(cls, index: int, time: float, source: str, cut: bool, values: Values) -> "Row":
        return cls(_NO_PICTURE, index, time, source, cut=cut, values=values)
