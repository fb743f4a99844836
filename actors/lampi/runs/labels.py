"""What the columns of a label file mean for a network's nodes."""

import contextlib
from collections.abc import Callable, Mapping

import attrs

from lampi.errors import InputError, unknown
from lampi.model.node import Node
from lampi.model.rules import Values
from lampi.tables.cells import NO_VALUE, matching, read_cell

Row = Mapping[str, str]
Labeller = Callable[[Row, Values], str | bool | None]
"""Gives a node's state from a frame's row of labels and one candidate's values; None if it is not known."""

UNSURE = "unsure"


@attrs.frozen
class Column:
    """A node's label is in this column. `states` maps cells, in any letter case, to states or to None.

    A missing value is no label, and neither is `unsure` unless it is mapped. Any other cell that is not
    mapped is an error. With no `states`, the cells name the node's states, as in a table of cases.
    """

    name: str
    states: Mapping[str, str | None] | None = None

    def read(self, row: Row, node: Node) -> str | None:
        cell = row.get(self.name, "")
        if self.states is None:
            with contextlib.suppress(InputError):
                if isinstance(state := read_cell(node, cell), str):
                    return state
        elif (text := matching(cell, self.states)) is not None:
            return self.states[text]
        if cell.casefold() in {*NO_VALUE, UNSURE}:
            return None
        raise unknown("label", cell, self.states or node.states, f"column {self.name!r}")
