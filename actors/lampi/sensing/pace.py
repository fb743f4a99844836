"""How often an extractor is called (docs/on-demand.md)."""

import math
from collections.abc import Mapping
from typing import Any, Self

import attrs

from lampi.errors import InputError
from lampi.sensing.signature import Setting

USUAL_CHANCE = 0.05
"""What `on_demand=True` stands for."""

_SETTINGS: dict[str, tuple[Any, float, str]] = {
    "every": (float, math.inf, "a number of seconds, 0 or more"),
    "on_demand": (bool | float, 1.0, "true, false or a chance from 0 to 1"),
    "longest_skip": (float, math.inf, "a number of seconds, 0 or more"),
    "budget": (float, 1.0, "a share of the time, from 0 to 1"),
}
"""For each, its type, its greatest value, and those in words."""


@attrs.frozen
class Pace:
    every: float = 0.0
    """The fewest seconds from one call to the next."""
    on_demand: float = 0.0
    """It is called only if its answer has at least this chance of changing the decision."""
    longest_skip: float = 1.0
    """On demand, it is called after this many seconds whatever that chance."""
    budget: float = 0.0
    """On a live source, the greatest share of the time that its calls may take. With 0 there is no limit."""

    @property
    def skips(self) -> bool:
        return bool(self.every or self.on_demand or self.budget)

    @property
    def stated(self) -> dict[str, float]:
        """The settings that differ from those of a plugin that is always called."""
        return attrs.asdict(self, filter=lambda field, value: value != field.default)

    def with_settings(self, plugin: str, settings: Mapping[str, Any]) -> Self:
        """Text is read as on the command line."""
        changes = {}
        for name, given in settings.items():
            kind, most, expected = _SETTINGS[name]
            try:
                value = Setting(kind, getattr(self, name)).read(given)
            except InputError:
                value = math.nan
            if not 0 <= value <= most:
                raise InputError(f"setting {plugin}.{name}: expected {expected}, got {given!r}")
            changes[name] = USUAL_CHANCE if value is True else float(value)
        return attrs.evolve(self, **changes)


PACE_SETTINGS = tuple(_SETTINGS)
