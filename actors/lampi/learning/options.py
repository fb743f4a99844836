"""The choices that learning takes."""

from collections.abc import Collection, Mapping
from typing import Any

import attrs

from lampi.errors import InputError, unknown
from lampi.model.graph import below
from lampi.model.model import Model
from lampi.model.values import as_names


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
    only: tuple[str, ...] = attrs.field(default=(), converter=as_names)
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
    same_bins: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """For each node, all the nodes that must keep the same bins. It comes from the network, not the user."""

    @classmethod
    def of(cls, model: Model, given: Mapping[str, Any]) -> "LearningOptions":
        """Check the user's options for a network, and restate them for its split form."""
        known = [name for name in attrs.fields_dict(cls) if name != "same_bins"]
        for name in given.keys() - known:
            raise unknown("learning option", name, known)
        options, copies = cls(**given), model.copies
        if options.add and options.rebin:
            raise InputError("counts cannot be added to when their bins change; give add or rebin, not both")
        entries = map(_name_and_part, options.only)
        only = [model.split.nodes[c].name + part for name, part in entries for c in copies.get(name, [name])]
        same_bins = {copy: group for group in copies.values() for copy in group}
        return attrs.evolve(options, only=only, same_bins=same_bins)

    def chosen(self, model: Model) -> tuple[set[str], set[str]]:
        """Return the nodes whose tables are to be learned, and those whose links in time are."""
        if not self.only:
            return set(model.nodes), set(model.nodes)
        tables: set[str] = set()
        links: set[str] = set()
        for name, part in map(_name_and_part, self.only):
            names = below(model, name) if part == ":tree" else {name}
            links |= names
            if part != ":link":
                tables |= names
        return tables, links

    def restricted(self, model: Model, nodes: Collection[str]) -> "LearningOptions | None":
        """The options for learning only those of the chosen nodes that are among these, if there are any."""
        tables, links = self.chosen(model)
        only = [name if name in tables else f"{name}:link" for name in links if name in nodes]
        return attrs.evolve(self, only=only) if only else None


def _name_and_part(entry: str) -> tuple[str, str]:
    part = next((part for part in (":tree", ":link") if entry.endswith(part)), "")
    return entry.removesuffix(part), part
