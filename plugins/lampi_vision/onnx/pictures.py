"""Making a frame into the picture that a model was trained on."""

from typing import Literal

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float32]
Size = tuple[int, int]
Colour = tuple[float, float, float]
Fit = Literal["stretch", "letterbox", "corner", "crop"]

_PADDING = (114, 114, 114)  # the grey that every YOLO is trained with


@attrs.frozen
class Preparation:
    """Each channel, from 0 to 1, becomes (value - mean) / std."""

    fit: Fit = "stretch"
    """`letterbox` pads both sides, `corner` pads right and below, and `crop` keeps the middle."""
    mean: Colour = (0, 0, 0)
    std: Colour = attrs.field(default=(1, 1, 1))
    bgr: bool = False

    @std.validator
    def _check_std(self, _: object, std: Colour) -> None:
        if not all(each > 0 for each in std):
            raise lampi.InputError(f"std: expected three numbers above 0, got {std}")

    def but(self, **settings: object) -> "Preparation":
        """A copy with those of the settings that are not None."""
        given = {name: value for name, value in settings.items() if value is not None}
        return attrs.evolve(self, **given)  # type: ignore[arg-type]

    def place(self, frame: lampi.Frame, size: Size) -> tuple[int, int, int, int]:
        """The left, top, width and height of the frame within a picture of this size."""
        if self.fit == "stretch":
            return 0, 0, *size
        scale = (max if self.fit == "crop" else min)(size[0] / frame.width, size[1] / frame.height)
        width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
        if self.fit == "corner":
            return 0, 0, width, height
        return (size[0] - width) // 2, (size[1] - height) // 2, width, height

    def planes(self, frame: lampi.Frame, size: Size) -> Floats:
        """The picture as channels, rows and columns."""
        left, top, width, height = self.place(frame, size)
        # A model that is not letterboxed learned from Pillow's resizing, which averages.
        is_padded = self.fit in ("letterbox", "corner")
        how = cv2.INTER_LINEAR if is_padded or width > frame.width else cv2.INTER_AREA
        picture = cv2.resize(frame.image, (width, height), interpolation=how)
        if is_padded:
            margins = top, size[1] - height - top, left, size[0] - width - left
            picture = cv2.copyMakeBorder(picture, *margins, cv2.BORDER_CONSTANT, value=_PADDING)
        else:
            picture = picture[-top : size[1] - top, -left : size[0] - left]
        planes = np.empty((3, size[1], size[0]), np.float32)
        channels = cv2.split(picture)[:: 1 if self.bgr else -1]
        for plane, channel, mean, std in zip(planes, channels, self.mean, self.std, strict=True):
            np.multiply(channel, np.float32(1 / (255 * std)), out=plane)
            plane -= mean / std
        return planes
