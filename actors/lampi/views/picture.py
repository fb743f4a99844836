"""A frame with its regions, drawn in character cells."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

import attrs
import numpy as np
from numpy.typing import NDArray
from rich.color import Color
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from lampi.model.model import TARGET
from lampi.sensing.region import Region
from lampi.store.thumbnail import WHOLE
from lampi.views.text import fitted, text

_TARGET_COLOUR = "#5fff5f"
_COLOURS = ("#00d7ff", "#ffff5f", "#ff87ff", "#87afff", "#ffffff", "#00ffaf", "#ffaf00")
_SHADES = " .:-=+*#%@"
_USUAL_WIDTH = 48


def region_colours(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name that stays the same from frame to frame, unless two names want one colour."""
    colours: dict[str, str] = {}
    for name in names:
        free = [colour for colour in _COLOURS if colour not in colours.values()] or list(_COLOURS)
        wanted = _COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_COLOURS)]
        colours[name] = _TARGET_COLOUR if name == TARGET else wanted if wanted in free else free[0]
    return colours


@attrs.frozen(eq=False)
class Picture:
    """BGR `pixels` that show `view` of a frame, with a box for each region and a key beneath.

    It fits the space given, up to `width` columns. Without colour, brightness is drawn with characters.
    """

    pixels: NDArray[np.uint8]
    regions: Mapping[str, Region] = attrs.field(factory=dict)
    view: Region = WHOLE
    width: int = _USUAL_WIDTH
    key_lines: int = 2

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(8, min(self.width, options.max_width))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        from PIL import Image

        colours = region_colours(self.regions)
        columns = min(self.width, options.max_width)
        key = _key(colours, columns)[: self.key_lines]
        rows_per_column = self.pixels.shape[0] / self.pixels.shape[1] / 2  # a cell is two pixels high
        rows = max(
            min(round(columns * rows_per_column), (options.height or options.size.height) - len(key)), 1
        )
        columns = max(min(columns, round(rows / rows_per_column)), 1)
        image = Image.fromarray(self.pixels).resize((columns, 2 * rows), Image.Resampling.BILINEAR)
        cells = np.asarray(image)[..., ::-1].reshape(rows, 2, columns, 3).transpose(0, 2, 1, 3).tolist()
        marks = {
            place: (mark, colours[name])
            for name, region in self.regions.items()
            for place, mark in self._outline(region, name == TARGET, rows, columns)
        }
        cell = _plain_cell if console.no_color or console.color_system is None else _coloured_cell
        for row in range(rows):
            yield from (
                cell(upper, lower, marks.get((row, at))) for at, (upper, lower) in enumerate(cells[row])
            )
            yield Segment.line()
        yield from key

    def _outline(
        self, region: Region, centred: bool, rows: int, columns: int
    ) -> Iterator[tuple[tuple[int, int], str]]:
        def place(x: float, y: float) -> tuple[int, int]:
            down, across = (y - self.view.y0) / self.view.height, (x - self.view.x0) / self.view.width
            return min(max(int(down * rows), 0), rows - 1), min(max(int(across * columns), 0), columns - 1)

        (top, left), (bottom, right) = place(region.x0, region.y0), place(region.x1, region.y1)
        if centred or top == bottom or left == right:
            yield place(region.x, region.y), "╋" if centred else "■"
            return
        yield from (((row, column), "─") for row in (top, bottom) for column in range(left, right))
        yield from (((row, column), "│") for row in range(top, bottom) for column in (left, right))
        yield from zip(((top, left), (top, right), (bottom, left), (bottom, right)), "┌┐└┘", strict=True)


def _key(colours: Mapping[str, str], width: int) -> list[Text]:
    lines: list[Text] = []
    for name, colour in colours.items():
        entry = text(("■ ", colour), name)
        if lines and lines[-1].cell_len + 1 + entry.cell_len <= width:
            lines[-1] = text(lines[-1], " ", entry)
        else:
            lines.append(entry)
    return [fitted(line, width) for line in lines]


def _coloured_cell(upper: list[int], lower: list[int], mark: tuple[str, str] | None) -> Segment:
    if mark is None:
        return Segment("▀", Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower)))
    behind = ((above + below) // 2 for above, below in zip(upper, lower, strict=True))
    return Segment(mark[0], Style.from_color(Color.parse(mark[1]), Color.from_rgb(*behind)))


def _plain_cell(upper: list[int], lower: list[int], mark: tuple[str, str] | None) -> Segment:
    return Segment(mark[0] if mark else _SHADES[(sum(upper) + sum(lower)) * len(_SHADES) // (6 * 256)])
