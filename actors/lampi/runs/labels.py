"""What the columns of a label file mean for a network's nodes."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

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
        elif self.name == node.name and (text := matching(cell, node.states)):
            return text
        if cell.casefold() in {*NO_VALUE, UNSURE}:
            return None
        raise unknown("label", cell, self.states or node.states, f"column {self.name!r}")


@attrs.frozen(eq=False)
class WatchedRow(Mapping[str, str]):
    """A row that remembers which of its cells were asked for."""

    row: Mapping[str, str]
    asked: set[str] = attrs.Factory(set)

    def __getitem__(self, name: str) -> str:
        self.asked.add(name)
        return self.row[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.row)

    def __len__(self) -> int:
        return len(self.row)


def states_in(
    row: Row, values: Values, nodes: Mapping[str, Node], readers: Mapping[str, Column | Labeller]
) -> dict[str, str]:
    """The states that a row gives. One under a node's own name holds, unless its reader looks there."""
    plain = {name: it for name, node in nodes.items() if (it := matching(row.get(name, ""), node.states))}
    states = {}
    for name in (name for name in nodes if name in readers or name in row):
        node, how, watched = nodes[name], readers.get(name, Column(name)), WatchedRow(row)
        try:
            state = how.read(watched, node) if isinstance(how, Column) else how(watched, values)
        except (KeyError, ValueError):
            # A row that only names states, as `lampi label` writes it, lacks the cells that functions read.
            if not plain or any(map(row.get, watched.asked)):
                raise
            state = None
        if (state := state if name in watched.asked else plain.get(name, state)) is not None:
            states[name] = node.states[node.index(state)]
    return states
