"""Cases in any form that users hold them in, turned into arrays of state positions."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, UnknownName, unknown
from lampi.files import StrPath, replacing, spreadsheet_text
from lampi.formats.files import is_evidence_file, read_evidence
from lampi.model.bins import Bins
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cells import MISSING as MISSING
from lampi.tables.cells import plain_numbers, read_cell
from lampi.tables.distinct import distinct, looked_up, plain
from lampi.tables.tabular import is_parquet, read_chunks, respelled

Codes = NDArray[np.int16]

_MISSPELT = 0.75  # how alike a column's name and a node's must be for the column to be taken for a slip


class Cases(Mapping[str, NDArray[np.object_]]):
    """A table of cases: for each node, a column of the names of its states. `count` is the number of rows."""

    def __init__(self, states: Mapping[str, Sequence[str]], codes: Mapping[str, NDArray[Any]]) -> None:
        self.states = states
        self.codes = codes
        """The position of each row's state among `states`, or -1 where it is missing."""
        self.count = len(next(iter(codes.values()), ()))

    @classmethod
    def from_codes(cls, model: Model, codes: Mapping[str, NDArray[Any]]) -> "Cases":
        nodes = _nodes(model)
        return cls({name: nodes[name].states for name in codes}, codes)

    def __getitem__(self, name: str) -> NDArray[np.object_]:
        if name not in self.codes:
            raise unknown("column", name, self.codes)
        return np.array([*self.states[name], None], object).take(self.codes[name])

    def __contains__(self, name: object) -> bool:
        return name in self.codes

    def __iter__(self) -> Iterator[str]:
        return iter(self.codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping):
            return NotImplemented
        return self.keys() == other.keys() and all(np.array_equal(self[name], other[name]) for name in self)

    def __repr__(self) -> str:
        return f"<{self.count:,} cases of {', '.join(self)}>"

    def to_arrow(self) -> Any:
        """An Arrow table of categories, for `.to_pandas()` or `polars.from_arrow`."""
        import pyarrow

        build = pyarrow.DictionaryArray.from_arrays
        signed = {name: np.ascontiguousarray(codes, np.int16) for name, codes in self.codes.items()}
        return pyarrow.table(
            {name: build(codes, self.states[name], codes < 0) for name, codes in signed.items()}
        )

    def save(self, path: StrPath) -> None:
        """Write Parquet, TSV or CSV, by the extension."""
        from pyarrow import csv, output_stream, parquet

        suffixes = Path(os.fspath(path).lower()).suffixes[-2:]
        with replacing(path) as scratch:
            if is_parquet(path):
                parquet.write_table(self.to_arrow(), scratch)
                return
            shown = {name: list(map(spreadsheet_text, self.states[name])) for name in self}
            table = Cases(shown, self.codes).to_arrow().rename_columns(list(map(spreadsheet_text, self)))
            quoted = re.search(r'[",\t\r\n]', "".join(map("".join, shown.values())))
            style = csv.WriteOptions(
                delimiter="\t" if ".tsv" in suffixes else ",", quoting_style="needed" if quoted else "none"
            )
            with output_stream(os.fspath(scratch)) as file:  # compressed if the name ends with .gz
                csv.write_csv(table, file, style)


@attrs.frozen(eq=False)
class Encoded:
    """Columns by node name. A node is in `codes` or in `likelihoods`, or in neither if it has no column."""

    count: int
    codes: dict[str, Codes] = attrs.field(factory=dict)
    """Positions of states; -1 is missing, and so is a number whose bins have no edges yet."""
    likelihoods: dict[str, Floats] = attrs.field(factory=dict)
    """A row a case, for columns with any soft evidence; a missing cell is a row of ones."""
    numbers: dict[str, Floats] = attrs.field(factory=dict)
    """The measurements of nodes with bins; NaN where a cell holds none."""


