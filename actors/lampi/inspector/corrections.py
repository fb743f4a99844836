"""Turning "this is wrong" into a row of a label file."""

import functools
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from lampi.errors import InputError
from lampi.model.node import Node
from lampi.model.objects import WHERE
from lampi.results.result import Result
from lampi.tables.label_writer import Label, LabelWriter
from lampi.trace import Trace
from lampi.views.objects import speaker

if TYPE_CHECKING:
    from lampi.runs.scenario import Scenario


class Corrections:
    """Each is on the disk when `add` returns. `scenario` says which column holds each node's labels.

    Rows name the source as the trace does, without its folder, unless both `path` and `source` are given.
    """

    def __init__(
        self,
        trace: Trace,
        path: Path | None = None,
        source: str | None = None,
        scenario: "Scenario | None" = None,
    ) -> None:
        self.path = path or trace.path.with_suffix(".labels.csv")
        self.added: list[Label] = []
        self._trace, self._given_scenario = trace, scenario
        name = str(trace.header.get("source") or "")
        is_file = trace.identity.get("source") or PurePath(name).suffix  # and not frames from Python
        self._source = (path and source) or (str(self.path.parent / name) if is_file else "")
        if path:
            LabelWriter(path)  # so that an unfit file is refused at once

    @functools.cached_property
    def _scenario(self) -> "Scenario":
        from lampi.experiments.mending import registered_scenario  # loads the plugins' machinery

        return self._given_scenario or registered_scenario(self._trace)

    @functools.cached_property
    def _writer(self) -> LabelWriter:
        columns = (getattr(how, "name", node) for node, how in self._scenario.labels.items())
        return LabelWriter(self.path, {*self._trace.model.nodes, *columns})

    def add(self, result: Result, node: str, state: str) -> str:
        """Record the right state of a node, and say what was done."""
        layout = self._trace.layout
        who, written = speaker(layout, result, node), layout.input_of(node, ())
        if who is None and result.crowd and node in layout.of_each:
            raise InputError(f"{node} stands for each object, and no object is in view")
        box, name = result.values.get(WHERE), self._trace.header.get("source")
        is_picture = self._source and result.source != name and PurePath(result.source).suffix
        label = Label(
            self._source,
            result.frame,
            result.frame,
            *self._cell(result, written, state),
            object=who,
            box=None if who is None or box is None else (box.x0, box.y0, box.x1, box.y1),
            picture=result.source if is_picture else "",
            seconds=(result.time, result.time),
        )
        if label not in self.added:
            self._writer.append(label)
            self.added.append(label)
        return f"{label.column}={label.state}{f' for object {who}' * (who is not None)} is in {self.path}"

    def undo(self) -> str:
        self._writer.undo()
        return f"the label of frame {self.added.pop().first} is out of {self.path}"

    def _cell(self, result: Result, node: Node, state: str) -> tuple[str, str]:
        """The column and the text that the scenario reads as this state.

        If several texts do, it takes the one that is most believed of the other nodes in that column.
        """
        from lampi.runs.labels import Column

        labels = self._scenario.labels
        column = labels.get(node.name, Column(node.name))
        meanings = (column.states or {state: state}) if isinstance(column, Column) else {}
        cells = [cell for cell, meant in meanings.items() if meant == state]
        if not (cells and isinstance(column, Column)):
            raise InputError(f"the scenario has no column that says {node.name}={state}; choose another node")
        sharing = [
            (result.beliefs[name], how.states)
            for name, how in labels.items()
            if isinstance(how, Column) and how.name == column.name and how.states and name in result.beliefs
        ]

        def believed(cell: str) -> float:
            return sum(belief.get(states.get(cell) or "", 0) for belief, states in sharing)

        return column.name, max(cells, key=believed)
