"""How boxes are joined into objects: the part of a network that association reads."""

import functools
from collections.abc import Mapping

import attrs
import numpy as np

from lampi.model.table import Floats


@attrs.frozen
class Detector:
    """What is known about one detector's boxes."""

    logits: bool = False
    """Whether its scores are log-odds, and not probabilities."""
    slope: float = 1.0
    offset: float = 0.0
    """A box is real with the log-odds of its score, times `slope`, plus `offset`."""
    noise: float = 0.05
    """The usual error of a sure box's sides, in box sizes."""
    bias: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """The usual shift of its left, top, right and bottom sides, rightwards or down, in box sizes."""

    @functools.cached_property
    def numbers(self) -> Floats:
        return np.array([self.logits, self.slope, self.offset, self.noise, *self.bias], float)

    @classmethod
    def unlearned(cls, lowest: float, highest: float) -> "Detector":
        """A detector of which only the range of its scores is known."""
        return cls(logits=lowest < 0 or highest > 1)


@attrs.frozen
class Tracking:
    """The settings of association."""

    patience: float = 1.0
    """The longest time in seconds for which an unseen object is looked for."""
    least_belief: float = 0.1
    """An unseen object that is believed less than this has ended, unless it is found again."""
    detectors: Mapping[str, Detector] = attrs.field(factory=dict)
