"""What filtering, smoothing and the most probable sequence return for a whole table of frames.

Each is a sequence with an item per frame, and also gives a whole column by a node's name. The linked nodes
are solved at once, and the others when they are first asked for.
"""

import abc
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lampi.errors import UnknownName
from lampi.inference.answers import Assignment, FramePosterior, Layout, Posteriors
from lampi.inference.arrays import Flags
from lampi.inference.evidence import node_named
from lampi.model.table import Floats
from lampi.tables.data_frames import AsDataFrame, categories

if TYPE_CHECKING:
    from lampi.inference.sequence import SolvedSequence

Item = TypeVar("Item")


class _ByFrameOrNode(Sequence[Item], AsDataFrame):
    def __init__(self, sequence: "SolvedSequence", layout: Layout) -> None:
        self._sequence, self._layout = sequence, layout

    @abc.abstractmethod
    def _column(self, name: str) -> Any: ...

    @abc.abstractmethod
    def _frame(self, at: int) -> Item: ...

    def __len__(self) -> int:
        return self._sequence.table.cases.count

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._column(node_named(self._layout.model, key).name)
        frames = range(len(self))[key]
        return list(map(self._frame, frames)) if isinstance(frames, range) else self._frame(frames)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {list(self._layout.names)} in {len(self):,} frames>"


class SequenceBeliefs(_ByFrameOrNode[FramePosterior]):
    """`beliefs[3]` is one frame's beliefs, and `beliefs["Door"]` an array of shape (frames, states)."""

    def __init__(
        self, sequence: "SolvedSequence", layout: Layout, smoothed: bool, impossible: Mapping[int, str]
    ) -> None:
        super().__init__(sequence, layout)
        self._smoothed, self._impossible = smoothed, impossible
        linked = [name for name in layout.places if sequence.model.nodes[name].link]
        self._linked = sequence.beliefs(linked, smoothed)

    @property
    def names(self) -> Sequence[str]:
        return self._layout.names

    @property
    def impossible(self) -> Flags:
        """The frames whose findings cannot hold, and were set aside."""
        return np.isin(np.arange(len(self)), list(self._impossible))

    @property
    def log_evidence(self) -> Floats:
        return np.where(self.impossible, -np.inf, self._sequence.log_evidence)

    @functools.cached_property
    def end_to_end(self) -> Floats:
        """A row per frame: the beliefs about the targets, and then the log evidence."""
        others = [name for name in self._layout.places if name not in self._linked]
        found = self._linked | self._sequence.beliefs(others, self._smoothed)
        return np.column_stack([*(found[name] for name in self._layout.places), self.log_evidence])

    def to_arrow(self) -> Any:
        """A row per frame, with the columns of a batch's answers."""
        return Posteriors(self._layout, self.end_to_end.T).to_arrow()

    def _column(self, name: str) -> Floats:
        return (
            self._linked[name] if name in self._linked else Posteriors(self._layout, self.end_to_end.T)[name]
        )

    def _frame(self, at: int) -> FramePosterior:
        return FramePosterior(self._layout, self.end_to_end[at], self._impossible.get(at))


class StateSequence(_ByFrameOrNode[Assignment]):
    """`path[3]` has all the states in one frame, and `path["Door"]` one node's state in every frame."""

    @functools.cached_property
    def log_probability(self) -> Floats:
        """For each frame, that of its states and findings, given the frame before."""
        return self._sequence.path_log_probabilities

    @functools.cached_property
    def _states(self) -> Any:
        return np.column_stack([self._sequence.path(name) for name in self._sequence.model.nodes])

    def _column(self, name: str) -> Any:
        if name not in self._layout.places:
            raise UnknownName(f"{name!r} is not among the targets {list(self._layout.places)}")
        return np.array(self._sequence.model.nodes[name].states).take(self._sequence.path(name), mode="clip")

    def _frame(self, at: int) -> Assignment:
        nodes = self._layout.model.split.nodes.values()
        return Assignment(nodes, self._states[at].tolist(), self.log_probability.item(at))

    def to_arrow(self) -> Any:
        """A row per frame, and a column of states for each target."""
        import pyarrow

        nodes, path = self._layout.nodes, self._sequence.path
        return pyarrow.table({node.name: categories(path(node.name), node.states) for node in nodes})
