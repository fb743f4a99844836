"""Applying a network's rules to the beliefs about a frame, and finding where events start and end."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import attrs

from lampi.inference.record import Propagation
from lampi.model.model import Model
from lampi.model.rules import Beliefs, Rule, Values
from lampi.results.events import Change, Moment, Spell, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result

_NO_RULE = Rule()
_ROUNDING = 1e-6  # seconds


def decide(
    rules: Sequence[Rule], past: Standing | None, now: Moment, beliefs: Beliefs, values: Values
) -> tuple[Standing, tuple[Change, ...]]:
    """Go on to the next frame of a recording, or with no `past` to its first."""
    past = past or Standing(now, {}, None, now)
    spells, is_decided = {}, False
    for at, rule in enumerate(rules):
        if (rule.is_timed or not is_decided) and (
            spell := _prolonged(rule, past.spells.get(at), now, rule.holds(beliefs, values))
        ):
            spells[at] = spell
            is_decided |= not rule.is_timed
    old, new = past.rule, next((at for at, spell in spells.items() if spell.in_force), None)
    stopped = None if old is None else past.spells[old].lapsed or now
    began = now if new is None else spells[new].since
    if _says(rules, old) == _says(rules, new) and (stopped is None or began <= stopped):
        return Standing(now, spells, new, past.since), ()
    changes, since = [], past.since
    if old is not None and stopped:
        since = max(since, min(stopped, began) if new is not None and new < old else stopped)
        changes += _change("end", rules, old, since)
    if new is not None:
        since = max(since, began)
        changes += _change("start", rules, new, since)
    return Standing(now, spells, new, since), tuple(changes)


def _prolonged(rule: Rule, spell: Spell | None, now: Moment, holds: bool) -> Spell | None:
    lapsed = (spell and spell.lapsed) or (None if holds else now)
    if lapsed and now.time - lapsed.time >= rule.linger - _ROUNDING:
        spell = None
    if not holds:
        return spell and Spell(spell.since, lapsed, spell.in_force)
    since = spell.since if spell else now
    return Spell(since, None, now.time - since.time >= rule.after - _ROUNDING)


def _says(rules: Sequence[Rule], position: int | None) -> tuple[str | None, str | None]:
    rule = _NO_RULE if position is None else rules[position]
    return rule.interpretation, rule.advice


def _change(event: Literal["start", "end"], rules: Sequence[Rule], position: int, at: Moment) -> list[Change]:
    said = _says(rules, position)
    return [Change(event, *said, at.frame, at.time, at.source, position)] if any(said) else []


def closing(rules: Sequence[Rule], standing: Standing | None) -> tuple[Change, ...]:
    """The end of the event that is going on when its recording ends."""
    if standing is None or standing.rule is None:
        return ()
    lapsed = standing.spells[standing.rule].lapsed
    ends = _change("end", rules, standing.rule, max(standing.since, lapsed or standing.now))
    return tuple(attrs.evolve(end, cut_short=not lapsed) for end in ends)


def judged(model: Model, result: Result, past: Standing | None) -> Result:
    """The result with what the rules make of it. `past` is how they stood after the frame before."""
    ended = tuple[Change, ...]()
    if not is_same_recording(model, result):
        ended, past = closing(model.rules, past), None
    now = Moment(result.frame, result.time, result.source)
    standing, changes = decide(model.rules, past, now, result.beliefs, result.values)
    interpretation, advice = _says(model.rules, standing.rule)
    return attrs.evolve(
        result,
        interpretation=interpretation,
        advice=advice,
        rule=standing.rule,
        changes=ended + changes,
        standing=standing,
    )


def is_same_recording(model: Model, result: Result) -> bool:
    """A network's own `cut` drops the belief, but time goes on."""
    own = " and ".join(map(str, model.cut))
    return result.elapsed is not None or (bool(own) and any(event.detail == own for event in result.events))


def in_turn(model: Model, results: Iterable[Result], standing: Standing | None = None) -> Iterator[Result]:
    """Judge each result anew, in order. `standing` is that of the frame before the first."""
    for result in results:
        result = judged(model, result, standing)
        standing = result.standing
        yield result


def changes_in(model: Model, results: Iterable[Result], finished: bool = True) -> Iterator[Change]:
    """Every start and end. If the results are `finished`, so is their last event."""
    standing = None
    for result in in_turn(model, results):
        standing = result.standing
        yield from result.changes
    yield from closing(model.rules, standing) if finished else ()


def believing(layout: BeliefLayout, propagation: Propagation) -> dict[str, Any]:
    """The fields of a `Result` that follow from a propagation."""
    return {"propagation": propagation, "beliefs": layout.named(propagation.beliefs)}
