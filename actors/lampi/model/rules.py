"""Advice rules: ordered conditions on beliefs and features. They are data, and never run code."""

import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InvalidNetwork
from lampi.model.feature import Feature
from lampi.model.table import Floats
from lampi.model.values import Uncertain

Beliefs = Mapping[str, Mapping[str, float]]
Values = Mapping[str, Any]
"""Values by feature. None means that the plugin looked and found nothing. A feature that could not be
measured is left out."""

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_WORDS = {"true": True, "false": False, "nothing": None}
_SIGN = "|".join(_COMPARISONS)
_ON_BELIEF = re.compile(rf"P\(([^=]+)=(.+)\)\s*({_SIGN})([^<>=]+)")
_ON_FEATURE = re.compile(rf"([^<>=!]+)({_SIGN})(.+)")
_ON_ABSENCE = re.compile(r"(.+) is (missing|not missing)")
_MOST_CHARACTERS = 1000


@attrs.frozen
class Condition:
    """One test: `P(Lumen=yes) > 0.5`, `target.x < 0.35`, `blur.kind == motion` or `dark.size is missing`.

    `true`, `false` and `nothing` are values. A comparison with a missing feature is false.
    """

    text: str
    comparison: str
    limit: Any = None
    feature: str | None = None
    belief: tuple[str, str] | None = None

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
            raise InvalidNetwork(f"a condition must be text of at most {_MOST_CHARACTERS} characters")
        text = text.strip()
        if found := _ON_BELIEF.fullmatch(text):
            limit = literal(found[4])
            if not (isinstance(limit, float) and 0 <= limit <= 1):
                raise InvalidNetwork(f"condition {text!r}: a belief is compared with a number from 0 to 1")
            return cls(text, found[3], limit, belief=(found[1].strip(), found[2].strip()))
        if found := _ON_FEATURE.fullmatch(text):
            limit = literal(found[3])
            if found[2] not in ("==", "!=") and not isinstance(limit, float):
                raise InvalidNetwork(f"condition {text!r}: {found[2]} needs a number")
            return cls(text, found[2], limit, feature=str(Feature.parse(found[1])))
        if found := _ON_ABSENCE.fullmatch(text):
            return cls(text, found[2], feature=str(Feature.parse(found[1])))
        raise InvalidNetwork(
            f"cannot read the condition {text!r}; expected a form such as "
            "'P(Node=state) > 0.5', 'plugin.field <= 3' or 'plugin.field is missing'"
        )

    def holds(self, beliefs: Beliefs, values: Values) -> bool:
        if self.belief:
            node, state = self.belief
            return node in beliefs and _COMPARISONS[self.comparison](beliefs[node][state], self.limit)
        return self.accepts(values.get(self.feature or "", math.nan))

    def beliefs_pass(self, beliefs: Floats) -> NDArray[np.bool_]:
        return np.asarray(_COMPARISONS[self.comparison](beliefs, self.limit))

    def accepts(self, value: Any) -> bool:
        """Whether it holds of this value of its feature, where NaN is missing."""
        if self.comparison not in _COMPARISONS:
            return (value == value) == (self.comparison == "not missing")
        if value != value:
            return False
        if isinstance(value, Uncertain):
            value = value.value
        if self.comparison not in ("==", "!=") and not isinstance(value, int | float):
            return False
        return _COMPARISONS[self.comparison](value, self.limit)

    def __str__(self) -> str:
        return self.text


def conditions(given: str | Iterable[str | Condition]) -> tuple[Condition, ...]:
    texts = [given] if isinstance(given, str) else given
    return tuple(text if isinstance(text, Condition) else Condition.parse(text) for text in texts)


def _check_seconds(rule: object, field: Any, seconds: object) -> None:
    if not (isinstance(seconds, numbers.Real) and 0 <= float(seconds) < math.inf):
        raise InvalidNetwork(f"a rule's {field.name} must be a number of seconds, 0 or more, got {seconds!r}")


@attrs.frozen
class Rule:
    """Gives its interpretation and advice when it is in force and no earlier rule is.

    It comes into force once all its conditions have held for `after` seconds, and it stays in force through
    any gap that is shorter than `linger` seconds (docs/events.md).
    """

    when: tuple[Condition, ...] = attrs.field(default=(), converter=conditions)
    interpretation: str | None = None
    advice: str | None = None
    after: float = attrs.field(default=0.0, kw_only=True, validator=_check_seconds)
    linger: float = attrs.field(default=0.0, kw_only=True, validator=_check_seconds)
    each: bool = attrs.field(default=False, kw_only=True, repr=False)
    """Whether it is tried on each object. A run finds that out from its conditions."""

    @property
    def is_timed(self) -> bool:
        return bool(self.after or self.linger)

    @property
    def claim(self) -> tuple[str, str] | None:
        """The first node and state whose belief it requires to be high."""
        return next((it.belief for it in self.when if it.belief and it.comparison in (">", ">=")), None)

    def holds(self, beliefs: Beliefs, values: Values) -> bool:
        for condition in self.when:  # noqa: SIM110 (`all` takes twice as long, for each rule in each frame)
            if not condition.holds(beliefs, values):
                return False
        return True


NO_RULE = Rule()
"""It says nothing."""


def rule_at(rules: Sequence[Rule], position: int | None) -> Rule:
    return NO_RULE if position is None else rules[position]


def literal(text: str) -> float | bool | str | None:
    """The value that some text stands for in a condition."""
    text = text.strip()
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text.strip("'\""))
