"""The choices that learning takes."""

from collections.abc import Iterable
from typing import Any

import attrs

from lampi.errors import InputError, unknown
from lampi.learning.shape import below
from lampi.model.model import Model


def _names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def _one_of(*choices: str) -> Any:
    def check(_: object, field: Any, value: str) -> None:
        if value not in choices:
            raise unknown(f"{field.name} method", value, choices)

    return attrs.field(default=choices[0], validator=check)


def _at_least(least: float, default: float | None) -> Any:
    def check(_: object, field: Any, value: float | None) -> None:
        if value is not None and not least <= value < float("inf"):
            raise InputError(f"{field.name} must be at least {least}, got {value}")

    return attrs.field(default=default, validator=check)


@attrs.frozen(kw_only=True)
class LearningOptions:
    """See docs/learning.md for what each does to the result."""

    add: bool = False
    only: tuple[str, ...] = attrs.field(default=(), converter=_names)
    smoothing: float | None = _at_least(0, None)
    sample_size: float | None = _at_least(0, None)
    density: str = _one_of("parzen", "histogram", "gaussian")
    rebin: bool = False
    hidden: str = _one_of("em", "most-probable", "fractional")
    restarts: int | None = _at_least(1, None)
    iterations: int = _at_least(1, 500)
    tolerance: float = _at_least(0, 1e-6)
    seed: int = _at_least(0, 0)
    candidates: str = _one_of("auto", "each", "best")
    unlabelled: bool = False

    @classmethod
    def of(cls, **given: Any) -> "LearningOptions":
        for name in given.keys() - attrs.fields_dict(cls):
            raise unknown("learning option", name, attrs.fields_dict(cls))
        options = cls(**given)
        if options.add and options.rebin:
            raise InputError("counts cannot be added to when their bins change; give add or rebin, not both")
        return options

    def chosen(self, model: Model) -> tuple[set[str], set[str]]:
        """The nodes of `model.split` whose tables are to be learned, and those whose links in time are."""
        split = model.split
        if not self.only:
            return set(split.nodes), set(split.nodes)
        tables: set[str] = set()
        links: set[str] = set()
        for entry in self.only:
            name, _, part = entry.rpartition(":") if entry.endswith((":tree", ":link")) else (entry, "", "")
            names = {split.nodes[copy].name for copy in model.copies.get(name, [name])}
            if part == "tree":
                names |= below(split, name)
            links |= names
            if part != "link":
                tables |= names
        return tables, links
