"""How boxes are joined into objects: the part of a network that association reads."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from lampi.errors import InvalidNetwork
from lampi.model.table import Floats

_LARGEST = 1e15


def _within(low: float, high: float) -> Callable[[object, Any, Any], None]:
    def check(_: object, field: Any, value: Any) -> None:
        if not (isinstance(value, float | int) and low <= value <= high):
            raise InvalidNetwork(f"{field.name} must be a number from {low:g} to {high:g}, got {value!r:.60}")

    return check


def _sides(given: Iterable[float]) -> tuple[float, ...]:
    return tuple(given)


def _four_sides(_: object, field: Any, value: tuple[float, ...]) -> None:
    if len(value) != 4:
        raise InvalidNetwork(f"{field.name} must have a number for each of the four sides, got {value!r:.60}")
    for side in value:
        _within(-0.4, 0.4)(_, field, side)


@attrs.frozen
class Detector:
    """What is known about one detector's boxes."""

    logits: bool = False
    """Whether its scores are log-odds, and not probabilities."""
    slope: float = attrs.field(default=1.0, validator=_within(-_LARGEST, _LARGEST))
    offset: float = attrs.field(default=0.0, validator=_within(-_LARGEST, _LARGEST))
    """A box is real with the log-odds of its score, times `slope`, plus `offset`."""
    noise: float = attrs.field(default=0.07, validator=_within(0.001, 1))
    """The usual error of a sure box's sides, in box sizes."""
    bias: tuple[float, ...] = attrs.field(default=(0.0,) * 4, converter=_sides, validator=_four_sides)
    """The usual shift of its left, top, right and bottom sides, rightwards or down, in box sizes."""
    recall: float = attrs.field(default=0.5, validator=_within(0, 0.99))
    """The share that it finds of the true objects that any detector finds."""

    @functools.cached_property
    def numbers(self) -> Floats:
        """The fields up to `bias`, for a kernel."""
        return np.array([self.logits, self.slope, self.offset, self.noise, *self.bias], float)

    @classmethod
    def unlearned(cls, lowest: float, highest: float) -> "Detector":
        """A detector of which only the range of its scores is known."""
        return cls(logits=bool(lowest < 0 or highest > 1))


@attrs.frozen
class Tracking:
    """The settings of association."""

    patience: float = attrs.field(default=2.0, validator=_within(0, 3600))
    """The longest time in seconds for which an unseen object is looked for."""
    least_belief: float = attrs.field(default=0.1, validator=_within(0, 1))
    """An unseen object that is believed less than this has ended, unless it is found again."""
    detectors: Mapping[str, Detector] = attrs.field(factory=dict)
