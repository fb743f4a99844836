"""What queries return: distributions that are read by name, or as arrays in declared order."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

import attrs
import numpy as np

from lampi.errors import UnknownName, unknown
from lampi.inference.arrays import Flags
from lampi.inference.evidence import node_named
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.data_frames import AsDataFrame, NotAnArray, categories

Value = TypeVar("Value")
Place = tuple[slice, dict[str, int], Node]
"""A node's rows in an answer, the position of each of its states, and the node."""


class Belief(Mapping[str, float]):
    """The probability of each state of a node. `numpy.asarray` gives them in declared order."""

    __slots__ = ("_place", "_values")

    def __init__(self, place: Place, values: Floats) -> None:
        self._place, self._values = place, values

    def __getitem__(self, state: object) -> float:
        rows, positions, node = self._place
        known = positions.get(state)  # type: ignore[call-overload]
        return self._values.item(rows.start + (node.index(state) if known is None else known))

    def __iter__(self) -> Iterator[str]:
        return iter(self._place[1])

    def __len__(self) -> int:
        return len(self._place[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self._values[self._place[0]].copy() if copy else self._values[self._place[0]]

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{state!r}: {value:.6g}" for state, value in self.items()) + "}"

    @property
    def most_probable(self) -> str:
        return max(self, key=self.__getitem__)


@attrs.frozen(eq=False)
class Layout:
    """Where each target lies in an answer. `names` are those asked for, in order."""

    model: Model
    names: Sequence[str]
    places: Mapping[str, Place]

    @classmethod
    def of(
        cls, model: Model, known: Mapping[str, tuple[dict[str, int], Node]], targets: Sequence[str] | None
    ) -> "Layout":
        """A shared leaf takes the room of all its copies."""
        places, start, copies = {}, 0, model.copies
        for target in model.split.nodes if targets is None else targets:
            if target not in known:
                raise unknown("node", target, known)
            for name in copies.get(target) or (target,):
                if name not in places:
                    positions, node = known[name]
                    places[name] = (slice(start, start := start + len(positions)), positions, node)
        return cls(model, tuple(places if targets is None else dict.fromkeys(targets)), places)

    def pooled(self, name: str, values: Floats) -> tuple[Place, Floats]:
        """A shared leaf by its plain name: the mean of its copies, whose trees count alike."""
        if name not in self.model.nodes and name not in self.model.split.nodes:
            raise unknown("node", name, [*self.model.nodes, *self.places])
        copies = self.model.copies.get(name, (name,))
        if not all(copy in self.places for copy in copies):
            raise UnknownName(f"node {name!r} was not among the targets")
        places = [self.places[copy] for copy in copies]
        mean = np.mean([values[rows] for rows, _, _ in places], axis=0)
        return (slice(0, len(mean)), places[0][1], self.model.nodes[name]), mean


class _ByNode(Mapping[str, Value], AsDataFrame, NotAnArray, Generic[Value]):
    __slots__ = ("_layout", "_values")

    def __init__(self, layout: Layout, values: Floats) -> None:
        self._layout, self._values = layout, values

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.names)

    def __len__(self) -> int:
        return len(self._layout.names)


class Posterior(_ByNode[Belief]):
    """The belief about each target, given the evidence."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Belief:
        try:
            return Belief(self._layout.places[name], self._values)
        except KeyError:
            return Belief(*self._layout.pooled(name, self._values))

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {belief!r}" for name, belief in self.items())

    @property
    def log_evidence(self) -> float:
        """The natural logarithm of P(evidence), with each likelihood at the scale it was given in."""
        return self._values.item(-1)

    def to_arrow(self) -> Any:
        """A row for each state of each node."""
        import pyarrow

        rows = [(name, *entry) for name, belief in self.items() for entry in belief.items()]
        titles = ("node", "state", "probability")
        return pyarrow.table({title: [row[at] for row in rows] for at, title in enumerate(titles)})


class Estimate(Posterior):
    """A posterior from stochastic simulation. Gibbs sampling leaves `log_evidence` as NaN."""

    __slots__ = ("standard_error",)

    def __init__(self, layout: Layout, values: Floats, errors: Floats) -> None:
        super().__init__(layout, values)
        self.standard_error = Posterior(layout, errors)

    def to_arrow(self) -> Any:
        return (
            super().to_arrow().append_column("standard_error", self.standard_error.to_arrow()["probability"])
        )


class FramePosterior(Posterior):
    """The beliefs about one frame of a sequence. `log_evidence` is conditional on the earlier frames.

    If the frame's findings cannot hold, `impossible` names them and the beliefs are as without them.
    """

    __slots__ = ("impossible",)

    def __init__(self, layout: Layout, values: Floats, impossible: str | None) -> None:
        super().__init__(layout, values)
        self.impossible = impossible


class Posteriors(_ByNode[Floats]):
    """For each target, an array with a row per case and a column per state. An impossible case has zeros."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Floats:
        place, values = self._layout.places.get(name), self._values
        if place is None:
            place, values = self._layout.pooled(name, values)
        return values[place[0]].T

    def __repr__(self) -> str:
        return f"Posteriors({self._values.shape[1]} cases of {list(self)})"

    @property
    def log_evidence(self) -> Floats:
        return self._values[-1]

    @property
    def impossible(self) -> Flags:
        return np.isneginf(self.log_evidence)

    def to_arrow(self) -> Any:
        """A row per case, with columns such as `P(Door=open)`. An impossible case has no beliefs."""
        import pyarrow

        columns = {
            f"P({name}={state})": column
            for name in self
            for state, column in zip(node_named(self._layout.model, name).states, self[name].T, strict=True)
        } | {"log_evidence": self.log_evidence}
        mask = self.impossible if self.impossible.any() else None
        masked = {title: pyarrow.array(column, mask=mask) for title, column in columns.items()}
        return pyarrow.table(masked | {"impossible": self.impossible})


@attrs.frozen(eq=False, repr=False)
class Joint(Mapping[tuple[str, ...], float], AsDataFrame):
    """The probability of each combination of states. `numpy.asarray` has an axis for each node."""

    _nodes: Sequence[Node]
    _values: Floats
    log_evidence: float

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(node.name for node in self._nodes)

    def __getitem__(self, states: object) -> float:
        states = states if isinstance(states, tuple) else (states,)
        if len(states) != len(self._nodes):
            raise UnknownName(f"expected a state of each of {self.names}")
        return self._values.item(*map(Node.index, self._nodes, states))

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return itertools.product(*(node.states for node in self._nodes))

    def __len__(self) -> int:
        return self._values.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self._values.copy()

    def to_arrow(self) -> Any:
        """A row for each combination of states, with its `probability` last."""
        import pyarrow

        places = np.unravel_index(np.arange(self._values.size), self._values.shape)
        states = [categories(codes, node.states) for node, codes in zip(self._nodes, places, strict=True)]
        return pyarrow.table([*states, self._values.ravel()], [*self.names, "probability"])

    def __repr__(self) -> str:
        return "\n".join(f"{states}: {value:.6g}" for states, value in self.items())


class Assignment(dict[str, str]):
    """A state for each node. `log_probability` is that of all of them together with the evidence."""

    def __init__(self, nodes: Iterable[Node], states: Sequence[int], log_probability: float) -> None:
        super().__init__((node.name, node.states[at]) for node, at in zip(nodes, states, strict=False))
        self.log_probability = log_probability
