"""Keeping what was compiled for the last few models."""

import functools
from collections.abc import Callable
from typing import TypeVar

from lampi.model.model import Model

Made = TypeVar("Made")


class _Identity:
    """A key that tells models apart by identity. Comparing them by value is slow, so they have no hash."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def __hash__(self) -> int:
        return id(self.model)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.model is self.model


def per_model(make: Callable[[Model], Made]) -> Callable[[Model], Made]:
    remembered = functools.lru_cache(4)(lambda identity: make(identity.model))
    return lambda model: remembered(_Identity(model))
