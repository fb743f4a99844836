"""Weights of evidence: a belief, or a change in one, broken down into its causes."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.explain.messages import TreeTerms, connected, has_loops, has_past, log
from lampi.explain.provenance import Provenance, provenance_of
from lampi.inference.record import Slot
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.witnesses import Witness, discount, discounted_witnesses, share
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result

PAST = "previous frame"
DOUBT = "doubt"
USUAL_DEPTH = 4
MOST_DEPTH = 50

Pair = tuple[int, int]
"""The positions of two states of a node."""
_Terms = tuple[float, list["Contribution"], float]
"""A prior, contributions and a posterior."""


@attrs.frozen
class Contribution:
    """One term of a belief."""

    source: str
    """A node's name, or "previous frame"."""
    kind: str
    """One of "carried" (the past), "evidence" (the node's own finding), "child" (a λ message) and "doubt"
    (what a link's trust takes back).
    In a network with loops, every term but the past is a "finding"."""
    log_odds: float
    measurement: Provenance | None = None
    earlier: Provenance | None = None
    """In a change, the measurement that this one is compared with."""
    within: "Breakdown | None" = None
    """The breakdown of the child's own belief. It does not add up to `log_odds`."""
    share: float = 1.0
    """How much of the evidence was new. `log_odds` is this share of what it would weigh in a lone frame."""

    @property
    def is_discounted(self) -> bool:
        """Whether the share is worth telling. Rounded times can leave it a hair under 1."""
        return self.share < 0.995


@attrs.frozen
class Breakdown:
    """A node's belief in `state` against `against`, in natural log-odds.

    If `adds_up`, `prior` and the contributions sum to `posterior`. In a network with loops they do not: each
    is then what the posterior would lose if that finding were withdrawn.
    """

    node: str
    state: str
    against: str
    parents: tuple[str, ...]
    """The nodes whose π messages make up `prior`."""
    prior: float
    contributions: tuple[Contribution, ...]
    posterior: float
    belief: Mapping[str, float]
    adds_up: bool

    def measurements(self) -> Iterator[tuple[str, Provenance]]:
        """Every measurement at any depth, with the name of its node."""
        for term in self.contributions:
            if term.measurement:
                yield term.source, term.measurement
            if term.within:
                yield from term.within.measurements()

    def minus(self, earlier: "Breakdown") -> "Breakdown":
        """The change from `earlier`, term by term. A term that one side lacks counts as 0 there."""
        then = {(term.source, term.kind): term for term in earlier.contributions}
        now = {(term.source, term.kind): term for term in self.contributions}
        changes = []
        for key in now | then:
            new, old = (side.get(key, Contribution(*key, 0.0)) for side in (now, then))
            within = new.within.minus(old.within) if new.within and old.within else None
            changes.append(
                Contribution(*key, less(new.log_odds, old.log_odds), new.measurement, old.measurement, within)
            )
        return attrs.evolve(
            self,
            prior=less(self.prior, earlier.prior),
            contributions=tuple(changes),
            posterior=less(self.posterior, earlier.posterior),
            adds_up=self.adds_up and earlier.adds_up,
        )


def weigh(
    layout: BeliefLayout,
    slots: Sequence[Slot],
    result: Result,
    node: str | None = None,
    state: str | None = None,
    against: str | None = None,
    depth: int = USUAL_DEPTH,
    like: Breakdown | None = None,
) -> Breakdown:
    """Break down a belief, and those of the node's descendants, to `depth` levels in all.

    Given `like`, each descendant weighs the same two states as it does there, so that they compare.
    """
    name = layout.resolve(node)
    weigher = _Weigher(layout, slots, result, connected(layout, name))
    return weigher.break_down(name, weigher.pair(name, state, against), min(depth, MOST_DEPTH), like)


