"""How often each finding of a lone frame happens in each of two states of a node.

The findings are taken in turn, the most telling first, and each is weighed given those before it. By the
chain rule their weights then add up to the belief in any network, with or without loops.
"""

import math
from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from lampi.explain.messages import TreeTerms, connected, has_loops, log_likelihood
from lampi.explain.weights import Pair, less, odds
from lampi.model import graph
from lampi.model.node import Finding
from lampi.model.table import Floats
from lampi.results.layout import BeliefLayout

_MOST_MESSAGES = 3000  # past this, loading the compiled engine is quicker than numpy


@attrs.frozen
class Frequency:
    """One finding's term. `chances` is None for a likelihood, which has only a ratio."""

    node: str
    log_ratio: float
    chances: tuple[float, float] | None
    given: tuple[str, ...]
    """The findings before it that these figures depend on."""


class LoneFrame:
    """Weighs findings on the nodes of `layout` for one `pair` of the states of one node, with no past."""

    def __init__(self, layout: BeliefLayout, name: str, pair: Pair) -> None:
        self.layout, self.name, self.pair = layout, name, pair
        self.part = connected(layout, name)
        self._terms = TreeTerms(layout, {})
        self.prior = odds(self.joints({}, [()])[0], pair)
        links = ((above, node.name) for node in self.part for above in node.parents if above != name)
        branches = graph.connected((node.name for node in self.part), links)
        self._branch_of = {node: at for at, branch in enumerate(branches) for node in branch}

    def in_turn(self, findings: Mapping[str, Finding], first: Sequence[str] = ()) -> list[Frequency]:
        """Those that are named in `first` keep that order, so that two frames compare."""
        names = [node.name for node in self.part if node.name in findings]
        prior, *each = self.joints(findings, [(), *([name] for name in names)])
        alone = {name: self._step(prior, joint) for name, joint in zip(names, each, strict=True)}
        names.sort(key=lambda name: ([*first, name].index(name), -abs(less(*alone[name]))))
        joints = [prior, *self.joints(findings, [names[: at + 1] for at in range(len(names))])]
        terms = []
        for at, name in enumerate(names):
            logs = self._step(joints[at], joints[at + 1])
            related = (it for it in names[:at] if self._branch_of[it] == self._branch_of[name])
            is_open = not math.isnan(sum(logs))  # neither state had been ruled out
            is_counted = is_open and not isinstance(findings[name], np.ndarray)
            terms.append(
                Frequency(
                    name,
                    less(*logs) if is_open else 0.0,
                    (math.exp(logs[0]), math.exp(logs[1])) if is_counted else None,
                    () if np.allclose(logs, alone[name], 0, 1e-9) else tuple(related),
                )
            )
        return terms

    def _step(self, before: Floats, after: Floats) -> tuple[float, float]:
        first, second = (after.item(at) - before.item(at) for at in self.pair)
        return first, second

    def joints(self, findings: Mapping[str, Finding], subsets: Sequence[Sequence[str]]) -> list[Floats]:
        """For each subset of the findings, log P(subset, state) for every state of the node."""
        cases = ({name: findings[name] for name in subset} for subset in subsets)
        if has_loops(self.part):
            from lampi.explain.looped import log_joints

            return list(log_joints(self.layout.model.split, self.name, cases))
        if len(subsets) * len(self.part) > _MOST_MESSAGES:
            return self._side_by_side(findings, subsets)
        return [self._terms.joint(self.part, case) for case in cases]

    def _side_by_side(
        self, findings: Mapping[str, Finding], subsets: Sequence[Sequence[str]]
    ) -> list[Floats]:
        from lampi.inference.factors import Factors  # these load numba, which small trees do without
        from lampi.inference.log_plan import LogPlan

        names, sets = list(dict.fromkeys(it for subset in subsets for it in subset)), list(map(set, subsets))
        given = [
            np.where(
                [name in each for each in sets],
                log_likelihood(self.layout.nodes[name], findings[name])[:, None],
                0,
            )
            for name in names
        ]
        factors = Factors.of(graph.with_ancestors(self.layout.model.split, [self.name, *names]))
        plan = LogPlan(factors, [[name] for name in names], [[self.name]])
        return list(plan.solve(lambda lanes: (logs[:, lanes] for logs in given), len(subsets))[0])
