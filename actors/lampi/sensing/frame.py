"""One picture of a sequence, with the conversions that plugins share."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import attrs
import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from lampi.errors import InputError
from lampi.sensing.boxes import Boxes

Pixels = NDArray[np.uint8]


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


@functools.lru_cache(4)
def _black(width: int, height: int) -> Pixels:
    return np.zeros((height, width, 3), np.uint8)


def _bgr(image: ArrayLike) -> Pixels:
    pixels = np.asarray(image)
    if (
        pixels.dtype != np.uint8
        or not pixels.size
        or pixels.shape[2:] not in ((), (1,), (3,))
        or pixels.ndim < 2
    ):
        raise InputError(
            f"a frame takes 8-bit grey or BGR pixels, got {pixels.dtype} with shape {pixels.shape}"
        )
    if pixels.shape[2:] != (3,):
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    return _read_only(np.ascontiguousarray(pixels))


@attrs.frozen(eq=False, slots=False)
class Frame:
    """An upright picture, read-only. Each conversion is done once, however many plugins ask for it."""

    image: Pixels = attrs.field(converter=_bgr, repr=False)
    """Rows, columns and three channels in OpenCV's order: blue, green, red."""
    index: int = 0
    time: float = 0.0
    """Seconds from the start of the source."""
    source: str = ""
    """The name of the file that it came from."""
    visible: NDArray[np.bool_] | None = attrs.field(default=None, repr=False)
    """False where the picture is transparent; None if it is opaque."""
    cut: bool = False
    """Whether it is unrelated to the frame before."""
    labels: Mapping[str, str] = attrs.field(factory=dict)
    """The truth about a simulated frame, as a row of a label file."""
    detections: Mapping[str, Boxes] = attrs.field(factory=dict, kw_only=True, repr=False)
    """The boxes that came with it, by detector. One that did not look at this frame is left out."""
    truth: Boxes | None = attrs.field(default=None, kw_only=True, repr=False)
    """The true objects, if they are known. A score of 0 marks a box that counts as neither true nor false."""
    has_picture: bool = attrs.field(default=True, kw_only=True)
    """False if only the picture's size is known. `image` is then black."""
    _scaled: dict[int, "Frame"] = attrs.field(init=False, factory=dict, repr=False)

    @classmethod
    def blank(cls, width: int, height: int, **fields: Any) -> Self:
        """A frame of this size that has no picture."""
        return cls(_black(width, height), has_picture=False, **fields)

    @property
    def width(self) -> int:
        return int(self.image.shape[1])

    @property
    def height(self) -> int:
        return int(self.image.shape[0])

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    @functools.cached_property
    def grey(self) -> Pixels:
        return _read_only(cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY))

    @functools.cached_property
    def rgb(self) -> Pixels:
        return _read_only(cv2.cvtColor(self.image, cv2.COLOR_BGR2RGB))

    def scaled(self, longest_side: int) -> "Frame":
        """The frame with its longest side this many pixels, and its proportions kept."""
        ratio = longest_side / max(self.width, self.height)
        if ratio == 1:
            return self
        if longest_side not in self._scaled:
            size = max(round(self.width * ratio), 1), max(round(self.height * ratio), 1)
            visible = self.visible
            if visible is not None:
                visible = (
                    cv2.resize(visible.astype(np.uint8) * 255, size, interpolation=cv2.INTER_AREA) == 255
                )
            self._scaled[longest_side] = attrs.evolve(self, image=_resized(self.image, size), visible=visible)
        return self._scaled[longest_side]


def _resized(image: Pixels, size: tuple[int, int]) -> NDArray[Any]:
    # Area averaging is several times faster at a ratio of exactly two than at any other.
    if image.shape[1] <= 2 * size[0]:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    doubled = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, size, interpolation=cv2.INTER_AREA)
