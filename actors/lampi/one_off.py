"""Marking work that is seldom repeated, so that `jit.compiled_if_needed` need not compile for it."""

import contextlib
import contextvars
from collections.abc import Iterator

is_one_off = contextvars.ContextVar("is_one_off", default=False)


@contextlib.contextmanager
def one_off() -> Iterator[None]:
    """A block, or as a decorator a function, in which milliseconds in Python beat seconds of compiling."""
    before = is_one_off.set(True)
    try:
        yield
    finally:
        is_one_off.reset(before)
