"""The discount on repeated evidence in one frame, as one more likelihood on the linked nodes."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lampi.inference.evidence import Findings
from lampi.inference.testimony import hearing
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.model.witnesses import discount, discounted_witnesses, share


class Discounts:
    """`rows` says where, in a frame's work array, the likelihood of one node or of several linked ones lies.

    Its arrays have an entry for each witness that has a renewal time.
    """

    def __init__(self, model: Model, rows: Mapping[tuple[str, ...], slice]) -> None:
        self.witnesses = discounted_witnesses(model)
        if not self.witnesses:
            return
        heard = [name for witness in self.witnesses for name in witness.nodes]
        self._hearing = hearing(model, self.witnesses, heard)
        self._findings = np.r_[tuple(rows[name,] for name in heard)]
        self._renewals = np.array([[witness.renewal] for witness in self.witnesses])
        # The witnesses' likelihoods lie end to end. Sorted by the row that they are about, they sum in runs.
        about = [np.r_[rows[witness.about]] for witness in self.witnesses]
        self._sorted = np.concatenate(about).argsort(kind="stable")
        self._witness_of = np.repeat(range(len(about)), list(map(len, about)))[self._sorted]
        self._about, self._runs = np.unique(np.concatenate(about)[self._sorted], return_index=True)

    def silent_after(self, waited: Sequence[float], candidates: Iterable[Findings]) -> tuple[float, ...]:
        """How long each witness has been silent once a frame has been seen."""
        if not self.witnesses:
            return ()
        found = {
            name
            for each in candidates
            for name, it in each.items()
            if isinstance(it, int) or set(it.tolist()) != {1}
        }
        pairs = zip(self.witnesses, waited or itertools.repeat(math.inf), strict=False)
        return tuple(seconds if found.isdisjoint(witness.nodes) else 0.0 for witness, seconds in pairs)

    def apply(self, work: Floats, waited: Floats) -> None:
        """Discount the findings in `work`. `waited` has a row per witness, for all lanes or each."""
        if len(waited) and (shares := share(waited, self._renewals)).min() < 1:
            likelihoods = self._hearing.end_to_end([work[self._findings]], work.shape[1])
            discounts = discount(likelihoods[self._sorted], shares[self._witness_of])
            work[self._about] += np.add.reduceat(discounts, self._runs)
