"""How long the picture has stood still, which tells a frozen feed from a live one."""

from collections import deque

import cv2
import numpy as np

import lampi
from lampi_colon.field import Field, Floats, shrunk
from lampi_colon.outline import Pixels

_SIDE = 48
_PARTS = 3  # per side of the view; each part may move its own way
_MOST_FRAMES = 128  # in faster video, this many still frames count as a second
_MOST_CHANGE = 4  # mean grey levels; heavy compression changes a frozen picture by about half as much
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@lampi.extractor(name="stillness", memory=_MOST_FRAMES)
class Stillness:
    """The seconds for which the view has not moved, counted up to 1.

    Lossy compression changes a frozen picture as much as a slow drift changes a live one, but only the drift
    moves its edges. So the view is still while its parts have shifted by less than `least_shift` of the frame
    on average. Whatever is outside the view, such as a clock, is ignored.
    """

    def __init__(self, least_shift: float = 0.0008) -> None:
        self._least_shift = least_shift * _SIDE
        self._earlier: deque[tuple[float, Floats]] = deque(maxlen=_MOST_FRAMES)

    def reset(self) -> None:
        self._earlier.clear()

    def __call__(self, frame: lampi.Frame, field: Field) -> float:
        # The whole frame is sampled, because the edges of `field` may jitter on a compressed picture.
        sample = cv2.cvtColor(cv2.resize(frame.image, (2 * _SIDE, 2 * _SIDE)), cv2.COLOR_BGR2GRAY)
        grey = shrunk(sample, _SIDE)
        earlier = list(reversed(self._earlier))
        self._earlier.append((frame.time, grey))
        if field.blank or field.region is None or not earlier:
            raise lampi.CannotLook
        box = field.region.slices(grey.shape)
        mask = cv2.resize(field.mask, grey[box].shape[::-1], interpolation=cv2.INTER_NEAREST)
        mask = cv2.erode(mask, _NEIGHBOURS, borderValue=0)
        seconds = 0.0
        for count, (time, before) in enumerate(earlier, 1):
            if self._moved(before[box], grey[box], mask):
                break
            seconds = round(frame.time - time, 6)
            if seconds >= 1 or count == _MOST_FRAMES:
                return 1.0
        return seconds

    def _moved(self, before: Floats, now: Floats, mask: Pixels) -> bool:
        if cv2.mean(cv2.absdiff(now, before), mask)[0] > _MOST_CHANGE:
            return True
        across, down = (cv2.Sobel(now, -1, *order, scale=1 / 8) * (mask > 0) for order in ((1, 0), (0, 1)))
        change = now - before
        # As in Lucas and Kanade's method, a shift is the part of the change that follows the gradient.
        along = np.hypot(shrunk(change * across, _PARTS), shrunk(change * down, _PARTS))
        shifts = along / (shrunk(across * across + down * down, _PARTS) + 1)
        return bool(shifts.mean() > self._least_shift)
