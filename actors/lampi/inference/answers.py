"""What queries return: distributions that are read by name, or as arrays in declared order."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
States = tuple[dict[str, int], Node]
"""The position of each state of a node, and the node."""


class Belief(Mapping[str, float]):
    """The probability of each state of a node. `numpy.asarray` gives them in declared order.

    Reading the beliefs is half the time of a small query, so making one or its array calls no Python.
    """

    __slots__ = ("__array__", "_states", "_values")
    __array__: Callable[..., Floats]
    _states: States
    _values: Floats

    def __getitem__(self, state: object) -> float:
        positions, node = self._states
        known = positions.get(state)  # type: ignore[call-overload]
        return self._values.item(node.index(state) if known is None else known)

    def __iter__(self) -> Iterator[str]:
        return iter(self._states[0])

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{state!r}: {value:.6g}" for state, value in self.items()) + "}"

    @property
    def most_probable(self) -> str:
        return max(self, key=self.__getitem__)


@attrs.define(eq=False)
class Layout:
    """Where each target lies in an answer. `names` are those asked for, in order."""

    model: Model
    states: Mapping[str, States]
    """Of every node and every copy."""
    names: Sequence[str]
    places: Mapping[str, slice]

    @classmethod
    def of(cls, model: Model, states: Mapping[str, States], targets: Sequence[str] | None) -> "Layout":
        """A shared leaf takes the room of all its copies."""
        names = held = tuple(model.split.nodes if targets is None else dict.fromkeys(targets))
        if model.split is not model:
            held = tuple(dict.fromkeys(copy for name in names for copy in model.copies.get(name, (name,))))
        end = 0
        try:
            places = {name: slice(end, end := end + len(states[name][0])) for name in held}
        except KeyError as error:
            raise unknown("node", error.args[0], states) from None
        return cls(model, states, names, places)

    @property
    def nodes(self) -> list[Node]:
        """Those that have a place, in order."""
        return [self.states[name][1] for name in self.places]

    def pooled(self, name: str, values: Floats) -> Floats:
        """A shared leaf by its plain name: the mean of its copies, whose trees count alike."""
        if name not in self.states:
            raise unknown("node", name, [*self.model.nodes, *self.places])
        copies = self.model.copies.get(name, (name,))
        if not all(copy in self.places for copy in copies):
            raise UnknownName(f"node {name!r} was not among the targets")
        return np.asarray(np.mean([values[self.places[copy]] for copy in copies], axis=0))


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
        layout, belief = self._layout, Belief()
        try:
            values = self._values[layout.places[name]]
        except KeyError:
            values = layout.pooled(name, self._values)
        belief._states, belief._values, belief.__array__ = layout.states[name], values, values.__array__
        return belief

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
        place = self._layout.places.get(name)
        return (self._layout.pooled(name, self._values) if place is None else self._values[place]).T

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
