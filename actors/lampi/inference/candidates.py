"""Choosing among the candidates of a frame, each of which has been solved as a case of its own."""

from typing import TYPE_CHECKING

import numpy as np

from lampi.model.table import Floats

if TYPE_CHECKING:  # reading a trace needs none of the tables' machinery
    from lampi.tables.cases import Ints


def best_candidates(belief: Floats, log_evidence: Floats, frame: "Ints") -> "Ints":
    """For each frame, the position of the candidate that is most believed to be the subject.

    The arguments have an entry for each candidate: its belief in the subject's first state, the logarithm
    of the probability of its findings, and its frame, rising from 0. A candidate whose findings are
    impossible is chosen only if all the others are impossible too. A tie goes to the first.
    """
    return highest_in_each_frame(np.where(log_evidence > -np.inf, belief, -np.inf), frame)


def highest_in_each_frame(scores: Floats, frame: "Ints") -> "Ints":
    order = np.lexsort((-scores, frame))
    return order[np.searchsorted(frame, np.arange(frame.max(initial=-1) + 1))]
