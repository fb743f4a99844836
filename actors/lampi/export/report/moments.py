"""What a report says of one frame: the reasons and beliefs of the scene, or of one object."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from lampi.explain.checks import tried_rules
from lampi.explain.episodes import Episode
from lampi.explain.phrases import percent
from lampi.explain.provenance import provenance_of
from lampi.explain.weights import USUAL_DEPTH, weigh
from lampi.explain.why import why_believed
from lampi.export.annotate import believed_objects
from lampi.export.selection import Selection
from lampi.formats.drawing import MOST_DRAWN
from lampi.model.model import Model
from lampi.results.advice import said_by
from lampi.results.lanes import owner
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import decision
from lampi.store.object_view import view_of
from lampi.store.privacy import private
from lampi.store.reader import TraceReader

_MOST_NODES = 3

Line = tuple[str, str]
"""A class of the style sheet, and a sentence."""


class Moment(NamedTuple):
    frame: int
    object: int | None
    """None for the scene."""


def moments_in(trace: TraceReader, frame: int, node: str) -> list[Moment]:
    """All that a frame has to explain. The first is about `node`, for the most believed object if need be."""
    if not trace.model.objects or trace.object_id is not None:
        return [Moment(frame, trace.object_id)]
    own = [Moment(frame, it.id) for it in sorted(believed_objects(trace[frame]), key=lambda it: -it.belief)]
    return own if own and node in trace.layout.of_each else [Moment(frame, None), *own]


def announcement(selection: Selection, event: Episode) -> Moment:
    """The frame in which an event became known. If its rule waits, that is not its first.

    If that frame was not selected it is the nearest that was, since a report shows no other pictures.
    """
    trace, first, last = selection.trace, selection.frames[0], selection.frames[-1]
    who, frame = getattr(event, "object", trace.object_id), event.start_frame
    if any(rule.after for rule in trace.model.rules):
        results = view_of(trace, who).results(frame, event.end_frame)
        known = (it for it in map(_own, results) if (it.interpretation or it.advice) == event.what)
        frame = next((it.frame for it in known), frame)
    return Moment(min(max(frame, first), last), who)


def explained(trace: TraceReader, moment: Moment, node: str | None) -> dict[str, Any]:
    result = _own(view_of(trace, moment.object)[moment.frame])
    events = tuple(attrs.evolve(it, detail=private(it.detail)) for it in result.events)
    result = attrs.evolve(result, events=events)
    claims = _claims(trace.layout, result)
    if node and (
        trace.object_id is not None or (moment.object is not None) == (node in trace.layout.of_each)
    ):
        claims = {node: None}  # among many objects, only where it is the scene's or this object's own
    return {
        "frame": moment.frame,
        "object": moment.object,
        "said": ", ".join(filter(None, [result.interpretation, result.advice])),
        "reasons": [_reasons(trace.whole, result, *claim) for claim in claims.items()],
        "rules": list(_rules(trace.model, result)),
        "beliefs": [_belief(trace.layout, result, name) for name in list(trace.layout.nodes)[:MOST_DRAWN]],
    }


def _own(result: Result) -> Result:
    """A frame of many objects with the scene's advice, in place of that of its best object."""
    if result.crowd and result.standing:
        return attrs.evolve(result, **said_by(result.crowd.layout.model.rules, result.standing.rule))
    return result


def _claims(layout: BeliefLayout, result: Result) -> dict[str, str | None]:
    """The first nodes that the rule in force tests, with the state that it wants; or else the subject."""
    tests = () if result.rule is None else layout.model.rules[result.rule].when
    claims = [
        (it.belief[0], it.belief[1] if it.comparison in (">", ">=") else None)
        for it in tests
        if it.belief and it.belief[0] in layout.nodes
    ]
    return dict(claims[:_MOST_NODES]) or {layout.resolve(None): None}


def _reasons(whole: TraceReader, result: Result, node: str, state: str | None) -> list[Line]:
    layout, who = whole.layout, owner(whole.layout, result, node)
    breakdown = weigh(layout, whole.slots, result, node, state, None, USUAL_DEPTH)
    why = why_believed(layout, view_of(whole, who), result, breakdown, state is not None)
    signs = {it.sentence: "for" if it.log_odds > 0 else "against" for it in why.main_reasons}
    return [("lead", why.sentences[0]), *((signs.get(it, "aside"), it) for it in why.sentences[1:])]


def _rules(model: Model, result: Result) -> Iterator[Line]:
    """The conditions of the rule in force, and then what kept each earlier rule from it."""
    is_for_object = result.object is not None
    tried = tried_rules(model, result)
    tried = [it for it in tried if not result.crowd or model.rules[it.number - 1].each == is_for_object]
    if result.rule is not None:
        rule = tried.pop()
        yield "lead", f"Rule {rule.number} gave “{decision(rule.interpretation, rule.advice)}”."
        yield from (("held" if it.holds else "failed", f"{it.in_words()}.") for it in rule.checks)
        yield from [("aside", f"{rule.timing.capitalize()}.")] * bool(rule.timing)
    elif tried:
        yield "lead", "No rule was in force."
    for rule in tried:
        cause = next((it.in_words() for it in rule.checks if not it.holds), rule.timing)
        yield "passed", f"Not rule {rule.number} ({decision(rule.interpretation, rule.advice)}): {cause}."


def _belief(layout: BeliefLayout, result: Result, node: str) -> tuple[str, float, str, str]:
    """The most believed state, its probability as a number and in words, and what was measured."""
    state, belief = max(layout.belief(result.propagation.beliefs, node).items(), key=lambda it: it[1])
    measured = provenance_of(layout, node, result)
    return state, round(belief, 3), percent(belief), measured.reading if measured else ""
