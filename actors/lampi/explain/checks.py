"""How each rule fared in one frame: its conditions, and how long they had held."""

from typing import Any

import attrs

from lampi.model.model import Model
from lampi.model.rules import Condition, Rule
from lampi.results.result import Result
from lampi.results.wording import chance, spoken


@attrs.frozen
class Check:
    """A rule's condition, and the belief or value that it was tried on."""

    condition: str
    holds: bool
    value: Any
    missing: bool

    @property
    def reading(self) -> str:
        say = chance if self.condition.startswith("P(") else spoken
        return "missing" if self.missing else say(self.value)

    def in_words(self) -> str:
        return f"{self.condition} {'held' if self.holds else 'did not hold'} (it was {self.reading})"


@attrs.frozen
class TriedRule:
    number: int
    """Counted from 1."""
    interpretation: str | None
    advice: str | None
    checks: tuple[Check, ...]
    timing: str = ""
    """What `after` or `linger` did, if that decided whether the rule was in force."""


def tried_rules(model: Model, result: Result) -> list[TriedRule]:
    """The rules up to the one that gave the advice, or all if none did."""
    return [
        TriedRule(at + 1, rule.interpretation, rule.advice, checked(rule, result), _timing(rule, at, result))
        for at, rule in enumerate(model.rules[: None if result.rule is None else result.rule + 1])
        if rule.each or result.object is None
    ]


def checked(rule: Rule, result: Result) -> tuple[Check, ...]:
    return tuple(_check(test, result) for test in rule.when)


def _check(test: Condition, result: Result) -> Check:
    value = (
        result.beliefs.get(test.belief[0], {}).get(test.belief[1])
        if test.belief
        else result.values.get(test.feature or "")
    )
    missing = value is None if test.belief else test.feature not in result.values
    return Check(test.text, test.holds(result.beliefs, result.values), value, missing)


def _timing(rule: Rule, position: int, result: Result) -> str:
    standing = result.standing
    if standing and rule.each and result.crowd and result.object is None:
        standing = standing.of_object(result.crowd.best_id)
    if not (spell := standing and standing.spells.get(position)):
        return ""
    if spell.lapsed and spell.in_force:
        return (
            f"it lingers for {rule.linger:g} s, and has not held for {result.time - spell.lapsed.time:.3g} s"
        )
    if rule.after and not spell.lapsed:
        return f"it needs {rule.after:g} s, and has held for {result.time - spell.since.time:.3g} s"
    return ""
