"""The discount on repeated evidence in one frame, as one more likelihood on the linked nodes."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from lampi.inference.evidence import Findings
from lampi.inference.testimony import hearing
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.model.witnesses import discount, discounted_witnesses, share


class Discounts:
    """`rows` says where each node's findings lie in a frame's work array.

    Its arrays have an entry for each witness that has a renewal time.
    """

    def __init__(self, model: Model, rows: Mapping[str, slice]) -> None:
        self.witnesses = discounted_witnesses(model)
        self._renewals = np.array([witness.renewal for witness in self.witnesses])
        if self.witnesses:
            heard = [name for witness in self.witnesses for name in witness.nodes]
            self._hearing = hearing(model, self.witnesses, heard)
            self._findings = np.r_[tuple(rows[name] for name in heard)]

    def silent_after(self, waited: Sequence[float], candidates: Iterable[Findings]) -> tuple[float, ...]:
        """How long each witness has been silent once a frame has been seen."""
        if not self.witnesses:
            return ()
        found = {
            name for each in candidates for name, it in each.items() if isinstance(it, int) or (it != 1).any()
        }
        pairs = zip(self.witnesses, waited or itertools.repeat(math.inf), strict=False)
        return tuple(seconds if found.isdisjoint(witness.nodes) else 0.0 for witness, seconds in pairs)

    def tables(self, work: Floats, waited: Sequence[float]) -> Iterator[tuple[tuple[str, ...], Floats]]:
        """The logarithms to add to the likelihood of some linked nodes, for each witness that is early."""
        if waited and (shares := share(np.array(waited), self._renewals)).min() < 1:
            likelihoods = self._hearing.solve_block([work[self._findings]], work.shape[1])
            for witness, logs, power in zip(self.witnesses, likelihoods, shares.tolist(), strict=True):
                if power < 1:
                    yield witness.about, discount(logs, power)
