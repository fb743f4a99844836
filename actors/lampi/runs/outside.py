"""Measurements from outside the pictures, such as an odometer's, joined to frames by number, file or time."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lampi.errors import InputError, about
from lampi.inference.evidence import Findings
from lampi.model.model import Model
from lampi.model.node import Finding, Node
from lampi.sensing.frame import Frame
from lampi.tables.cells import cell_text, number, read_cell
from lampi.tables.file_names import Footage
from lampi.tables.headers import refuse_misspelt
from lampi.tables.joining import Interval, Join, column_notes, unmatched_notes
from lampi.tables.places import Place, Places, Row
from lampi.tables.reading import read_rows


class EvidenceTable:
    """A table that says which frames each row is about, and has columns named `Node` or `Node=state`.

    Most faults show when it is made, before any frame is read.
    """

    def __init__(self, given: Any, model: Model, footage: Footage) -> None:
        self.name = Path(given).name if isinstance(given, str | os.PathLike) else "the evidence"
        named = {f"{node.name}={state}": node for node in model.nodes.values() for state in node.states}
        named |= {score: node for node in model.nodes.values() if node.scores for score in node.scores.names}
        named |= model.nodes
        rows = read_rows(given, named)
        with about(self.name):
            places = self._places = Places(rows, named)
            read = [name for name in places.columns if name in named]
            others = [name for name in places.columns if name not in (*named, *places.names)]
            refuse_misspelt([*read, *others], named)
            if not read:
                raise InputError(f"no column is named after a node; it has {places.columns}")
            self._join = Join(places, footage, _until_the_next)
            places.refuse_doubtful(others, self._join.whole)
            self.findings = list(self._read({named[name].name: named[name] for name in read}))
            """What each row says."""
        if not (self._join.rows or self._join.by_picture):
            unmatched_notes(places, (), self.name)
        unused = [name for name in places.columns if name not in (*read, *places.used)]
        self.notes = column_notes(places, unused, read, self.name)
        self._matched: set[int] = set()

    def findings_of(self, frame: Frame) -> Findings:
        findings: dict[str, Finding] = {}
        with about(self.name):
            for at in self._join.rows_of(frame.index, frame.source, frame.time):
                self._matched.add(at)
                self._add(at, self.findings[at], findings)
        return findings

    def closing_notes(self) -> list[str]:
        """Report the rows that no frame has taken, once the whole source has been read."""
        return unmatched_notes(self._places, self._matched, self.name)

    def _read(self, nodes: dict[str, Node]) -> Iterator[Findings]:
        by_place: dict[Place, dict[str, Finding]] = {}
        for at, (row, place) in enumerate(zip(self._places.rows, self._places.each, strict=True)):
            try:
                read = {name: _finding(node, row) for name, node in nodes.items()}
            except InputError as error:
                raise type(error)(f"{self._places.describe(at)}: {error}") from None
            findings = {name: finding for name, finding in read.items() if finding is not None}
            if (place.file or place.is_partial) and not place.fault:
                self._add(at, findings, by_place.setdefault(place, {}))
            yield findings

    def _add(self, at: int, findings: Findings, earlier: dict[str, Finding]) -> None:
        for name, finding in findings.items():
            if name in earlier and not np.array_equal(earlier[name], finding):
                raise InputError(f"{self._places.describe(at)}: an earlier row gives {name!r} another value")
            earlier[name] = finding


def _until_the_next(times: Sequence[float]) -> list[Interval]:
    """Let each row hold until the next one. The last row holds for as long as the longest gap."""
    gaps = list(itertools.pairwise(times))
    return [*gaps, (times[-1], times[-1] + max((end - start for start, end in gaps), default=math.inf))]


def _finding(node: Node, row: Row) -> Finding | None:
    if node.scores and node.name not in row:
        return node.finding([number(cell_text(row.get(name))) for name in node.scores.names])
    cells = {state: row[name] for state in node.states if (name := f"{node.name}={state}") in row}
    read = {state: number(cell_text(cell)) for state, cell in cells.items()}
    weights = {state: weight for state, weight in read.items() if not math.isnan(weight)}
    return node.finding(weights or read_cell(node, row.get(node.name)))
