"""A conditional probability table, kept as the counts and estimates that it comes from."""

import functools
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from lampi.errors import InvalidNetwork

Floats = NDArray[np.float64]

ROW_TOLERANCE = 0.011  # tables are typed, and saved by other tools, with as few as two decimals


def frozen_floats(values: ArrayLike | None) -> Floats | None:
    """A private read-only copy, so that a network cannot change once built."""
    if values is None:
        return None
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InvalidNetwork(f"expected rows of numbers, all of one length ({error})") from None
    array.flags.writeable = False
    return array


def array_field() -> Any:
    return attrs.field(default=None, converter=frozen_floats, eq=attrs.cmp_using(np.array_equal), hash=False)


@attrs.frozen(slots=False)
class Table:
    """P(node | parents): an axis for each parent in order, then one for the node's own states.

    `estimate` holds stated probabilities and `counts` the cases seen (equations 13-17); give either or
    both. With both, each row of the estimate is added to the counts as if it were `sample_size` cases.
    With counts and no `sample_size`, the estimate is ignored, and `smoothing` is added to every count so
    that an unseen state cannot veto a hypothesis.
    """

    estimate: Floats | None = array_field()
    counts: Floats | None = array_field()
    sample_size: float = 0.0
    smoothing: float = 1.0

    def __attrs_post_init__(self) -> None:
        arrays = [array for array in (self.estimate, self.counts) if array is not None]
        if not arrays:
            raise InvalidNetwork("a table needs probabilities or counts")
        for array in arrays:
            if array.ndim == 0 or array.size == 0 or array.shape != arrays[0].shape:
                raise InvalidNetwork("probabilities and counts must be rows of numbers, of one shape")
            if not (array.min() >= 0 and array.max() < np.inf):
                raise InvalidNetwork("a table's entries must be finite and not negative")
        if not (0 <= self.sample_size < np.inf and 0 <= self.smoothing < np.inf):
            raise InvalidNetwork("sample_size and smoothing must be finite and not negative")
        if self.estimate is None:
            if self.sample_size:
                raise InvalidNetwork("sample_size weighs stated probabilities, but none are given")
            return
        sums = self.estimate.sum(axis=-1).ravel()
        worst = int(np.abs(sums - 1).argmax())
        if abs(sums[worst] - 1) > ROW_TOLERANCE:
            raise InvalidNetwork(f"row {worst + 1} of the table sums to {sums[worst]:.6g}, not 1")

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.estimate if self.counts is None else self.counts).shape  # type: ignore[union-attr]

    @property
    def is_blank(self) -> bool:
        """Whether it holds neither an estimate nor a count, and so is still to be learned."""
        return self.estimate is None and not np.any(self.counts)

    @property
    def pseudo_counts(self) -> Floats:
        """What is added to the counts before they are normalised."""
        if self.estimate is not None and self.sample_size:
            return self.estimate * self.sample_size
        return np.full(self.shape, float(self.smoothing))

    @functools.cached_property
    def probabilities(self) -> Floats:
        """Rows that sum to 1. A row that nothing was counted in is uniform."""
        if self.counts is None:
            assert self.estimate is not None
            weights = self.estimate
        else:
            weights = self.counts + self.pseudo_counts
            weights[weights.sum(axis=-1) == 0] = 1
        rows: Floats = weights / weights.sum(axis=-1, keepdims=True)
        rows.flags.writeable = False
        return rows
