"""What the network believes, for an extractor that decides by it whether or where to look."""

from collections.abc import Mapping


class BeliefsSoFar(dict[str, Mapping[str, float]]):
    """Probabilities by node and state, as in `Result.beliefs`, before the asking extractor has looked.

    They follow from the earlier frames, from outside evidence, and from the extractors that do not need them.
    """
