"""Bins that turn a measurement into a state."""

import bisect
import itertools
import math
from collections.abc import Iterable

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InvalidNetwork
from lampi.model.values import Uncertain


def _edges(edges: Iterable[float]) -> tuple[float, ...]:
    return tuple(map(float, edges))


@attrs.frozen
class Bins:
    """Bin i holds edges[i] <= value < edges[i + 1]. A value beyond the outer edges takes the end bin."""

    edges: tuple[float, ...] = attrs.field(converter=_edges)

    def __attrs_post_init__(self) -> None:
        if len(self.edges) < 2 or not all(low < high for low, high in itertools.pairwise(self.edges)):
            raise InvalidNetwork(f"bin edges must be two or more rising numbers, got {list(self.edges)}")

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def names(self) -> tuple[str, ...]:
        """State names such as "0.1..0.25", with as few digits as keep them apart."""
        for digits in range(3, 18):
            edges = [f"{edge:.{digits}g}" for edge in self.edges]
            if len(set(edges)) == len(edges):
                break
        return tuple(f"{float(low):.15g}..{float(high):.15g}" for low, high in itertools.pairwise(edges))

    def index(self, value: float) -> int:
        return bisect.bisect_right(self.edges, value, 1, len(self.edges) - 1) - 1

    def indices(self, values: NDArray[np.float64]) -> NDArray[np.int16]:
        """`index` for a whole array."""
        return np.searchsorted(self.edges[1:-1], values, side="right").astype(np.int16)

    def covers(self, value: float) -> bool:
        return self.edges[0] <= value <= self.edges[-1]

    def likelihood(self, measured: Uncertain) -> list[float]:
        """The mean density of the measurement over each bin, with the tails folded into the end bins.

        If each bin's mass were not divided by its width, a vague measurement would favour the widest bin.
        """
        scale = measured.spread * math.sqrt(2)
        below = [0.5 * math.erfc((measured.value - edge) / scale) for edge in self.edges[1:-1]]
        masses = [high - low for low, high in itertools.pairwise([0.0, *below, 1.0])]
        widths = [high - low for low, high in itertools.pairwise(self.edges)]
        widest = max(filter(math.isfinite, widths), default=1.0)
        return [mass / min(width, widest) for mass, width in zip(masses, widths, strict=True)]
