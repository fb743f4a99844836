"""The answer to "why?": the breakdown of a belief, told in sentences, with the rule that gave the advice."""

from collections.abc import Iterator, Sequence

import attrs

from lampi.errors import listed
from lampi.explain.checks import TriedRule, tried_rules
from lampi.explain.provenance import regions_in
from lampi.explain.weights import Breakdown, Contribution
from lampi.model.model import TARGET, Model
from lampi.results.result import Result
from lampi.results.wording import believed, chance, decision, signed
from lampi.sensing.event import Event
from lampi.sensing.region import Region

_SLIGHT = 0.05
_MOST_REASONS = 3
_EVENTS = {
    "failure": "The plugin {subject} failed: {detail}",
    "timeout": "The plugin {subject} timed out.",
    "impossible": "The findings cannot all hold ({detail}), so they were set aside.",
    "cut": "A cut starts afresh here, so nothing was carried over.",
}


@attrs.frozen
class Why(Breakdown):
    """Why a node has its belief in one frame or, if `since` is set, why the belief changed."""

    frame: int
    time: float
    source: str
    since: str | None
    """What the frame is compared with. Every log-odds is then a difference."""
    sentences: tuple[str, ...]
    interpretation: str | None
    advice: str | None
    rule: TriedRule | None
    passed_over: tuple[TriedRule, ...]
    """The earlier rules, none of which was in force."""
    events: tuple[Event, ...]
    regions: dict[str, Region]
    """The target, and the regions that the measurements came from."""


def why_believed(model: Model, result: Result, breakdown: Breakdown, before: tuple[int, float] | None) -> Why:
    """Explain a belief. `before` holds the previous frame's number and its belief in the same state."""
    leading = max(breakdown.belief, key=lambda state: breakdown.belief[state])
    belief = believed(breakdown.state, breakdown.belief[breakdown.state])
    opening = f"{breakdown.node} is most probably {leading}: {belief}"
    if before:
        opening += f", after {chance(before[1])} in frame {before[0]}"
    winner, loser = (breakdown.state, breakdown.against)[:: 1 if breakdown.posterior >= 0 else -1]
    pros, cons = _sides(breakdown, breakdown.posterior >= 0)
    sentences = [f"{opening}."]
    if pros:
        sentences.append(f"What speaks most for {winner} is {listed(pros)}.")
    if cons:
        sentences.append(f"For {loser}, there is {listed(cons)}.")
    sentences += _discount_sentences(breakdown)
    if missing := list(dict.fromkeys(it.name for _, it in breakdown.measurements() if it.missing)):
        sentences.append(f"{listed(missing)} could not be measured.")
    return _told(model, result, breakdown, None, sentences)


def why_changed(
    model: Model,
    results: tuple[Result, Result],
    breakdowns: tuple[Breakdown, Breakdown],
    names: tuple[str, str],
) -> Why:
    """Explain a change. In each pair the earlier comes first; `names` might be "frame 4" and "frame 5"."""
    change = breakdowns[1].minus(breakdowns[0])
    old, new = (chance(breakdown.belief[change.state]) for breakdown in breakdowns)
    sentences = [f"P({change.node}={change.state}) went from {old} in {names[0]} to {new} in {names[1]}"]
    sentences[0] += f", by {signed(change.posterior)} in log-odds."
    pros, cons = _sides(change, change.posterior >= 0)
    if pros:
        toward = change.state if change.posterior >= 0 else change.against
        sentences.append(f"What moved it toward {toward} is {listed(pros)}.")
    if cons:
        sentences.append(f"The other way, there is {listed(cons)}.")
    old, new = (decision(result.interpretation, result.advice) for result in results)
    if old != new:
        sentences.append(f"The decision went from “{old}” to “{new}”.")
    return _told(model, results[1], change, names[0], sentences)


def _told(
    model: Model, result: Result, breakdown: Breakdown, since: str | None, sentences: Sequence[str]
) -> Why:
    tried = tried_rules(model, result)
    rule = None if result.rule is None else tried.pop()
    cited = {TARGET, *(name for _, measurement in breakdown.measurements() for name in measurement.regions)}
    return Why(
        **attrs.asdict(breakdown, recurse=False),
        frame=result.frame,
        time=result.time,
        source=result.source,
        since=since,
        sentences=(*sentences, *event_sentences(result)),
        interpretation=result.interpretation,
        advice=result.advice,
        rule=rule,
        passed_over=tuple(tried),
        events=result.events,
        regions={name: it for name, it in regions_in(model, result.values).items() if name in cited},
    )


def event_sentences(result: Result) -> list[str]:
    linked = len(result.propagation.carried_out) > 0
    events = (it for it in result.events if it.kind in _EVENTS and (linked or it.kind != "cut"))
    told = (_EVENTS[it.kind].format(subject=it.subject, detail=it.detail) for it in events)
    return list(dict.fromkeys(f"{sentence.rstrip('.')}." for sentence in told))


def _sides(breakdown: Breakdown, toward_state: bool) -> tuple[list[str], list[str]]:
    """The heaviest terms that pull the way the posterior went, and those that pull against it."""
    source = listed(breakdown.parents) if breakdown.parents else "the prior"
    terms = [
        Contribution(source, "prior", breakdown.prior),
        *(it for it in breakdown.contributions if it.kind != "doubt"),
    ]
    heavy = sorted(
        (term for term in terms if abs(term.log_odds) >= _SLIGHT), key=lambda it: -abs(it.log_odds)
    )
    pros, cons = (
        [_named(it) for it in heavy if (it.log_odds > 0) == side] for side in (toward_state, not toward_state)
    )
    return pros[:_MOST_REASONS], cons[:_MOST_REASONS]


def _discount_sentences(breakdown: Breakdown) -> Iterator[str]:
    heard = (
        it
        for it in breakdown.contributions
        if it.is_discounted and not (it.measurement and it.measurement.missing)
    )
    if early := [term.share for term in heard]:
        least, most = (f"{share:.0%}" for share in (min(early), max(early)))
        shares = least if least == most else f"{least} to {most}"
        yield f"Evidence that was also measured a moment ago is only partly new, so it counts for {shares}."
    for term in breakdown.contributions:
        if term.kind == "doubt" and abs(term.log_odds) >= _SLIGHT:
            yield f"A view can mislead for a long time, and that doubt weighs {signed(term.log_odds)}."


def _named(term: Contribution) -> str:
    name = "the previous frame" if term.kind == "carried" else term.source
    return f"{'its own finding' if term.kind == 'evidence' else name} ({signed(term.log_odds)})"
