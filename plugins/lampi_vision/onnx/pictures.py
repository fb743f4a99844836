"""Making a frame into the picture that a model was trained on."""

import math
from typing import Any, Literal

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

Array = NDArray[Any]
Size = tuple[int, int]
Colour = tuple[float, float, float]
Fit = Literal["stretch", "letterbox", "top-left", "crop"]

UP_TO_255 = (1 / 255, 1 / 255, 1 / 255)
"""The `std` that leaves pixels as they are."""
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_PADDING = (114, 114, 114)  # the grey that YOLO models are trained with


@attrs.frozen
class Preparation:
    """After fitting, each channel, from 0 to 1, becomes (value - mean) / std."""

    fit: Fit = "stretch"
    """`letterbox` pads both sides, `top-left` pads right or below, and `crop` keeps the middle."""
    mean: Colour = (0, 0, 0)
    std: Colour = (1, 1, 1)
    bgr: bool = False

    def __attrs_post_init__(self) -> None:
        if not all(each > 0 for each in self.std):
            raise lampi.InputError(f"std: expected three numbers above 0, got {self.std}")

    def but(self, **settings: Any) -> "Preparation":
        """A copy with those of the settings that are not None."""
        return attrs.evolve(self, **{name: value for name, value in settings.items() if value is not None})

    def place(self, frame: lampi.Frame, size: Size) -> tuple[int, int, int, int]:
        """The left, top, width and height of the whole frame, in pixels of a picture of this size."""
        if self.fit == "stretch":
            return 0, 0, *size
        scale = (max if self.fit == "crop" else min)(size[0] / frame.width, size[1] / frame.height)
        width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
        if self.fit == "top-left":
            return 0, 0, width, height
        return (size[0] - width) // 2, (size[1] - height) // 2, width, height

    def planes(self, frame: lampi.Frame, size: Size, grey: bool) -> Array:
        """The picture as channels, rows and columns."""
        picture = self._fitted(frame, size)
        if grey:
            channels = [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)]
        else:
            channels = cv2.split(picture)[:: 1 if self.bgr else -1]
        planes = np.array(channels, np.float32)
        for plane, mean, std in zip(planes, self.mean, self.std, strict=False):
            plane *= 1 / (255 * std)
            plane -= mean / std
        return planes

    def _fitted(self, frame: lampi.Frame, size: Size) -> Array:
        left, top, width, height = self.place(frame, size)
        if self.fit in ("letterbox", "top-left"):
            margins = top, size[1] - height - top, left, size[0] - width - left
            resized = cv2.resize(frame.image, (width, height))
            return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        # Shrink by averaging, as Pillow does in training. The YOLO models above are trained without it.
        if (scale := max(width / frame.width, height / frame.height)) < 1:
            frame = frame.scaled(math.ceil(scale * max(frame.width, frame.height)))
        return cv2.resize(frame.image, (width, height))[-top : size[1] - top, -left : size[0] - left]
