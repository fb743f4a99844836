"""The plain reasons for a belief, or for a change in one."""

import math
from collections.abc import Iterable, Iterator, Sequence

import attrs
import numpy as np

from lampi.errors import listed
from lampi.explain.frequencies import LoneFrame
from lampi.explain.history import undoubted
from lampi.explain.messages import believed_findings, has_past, log
from lampi.explain.past import LONGEST_PAUSE, Past, Stretch, weigh_past
from lampi.explain.phrases import called, introduced, observed, statement
from lampi.explain.provenance import Provenance, provenance_of
from lampi.explain.reason import Reason, by_name, during, times_in
from lampi.explain.weights import less, odds, shares_in
from lampi.model.witnesses import discounted_witnesses
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.store.reader import TraceReader


class Reasons:
    """Finds the reasons for one state of a node against another, in one frame."""

    def __init__(
        self,
        layout: BeliefLayout,
        trace: TraceReader | None,
        result: Result,
        node: str,
        states: Sequence[str],
    ) -> None:
        self._layout, self._trace, self._result, self._node = layout, trace, result, layout.nodes[node]
        leading, rival = map(self._node.index, states)
        self._lone = LoneFrame(layout, node, (leading, rival))
        self._has_past = has_past(result, self._lone.part)
        if self._has_past and not all(it.table.all() for it in self._lone.part if it.link):
            self._lone = LoneFrame(_in_mid_sequence(layout), node, self._lone.pair)
        self._belief = result.propagation.beliefs[layout.spans[node]]

    def of_belief(
        self, after: float = -math.inf, order: Sequence[str] = (), joined: bool = True
    ) -> list[Reason]:
        """Only the frames later than `after` are followed. Findings named in `order` are weighed first.

        If `joined`, a finding that continues a stretch becomes part of it.
        """
        reasons = [Reason("prior", "", self._lone.prior), *self._of_findings(order)]
        if not (self._has_past and self._trace is not None):
            return reasons
        carried = odds(undoubted(self._node, self._belief), self._lone.pair)
        past = weigh_past(self._trace, self._lone, self._result, carried, after)
        reasons += self._of_time(past, _total(reasons))
        for stretch in past.stretches:
            if latest := next((it for it in reasons if joined and self._continues(stretch, it)), None):
                reasons.remove(latest)
                stretch = Stretch(
                    stretch.witness, [self._result, *stretch.frames], [latest.log_odds, *stretch.weights]
                )
            reasons.append(self._of_stretch(stretch))
        if math.isfinite(_total(reasons)):
            reasons.append(Reason("earlier", "", carried - _total(reasons)))
        return [*reasons, Reason("doubt", "", less(odds(log(self._belief), self._lone.pair), carried))]

    def of_change(self, then: "Reasons", name: str) -> list[Reason]:
        """A belief that was carried on changed by what was measured since. Others differ term by term."""
        if self._node.link and self._trace is then._trace and then._result.frame < self._result.frame:
            reasons = self.of_belief(after=then._result.frame)
            if self._has_past:
                new = [it for it in reasons if it.kind in ("finding", "stretch", "repeat")]
                change = less(*(odds(log(it._belief), self._lone.pair) for it in (self, then)))
                return [*new, then._faded(name, less(change, _total(new)))]
        reasons = self.of_belief(joined=False)
        earlier = then.of_belief(order=[it.source for it in reasons if it.kind == "finding"], joined=False)
        keys = dict.fromkeys((it.kind, it.source) for it in (*reasons, *earlier))
        sides = (
            [[it for it in side if (it.kind, it.source) == key] for side in (reasons, earlier)]
            for key in keys
        )
        return [self._difference(then, *both) for both in sides]

    def _faded(self, name: str, weight: float) -> Reason:
        lost = [it for it in self.of_belief() if it.name and it.log_odds * weight < 0]
        built = f", built on {listed(list(by_name(lost)), 3)} {during(times_in(lost))}," if lost else ""
        return Reason("faded", name, weight, measured=built)

    def _difference(self, then: "Reasons", new: list[Reason], old: list[Reason]) -> Reason:
        kind, source = (new or old)[0].kind, (new or old)[0].source
        change = less(_total(new), _total(old))
        if kind == "stretch":
            name, when = self._called(source), during(times_in([*new, *old]))
            return Reason("change", source, change, name, f"what {name} showed {when} weighs differently")
        if kind != "finding":
            return Reason("new prior" if kind == "prior" else kind, source, change)
        node = (self if new else then)._layout.nodes[source]
        now, before = (observed(node, it._readings(source, [it._result])) for it in (self, then))
        words = f"{now} both times, but weighs differently" if now == before else f"{before} and then {now}"
        return Reason(
            "change", source, change, called(node), f"{introduced(node)} {words.replace('then was', 'then')}"
        )

    def _of_findings(self, order: Sequence[str]) -> Iterator[Reason]:
        timed = discounted_witnesses(self._layout.model.split) if self._has_past else []
        by_witness = shares_in(timed, self._result)
        own = (it for it in timed if it.about == (self._node.name,))
        shares = {name: by_witness.get(witness.name, 1.0) for witness in own for name in witness.nodes}
        for term in self._lone.in_turn(believed_findings(self._layout, self._result), order):
            share = shares.get(term.node, 1.0) if math.isfinite(term.log_ratio) else 1.0
            reason = self._measured("finding", term.node, term.log_ratio * share, [self._result])
            given = tuple(map(self._called, term.given))
            yield attrs.evolve(reason, log_ratio=term.log_ratio, chances=term.chances, given=given)

    def _of_time(self, past: Past, so_far: float) -> Iterator[Reason]:
        if past.present is None or not math.isfinite(so_far):
            return
        timed = discounted_witnesses(self._layout.model.split)
        shares, part = shares_in(timed, self._result), {node.name for node in self._lone.part}
        others = (it.name for it in timed if it.name in part and it.about != (self._node.name,))
        repeat = past.present - so_far if any(shares.get(name, 1) < 1 for name in others) else 0.0
        yield Reason("repeat", "", repeat)
        yield Reason("time", "", past.present - so_far - repeat + past.drift)

    def _continues(self, stretch: Stretch, reason: Reason) -> bool:
        """Whether a finding of this frame is only more of the same, and so is told with the stretch."""
        witness, weight = stretch.witness, sum(stretch.weights)
        is_alone = (witness.nodes, witness.about) == ((reason.source,), (self._node.name,))
        if not (is_alone and reason.kind == "finding" and reason.chances and reason.log_odds * weight > 0):
            return False
        now, before = (it.state for it in self._readings(reason.source, [self._result, stretch.frames[0]]))
        is_recent = self._result.time - stretch.frames[0].time <= LONGEST_PAUSE
        return is_recent and (now == before or abs(reason.log_odds) < abs(weight))

    def _of_stretch(self, stretch: Stretch) -> Reason:
        """A witness with several measurements is told by the one that said most in its weightiest frame."""
        witness, frames, weight = stretch.witness, stretch.frames[::-1], sum(stretch.weights)
        findings = believed_findings(self._layout, stretch.frames[int(np.abs(stretch.weights).argmax())])
        names = [name for name in witness.nodes if name in findings] or [witness.name]
        if len(names) > 1:
            terms = self._lone.in_turn({name: findings[name] for name in names})
            names = [it.node for it in sorted(terms, key=lambda it: -it.log_ratio * weight)]
        reason = attrs.evolve(
            self._measured("stretch", names[0], weight, frames),
            source=witness.name,
            given=(f"the other signs of {self._called(witness.name)}",) * (len(names) > 1),
        )
        node, states = self._layout.nodes[names[0]], {it.state for it in self._readings(names[0], frames)}
        if len(names) > 1 or None in states or not states or node is self._node:
            return reason
        seen = np.array([state in states for state in node.states], float)
        prior, joint = self._lone.joints({node.name: seen}, [(), [node.name]])
        first, second = (joint.item(at) - prior.item(at) for at in self._lone.pair)
        return attrs.evolve(
            reason, log_ratio=less(first, second), chances=(math.exp(first), math.exp(second))
        )

    def _measured(self, kind: str, name: str, weight: float, frames: Sequence[Result]) -> Reason:
        node, readings = self._layout.nodes[name], self._readings(name, frames)
        states = {it.state for it in readings}
        stated = len(states) == 1 and (state := states.pop()) and statement(node, state)
        words = observed(node, readings)
        if frames[-1] is self._result and (latest := observed(node, readings[-1:])) != words:
            words += f" (now {latest.removeprefix('was ')})"
        return Reason(
            kind,
            name,
            weight,
            called(node),
            stated or f"{called(node) if words.startswith('found') else introduced(node)} {words}",
            is_level=bool(node.bins) and words.startswith("was") and "found" not in words,
            frames=tuple(it.frame for it in frames),
            times=(frames[0].time, frames[-1].time),
        )

    def _readings(self, name: str, frames: Sequence[Result]) -> list[Provenance]:
        found = (provenance_of(self._layout, name, it) for it in frames if name in self._layout.nodes)
        return [it for it in found if it and not it.missing]

    def _called(self, name: str) -> str:
        return called(self._layout.nodes[name]) if name in self._layout.nodes else name


def _total(reasons: Iterable[Reason]) -> float:
    return sum(it.log_odds for it in reasons)


def _in_mid_sequence(layout: BeliefLayout) -> BeliefLayout:
    """A state that no sequence starts in can come later, so it needs a prior to be weighed from."""
    nodes = []
    for node in layout.model.nodes.values():
        if node.link:
            weights = np.where(node.table > 0, node.table, 1 / len(node.states))
            node = node.replace(table=weights / weights.sum(axis=-1, keepdims=True))
        nodes.append(node)
    return BeliefLayout.of(layout.model.replace(nodes=nodes))
