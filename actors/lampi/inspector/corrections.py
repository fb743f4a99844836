"""Turning "this is wrong" into a row of a label file."""

import functools
from pathlib import Path, PurePath

from lampi.errors import InputError
from lampi.model.objects import WHERE
from lampi.results.lanes import speaker
from lampi.results.result import Result
from lampi.tables.label_writer import Label, LabelWriter
from lampi.trace import Trace


class Corrections:
    """Each is on the disk when `add` returns.

    Rows name the source as the trace does, without its folder, unless both `path` and `source` are given.
    """

    def __init__(self, trace: Trace, path: Path | None = None, source: str | None = None) -> None:
        self.path = path or trace.path.with_suffix(".labels.csv")
        self.added: list[Label] = []
        self._trace = trace
        name = str(trace.header.get("source") or "")
        is_file = trace.identity.get("source") or PurePath(name).suffix  # and not frames from Python
        self._source = (path and source) or (str(self.path.parent / name) if is_file else "")
        if path:
            LabelWriter(path)  # so that an unfit file is refused at once

    @functools.cached_property
    def _writer(self) -> LabelWriter:
        return LabelWriter(self.path, self._trace.model.nodes)

    def add(self, result: Result, node: str, state: str) -> str:
        """Record the right state of a node, and say what was done."""
        layout = self._trace.layout
        who = speaker(layout, result, node)
        if who is None and result.crowd and node in layout.of_each:
            raise InputError(f"{node} stands for each object, and no object is in view")
        box, name = result.values.get(WHERE), self._trace.header.get("source")
        is_picture = self._source and result.source != name and PurePath(result.source).suffix
        label = Label(
            self._source,
            result.frame,
            result.frame,
            layout.input_of(node, ()).name,
            state,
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
