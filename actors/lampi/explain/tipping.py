"""Where a belief tips a decision over: at a rule's threshold, or where another state takes the lead."""

from collections.abc import Iterator

import attrs
import numpy as np

from lampi.errors import TooLarge
from lampi.model.table import Floats
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import decision

_HAIR = 1e-9
_MOST_STATES = 256


@attrs.frozen(eq=False)
class Boundary:
    """The decision turns to `beyond` where the product of `normal` and the node's belief is above 0."""

    node: str
    state: str
    threshold: float | None
    normal: Floats
    within: str
    beyond: str


def boundaries(layout: BeliefLayout, result: Result, node: str | None) -> list[Boundary]:
    """All are about one node. By default that is the subject, unless only others can change the advice."""
    name, deciding = layout.resolve(node), list(_thresholds(layout, result))
    if node is None and deciding and all(it.node != name for it in deciding):
        name = deciding[0].node
    if own := [it for it in deciding if it.node == name]:
        return own
    states, belief = layout.nodes[name].states, result.propagation.beliefs[layout.spans[name]]
    if len(states) > _MOST_STATES:
        raise TooLarge(
            f"node {name!r} has {len(states):,} states; the limit for this question is {_MOST_STATES}"
        )
    leading, unit = int(belief.argmax()), np.eye(len(states))
    return [
        Boundary(
            name,
            states[leading],
            None,
            unit[at] - unit[leading],
            f"{name} is {states[leading]}",
            f"{name} is {other}",
        )
        for at, other in enumerate(states)
        if at != leading
    ]


def _thresholds(layout: BeliefLayout, result: Result) -> Iterator[Boundary]:
    """Those whose crossing makes another rule the first that holds. `after` and `linger` only delay that."""
    rules = [rule for rule in layout.model.rules if rule.each or result.object is None]

    def decided(node: str, state: str, belief: float) -> str:
        was = result.beliefs[node]
        rest = sum(it for name, it in was.items() if name != state) or 1
        beliefs = {
            **result.beliefs,
            node: {name: it * (1 - belief) / rest for name, it in was.items()} | {state: belief},
        }
        rule = next((it for it in rules if it.holds(beliefs, result.values)), None)
        return decision(rule.interpretation, rule.advice) if rule else decision(None, None)

    for test in (test for rule in rules for test in rule.when):
        if test.belief and test.belief[0] in result.beliefs:
            (node, state), belief = test.belief, result.beliefs[test.belief[0]][test.belief[1]]
            for side in [1, -1] if belief == test.limit else [1 if belief < test.limit else -1]:
                within, beyond = decided(node, state, belief), decided(node, state, test.limit + side * _HAIR)
                if within != beyond:
                    is_it = np.array([it == state for it in layout.nodes[node].states])
                    yield Boundary(node, state, test.limit, side * (is_it - test.limit), within, beyond)
