"""A place in a picture."""

import math

import attrs

from lampi.errors import InputError


@attrs.frozen
class Region:
    """A box in fractions of the whole upright frame, origin top left. A point is a box with no area."""

    x0: float = attrs.field(converter=float)
    y0: float = attrs.field(converter=float)
    x1: float = attrs.field(converter=float)
    y1: float = attrs.field(converter=float)

    def __attrs_post_init__(self) -> None:
        if not (0 <= self.x1 - self.x0 < math.inf and 0 <= self.y1 - self.y0 < math.inf):
            raise InputError(f"a region needs finite corners with x0 <= x1 and y0 <= y1, got {self}")

    @classmethod
    def around(cls, x: float, y: float, width: float = 0.0, height: float | None = None) -> "Region":
        """The box centred on (x, y); `height` is `width` unless given."""
        height = width if height is None else height
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def x(self) -> float:
        return (self.x0 + self.x1) / 2

    @property
    def y(self) -> float:
        return (self.y0 + self.y1) / 2

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.height

    def contains(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """The rows and columns that it covers in an image of this shape: always at least one pixel."""
        return _span(self.y0, self.y1, shape[0]), _span(self.x0, self.x1, shape[1])


def _span(low: float, high: float, pixels: int) -> slice:
    start = min(max(round(low * pixels), 0), pixels - 1)
    return slice(start, min(max(round(high * pixels), start + 1), pixels))
