"""Using a measurement again while the picture that it was made from has hardly changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

import lampi
from lampi_colon.outline import Pixels

Value = TypeVar("Value")

FRAMES = 10
"""Nothing is kept past a frame whose number is a multiple of this, so a resumed run keeps the same things."""


class Keeper(Generic[Value]):
    def __init__(self, alike: Callable[[Pixels, Pixels], bool]) -> None:
        self._alike = alike
        self.reset()

    def reset(self) -> None:
        self._kept: tuple[object, Pixels, Value] | None = None

    def value(self, frame: lampi.Frame, picture: Pixels, measure: Callable[[], Value]) -> Value:
        """The kept value if `picture` is like the one that it was measured from, or else `measure()`."""
        stretch = frame.index // FRAMES, frame.size
        if self._kept is None or self._kept[0] != stretch or not self._alike(self._kept[1], picture):
            self._kept = stretch, picture, measure()
        return self._kept[2]
