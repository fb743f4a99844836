"""How boxes are joined into objects: the part of a network that association reads."""

from collections.abc import Mapping

import attrs


@attrs.frozen
class Detector:
    """What is known about one detector's boxes."""

    logits: bool = False
    """Whether its scores are log-odds, and not probabilities."""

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
