"""Which part of a picture is shown, and in how many cells."""

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.sensing.region import Region
from lampi.store.thumbnail import Thumbnail

_SURROUNDINGS = 1.6  # a close-up is this many times the size of its subject
_FEWEST_PIXELS = 24  # closer than this, nothing can be made out


@attrs.frozen(eq=False)
class Framing:
    """The `view` of the frame, cut from `picture`, fills so many cells."""

    picture: Thumbnail
    view: Region
    columns: int
    rows: int

    @classmethod
    def of(
        cls, picture: Thumbnail, focus: Region | None, columns: int, rows: int, cell_shape: float = 2
    ) -> "Framing":
        """The largest that fits the room. A cell is `cell_shape` times as high as it is wide."""
        (height, width), whole = picture.pixels.shape[:2], picture.view
        across, down = width / whole.width, height / whole.height  # pixels in the whole frame
        columns, rows, view = max(columns, 1), max(rows, 1), whole
        if focus:
            room = columns / (rows * cell_shape)
            high = _SURROUNDINGS * max(focus.height * down, focus.width * across / room)
            high = max(high, _FEWEST_PIXELS / min(room, 1))
            left, right = _within(focus.x, high * room / across, whole.x0, whole.x1)
            top, bottom = _within(focus.y, high / down, whole.y0, whole.y1)
            view = Region(left, top, right, bottom)
        rows_per_column = view.height * down / (view.width * across) / cell_shape
        rows = max(min(round(columns * rows_per_column), rows), 1)
        return cls(picture, view, max(min(columns, round(rows / rows_per_column)), 1), rows)

    def pixels(self, cell_width: int, cell_height: int) -> NDArray[np.uint8]:
        from PIL import Image

        (height, width), whole, view = self.picture.pixels.shape[:2], self.picture.view, self.view
        left, right = np.clip((np.array([view.x0, view.x1]) - whole.x0) / whole.width, 0, 1) * width
        top, bottom = np.clip((np.array([view.y0, view.y1]) - whole.y0) / whole.height, 0, 1) * height
        size, image = (
            (self.columns * cell_width, self.rows * cell_height),
            Image.fromarray(self.picture.pixels),
        )
        return np.asarray(image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom)))

    def shows(self, region: Region) -> bool:
        view = self.view
        return region.x1 >= view.x0 and region.x0 <= view.x1 and region.y1 >= view.y0 and region.y0 <= view.y1

    def fractions(self, x: float, y: float) -> tuple[float, float]:
        """How far across and down the view a point of the frame is."""
        return (x - self.view.x0) / self.view.width, (y - self.view.y0) / self.view.height

    def cell(self, x: float, y: float) -> tuple[int, int]:
        """The row and column of a point of the frame, or the nearest to it."""
        across, down = self.fractions(x, y)
        return (
            min(max(int(down * self.rows), 0), self.rows - 1),
            min(max(int(across * self.columns), 0), self.columns - 1),
        )

    def point(self, row: int, column: int) -> tuple[float, float]:
        """The x and y in the frame of a cell's middle."""
        view = self.view
        return (
            view.x0 + (column + 0.5) / self.columns * view.width,
            view.y0 + (row + 0.5) / self.rows * view.height,
        )


def _within(middle: float, length: float, low: float, high: float) -> tuple[float, float]:
    start = max(min(middle - length / 2, high - length), low)
    return start, min(start + length, high)