def encode(cases: Any, model: Model) -> Encoded:
    """Read a mapping of columns, a list of rows, a pandas, polars or Arrow table, a path, or `Cases`.

    Columns that name no node are left out, unless one looks like the misspelt name of a node with no column.
    """
    chunks = list(encode_chunks(cases, model))
    if len(chunks) == 1:
        return chunks[0]
    nodes = _nodes(model)
    whole = Encoded(sum(chunk.count for chunk in chunks))
    for name in dict.fromkeys(name for chunk in chunks for name in (*chunk.codes, *chunk.likelihoods)):
        if all(name in chunk.codes for chunk in chunks):
            whole.codes[name] = np.concatenate([chunk.codes[name] for chunk in chunks])
        else:
            hard = _hard_likelihoods(nodes[name])
            parts = [
                each.likelihoods[name] if name in each.likelihoods else hard[each.codes[name]]
                for each in chunks
            ]
            whole.likelihoods[name] = np.concatenate(parts)
        if any(name in chunk.numbers for chunk in chunks):
            parts = [chunk.numbers.get(name, np.full(chunk.count, np.nan)) for chunk in chunks]
            whole.numbers[name] = np.concatenate(parts)
    return whole


def encode_chunks(cases: Any, model: Model) -> Iterator[Encoded]:
    """As `encode`, but a file comes in pieces, so that memory does not grow with its rows."""
    nodes = _nodes(model)
    if isinstance(cases, Encoded):
        yield cases
    elif isinstance(cases, Cases):
        yield _recoded(cases, nodes)
    elif isinstance(cases, str | os.PathLike) and is_evidence_file(cases):
        yield from encode_chunks(read_evidence(cases, model), model)
    elif isinstance(cases, str | os.PathLike):
        before = 0
        for columns in read_chunks(cases, nodes):
            try:
                chunk = _encoded(columns, nodes, before)
            except InputError as error:
                raise type(error)(f"{os.fspath(cases)}: {error}") from None
            before += chunk.count
            yield chunk
    else:
        yield _encoded(columns_of(cases, nodes), nodes, 0)


def _nodes(model: Model) -> Mapping[str, Node]:
    return model.nodes if model.split is model else {**model.split.nodes, **model.nodes}


def columns_of(cases: Any, nodes: Mapping[str, Node]) -> dict[str, Any]:
    if not isinstance(cases, Mapping):
        names = getattr(cases, "column_names", getattr(cases, "columns", None))
        if names is not None:
            cases = {name: cases[name] for name in names}
        else:
            rows = list(cases) if isinstance(cases, Iterable) else [cases]
            if not all(isinstance(row, Mapping) for row in rows):
                raise InputError(
                    "cases must be a mapping of columns, a list of mappings, a data frame or the path of "
                    f"a CSV or Parquet file, got {type(cases).__name__}"
                )
            names = dict.fromkeys(name for row in rows for name in row)
            cases = {name: [row.get(name) for row in rows] for name in names} or {"": rows}
    for name, column in cases.items():
        if isinstance(column, str | Mapping) or not isinstance(column, Iterable):
            raise InputError(
                f"column {name!r} must be a sequence with a value for each case, got {column!r:.60}"
            )
    names = list(cases) if all(name in nodes for name in cases) else respelled(cases, nodes)
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {next(name for name in names if names.count(name) > 1)!r}")
    return dict(zip(names, cases.values(), strict=True))


def _recoded(cases: Cases, nodes: Mapping[str, Node]) -> Encoded:
    encoded = Encoded(cases.count)
    for name in _used(cases, nodes):
        codes, states = cases.codes[name], cases.states[name]
        if tuple(states) == nodes[name].states:
            encoded.codes[name] = np.asarray(codes, np.int16)
        else:
            _add(encoded, nodes[name], plain(cases[name]), 0)
    return encoded


