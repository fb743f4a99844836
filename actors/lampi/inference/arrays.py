"""The array types that plans and kernels share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.int16]
"""Positions of states, with a row per variable and a column per case. It is -1 where the state is unknown."""
Records = NDArray[Any]

Scopes = tuple[Ints, Ints]
"""Lists of variables, end to end: list i is `members[starts[i] : starts[i + 1]]` of (starts, members)."""


class Program(NamedTuple):
    """What the kernel runs. `steps.assemble` makes it, and describes the records."""

    sizes: Ints
    """The number of states of each variable."""
    members: Ints
    """The variables of every table, end to end."""
    tables: Records
    operands: Ints
    """The input and output tables of every step, end to end."""
    steps: Records
    wanted: Ints
    """Where each wanted table starts in the work array, and then where the last one ends."""
    totals: Ints
    """Where each root's total lies in the work array. The totals multiply to P(evidence)."""


Packed = tuple[Ints, Ints, Records, Ints, Records, Ints, Ints]
"""A program as a plain tuple. Passing numba a named one adds a tenth to the time of a small query."""
