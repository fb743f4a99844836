"""A table as a source: each row is a frame, whose columns are what plugins would have measured."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lampi.errors import InputError, listed
from lampi.model.model import TARGET, Model
from lampi.model.node import Node
from lampi.model.rules import literal
from lampi.model.values import Likelihood, Uncertain
from lampi.sensing.outputs import MISSING
from lampi.sensing.row import Row
from lampi.sources.reading import Reading
from lampi.sources.source import DEFAULT_FPS, Recording
from lampi.tables.cases import Cases
from lampi.tables.cells import NO_VALUE, NUMERIC, number
from lampi.tables.joining import unused_notes
from lampi.tables.node_columns import evidence_columns, label_columns
from lampi.tables.reading import coded_column, header_of, held, other_columns, read_findings_of_cases
from lampi.tables.row_times import read_row_times

_ROWS_AT_ONCE = 1024


class TableSource(Recording):
    """The whole table is read and checked when it is opened. Frames count its rows from 0."""

    def __init__(self, given: Any, model: Model, reading: Reading, first: int = 0) -> None:
        name = Path(given).name if isinstance(given, str | os.PathLike) else "the table"
        table = held(given, model)
        stated = read_row_times(table, model, reading.time, reading.sequence, reading.fps)
        row_times = stated or read_row_times(table, model, None, reading.sequence, DEFAULT_FPS)
        assert row_times is not None
        steps = row_times.elapsed[row_times.elapsed > 0]
        span = reading.span(first).at_rate(1 / float(np.median(steps)) if len(steps) else reading.fps)
        self._rows = [row for row, time in enumerate(row_times.times.tolist()) if span.takes(row, time)]
        self._row_times = row_times
        super().__init__(name, span, len(self._rows))
        if not stated:
            self.notes.append(f"{name} has no times, so it was read at {DEFAULT_FPS:g} rows per second")
        self._read(table, model, {*label_columns(model), *(model.nodes[it].name for it in reading.without)})

    def _read(self, table: Any, model: Model, labels: set[str]) -> None:
        cases, header = read_findings_of_cases(table, model), header_of(table, model)
        read = evidence_columns(model, cases) - {copy for it in labels for copy in model.copies.get(it, [it])}
        # One copy of a shared leaf stands for all, since they have the same column.
        self._nodes = {copies[0]: model.nodes[it] for it, copies in model.copies.items() if copies[0] in read}
        self._cases = cases.columns(self._nodes)
        features = [text for text in map(str, model.features) if text not in labels]
        self._tested = {text: _literals(table, text) for text in features if text in header}
        if not (self._nodes or self._tested):
            raise InputError(
                f"{self.name} has no evidence, since {listed(list(map(repr, cases)))} can only hold labels; "
                "name the column of a detector's output after a child node"
            )
        if any(node.reads == TARGET for node in self._nodes.values()):
            raise InputError(f"rules keep the name {TARGET!r} for a region; rename that node and its column")
        self.notes += [f"column {it!r} is a label, and not evidence" for it in cases if it not in read]
        used = [*self._tested, *self._row_times.columns]
        self.notes += unused_notes(other_columns(table, model, used), self.name)
        supplied = {*self._tested, *(node.reads for node in self._nodes.values())}
        measured = (it for it in model.features if not (it.arguments or it.looks_back or it.plugin == TARGET))
        if absent := [text for text in map(str, measured) if text not in supplied]:
            self.notes.append(f"these features have no column, so they were missing: {listed(absent)}")

    def _frames(self) -> Iterator[Row]:
        row_times, before = self._row_times, None
        for at in range(0, len(self._rows), _ROWS_AT_ONCE):
            rows = np.array(self._rows[at : at + _ROWS_AT_ONCE])
            columns = self._columns(rows)
            sequences = (np.searchsorted(row_times.starts, rows, side="right") - 1).tolist()
            for row, sequence, *cells in zip(rows.tolist(), sequences, *columns.values(), strict=True):
                values = {name: it for name, it in zip(columns, cells, strict=True) if it is not MISSING}
                source, is_cut = row_times.names[sequence] or self.name, before not in (None, sequence)
                yield Row.of(row, row_times.times.item(row), source, is_cut, values)
                before = sequence

    def _columns(self, rows: Any) -> dict[str, Sequence[Any]]:
        cases, columns = self._cases.rows(rows), dict[str, Sequence[Any]]()
        for column, node in self._nodes.items():
            if node.scores and column in cases.numbers:
                scores = zip(node.scores.names, cases.numbers[column].T.tolist(), strict=True)
                columns |= {name: [it if it == it else MISSING for it in each] for name, each in scores}
            else:
                columns[node.reads] = [_value(node, column, cases, row) for row in range(cases.count)]
        for feature, (literals, codes) in self._tested.items():
            # A node has already matched its text to a state, whatever the letter case.
            read, raw = columns.get(feature), map(literals.__getitem__, codes[rows])
            columns[feature] = [read[at] if read and isinstance(it, str) else it for at, it in enumerate(raw)]
        return columns


def _value(node: Node, name: str, cases: Cases, row: int) -> Any:
    """A cell as a plugin would have given it."""
    if name in cases.numbers and (measured := cases.numbers[name].item(row)) == measured:
        spread = cases.spreads[name].item(row) if name in cases.spreads else np.nan
        return Uncertain(measured, spread) if spread > 0 else measured
    if (code := cases.codes[name].item(row)) >= 0:
        return None if node.states[code] == node.nothing else node.states[code]
    if name in cases.likelihoods and (cases.likelihoods[name][row] != 1).any():
        return Likelihood(cases.likelihoods[name][row].tolist())
    return MISSING


def _literals(table: Any, name: str) -> tuple[list[Any], Any]:
    """The different values of a column that a rule tests, and the position of each row's among them."""
    texts, codes = coded_column(table, name)
    read = (number(text) if NUMERIC.fullmatch(text) else literal(text) for text in texts)
    return [
        MISSING if text.casefold() in NO_VALUE else it for text, it in zip(texts, read, strict=True)
    ], codes
