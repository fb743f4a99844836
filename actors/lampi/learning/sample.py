"""Cases as learning holds them: arrays by node, with a column for each copy of a shared leaf."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.model.bins import Bins
from lampi.model.model import Model
from lampi.model.node import Finding
from lampi.model.table import Floats
from lampi.model.values import Uncertain
from lampi.tables.cases import MISSING, Encoded, encode, encode_chunks

Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]


@attrs.frozen(eq=False, slots=False)
class Sample:
    """Columns by the names of `model.split`. A node with no column is missing in every case."""

    count: int
    codes: Mapping[str, Ints] = attrs.field(factory=dict)
    likelihoods: Mapping[str, Floats] = attrs.field(factory=dict)
    """Rows of ones where a case has none. A code wins over a likelihood."""
    numbers: Mapping[str, Floats] = attrs.field(factory=dict)
    """The measurements behind the codes of nodes with bins; NaN where there is none."""
    spreads: Mapping[str, Floats] = attrs.field(factory=dict)
    """The standard deviation of those measurements that are uncertain; NaN for the rest."""

    @classmethod
    def read(cls, cases: Any, model: Model) -> "Sample":
        return cases if isinstance(cases, Sample) else cls._of(encode(cases, model), model)

    @classmethod
    def read_in_parts(cls, cases: Any, model: Model) -> Iterator["Sample"]:
        if isinstance(cases, Sample):
            return iter([cases])
        return (cls._of(part, model) for part in encode_chunks(cases, model))

    @classmethod
    def _of(cls, encoded: Encoded, model: Model) -> "Sample":
        def by_copy(columns: Mapping[str, Any]) -> dict[str, Any]:
            given = ((copy, name) for name in columns for copy in model.copies.get(name, ()))
            return {copy: columns[name] for copy, name in given} | {
                name: column for name, column in columns.items() if name in model.split.nodes
            }

        codes = dict(encoded.codes)
        for name, rows in encoded.likelihoods.items():
            codes[name] = np.where(np.count_nonzero(rows, axis=1) == 1, rows.argmax(axis=1), MISSING)
        return cls(encoded.count, by_copy(codes), by_copy(encoded.likelihoods), by_copy(encoded.numbers))

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        """The cases of all the parts, in order."""

        def join(columns: list[Mapping[str, Any]], absent: float) -> dict[str, Any]:
            examples = {name: column for part in columns for name, column in part.items()}
            return {
                name: np.concatenate(
                    [
                        own[name]
                        if name in own
                        else np.full((part.count, *like.shape[1:]), absent, like.dtype)
                        for part, own in zip(parts, columns, strict=True)
                    ]
                )
                for name, like in examples.items()
            }

        kinds = zip(*(part._kinds for part in parts), strict=True)
        absent = (MISSING, 1.0, np.nan, np.nan)
        return cls(sum(part.count for part in parts), *map(join, map(list, kinds), absent))

    @property
    def _kinds(self) -> tuple[Mapping[str, Any], ...]:
        return self.codes, self.likelihoods, self.numbers, self.spreads

    @functools.cached_property
    def encoded(self) -> Encoded:
        """What inference takes: codes or likelihoods for a node, but not both."""
        encoded = Encoded(self.count)
        for name, rows in self.likelihoods.items():
            codes = self.code(name)[:, None]
            encoded.likelihoods[name] = np.where(codes < 0, rows, codes == np.arange(rows.shape[1]))
        for name in self.codes.keys() - self.likelihoods.keys():
            encoded.codes[name] = np.ascontiguousarray(self.codes[name], np.int16)
        return encoded

    def rows(self, rows: Ints | Mask | slice) -> "Sample":
        count = len(range(self.count)[rows]) if isinstance(rows, slice) else len(np.empty(self.count)[rows])
        return Sample(count, *({name: column[rows] for name, column in kind.items()} for kind in self._kinds))

    def columns(self, names: Collection[str]) -> "Sample":
        return Sample(self.count, *({n: c for n, c in kind.items() if n in names} for kind in self._kinds))

    def blanked(self, hide: Callable[[str], Mask]) -> "Sample":
        """A copy in which each column is missing in the rows that `hide` gives for its name."""

        def blank(columns: Mapping[str, Any], absent: float) -> dict[str, Any]:
            return {name: np.where(hide(name), absent, column.T).T for name, column in columns.items()}

        return Sample(self.count, *map(blank, self._kinds, (MISSING, 1.0, np.nan, np.nan)))

    def code(self, name: str) -> Ints:
        return self.codes[name] if name in self.codes else np.full(self.count, MISSING, np.int8)

    def findings(self, row: int) -> dict[str, Finding]:
        soft = {name: rows[row] for name, rows in self.likelihoods.items()}
        return soft | {name: int(codes[row]) for name, codes in self.codes.items() if codes[row] >= 0}

    def informed(self, name: str) -> Mask:
        """The cases that have a state or a likelihood for this node."""
        known = self.code(name) >= 0
        if name in self.likelihoods:
            known |= (self.likelihoods[name] != 1).any(axis=1)
        return known

    def binned(self, model: Model) -> "Sample":
        """The same cases, with each measurement put through the bins that `model.split` has for it."""
        codes, likelihoods = dict(self.codes), dict(self.likelihoods)
        for name, numbers in self.numbers.items():
            node = model.split.nodes.get(name)
            if node is None or not isinstance(node.bins, Bins):
                continue
            found = np.searchsorted(node.bins.edges[1:-1], numbers, side="right")
            codes[name] = np.where(np.isnan(numbers), self.code(name), found)
            if name in self.spreads:
                rows = likelihoods[name] = likelihoods.get(
                    name, np.ones((self.count, len(node.states)))
                ).copy()
                for row in np.flatnonzero(~np.isnan(self.spreads[name])):
                    rows[row] = node.finding(Uncertain(numbers[row], self.spreads[name][row]))
                    codes[name][row] = MISSING
        return attrs.evolve(self, codes=codes, likelihoods=likelihoods)


def bearing(model: Model, sample: Sample) -> dict[str, Mask]:
    """For each node, the cases with evidence on it or below it. The rest say nothing about its table."""
    found: dict[str, Mask] = {}
    for name in reversed(model.order):
        found[name] = sample.informed(name)
        for child in model.children[name]:
            found[name] |= found[child]
    return found
