"""The story of one event: what started it, which gaps it bridged, and what ended it."""

from collections.abc import Iterator

import attrs

from lampi.errors import listed
from lampi.explain.checks import checked
from lampi.model.rules import Rule
from lampi.results.advice import closing, in_turn
from lampi.results.events import Change
from lampi.results.wording import counted, decision
from lampi.store.reader import TraceReader


@attrs.frozen
class EventStory:
    start: Change
    announced: int
    """The frame in which the start became known."""
    end: Change | None = None
    """None if the trace stops before the event does."""


def event_at(trace: TraceReader, frame: int) -> EventStory | None:
    """The event that holds this frame, or else the one that ended there."""
    found = None
    for story in _events_from(trace, frame):
        found = story
        if story.end is None or story.end.frame > frame:
            break
    return None if found and found.end and found.end.frame < frame else found


def _events_from(trace: TraceReader, frame: int) -> Iterator[EventStory]:
    """The events that began by this frame, in order, from the one that was going on just before it."""
    standing = trace.standing_before(trace[frame].frame)
    first = 0 if standing is None else frame if standing.rule is None else standing.since.frame
    standing, story = trace.standing_before(first), None
    for result in in_turn(trace.model, trace.results(first), standing):
        standing = result.standing
        for change in (it for it in result.changes if it.object == trace.object_id):
            if change.event == "start":
                if change.frame > frame:
                    return
                story = EventStory(change, result.frame)
            elif story:
                yield attrs.evolve(story, end=change)
                story = None
        spells = standing.spells.values() if standing else ()
        if result.frame >= frame and not (story or any(it.since.frame <= frame for it in spells)):
            return
    if story:
        ends = closing(trace.model.rules, standing, trace.object_id)
        yield attrs.evolve(story, end=ends[-1] if trace.is_finished else None)


def told(trace: TraceReader, story: EventStory) -> Iterator[str]:
    start, end = story.start, story.end
    rule, name = trace.model.rules[start.rule], f"“{decision(start.interpretation, start.advice)}”"
    yield f"{name} lasted from {_at(start)} to {_at(end)}." if end else f"{name} began at {_at(start)}."
    reasons = listed([check.in_words() for check in checked(rule, trace[start.frame]) if check.holds])
    yield f"It began under rule {start.rule + 1}, " + (
        f"as {reasons}." if reasons else "as no earlier rule held."
    )
    if story.announced != start.frame:
        waited = trace[story.announced].time - start.time
        yield f"The event was announced {waited:.3g} s later, in frame {story.announced}, once it had lasted."
    if gaps := _gaps(trace, story) if rule.linger else []:
        yield f"It bridged {counted(len(gaps), 'gap')} of up to {max(gaps):.3g} s in the rule's conditions."
    if end:
        yield f"It ended because {_ending(trace, trace.model.rules[end.rule], end)}."


def _at(change: Change) -> str:
    return f"{change.time:.2f} s (frame {change.frame})"


def _gaps(trace: TraceReader, story: EventStory) -> list[float]:
    gaps, lapsed = [], None
    for result in trace.results(story.start.frame, story.end.frame if story.end else trace.span[-1]):
        spell = result.standing.spells.get(story.start.rule) if result.standing else None
        if lapsed and spell and not spell.lapsed:
            gaps.append(result.time - lapsed.time)
        lapsed = spell.lapsed if spell else None
    return gaps


def _ending(trace: TraceReader, rule: Rule, end: Change) -> str:
    if end.cut_short:
        is_last = end.object is None or end.frame == trace.whole.span[-1]
        return "the recording did" if is_last else "the object was lost"
    if failed := [check.in_words() for check in checked(rule, trace[end.frame]) if not check.holds]:
        return listed(failed) + (
            f", and that gap was not closed within {rule.linger:g} s" if rule.linger else ""
        )
    return "an earlier rule began to hold" if trace[end.frame].rule is not None else "the object was lost"
