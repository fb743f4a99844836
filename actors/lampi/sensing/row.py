"""A frame that was measured elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.model.rules import Values
from lampi.sensing.event import Event
from lampi.sensing.frame import Frame

_NO_PICTURE = np.zeros((1, 1, 3), np.uint8)


@attrs.frozen(eq=False, slots=False)
class Row(Frame):
    """A row of a table, or a frame of a trace. It has values in place of a picture."""

    values: Values = attrs.field(factory=dict)
    candidates: Mapping[str, Sequence[Values]] = attrs.field(factory=dict)
    """By the extractor that gave them, the values of each candidate, and last those of finding none."""
    outside: Mapping[str, Any] = attrs.field(factory=dict)
    """By node, the evidence that did not come from the picture."""
    events: tuple[Event, ...] = ()
    thumbnail: bytes | None = None
    """As the trace held it."""

    @classmethod
    def of(cls, index: int, time: float, source: str, cut: bool, values: Values) -> "Row":
        return cls(_NO_PICTURE, index, time, source, cut=cut, has_picture=False, values=values)
