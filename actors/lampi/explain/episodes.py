"""A run as a list of events: stretches of frames with the same interpretation."""

import itertools
from collections.abc import Iterable, Iterator

import attrs

from lampi.results.layout import BeliefLayout
from lampi.results.result import Result


@attrs.frozen
class Episode:
    """Successive frames with one interpretation, or one most believed state. Both ends are included."""

    what: str | None
    start_frame: int
    end_frame: int
    start_time: float
    end_time: float
    frames: int
    belief: str
    """The state that is followed, such as "Lumen=yes". `peak_belief` is its highest probability."""
    peak_belief: float
    peak_frame: int


def episodes(layout: BeliefLayout, results: Iterable[Result], node: str | None = None) -> Iterator[Episode]:
    """Group frames by interpretation or, given a `node`, by that node's most believed state.

    If no rule gives an interpretation, the subject's most believed state is used.
    """
    rules, watched = layout.model.rules, layout.resolve(node)
    by_rules = node is None and any(rule.interpretation for rule in rules)

    def belief(result: Result, name: str) -> dict[str, float]:
        return layout.belief(result.propagation.beliefs, name)

    def leading(result: Result) -> str:
        return max(belief(result, watched).items(), key=lambda each: each[1])[0]

    def grounds(result: Result) -> tuple[str, str]:
        """The node and state whose belief the rule requires to be high, or else the most believed state."""
        tests = rules[result.rule].when if by_rules and result.rule is not None else ()
        high = (test.belief for test in tests if test.belief and test.comparison in (">", ">="))
        return next(high, (watched, leading(result)))

    for what, group in itertools.groupby(results, lambda it: it.interpretation if by_rules else leading(it)):
        first = last = next(group)
        name, state = grounds(first)
        peak, peak_frame, count = belief(first, name)[state], first.frame, 1
        for last in group:  # noqa: B031
            count += 1
            if (now := belief(last, name)[state]) > peak:
                peak, peak_frame = now, last.frame
        yield Episode(
            what, first.frame, last.frame, first.time, last.time, count, f"{name}={state}", peak, peak_frame
        )
