"""What the columns of a label file mean for a network's nodes."""

from collections.abc import Callable, Mapping

import attrs

from lampi.errors import unknown
from lampi.model.node import Node
from lampi.model.rules import Values

Row = Mapping[str, str]
Labeller = Callable[[Row, Values], str | bool | None]
"""Gives a node's state from a frame's row of labels and one candidate's values; None if it is not known."""

UNSURE = "unsure"


@attrs.frozen
class Column:
    """A node's label is in this column. `states` maps cells, in any letter case, to states or to None.

    An empty cell, and `unsure` unless it is mapped, is missing. Any other cell that is not mapped is an
    error. With no `states`, the cells are the names of the states.
    """

    name: str
    states: Mapping[str, str | None] | None = None

    def read(self, row: Row, node: Node) -> str | None:
        cell = row.get(self.name, "")
        meanings = {state: state for state in node.states} if self.states is None else self.states
        if cell in meanings:
            return meanings[cell]
        for text, state in meanings.items():
            if text.casefold() == cell.casefold():
                return state
        if cell.casefold() in ("", UNSURE):
            return None
        raise unknown("label", cell, meanings, f"column {self.name!r}")
