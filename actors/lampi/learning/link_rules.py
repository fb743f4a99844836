"""What the user knows about the links, before a search."""

import numbers
from collections.abc import Iterable
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.model.editing import Arc, as_links, parents_in, with_parents
from lampi.model.model import MOST_PARENTS, Model
from lampi.model.values import as_names


def _tiers(given: Iterable[Any] | None) -> tuple[tuple[str, ...], ...]:
    if isinstance(given, str):
        raise InputError(f"tiers must be a list of lists of names, earliest first, got {given!r}")
    return tuple(map(as_names, given or ()))


@attrs.frozen
class LinkRules:
    """No link leads from a tier to an earlier one. A node that is in no tier is free."""

    required: tuple[Arc, ...] = attrs.field(default=(), converter=as_links)
    forbidden: tuple[Arc, ...] = attrs.field(default=(), converter=as_links)
    tiers: tuple[tuple[str, ...], ...] = attrs.field(default=(), converter=_tiers)
    max_parents: int | None = None

    def as_bits(self, model: Model) -> tuple[list[int], list[int], int]:
        """For each node the parents that it may have and must have, as bits, and then the most parents."""
        most = MOST_PARENTS if self.max_parents is None else self.max_parents
        if not (isinstance(most, numbers.Integral) and most >= 0):
            raise InputError(f"max_parents must be a whole number, at least 0, got {most!r}")
        for group in (*self.required, *self.forbidden, *self.tiers):
            for name in group:
                model.nodes[name]  # refuses a misspelt name
        bit = {name: 1 << at for at, name in enumerate(model.nodes)}
        allowed = {name: (1 << len(bit)) - 1 - own for name, own in bit.items()}
        later = 0
        for tier in reversed(self.tiers):
            for name in tier:
                if later & bit[name]:
                    raise InputError(f"node {name!r} is in two tiers")
                allowed[name] &= ~later
            later |= sum(map(bit.__getitem__, set(tier)))
        for parent, child in self.forbidden:
            allowed[child] &= ~bit[parent]
        if self.required:
            with_parents(model, parents_in(self.required))  # refuses a cycle, and a table that is too large
        required = dict.fromkeys(bit, 0)
        for parent, child in self.required:
            required[child] |= bit[parent]
            if not allowed[child] & bit[parent]:
                why = "forbidden" if (parent, child) in self.forbidden else "leads to an earlier tier"
                raise InputError(f"the link from {parent!r} to {child!r} is required, but also {why}")
            if required[child].bit_count() > most:
                raise InputError(
                    f"node {child!r} has more required parents than max_parents, which is {most}"
                )
        return list(allowed.values()), list(required.values()), int(most)
