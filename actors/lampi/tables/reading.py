"""Reading cases, rows and times from any form of table that users hold."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, about, unknown
from lampi.formats.files import is_evidence_file, read_evidence
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.sharing import nodes_and_copies
from lampi.model.table import Floats
from lampi.tables.cases import MISSING, Cases, Ints
from lampi.tables.cells import cell_text, is_numeral, read_cell
from lampi.tables.columns import cells, is_table, named_cells, named_columns, plain
from lampi.tables.distinct import distinct
from lampi.tables.headers import by_name, renamings
from lampi.tables.node_columns import as_numbers, expected_columns, node_columns, refuse_only_strays
from lampi.tables.numerals import parsed_numbers
from lampi.tables.places import names_a_place
from lampi.tables.tabular import read_chunks


@attrs.frozen
class HeldTable:
    """A table that has been read into memory, so that its columns can be taken one after another."""

    chunks: list[Mapping[str, Any]]
    path: str = ""


def held(given: Any, model: Model) -> Any:
    """Read a file, a pipe or an iterator only once. Cases that are not in columns are left as they are."""
    return held_columns(given, expected_columns(model))


def held_columns(given: Any, expected: Collection[str]) -> Any:
    path = _path_of(given)
    if isinstance(given, Cases | HeldTable) or (path and is_evidence_file(path)):
        return given
    return HeldTable(list(chunks_of(given, expected)), path)


def _path_of(given: Any) -> str:
    if isinstance(given, HeldTable):
        return given.path
    return os.fspath(given) if isinstance(given, str | os.PathLike) else ""


def read_cases(given: Any, model: Model) -> Cases:
    """Read a mapping of columns, a list of rows, a pandas, polars or Arrow table, a path, or `Cases`.

    A shared leaf's column goes to each of its copies. Columns that name no node are left out, unless one
    looks like the misspelt name of a node that has no column.
    """
    return Cases.joined(read_in_parts(given, model))


def read_findings_of_cases(given: Any, model: Model) -> Cases:
    """Like `read_cases`, but for inference: a measurement that its node cannot read yet is refused."""
    cases = read_cases(given, model)
    for name, numbers in cases.numbers.items():
        model.split.nodes[name].check_ready(numbers)
    return cases


def read_in_parts(given: Any, model: Model) -> Iterator[Cases]:
    """Like `read_cases`, but a file comes in pieces, so that memory does not grow with its length."""
    path = _path_of(given)
    if path and is_evidence_file(path):
        given = read_evidence(path, model)
    before = 0
    for columns in [given] if isinstance(given, Cases) else chunks_of(given, expected_columns(model)):
        try:
            part = _read_columns(columns, model, before).rekeyed(model.for_copies)
        except InputError as error:
            raise type(error)(f"{path}: {error}" if path else str(error)) from None
        before += part.count
        yield part


def read_rows(given: Any, expected: Collection[str] = ()) -> list[dict[str, Any]]:
    """Read the rows of labels or evidence that are not empty. Text is stripped, and missing cells are ""."""
    is_file = isinstance(given, str | os.PathLike)
    if is_file or is_table(given):
        chunks = read_chunks(given, expected, names_a_place) if is_file else chunks_of(given, expected)
        tables = ((chunk, zip(*map(cells, chunk.values()), strict=True)) for chunk in chunks)
        rows = [dict(zip(names, row, strict=True)) for names, table in tables for row in table]
    else:
        rows = [by_name(row, cells(row.values()), expected) for row in _listed_rows(given)]
    names = renamings(dict.fromkeys(name for row in rows for name in row), expected)
    kept = []
    for row in rows:
        texts = list(map(cell_text, row.values()))
        if any(texts) and list(map(str.casefold, texts)) != list(map(str.casefold, row)):  # a repeated header
            read = (t if not t or isinstance(c, str) else c for t, c in zip(texts, row.values(), strict=True))
            kept.append({names.get(name, name): cell for name, cell in zip(row, read, strict=True)})
    if not kept:
        raise InputError(f"{os.fspath(given) if is_file else 'the table'} has no rows")
    return kept


def header_of(given: Any, model: Model) -> list[str]:
    """Name the columns of cases. It is empty for a stream, which could not be read again."""
    is_file = isinstance(given, str | os.PathLike)
    if isinstance(given, Iterator) or (is_file and (is_evidence_file(given) or not os.path.isfile(given))):  # noqa: PTH113
        return []
    if isinstance(given, Cases):
        return list(given)
    expected = expected_columns(model)
    chunks = read_chunks(given, expected, only_header=True) if is_file else chunks_of(given, expected)
    return list(next(iter(chunks), {}))


def other_columns(given: Any, model: Model, used: Collection[str] = ()) -> list[str]:
    """Name the columns of cases that no node reads, and that are not `used`."""
    names, expected = header_of(given, model), {*expected_columns(model), *used}
    renamed = renamings(names, expected)
    return [name for name in names if name and renamed.get(name, name) not in expected]


def row_count(given: Any, model: Model) -> int:
    return sum(len(next(iter(chunk.values()))) for chunk in chunks_of(given, expected_columns(model)))


def coded_column(given: Any, name: str) -> tuple[list[str], Ints]:
    """Read a column that is not a node's: its different texts, and the position of each row's among them."""
    places: dict[str, int] = {}
    pieces = []
    for _, column in pieces_of_column(given, name):
        values, positions = distinct(column)
        own = [places.setdefault(cell_text(value), len(places)) for value in values]
        pieces.append(np.array(own, np.int32)[positions])
    return list(places), np.concatenate(pieces)


def text_column(given: Any, name: str) -> list[str]:
    texts, codes = coded_column(given, name)
    return np.array(texts, object)[codes].tolist()


def read_numbers(given: Any, name: str) -> Floats:
    return np.concatenate([as_numbers(column, own) for own, column in pieces_of_column(given, name)])


def pieces_of_column(given: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Yield the `plain` pieces of one column, with the name that it has in the table, such as `time (ms)`."""
    for columns in chunks_of(given, [name]):
        own = name if name in columns else next(iter(renamings(columns, [name])), None)
        if own is None:
            raise unknown("column", name, columns)
        yield own, plain(columns[own])