def _encoded(columns: Mapping[str, Any], nodes: Mapping[str, Node], before: int) -> Encoded:
    if not before:
        refuse_misspelt(columns, nodes)
    used = {name: plain(columns[name]) for name in _used(columns, nodes)}
    lengths = {len(column): name for name, column in (used or columns).items()}
    if len(lengths) > 1:
        raise InputError(
            f"columns differ in length: {', '.join(f'{n!r} has {c}' for c, n in lengths.items())}"
        )
    encoded = Encoded(next(iter(lengths), 0))
    for name, column in used.items():
        _add(encoded, nodes[name], column, before)
    return encoded


def _used(names: Iterable[str], nodes: Mapping[str, Node]) -> list[str]:
    used = [name for name in names if name in nodes]
    if not used and (stray := next(filter(None, names), None)):
        raise UnknownName(f"no column is named after a node: {unknown('node', stray, nodes)}")
    return used


def refuse_misspelt(names: Iterable[str], nodes: Mapping[str, Node]) -> None:
    if strays := [name for name in names if name not in nodes]:
        absent = {name.casefold(): name for name in nodes.keys() - set(names)}
        for stray in strays:
            for near in difflib.get_close_matches(stray.casefold(), absent, 1, _MISSPELT):
                raise UnknownName(
                    f"no node {stray!r}; did you mean {absent[near]!r}? If not, rename or remove that column"
                )


def _add(encoded: Encoded, node: Node, column: Any, before: int) -> None:
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        if column.ndim > 1:
            encoded.likelihoods[node.name] = _likelihoods(node, column)
            return
        if node.bins is not None:
            measured = encoded.numbers[node.name] = column.astype(np.float64)
            encoded.codes[node.name] = _binned(node, measured)
            return
    values, positions = distinct(column if getattr(column, "ndim", 1) == 1 else column.tolist())
    measured = plain_numbers(node, values)
    soft = {}
    codes = np.full(len(values), MISSING, np.int16)
    for at in np.flatnonzero(np.isnan(measured)).tolist():
        try:
            finding, measured[at] = read_cell(node, values[at])
        except InputError as error:
            rows = np.flatnonzero(positions == at)
            if len(rows):
                raise type(error)(f"case {before + rows[0] + 1}: {error}") from None
            continue  # a category that no row has
        if isinstance(finding, int):
            codes[at] = finding
        else:
            soft[at] = finding
    if not np.isnan(measured).all():
        encoded.numbers[node.name] = measured.take(positions)
        codes = np.maximum(codes, _binned(node, measured))
    if soft:
        likelihoods = _hard_likelihoods(node)[codes]
        likelihoods[list(soft)] = list(soft.values())
        encoded.likelihoods[node.name] = likelihoods[positions]
    else:
        encoded.codes[node.name] = looked_up(codes, positions)


def _binned(node: Node, measured: Floats) -> Codes:
    if not isinstance(node.bins, Bins):
        return np.full(len(measured), MISSING, np.int16)
    codes = np.searchsorted(node.bins.edges[1:-1], measured, side="right").astype(np.int16)
    codes[np.isnan(measured)] = MISSING
    return codes


def _hard_likelihoods(node: Node) -> Floats:
    """A row for each state, and a last row, at position -1, for a missing one."""
    return np.vstack([np.eye(len(node.states)), np.ones(len(node.states))])


def _likelihoods(node: Node, column: NDArray[Any]) -> Floats:
    if column.shape[1:] != (len(node.states),):
        raise InputError(
            f"node {node.name!r} has {len(node.states)} states, but its likelihoods have shape {column.shape}"
        )
    rows = np.where(np.isnan(column).all(axis=1, keepdims=True), 1.0, column).astype(np.float64, copy=False)
    valid = (np.isfinite(rows) & (rows >= 0)).all(axis=1) & rows.any(axis=1)
    if not valid.all():
        raise InputError(
            f"case {valid.argmin() + 1}: node {node.name!r}: a likelihood must be finite, not negative "
            f"and not all zero: {rows[valid.argmin()].tolist()}"
        )
    return rows
