"""The messages of one frame: as they were sent, and as the terms that make up a node's belief."""

from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from lampi.inference.record import Slot
from lampi.model.node import Finding, Node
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


def has_loops(part: Sequence[Node]) -> bool:
    return sum(len(node.parents) for node in part) >= len(part)


def has_past(result: Result, part: Iterable[Node]) -> bool:
    """Whether any of these nodes was told of the frame before."""
    afresh = result.propagation.afresh
    return result.elapsed is not None and any(node.link and node.name not in afresh for node in part)


def believed_findings(layout: BeliefLayout, result: Result) -> dict[str, Finding]:
    """The findings that entered the network, by the nodes that they reached."""
    return {} if result.propagation.impossible else layout.model.for_copies(result.findings)


def log_likelihood(node: Node, finding: Finding | None) -> Floats:
    if isinstance(finding, np.ndarray):
        return log(finding)
    logs = np.zeros(len(node.states))
    if finding is not None:
        logs[:finding] = logs[finding + 1 :] = -np.inf
    return logs


class TreeTerms:
    """The factors of each node's belief in a tree, as logarithms.

    They are read from the recorded λ and π messages. A tree with several links in time sends clique messages
    instead, so its λ and π are computed here from the findings, as for a frame with no past.
    """

    def __init__(
        self,
        layout: BeliefLayout,
        findings: Mapping[str, Finding],
        sent: Mapping[tuple[str, str, str], Floats] | None = None,
    ) -> None:
        self._nodes, self._children, self._findings = layout.nodes, layout.children, findings
        self._known = dict(sent or {})

    @classmethod
    def of(cls, layout: BeliefLayout, slots: Sequence[Slot], result: Result) -> "TreeTerms":
        recorded = slots if len(result.propagation.messages) else ()
        sent = {(slot.kind, slot.sender, slot.receiver): _logs(slot, result) for slot in recorded}
        return cls(layout, believed_findings(layout, result), sent)

    def collect(self, part: Sequence[Node]) -> None:
        """Cache the messages toward the first node, furthest first, so that deep trees need no recursion."""
        rank = {node.name: at for at, node in enumerate(part)}
        for node in reversed(part):
            for kind, others in (("lambda", node.parents), ("pi", self._children[node.name])):
                for other in others:
                    if rank[other] < rank[node.name]:
                        self.message(kind, node.name, other)

    def joint(self, part: Sequence[Node], findings: Mapping[str, Finding]) -> Floats:
        """For each state of the first node, log P(state, findings). No message may be a recorded one.

        These findings replace those before, and only the messages that they alter are computed again.
        """
        altered = {
            it for it in {*findings, *self._findings} if findings.get(it) is not self._findings.get(it)
        }
        for kind, sender, receiver in list(self._known):  # each comes after those that it was computed from
            if sender in altered:
                del self._known[kind, sender, receiver]
                altered.add(receiver)
        self._findings = findings
        self.collect(part)
        return sum(self.heard(part[0].name).values(), self.prior(part[0].name))

    def heard(self, name: str) -> dict[str, Floats]:
        """The node's own finding, and the λ of each child."""
        from_children = {child: self.message("lambda", child, name) for child in self._children[name]}
        return {name: self.evidence(name), **from_children}

    def prior(self, name: str) -> Floats:
        """π: the node's table, averaged over what its parents sent."""
        return self._from_parents(name, log(self._nodes[name].table))

    def prediction(self, name: str, elapsed: float) -> Floats:
        """π of a tree's one linked node, with the previous frame's belief carried forward."""
        node, before = self._nodes[name], self.message("carried", name, name)
        assert node.link
        moved = log(node.link.transition(node.table, elapsed)) + before[:, None]
        return self._from_parents(name, np.logaddexp.reduce(moved, axis=-2))

    def evidence(self, name: str) -> Floats:
        return log_likelihood(self._nodes[name], self._findings.get(name))

    def message(self, kind: str, sender: str, receiver: str) -> Floats:
        if (kind, sender, receiver) not in self._known:
            self._known[kind, sender, receiver] = self._computed(kind, sender, receiver)
        return self._known[kind, sender, receiver]

    def _computed(self, kind: str, sender: str, receiver: str) -> Floats:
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
