"""A frame with its regions, drawn in character cells."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

import attrs
import numpy as np
from numpy.typing import NDArray
from rich.color import Color
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from lampi.model.model import TARGET
from lampi.sensing.region import Region
from lampi.store.thumbnail import WHOLE, Thumbnail
from lampi.views.framing import Framing
from lampi.views.text import fitted, text

_TARGET_COLOUR = "#5fff5f"
_COLOURS = ("#00d7ff", "#ffff5f", "#ff87ff", "#87afff", "#ffffff", "#00ffaf", "#ffaf00")
_SHADES = " .:-=+*#%@"
_USUAL_WIDTH = 48
_THIN = "─│┌┐└┘"
_Cell = tuple[int, int]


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
    focus: Region | None = attrs.field(default=None, kw_only=True)
    """What to zoom to."""

    def key(self, columns: int) -> list[Text]:
        return _key(region_colours(self.regions), columns)[: self.key_lines]

    def framed(self, columns: int, rows: int, cell_shape: float = 2) -> Framing:
        return Framing.of(Thumbnail(self.pixels, self.view), self.focus, columns, rows, cell_shape)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(8, min(self.width, options.max_width))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = min(self.width, options.max_width)
        key = self.key(columns)
        yield self.cells(self.framed(columns, (options.height or options.size.height) - len(key)), console)
        yield from key

    def cells(self, framing: Framing, console: Console) -> Segments:
        pairs = framing.pixels(1, 2)[..., ::-1].reshape(framing.rows, 2, -1, 3).transpose(0, 2, 1, 3).tolist()
        marks = dict(self._marks(framing))
        cell = _plain_cell if console.no_color or console.color_system is None else _coloured_cell
        segments: list[Segment] = []
        for row, line in enumerate(pairs):
            segments += (cell(upper, lower, marks.get((row, at))) for at, (upper, lower) in enumerate(line))
            segments.append(Segment.line())
        return Segments(segments)

    def _marks(self, framing: Framing) -> Iterator[tuple[_Cell, tuple[str, str]]]:
        """The character and colour to draw in a cell. A later one covers an earlier."""
        for name, colour in region_colours(self.regions).items():
            region = self.regions[name]
            if name == TARGET and framing.shows(region):
                yield framing.cell(region.x, region.y), ("╋", colour)
            else:
                yield from ((cell, (mark, colour)) for cell, mark in _outline(region, framing, _THIN))


def _outline(region: Region, framing: Framing, pen: str) -> Iterator[tuple[_Cell, str]]:
    if not framing.shows(region):
        return
    (top, left), (bottom, right) = framing.cell(region.x0, region.y0), framing.cell(region.x1, region.y1)
    if top == bottom or left == right:
        yield framing.cell(region.x, region.y), "■"
        return
    yield from (((row, column), pen[0]) for row in (top, bottom) for column in range(left, right))
    yield from (((row, column), pen[1]) for row in range(top, bottom) for column in (left, right))
    yield from zip(((top, left), (top, right), (bottom, left), (bottom, right)), pen[2:], strict=True)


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
