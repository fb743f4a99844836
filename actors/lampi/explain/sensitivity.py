"""How firm a frame's decision is: which changes would flip it, and which missing findings could."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.explain.conflict import Conflict, conflicting_pairs, overall_conflict
from lampi.explain.messages import scaled
from lampi.explain.provenance import provenance_of
from lampi.explain.whatif import EditableFrame
from lampi.model.table import Floats
from lampi.results.result import Result
from lampi.results.wording import decision

MOST_EDITS = 8
_MOST_FLIPS = 3

_States = Mapping[str, int | None]
_Tried = tuple[_States, Result]
_Aim = tuple[str, int, bool]
"""A node, one of its states, and whether the belief in it has to rise."""


@attrs.frozen
class Flip:
    """Changes to the findings that give another decision. A state of None withdraws the finding."""

    changes: Mapping[str, str | None]
    decision: str


@attrs.frozen
class Worth:
    """What observing a node would bring: mutual information, and the chance that the decision changes."""

    node: str
    bits: float
    chance_of_flip: float


@attrs.frozen
class Sensitivity:
    """How firm one frame's decision is."""

    frame: int
    node: str
    decision: str
    flips: tuple[Flip, ...]
    """The smallest change first, then a few that alter the same number of other findings."""
    conflict: float
    """Jensen's measure over all the findings. Above 0, they are rarer together than if independent."""
    conflicts: tuple[Conflict, ...]
    worth: tuple[Worth, ...]
    readings: Mapping[str, str]
    """The findings as they were, in words."""


def sensitivity(frame: EditableFrame, node: str | None = None) -> Sensitivity:
    """The decision is what the rules give. With a `node`, or no rules, it is the most believed state."""
    probe, result = _DecisionProbe(frame, node), frame.result
    measured = {name: provenance_of(frame.layout, name, result) for name in result.findings}
    return Sensitivity(
        frame=result.frame,
        node=probe.node,
        decision=probe.decision(result),
        flips=tuple(probe.smallest_flips()),
        conflict=overall_conflict(frame),
        conflicts=tuple(conflicting_pairs(frame)),
        worth=tuple(sorted(probe.worth(), key=lambda worth: -worth.bits)),
        readings={name: measurement.reading for name, measurement in measured.items() if measurement},
    )


class _DecisionProbe:
    """Tries other findings on a frame, and watches whether its decision changes."""

    def __init__(self, frame: EditableFrame, node: str | None) -> None:
        self._frame, self._nodes, self._findings = frame, frame.inputs, frame.result.findings
        self.node = frame.layout.resolve(node)
        self._by_rules = node is None and bool(frame.layout.model.rules)
        self._decided = self.decision(frame.result)

    def decision(self, result: Result) -> str:
        if self._by_rules:
            return decision(result.interpretation, result.advice)
        return f"{self.node} is {self._frame.layout.nodes[self.node].states[self._leading(result)]}"

    def smallest_flips(self) -> Iterator[Flip]:
        """The fewest findings to alter, each moved the fewest bins.

        Every single change is tried. If none flips the decision, the search turns greedy: for each belief
        that the decision depends on, it keeps the change that moves that belief most, and tries one more.
        """
        tried = self._extensions({})
        paths = dict.fromkeys(self._aims(), tried)
        for _ in range(MOST_EDITS - 1):
            if any(self._flips(result) for _, result in tried):
                break
            paths = {aim: self._extensions(self._furthest(ways, aim)) for aim, ways in paths.items() if ways}
            tried = [way for ways in paths.values() for way in ways]
        flips = sorted((way for way in tried if self._flips(way[1])), key=self._size)
        smallest = {frozenset(way[0]): way for way in reversed(flips)}
        chosen = [self._tightened(way) for way in sorted(smallest.values(), key=self._size)[:_MOST_FLIPS]]
        for edits, result in sorted(chosen, key=self._size):
            changes = {
                name: None if at is None else self._nodes[name].states[at] for name, at in edits.items()
            }
            yield Flip(changes, self.decision(result))

    def worth(self) -> Iterator[Worth]:
        """The worth of each missing finding. If any nodes have a feature, only those are considered."""
        nodes = list(self._nodes.values())
        for node in [it for it in nodes if it.feature] or [it for it in nodes if it.name != self.node]:
            states = () if node.name in self._findings else range(len(node.states))
            outcomes = [self._frame.edited({node.name: state}) for state in states]
            if outcomes := [it for it in outcomes if not it.propagation.impossible]:
                chances = scaled(np.array([it.propagation.log_evidence for it in outcomes]))
                beliefs = np.array([self._frame.belief(it, self.node) for it in outcomes])
                bits = _entropy(chances @ beliefs) - chances @ [_entropy(belief) for belief in beliefs]
                flips = chances @ [self._flips(it) for it in outcomes]
                yield Worth(node.name, max(float(bits), 0.0), float(flips))

    def _leading(self, result: Result) -> int:
        return int(self._frame.belief(result, self.node).argmax())

    def _flips(self, result: Result) -> bool:
        return self.decision(result) != self._decided

    def _aims(self) -> Iterator[_Aim]:
        result = self._frame.result
        if not self._by_rules:
            yield self.node, self._leading(result), False
            return
        for test in (test for rule in self._frame.layout.model.rules for test in rule.when):
            if test.belief and test.belief[0] in result.beliefs:
                node, state = test.belief
                yield node, self._nodes[node].index(state), result.beliefs[node][state] < test.limit

    def _furthest(self, ways: list[_Tried], aim: _Aim) -> _States:
        node, state, rise = aim

        def progress(way: _Tried) -> float:
            belief = self._frame.belief(way[1], node)  # 1 - p would round to 0 where p is nearly certain
            return float(belief[state] if rise else np.delete(belief, state).sum())

        return max(ways, key=progress)[0]

    def _extensions(self, edits: _States, names: list[str] | None = None) -> list[_Tried]:
        """Every possible way to alter one more finding, or one of `names`."""
        ways = (
            {**edits, name: other}
            for name in names or [name for name in self._findings if name not in edits]
            for other in (None, *range(len(self._nodes[name].states)))
            if np.ndim(self._findings[name]) or other != self._findings[name]
        )
        return [(way, it) for way in ways if not (it := self._frame.edited(way)).propagation.impossible]

    def _tightened(self, way: _Tried) -> _Tried:
        """Make each change as small as the flip allows, since the greedy search chose the largest."""
        for name in way[0]:
            way = min((it for it in self._extensions(way[0], [name]) if self._flips(it[1])), key=self._size)
        return way

    def _size(self, way: _Tried) -> tuple[float, float]:
        """A sort key: the bins moved (a withdrawal counts half), then how improbable the findings become."""
        moved = 0.0
        for name, new in way[0].items():
            node, old = self._nodes[name], self._findings[name]
            start = int(np.argmax(old)) if isinstance(old, np.ndarray) else old
            if new is None:
                moved += 0.5
            else:
                ordered = node.bins is not None and node.nothing not in (node.states[start], node.states[new])
                moved += max(abs(new - start), 1) if ordered else 1
        return moved, -way[1].propagation.log_evidence


def _entropy(belief: Floats) -> float:
    possible = belief[belief > 0]
    return float(-(possible @ np.log2(possible)))
