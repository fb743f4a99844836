"""A run as a list of events: stretches of frames with the same interpretation."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from lampi.results.advice import is_same_recording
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
        claim = rules[result.rule].claim if by_rules and result.rule is not None else None
        return claim or (watched, leading(result))

    if by_rules and any(rule.is_timed for rule in rules):
        results = _backdated(results)
    recordings = 0

    def stretch(result: Result) -> tuple[int, str | None]:
        nonlocal recordings
        is_cut = any(event.kind == "cut" for event in result.events)
        recordings += is_cut and not is_same_recording(layout.model, result)
        return recordings, result.interpretation if by_rules else leading(result)

    for (_, what), group in itertools.groupby(results, stretch):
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


def _backdated(results: Iterable[Result]) -> Iterator[Result]:
    """Give each frame the interpretation of its event, which a timed rule announces only some time later."""
    waiting: deque[Result] = deque()
    for result in results:
        for change in result.changes:
            said: dict[str, Any] = {"interpretation": None, "rule": None}
            if change.event == "start":
                said = {"interpretation": change.interpretation, "rule": change.rule}
            since = change.frame + change.cut_short
            waiting = deque(attrs.evolve(it, **said) if it.frame >= since else it for it in waiting)
        waiting.append(result)
        spells = result.standing.spells.values() if result.standing else ()
        undecided = (spell.lapsed if spell.in_force else spell.since for spell in spells)
        settled = min((moment.frame for moment in undecided if moment), default=result.frame + 1)
        while waiting and waiting[0].frame < settled:
            yield waiting.popleft()
    # An event that was lingering when the results stopped had ended where its gap began.
    standing = waiting[-1].standing if waiting else None
    lapsed = standing.spells[standing.rule].lapsed if standing and standing.rule is not None else None
    for result in waiting:
        is_after = lapsed and result.frame >= lapsed.frame
        yield attrs.evolve(result, interpretation=None, rule=None) if is_after else result
