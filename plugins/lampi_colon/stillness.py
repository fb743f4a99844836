"""How long the picture has stood still, which tells a frozen feed from a live one."""

import math
from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_colon.field import Field
from lampi_colon.filters import Floats, shrunk
from lampi_colon.outline import Pixels
from lampi_colon.shape import eroded

_SIDE = 48
_PARTS = 3  # per side of the view; each part may move its own way
_MOST_FRAMES = 128  # in faster video, this many still frames count as a second
_MOST_CHANGE = 4  # mean grey levels; heavy compression changes a frozen picture by about half as much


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
        # The whole frame is compared, because the edges of `field` may jitter on a compressed picture.
        halved = cv2.resize(cv2.cvtColor(field.sample, cv2.COLOR_BGR2GRAY), None, fx=0.5, fy=0.5)
        grey = shrunk(halved.astype(np.float32), _SIDE)
        earlier = list(reversed(self._earlier))
        self._earlier.append((frame.time, grey))
        if field.blank or field.region is None or not earlier:
            raise lampi.CannotLook
        rows, columns = field.region.slices(grey.shape)
        mask = eroded(
            cv2.resize(field.mask, grey[rows, columns].shape[::-1], interpolation=cv2.INTER_NEAREST), 1
        )
        seconds = 0.0
        for count, (time, before) in enumerate(earlier, 1):
            if self._moved(before, grey, mask, rows.start, columns.start):
                break
            seconds = round(frame.time - time, 6)
            if seconds >= 1 or count == _MOST_FRAMES:
                return 1.0
        return seconds

    def _moved(self, before: Floats, now: Floats, mask: Pixels, top: int, left: int) -> bool:
        sums = np.zeros((_PARTS * _PARTS, 3))
        if _add_changes(before, now, mask, top, left, sums) > _MOST_CHANGE * cv2.countNonZero(mask):
            return True
        # As in Lucas and Kanade's method, a shift is the part of the change that follows the gradient.
        shifts = [math.hypot(x, y) / (squares + mask.size / len(sums)) for x, y, squares in sums.tolist()]
        return bool(sum(shifts) / len(shifts) > self._least_shift)


@lampi.compiled
def _add_changes(
    before: Floats, now: Floats, mask: Pixels, top: int, left: int, sums: NDArray[np.float64]
) -> float:
    """The total change under a mask at (top, left). Each part sums gradient × change and gradient²."""
    total, (height, width) = 0.0, mask.shape
    for row in range(height):
        for column in range(width):
            if mask[row, column]:
                y, x = top + row, left + column
                falling, rising = now[y + 1, x + 1] - now[y - 1, x - 1], now[y - 1, x + 1] - now[y + 1, x - 1]
                across = (2 * (now[y, x + 1] - now[y, x - 1]) + falling + rising) / 8
                down = (2 * (now[y + 1, x] - now[y - 1, x]) + falling - rising) / 8
                change = now[y, x] - before[y, x]
                part = row * _PARTS // height * _PARTS + column * _PARTS // width
                sums[part, 0] += across * change
                sums[part, 1] += down * change
                sums[part, 2] += across * across + down * down
                total += abs(change)
    return total
