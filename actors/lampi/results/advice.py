"""Applying a network's rules to the beliefs about a frame, and finding where events start and end."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import attrs

from lampi.inference.record import Propagation
from lampi.model.model import Model
from lampi.model.objects import NOBODY, SEEN
from lampi.model.rules import Rule, rule_at
from lampi.results.crowd import Crowd
from lampi.results.events import Change, Moment, Spell, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result

_ROUNDING = 1e-6  # seconds


def decide(
    rules: Sequence[Rule],
    past: Standing | None,
    now: Moment,
    holds: Callable[[int], bool],
    who: int | None = None,
) -> tuple[Standing, tuple[Change, ...]]:
    """Go on to the next frame of a recording, or with no `past` to its first.

    `holds` says whether the conditions of the rule at a position do. `who` is the object that they are about.
    """
    past = past or Standing(now, {}, None, now)
    spells, is_decided = {}, False
    for at, rule in enumerate(rules):
        if (rule.is_timed or not is_decided) and (
            spell := _prolonged(rule, past.spells.get(at), now, holds(at))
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
        changes += _change("end", rules, old, since, who)
    if new is not None:
        since = max(since, began)
        changes += _change("start", rules, new, since, who)
    return Standing(now, spells, new, since), tuple(changes)


def _prolonged(rule: Rule, spell: Spell | None, now: Moment, holds: bool) -> Spell | None:
    lapsed = (spell and spell.lapsed) or (None if holds else now)
    if lapsed and _has_run_out(rule, lapsed, now):
        spell = None
    if not holds:
        return spell and Spell(spell.since, lapsed, spell.in_force)
    since = spell.since if spell else now
    return Spell(since, None, now.time - since.time >= rule.after - _ROUNDING)


def _has_run_out(rule: Rule, lapsed: Moment, now: Moment) -> bool:
    return now.time - lapsed.time >= rule.linger - _ROUNDING


def _says(rules: Sequence[Rule], position: int | None) -> tuple[str | None, str | None]:
    rule = rule_at(rules, position)
    return rule.interpretation, rule.advice


def said_by(rules: Sequence[Rule], position: int | None) -> dict[str, Any]:
    """The fields of a `Result` that follow from the rule in force."""
    interpretation, advice = _says(rules, position)
    return {"interpretation": interpretation, "advice": advice, "rule": position}


def scene_rule(model: Model, result: Result) -> Rule:
    """In a run that tracks objects, the rule that is in force for the scene itself."""
    return rule_at(model.rules, result.standing and result.standing.rule)


def _change(
    event: Literal["start", "end"], rules: Sequence[Rule], position: int, at: Moment, who: int | None
) -> list[Change]:
    said = _says(rules, position)
    return (
        [Change(event, *said, at.frame, at.time, at.source, position, object=who)]
        if any(said) and who != NOBODY
        else []
    )


def closing(rules: Sequence[Rule], standing: Standing | None, who: int | None = None) -> tuple[Change, ...]:
    """The ends of the events that are going on when their recording, or the object `who`, ends."""
    if standing is None:
        return ()
    ends = [end for each in standing.objects for end in closing(rules, standing.of_object(each), each)]
    if standing.rule is not None:
        lapsed = standing.spells[standing.rule].lapsed
        own = _change("end", rules, standing.rule, max(standing.since, lapsed or standing.now), who)
        ends += (attrs.evolve(end, cut_short=not lapsed) for end in own)
    return tuple(ends)


def judged(model: Model, result: Result, past: Standing | None) -> Result:
    """The result with what the rules make of it. `past` is how they stood after the frame before."""
    rules, who, ended = model.rules, result.object, tuple[Change, ...]()
    if not is_same_recording(model, result) or _is_new_object(result):
        ended, past = closing(rules, past, who), None
    now = Moment(result.frame, result.time, result.source)
    is_there = who is None or _is_listed(model, result)

    def holds(at: int) -> bool:
        is_own = result.crowd is None or rules[at].each == (who is not None)
        return is_own and is_there and rules[at].holds(result.beliefs, result.values)

    standing, changes = decide(rules, past, now, holds, who)
    position = standing.rule
    if who is None and result.crowd:
        objects, more = _decide_objects(rules, result, result.crowd, past, now)
        standing, changes = standing._replace(objects=objects), changes + more
        best = objects.get(result.crowd.best_id)
        position = min((at for at in (position, best and best.rule) if at is not None), default=None)
    return attrs.evolve(result, **said_by(rules, position), changes=ended + changes, standing=standing)


def _is_new_object(result: Result) -> bool:
    if result.object is None or result.crowd is None:
        return False
    return bool(result.crowd.lanes.is_new[result.crowd.values.ids.index(result.object)])


def _is_listed(model: Model, result: Result) -> bool:
    assert result.crowd
    belief = result.propagation.beliefs[result.crowd.layout.existence]
    return bool(result.values[SEEN] or belief >= model.tracking.least_belief)


def _decide_objects(
    rules: Sequence[Rule], result: Result, crowd: Crowd, past: Standing | None, now: Moment
) -> tuple[dict[int, Standing], tuple[Change, ...]]:
    """Each object goes through the rules for objects by itself."""
    if not any(rule.each for rule in rules):
        return {}, ()
    ids, never = crowd.values.ids, [False] * len(crowd.values.ids)
    holding = [crowd.holds(rule) if rule.each else never for rule in rules]
    for column, rule in zip(holding, rules, strict=True):  # "what if" changes only the result's own fields
        column[crowd.best] = rule.each and rule.holds(result.beliefs, result.values)
    earlier, standings, changes = dict(past.objects) if past else {}, {}, list[Change]()
    for who, is_new, holds in zip(ids, crowd.lanes.is_new.tolist(), zip(*holding, strict=True), strict=True):
        before = None if is_new else earlier.pop(who, None)
        if before and _stays(rules, before, holds, now):
            standings[who] = before
        elif before or any(holds):
            standing, own = decide(rules, before, now, holds.__getitem__, who)
            changes += own
            if standing.spells:
                standings[who] = standing
    ends = [end for who in earlier if past for end in closing(rules, past.of_object(who), who)]
    return standings, (*ends, *changes)


def _stays(rules: Sequence[Rule], standing: Standing, holds: tuple[bool, ...], now: Moment) -> bool:
    """The commonest cases, which need no deciding: the one rule that matters still holds or lingers."""
    at = standing.rule
    if at is None or len(standing.spells) > 1:
        return False
    if lapsed := standing.spells[at].lapsed:
        return not (any(holds) or _has_run_out(rules[at], lapsed, now))
    return holds[at] and holds.count(True) == 1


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
    standing, who = None, None
    for result in in_turn(model, results):
        standing, who = result.standing, result.object
        yield from result.changes
    yield from closing(model.rules, standing, who) if finished else ()


def believing(layout: BeliefLayout, propagation: Propagation) -> dict[str, Any]:
    """The fields of a `Result` that follow from a propagation."""
    return {"propagation": propagation, "beliefs": layout.named(propagation.beliefs)}
