"""The messages of one frame: as they were sent, and as the terms that make up a node's belief."""

import functools
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from lampi.inference.record import Slot
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result


@attrs.frozen
class RecordedMessage:
    """One message. `values` are scaled to sum to 1, with the first node of `over` changing slowest."""

    tick: int
    kind: str
    sender: str
    receiver: str
    over: tuple[str, ...]
    values: tuple[float, ...]


def sent_messages(slots: Iterable[Slot], result: Result) -> list[RecordedMessage]:
    """The messages in logical time, so that each comes after all those that it was computed from."""
    return [
        RecordedMessage(
            it.tick, it.kind, it.sender, it.receiver, it.over, tuple(scaled(_logs(it, result)).tolist())
        )
        for it in sorted(slots, key=lambda slot: slot.tick)
    ]


def scaled(logs: Floats) -> Floats:
    """Probabilities from logarithms that are known up to an added constant."""
    total = np.logaddexp.reduce(logs)
    return np.exp(logs - total) if total > -np.inf else np.zeros_like(logs)


def log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def connected(layout: BeliefLayout, start: str) -> list[Node]:
    """The nodes that can be reached from `start`, along links in either direction."""
    nodes, children = layout.nodes, layout.children
    part, seen = [start], {start}
    for name in part:  # grows as it is walked
        reached = [other for other in (*nodes[name].parents, *children[name]) if other not in seen]
        seen.update(reached)
        part += reached
    return [nodes[name] for name in part]


class TreeTerms:
    """The factors of each node's belief in a tree, as logarithms.

    They are read from the recorded λ and π messages. A tree with several links in time sends clique messages
    instead, so its λ and π are computed here from the findings, as for a frame with no past.
    """

    def __init__(self, layout: BeliefLayout, slots: Sequence[Slot], result: Result) -> None:
        self._nodes, self._children = layout.nodes, layout.children
        self._result = result
        self._slots = {(slot.kind, slot.sender, slot.receiver): slot for slot in slots}
        findings = {} if result.propagation.impossible else result.findings
        self._findings = {node: it for name, it in findings.items() for node in layout.reached_by(name)}
        self.message = functools.cache(self._message)

    def collect(self, part: Sequence[Node]) -> None:
        """Cache the messages toward the first node, furthest first, so that deep trees need no recursion."""
        rank = {node.name: at for at, node in enumerate(part)}
        for node in reversed(part):
            for kind, others in (("lambda", node.parents), ("pi", self._children[node.name])):
                for other in others:
                    if rank[other] < rank[node.name]:
                        self.message(kind, node.name, other)

    def prior(self, name: str) -> Floats:
        """π: the node's table, averaged over what its parents sent."""
        return self._from_parents(name, log(self._nodes[name].table))

    def prediction(self, name: str) -> Floats:
        """π of a tree's one linked node, with the previous frame's belief carried forward."""
        node, before = self._nodes[name], self.message("carried", name, name)
        assert node.link and self._result.elapsed is not None
        moved = log(node.link.transition(node.table, self._result.elapsed)) + before[:, None]
        return self._from_parents(name, np.logaddexp.reduce(moved, axis=-2))

    def evidence(self, name: str) -> Floats:
        finding, size = self._findings.get(name), len(self._nodes[name].states)
        if finding is None:
            return np.zeros(size)
        return (
            log(finding)
            if isinstance(finding, np.ndarray)
            else np.where(np.arange(size) == finding, 0, -np.inf)
        )

    def _message(self, kind: str, sender: str, receiver: str) -> Floats:
        if slot := self._slots.get((kind, sender, receiver)):
            return _logs(slot, self._result)
        others = (
            self.message("lambda", child, sender) for child in self._children[sender] if child != receiver
        )
        below = sum(others, self.evidence(sender))
        if kind == "pi":
            return below + self.prior(sender)
        return self._from_parents(
            sender, np.logaddexp.reduce(log(self._nodes[sender].table) + below, -1), receiver
        )

    def _from_parents(self, name: str, table: Floats, but: str | None = None) -> Floats:
        """Sum the axes of a node's parents out of `table`, each weighted by that parent's π."""
        for axis, parent in reversed(list(enumerate(self._nodes[name].parents))):
            if parent != but:
                table = np.logaddexp.reduce(
                    np.moveaxis(table, axis, -1) + self.message("pi", parent, name), -1
                )
        return table


def _logs(slot: Slot, result: Result) -> Floats:
    return result.propagation.messages[slot.start : slot.start + slot.size]
