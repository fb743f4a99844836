"""The doubt of a frame's links in time, for all of them at once."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from lampi.inference.arrays import Flags
from lampi.model.link import doubted
from lampi.model.node import Node
from lampi.model.table import Floats


class Doubts:
    """`rows` says where each node's belief lies among a frame's answers."""

    def __init__(self, linked: Sequence[Node], rows: Mapping[str, slice]) -> None:
        entries = [
            (node.name, rows[node.name].start + state, usual, node.link.trust)
            for node in linked
            if node.link and node.link.trust < 1
            for state, usual in enumerate(node.usual_belief)
        ]
        self._names, self._rows, self._usual, self._trust = (
            np.array([entry[column] for entry in entries]) for column in range(4)
        )
        self._together = (self._names[:, None] == self._names) * 1.0

    def apply(self, answers: Floats, afresh: Collection[str] = (), is_new: Flags | bool = True) -> None:
        """The nodes that start `afresh`, in the lanes that are new, have no past to doubt."""
        if len(self._rows):
            trust = self._trust
            if afresh and np.any(is_new):
                is_afresh = np.array([name in afresh for name in self._names.tolist()])
                trust = np.where(np.reshape(is_new, (-1, 1)) & is_afresh, 1.0, trust)
            answers[self._rows] = doubted(answers[self._rows].T, self._usual, trust, self._together).T