def chunks_of(given: Any, expected: Collection[str]) -> Iterable[Mapping[str, Any]]:
    """Return the raw columns by name: several times over for a long file, and once for anything else."""
    if isinstance(given, str | os.PathLike):
        return read_chunks(given, expected)
    if isinstance(given, HeldTable):
        return given.chunks
    if is_table(given):
        columns = named_columns(given)
    else:
        rows = _listed_rows(given)
        if not any(rows):
            return [{"": rows}]  # a column with no name, which only says how many cases there are
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [(name, [row.get(name) for row in rows]) for name in names]
    for name, column in columns:
        if isinstance(column, str | Mapping) or not isinstance(column, Iterable):
            raise InputError(
                f"column {name!r} must be a sequence with a value for each case, got {column!r:.60}"
            )
    return [by_name((name for name, _ in columns), (column for _, column in columns), expected)]


def _listed_rows(given: Any) -> list[Mapping[str, Any]]:
    rows: list[Mapping[str, Any]] = []
    for row in given if isinstance(given, Iterable) else [given]:
        if (named := row if isinstance(row, dict) else named_cells(row)) is None:
            raise InputError(
                "cases must be a mapping of columns, a list of mappings, a data frame or the path of "
                f"a CSV, Excel or Parquet file, got {type(given).__name__}"
            )
        rows.append(named if isinstance(named, dict) else dict(named))
    return rows


def _read_columns(columns: Mapping[str, Any], model: Model, before: int) -> Cases:
    """`before` is the number of cases in earlier pieces of the same table."""
    nodes = nodes_and_copies(model)
    if isinstance(columns, Cases):
        refuse_only_strays(columns, nodes)
        names = [name for name in columns if name in nodes]
        if all(columns.states[name] == nodes[name].states for name in names):
            return columns.columns(set(names))
        columns = {name: columns[name] for name in names}
    used = {name: plain(column) for name, column in node_columns(columns, model).items()}
    lengths = {len(column): name for name, column in (used or columns).items()}
    if len(lengths) > 1:
        found = ", ".join(f"{name!r} has {length}" for length, name in lengths.items())
        raise InputError(f"columns differ in length: {found}")
    parts = [_read_column(nodes[name], column, before) for name, column in used.items()]
    cases = Cases.side_by_side(next(iter(lengths), 0), parts).binned(nodes)
    # A likelihood that leaves only one state possible is an observation of that state.
    codes = dict(cases.codes)
    for name, rows in cases.likelihoods.items():
        codes[name] = np.where(np.count_nonzero(rows, axis=1) == 1, rows.argmax(axis=1), codes[name])
    return attrs.evolve(cases, codes=codes)


def _read_column(node: Node, column: Any, before: int) -> Cases:
    if (node.bins is not None or node.scores) and not any(map(is_numeral, node.states)):
        column = parsed_numbers(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        count, name = len(column), node.name
        blank = Cases(count, {name: node.states}, {name: np.full(count, MISSING, np.int16)})
        if node.scores:
            return attrs.evolve(blank, numbers={name: _checked_scores(node, column, before)})
        if column.ndim > 1:
            return attrs.evolve(blank, likelihoods={name: _checked_likelihoods(node, column)})
        if node.bins is not None:
            return attrs.evolve(blank, numbers={name: column.astype(np.float64)})
    values, positions = distinct(column if getattr(column, "ndim", 1) == 1 else column.tolist())
    for at, value in enumerate(values):
        try:
            values[at] = read_cell(node, value)
        except InputError as error:
            if (rows := np.flatnonzero(positions == at)).size:
                raise type(error)(f"case {before + rows[0] + 1}: {error}") from None
            values[at] = None  # a category that no row has
    return Cases.of_column(node, values).rows(positions)


def _checked_scores(node: Node, column: NDArray[Any], before: int) -> Floats:
    rows = (column if column.ndim > 1 else column[:, None]).astype(np.float64)
    doubtful = np.flatnonzero(~(np.isfinite(rows).all(axis=1) | np.isnan(rows).all(axis=1)))
    for row in [*doubtful[:1], *range(len(rows))[:1]]:  # the first row shows whether the count is right
        with about(f"case {before + row + 1}"):
            node.score_vector(rows[row])
    return rows


def _checked_likelihoods(node: Node, column: NDArray[Any]) -> Floats:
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
