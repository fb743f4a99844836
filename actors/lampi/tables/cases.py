"""The table of cases that sampling returns, and that inference and learning read."""

import functools
import numbers
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import unknown
from lampi.files import StrPath, printable, spreadsheet_text
from lampi.model.bins import Bins
from lampi.model.node import Finding, Node
from lampi.model.table import Floats
from lampi.model.values import Uncertain
from lampi.tables.data_frames import AsDataFrame, NotAnArray, categories
from lampi.tables.kinds import cases_kind
from lampi.tables.tabular import is_parquet, table_writer

Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

MISSING = -1
_BLANKS = {"codes": MISSING, "likelihoods": 1.0, "numbers": np.nan, "spreads": np.nan}
"""Each kind of array that a column may have, and what it holds for a case that has no such value."""


@attrs.frozen(eq=False, repr=False)
class Cases(Mapping[str, NDArray[np.object_]], AsDataFrame, NotAnArray):
    """A table of `count` cases. `cases[name]` is a node's column of state names, with None where missing.

    Every column has `states` and `codes`. It has the other arrays only if some case needs them.
    """

    count: int
    states: Mapping[str, Sequence[str]]
    codes: Mapping[str, Ints]
    """The position of each case's state, or `MISSING`."""
    likelihoods: Mapping[str, Floats] = attrs.field(factory=dict)
    """Soft evidence, with one row per case. If a case also has a code, its other states are ruled out."""
    numbers: Mapping[str, Floats] = attrs.field(factory=dict)
    """The measurements of nodes with bins or scores. They are kept so that those can be learned anew."""
    spreads: Mapping[str, Floats] = attrs.field(factory=dict)
    """The standard deviations of the measurements that are uncertain."""
    weights: Floats | None = None
    """How many times each case counts in learning, if not once."""

    @classmethod
    def of_column(cls, node: Node, evidence: Sequence[Any]) -> "Cases":
        """Make one column from values that `Node.finding` takes. `binned` then codes its measurements."""
        count, name = len(evidence), node.name
        codes, (measured, spreads) = np.full(count, MISSING, np.int16), np.full((2, count), np.nan)
        if node.scores:
            measured = np.full((count, len(node.scores.names)), np.nan)
        soft = {}
        for row, value in enumerate(evidence):
            if node.scores and not isinstance(value, str | None):
                measured[row] = node.score_vector(value)
            elif node.bins is not None and isinstance(value, float | numbers.Real):
                measured[row] = value
            elif node.bins is not None and isinstance(value, Uncertain):
                measured[row], spreads[row] = value.value, value.spread
            elif isinstance(finding := node.finding(value), int):
                codes[row] = finding
            elif finding is not None:
                soft[row] = finding
        likelihoods = {name: np.ones((count, len(node.states)))} if soft else {}
        for row, finding in soft.items():
            likelihoods[name][row] = finding
        found, widths = ({} if np.isnan(column).all() else {name: column} for column in (measured, spreads))
        return cls(count, {name: node.states}, {name: codes}, likelihoods, found, widths)

    @classmethod
    def of_findings(cls, node: Node, findings: Sequence[Finding | None]) -> "Cases":
        codes = np.array([each if isinstance(each, int) else MISSING for each in findings], np.int16)
        ones, soft = np.ones(len(node.states)), {}
        if any(isinstance(each, np.ndarray) for each in findings):
            soft[node.name] = np.array([each if isinstance(each, np.ndarray) else ones for each in findings])
        return cls(len(findings), {node.name: node.states}, {node.name: codes}, soft)

    @classmethod
    def side_by_side(cls, count: int, parts: Collection["Cases"]) -> "Cases":
        """Gather the columns of tables that describe the same cases."""
        merged = {
            kind: {name: column for part in parts for name, column in getattr(part, kind).items()}
            for kind in ("states", *_BLANKS)
        }
        return cls(count, **merged, weights=next((p.weights for p in parts if p.weights is not None), None))

    @classmethod
    def joined(cls, parts: Iterable["Cases"]) -> "Cases":
        """Put the cases of one or more tables one after another."""
        tables = list(parts)
        if len(tables) == 1:
            return tables[0]

        def join(kind: str, name: str, example: Any) -> Any:
            def blank(part: Cases) -> Any:
                return np.full((part.count, *example.shape[1:]), _BLANKS[kind], example.dtype)

            columns = [getattr(part, kind).get(name) for part in tables]
            return np.concatenate(
                [blank(p) if c is None else c for p, c in zip(tables, columns, strict=True)]
            )

        count = sum(part.count for part in tables)
        weights = [part.weights for part in tables if part.weights is not None]  # all have them, or none
        whole = cls.side_by_side(count, tables)._with_arrays(count, join)
        return attrs.evolve(whole, weights=np.concatenate(weights) if weights else None)

    def rows(self, rows: Ints | Mask | slice) -> "Cases":
        if isinstance(rows, slice):
            taken = self._with_arrays(len(range(self.count)[rows]), lambda kind, name, column: column[rows])
        else:
            chosen = np.flatnonzero(rows) if rows.dtype == bool else rows
            taken = self._with_arrays(len(chosen), lambda kind, name, column: column.take(chosen, axis=0))
        return taken if self.weights is None else attrs.evolve(taken, weights=self.weights[rows])

    def columns(self, names: Collection[str]) -> "Cases":
        return self.rekeyed(lambda columns: {name: each for name, each in columns.items() if name in names})

    def rekeyed(self, change: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> "Cases":
        """Drop, rename or repeat columns, by a function that does so to a mapping of their names."""
        changed = {kind: change(getattr(self, kind)) for kind in ("states", *_BLANKS)}
        return Cases(self.count, **changed, weights=self.weights)

    def blanked(self, hide: Callable[[str], Mask]) -> "Cases":
        """Make each column missing in the rows that `hide` gives for its name."""
        return self._with_arrays(
            self.count, lambda kind, name, column: np.where(hide(name), _BLANKS[kind], column.T).T
        )

    def _with_arrays(self, count: int, change: Callable[[str, str, Any], Any]) -> "Cases":
        arrays = {
            kind: {name: change(kind, name, column) for name, column in getattr(self, kind).items()}
            for kind in _BLANKS
        }
        return Cases(count, self.states, **arrays, weights=self.weights)

    def binned(self, nodes: Mapping[str, Node]) -> "Cases":
        """Put each measurement through its node's bins or weights, if it has them yet."""
        states, codes, likelihoods = dict(self.states), dict(self.codes), dict(self.likelihoods)
        for name, measured in self.numbers.items():
            node = nodes.get(name)
            if node and node.scores and node.scores.can_read(measured, len(node.states)):
                likelihoods[name] = node.scores.likelihoods(measured, len(node.states))
            if node is None or not isinstance(node.bins, Bins):
                continue
            states[name] = node.states
            codes[name] = np.where(np.isnan(measured), codes[name], node.bins.indices(measured))
            if name in self.spreads:
                soft = np.array(likelihoods.get(name, np.ones((self.count, len(node.states)))))
                for row in np.flatnonzero(~np.isnan(self.spreads[name])):
                    soft[row] = node.finding(Uncertain(measured[row], self.spreads[name][row]))
                    codes[name][row] = MISSING
                likelihoods[name] = soft
        return attrs.evolve(self, states=states, codes=codes, likelihoods=likelihoods)

    @property
    def times(self) -> Floats:
        """How many times each case counts."""
        return np.ones(self.count) if self.weights is None else self.weights

    def code(self, name: str) -> Ints:
        """Return a node's codes. A node that has no column is missing in every case."""
        return self.codes[name] if name in self.codes else np.full(self.count, MISSING, np.int8)

    def informed(self, name: str) -> Mask:
        """Mark the cases that have a state or a likelihood for this node."""
        known = self.code(name) >= 0
        if name in self.likelihoods:
            known |= (self.likelihoods[name] != 1).any(axis=1)
        return known

    def findings(self, row: int) -> dict[str, Finding]:
        soft = {name: rows[row] for name, rows in self.likelihoods.items()}
        return soft | {name: int(codes[row]) for name, codes in self.codes.items() if codes[row] >= 0}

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
        """A column of categories for each node."""
        import pyarrow

        return pyarrow.table(
            {name: categories(codes, self.states[name]) for name, codes in self.codes.items()}
        )

    def to_pandas(self) -> Any:
        import pandas

        types = {name: _pandas_type(tuple(self.states[name])) for name in self}
        build = functools.partial(pandas.Categorical.from_codes, validate=False)
        return pandas.DataFrame({name: build(self.codes[name], dtype=types[name]) for name in self})

    def save(self, path: StrPath | None, *, overwrite: bool = False) -> None:
        """Write Parquet, TSV or CSV, by the extension. Without `overwrite`, only saved cases are replaced.

        With no path it prints CSV.
        """
        on_terminal = path is None and sys.stdout.isatty()
        as_cell = (lambda text: printable(spreadsheet_text(text))) if on_terminal else spreadsheet_text
        shown = {name: list(map(as_cell, self.states[name])) for name in self}
        if path and is_parquet(path):
            table = self.to_arrow()
        else:
            table = attrs.evolve(self, states=shown).to_arrow().rename_columns(list(map(as_cell, self)))
        quoted = re.search(r'[",\t\r\n]', "".join(map("".join, shown.values())))
        kind = cases_kind(table.column_names, bool(quoted))
        with table_writer(path, table.schema, kind, overwrite, "needed" if quoted else "none") as writer:
            writer.write_table(table)


@functools.lru_cache(1024)
def _pandas_type(states: tuple[str, ...]) -> Any:
    """Making these is most of the time for a small table, so they are kept."""
    import pandas

    return pandas.CategoricalDtype(states)
