"""The values that travel over the channels. Nobody changes one after it has been sent.

Their arrays have a row for each state and a column, or lane, for each case that travels together with the
others: the candidates of one frame, or many rows of a table.
"""

from typing import NamedTuple

from lampi.inference.arrays import Codes
from lampi.model.table import Floats


class Message(NamedTuple):
    sender: str
    receiver: str
    frame: int
    tick: int
    """Logical time: one more than the latest message that this one was computed from."""
    table: int
    """The number that the plan gives this message, by which the receiver files it."""
    values: Floats

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


class Lambda(Message):
    """λ, from a child: for each state of the parent, how probable the evidence on the child's side is."""

    __slots__ = ()


class Pi(Message):
    """π, from a parent: how probable each of its states is, together with the evidence on its side."""

    __slots__ = ()


class Clique(Message):
    """Where a network has loops, what one clique of nodes tells the next about the nodes that they share."""

    __slots__ = ()


class Carried(Message):
    """The belief about nodes that are linked in time, as the frame before left it."""

    __slots__ = ()


class OwnEvidence(NamedTuple):
    """The first thing that a task hears of a frame."""

    frame: int
    likelihoods: Floats
    """The findings on the task's own nodes, and the transitions of those that are linked in time."""
    observed: Codes
    """The states of the nodes that the plan slices out of its tables."""
    tables: Floats
    """The network's tables."""
    arithmetic: int


class FrameReport(NamedTuple):
    """What a task says when it has finished a frame."""

    task: int
    frame: int
    beliefs: Floats
    sent: list[Message]
    withheld: float = 0.0
    """In a live network, the logarithm of a factor of P(evidence) that was not worth sending on."""