class _Weigher:
    """Weighs one frame's evidence in one connected `part` of a network."""

    def __init__(self, layout: BeliefLayout, slots: Sequence[Slot], result: Result, part: list[Node]) -> None:
        self._layout, self._result = layout, result
        self._terms = TreeTerms.of(layout, slots, result)
        self._is_tree = not has_loops(part)
        self._links = sum(node.link is not None for node in part) if has_past(result, part) else 0
        self._part = part
        timed = discounted_witnesses(layout.model.split) if result.propagation.waited else []
        shares = shares_in(timed, result)
        self._shares = {(it.about, it.name): shares[it.name] for it in timed}
        if self._is_tree:
            self._terms.collect(part)

    def pair(self, name: str, state: str | None, against: str | None) -> Pair:
        """The positions of the two states to weigh. If one is named, its rival is the likeliest other."""
        node = self._layout.nodes[name]
        if len(node.states) < 2:
            raise InputError(f"node {name!r} has one state, so there is nothing to weigh it against")
        if state is None and against is None:
            return (0, 1) if self._belief(name)[:2].any() else self._likeliest(name)
        named = [node.index(given) for given in (state, against) if given is not None]
        rival = next(at for at in self._likeliest(name) if at != named[0])
        first, second = (rival, *named) if state is None else (*named, rival)[:2]
        if first == second:
            raise InputError(f"cannot weigh {state!r} against itself")
        if state and against and not self._belief(name)[[first, second]].any():
            raise InputError(f"{state!r} and {against!r} are both ruled out, so they have no odds")
        return first, second

    def break_down(self, name: str, pair: Pair, depth: int, like: Breakdown | None) -> Breakdown:
        node = self._layout.nodes[name]
        prior, terms, posterior = (
            self._added(name, pair, depth, like) if self._is_tree else self._withdrawn(name, pair)
        )
        belief = dict(zip(node.states, self._belief(name).tolist(), strict=True))
        state, against = (node.states[at] for at in pair)
        parents = node.parents if self._is_tree else ()
        return Breakdown(name, state, against, parents, prior, tuple(terms), posterior, belief, self._is_tree)

    def _added(self, name: str, pair: Pair, depth: int, like: Breakdown | None) -> _Terms:
        weight = functools.partial(odds, pair=pair)
        node, prior = self._layout.nodes[name], self._terms.prior(name)
        heard = self._terms.heard(name)
        shares = {source: self._shares.get(((name,), source), 1.0) for source in heard}
        heard = {source: logs + discount(logs, shares[source]) for source, logs in heard.items()}
        below = np.sum(list(heard.values()), axis=0)
        terms, posterior = [], weight(prior + below)
        if self._links > 1:  # the links carry one joint belief, so the past is weighed as a whole
            alone, posterior = posterior, weight(log(self._belief(name)))
            terms.append(Contribution(PAST, "carried", less(posterior, alone)))
        elif self._links and node.link:
            prediction = self._terms.prediction(name, self._result.elapsed or 0)
            terms.append(Contribution(PAST, "carried", less(weight(prediction), weight(prior))))
            posterior = weight(prediction + below)
            if node.link.trust < 1 and math.isfinite(posterior):
                doubt = (node.link.trust - 1) * (posterior - weight(np.log(node.usual_belief)))
                terms.append(Contribution(DOUBT, "doubt", doubt))
                posterior += doubt
        if measurement := self._measurement(name):
            terms.append(Contribution(name, "evidence", weight(heard[name]), measurement, share=shares[name]))
        patterns = {term.source: term.within for term in like.contributions} if like else {}
        for child in self._layout.children[name]:
            within = self._within(child, depth - 1, patterns.get(child))
            measurement = None if within else self._measurement(child)
            terms.append(
                Contribution(
                    child, "child", weight(heard[child]), measurement, within=within, share=shares[child]
                )
            )
        return weight(prior), terms, posterior

    def _within(self, name: str, depth: int, like: Breakdown | None) -> Breakdown | None:
        node = self._layout.nodes[name]
        if depth < 1 or len(node.states) < 2 or not (self._layout.children[name] or node.link):
            return None
        if like and {like.state, like.against} <= set(node.states):
            return self.break_down(name, (node.index(like.state), node.index(like.against)), depth, like)
        first, second = sorted(self._likeliest(name))
        return self.break_down(name, (first, second), depth, None)

    def _withdrawn(self, name: str, pair: Pair) -> _Terms:
        from lampi.explain.looped import log_joints  # these load numba, which trees do without
        from lampi.inference.temporal import propagate

        model, result = self._layout.model, self._result
        findings = {} if result.propagation.impossible else result.findings
        posterior = odds(log(self._belief(name)), pair)
        measured = {it.name: it for node in self._part if (it := self._measurement(node.name))}
        fewer = [{other: it for other, it in findings.items() if other != given} for given in measured]
        prior, *lone = log_joints(model, name, [{}, findings] if self._links else [{}, *fewer])
        terms, without = [], lone
        if self._links:
            terms.append(Contribution(PAST, "carried", less(posterior, odds(lone[0], pair))))
            solved = (propagate(model, some, result.elapsed, result.propagation) for some in fewer)
            without = [log(it.beliefs[self._layout.spans[name]]) for it in solved]
        for (given, measurement), rest in zip(measured.items(), without, strict=True):
            weight = less(posterior, odds(rest, pair)) if given in findings else 0.0
            terms.append(Contribution(given, "finding", weight, measurement))
        return odds(prior, pair), terms, posterior

    def _belief(self, name: str) -> Floats:
        return self._result.propagation.beliefs[self._layout.spans[name]]

    def _likeliest(self, name: str) -> Pair:
        first, second = np.argsort(-self._belief(name), kind="stable")[:2].tolist()
        return first, second

    def _measurement(self, name: str) -> Provenance | None:
        return provenance_of(self._layout, name, self._result)


def shares_in(timed: Sequence[Witness], result: Result) -> dict[str, float]:
    """How much was new of what each of the network's discounted witnesses said."""
    waits = zip(timed, result.propagation.waited, strict=False)
    return {witness.name: float(share(seconds, witness.renewal)) for witness, seconds in waits}


def odds(logs: Floats, pair: Pair) -> float:
    return less(float(logs[pair[0]]), float(logs[pair[1]]))


def less(new: float, old: float) -> float:
    """`new - old`, but 0 when both are the same infinity."""
    return 0.0 if new == old or math.isnan(new - old) else new - old
