"""The answer to "why?": plain reasons, the breakdown of the belief, and the rule that gave the advice."""

import functools
import math
import textwrap
from collections.abc import Callable, Sequence

import attrs

from lampi.errors import listed
from lampi.explain.checks import TriedRule, tried_rules
from lampi.explain.phrases import being, called, introduced, percent, sentence, statement
from lampi.explain.provenance import regions_in
from lampi.explain.reason import Reason, summed_up
from lampi.explain.reasons import Reasons
from lampi.explain.weights import Breakdown
from lampi.model.model import TARGET
from lampi.results.lanes import speaker
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import decision
from lampi.sensing.event import Event
from lampi.sensing.region import Region
from lampi.store.reader import TraceReader

_SLIGHT = 0.05
_ROUNDING = 1e-12
_LINES, _COLUMNS = 7, 76  # for the main reasons
_LEAST_REASONS = 2
_DISCOUNTED = "A measurement that was also made a moment ago is only partly new, so it counts for less."
_EVENTS = {
    "failure": "The plugin {subject} failed: {detail}",
    "timeout": "The plugin {subject} timed out.",
    "uncalled": "The plugin {subject} was skipped, because {detail}",
    "impossible": "The findings cannot all hold ({detail}), so they were set aside.",
    "cut": "A cut starts afresh here, so nothing was carried over.",
}


@attrs.frozen
class Why(Breakdown):
    """Why a node has its belief in one frame or, if `since` is set, why the belief changed."""

    frame: int
    time: float
    source: str
    object: int | None
    """The tracked object that the belief is about, if any."""
    since: str | None
    """What the frame is compared with. Every log-odds is then a difference."""
    sentences: tuple[str, ...]
    """The belief, its main reasons, and anything that was out of the ordinary."""
    interpretation: str | None
    advice: str | None
    rule: TriedRule | None
    passed_over: tuple[TriedRule, ...]
    """The earlier rules, none of which was in force."""
    events: tuple[Event, ...]
    regions: dict[str, Region]
    """The target, and the regions that the measurements came from."""
    leading: str
    rival: str
    """The two states that the plain reasons weigh: those that were asked for, or the two most believed."""
    reasons: tuple[Reason, ...]
    """The weightiest first. They add up to the log-odds of `leading` against `rival`, even with loops."""
    main_reasons: tuple[Reason, ...]
    """Those that `sentences` tells: the first few, and then the others summed up."""


def why_believed(
    layout: BeliefLayout, trace: TraceReader | None, result: Result, breakdown: Breakdown, chosen: bool
) -> Why:
    """Explain a belief. If its two states were `chosen` by the caller, the plain reasons keep to them."""
    node, belief = layout.nodes[breakdown.node], breakdown.belief
    ranked = _ranked(breakdown)
    states = [it for it in ranked if not chosen or it in (breakdown.state, breakdown.against)][:2]
    surely = (
        "most probably" if belief[ranked[1]] else "almost " * math.isfinite(breakdown.posterior) + "certainly"
    )
    meaning = statement(node, ranked[0])
    opening = f"{called(node) if meaning else introduced(node)} is {surely} {ranked[0]}"
    opening += f" ({percent(belief[ranked[0]])})" * bool(belief[ranked[1]]) + f": {meaning}" * bool(meaning)
    if len(ranked) > 2 and belief[ranked[1]]:
        others = [f"{it} ({percent(belief[it])})" for it in states if it != ranked[0]]
        opening += f", ahead of {listed(others)}"
    missing = list(dict.fromkeys(it.name for _, it in breakdown.measurements() if it.missing))
    was_skipped = any(event.kind == "uncalled" for event in result.events)
    lack = f"{'were' if missing[1:] else 'was'} not" if was_skipped else "could not be"
    is_discounted = any(it.is_discounted and it.log_odds for it in breakdown.contributions)
    notes = [_DISCOUNTED] * is_discounted + [f"{listed(missing)} {lack} measured."] * bool(missing)
    reasons = Reasons(layout, trace, result, node.name, states).of_belief()
    return _told(layout, result, breakdown, None, states, reasons, [sentence(opening), *notes])


def why_changed(
    traces: tuple[TraceReader, TraceReader],
    results: tuple[Result, Result],
    breakdowns: tuple[Breakdown, Breakdown],
    names: tuple[str, str],
    chosen: bool,
) -> Why:
    """Explain a change. In each pair the earlier comes first; `names` might be "frame 4" and "frame 5"."""
    change, (earlier, later) = breakdowns[1].minus(breakdowns[0]), map(_ranked, breakdowns)
    node, states = traces[1].layout.nodes[change.node], [change.state, change.against]
    if not chosen and len(later) > 2 and set(earlier) == set(later):
        states = list(dict.fromkeys([later[0], earlier[0], *later]))[:2]
    old, new = (percent(breakdown.belief[states[0]]) for breakdown in breakdowns)
    sentences = [
        f"The chance that {being(node, states[0])} went from {old} in {names[0]} to {new} in {names[1]}."
    ]
    old, new = (decision(result.interpretation, result.advice) for result in results)
    sentences += [f"The decision went from “{old}” to “{new}”."] * (old != new)
    then, now = (
        Reasons(it.layout, it, at, node.name, states) for it, at in zip(traces, results, strict=True)
    )
    return _told(
        traces[1].layout, results[1], change, names[0], states, now.of_change(then, names[0]), sentences
    )


def _ranked(breakdown: Breakdown) -> list[str]:
    return sorted(breakdown.belief, key=lambda state: -breakdown.belief[state])


def _told(
    layout: BeliefLayout,
    result: Result,
    breakdown: Breakdown,
    since: str | None,
    states: Sequence[str],
    reasons: Sequence[Reason],
    sentences: Sequence[str],
) -> Why:
    """The main reasons go after the first of the `sentences`."""
    model, node, (leading, rival) = layout.model, layout.nodes[breakdown.node], states
    tell = functools.partial(Reason.told, node=node, leading=leading, rival=rival)
    kept = (it for it in reasons if it.kind == "finding" or abs(it.log_odds) > _ROUNDING)
    reasons = sorted(map(tell, kept), key=lambda it: -abs(it.log_odds))
    main = _main(reasons, tell)
    said = [it.sentence for it in main] or ["Nothing counts for much either way."]
    tried = tried_rules(model, result)
    rule = None if result.rule is None else tried.pop()
    cited = {TARGET, *(name for _, measurement in breakdown.measurements() for name in measurement.regions)}
    return Why(
        **attrs.asdict(breakdown, recurse=False),
        frame=result.frame,
        time=result.time,
        source=result.source,
        object=speaker(layout, result, node.name),
        since=since,
        sentences=(
            sentences[0],
            *said,
            *sentences[1:],
            *event_sentences(result),
        ),
        interpretation=result.interpretation,
        advice=result.advice,
        rule=rule,
        passed_over=tuple(tried),
        events=result.events,
        regions={name: it for name, it in regions_in(model, result.values).items() if name in cited},
        leading=leading,
        rival=rival,
        reasons=tuple(reasons),
        main_reasons=main,
    )


def event_sentences(result: Result) -> list[str]:
    linked = len(result.propagation.carried_out) > 0
    events = (it for it in result.events if it.kind in _EVENTS and (linked or it.kind != "cut"))
    told = (_EVENTS[it.kind].format(subject=it.subject, detail=it.detail) for it in events)
    return list(dict.fromkeys(f"{words.rstrip('.')}." for words in told))


def _main(reasons: Sequence[Reason], tell: Callable[[Reason], Reason]) -> tuple[Reason, ...]:
    """As many of the weightiest as fit in a few lines, and then the others summed up for each side."""
    for count in range(min(sum(abs(it.log_odds) >= _SLIGHT for it in reasons), _LINES), -1, -1):
        others = sorted(summed_up(reasons[count:]), key=lambda it: -abs(it.log_odds))
        main = (*reasons[:count], *(tell(it) for it in others if abs(it.log_odds) >= _SLIGHT))
        if count <= _LEAST_REASONS or sum(len(textwrap.wrap(it.sentence, _COLUMNS)) for it in main) <= _LINES:
            break
    return main
