"""A frame with its regions and objects, drawn in character cells."""

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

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
from lampi.results.crowd import TrackedObject
from lampi.sensing.region import Region
from lampi.store.thumbnail import WHOLE, Thumbnail
from lampi.views.framing import Framing
from lampi.views.text import fitted, text

_TARGET_COLOUR = "#5fff5f"
_COLOURS = ("#00d7ff", "#ffff5f", "#ff87ff", "#87afff", "#ffffff", "#00ffaf", "#ffaf00")
_SHADES = " .:-=+*#%@"
_USUAL_WIDTH = 48
_THIN, _HEAVY, _DASHED, _HEAVY_DASHED = "─│┌┐└┘", "━┃┏┓┗┛", "╌╎┌┐└┘", "╍╏┏┓┗┛"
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
    objects: Mapping[TrackedObject, str] = attrs.field(factory=dict, kw_only=True)
    """Each with its colour. One that no detector saw is dashed, and its id has a question mark."""
    chosen: int | None = attrs.field(default=None, kw_only=True)
    """The id of the object that is drawn heavily, and whose `path` is given."""
    path: Sequence[tuple[float, float]] = attrs.field(default=(), kw_only=True)

    def key(self, columns: int) -> list[Text]:
        return _key(region_colours(self.regions), columns)[: self.key_lines]

    def framed(self, columns: int, rows: int, cell_shape: float = 2) -> Framing:
        return Framing.of(Thumbnail(self.pixels, self.view), self.focus, columns, rows, cell_shape)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(8, min(self.width, options.max_width))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = min(self.width, options.max_width)
        key = self.key(columns)
        framing = self.framed(columns, (options.height or options.size.height) - len(key))
        yield self.cells(framing, coloured=not console.no_color and console.color_system is not None)
        yield from key

    def cells(self, framing: Framing, coloured: bool) -> Segments:
        pairs = framing.pixels(1, 2)[..., ::-1].reshape(framing.rows, 2, -1, 3).transpose(0, 2, 1, 3).tolist()
        marks = dict(self._marks(framing))
        cell = _coloured_cell if coloured else _plain_cell
        segments: list[Segment] = []
        for row, line in enumerate(pairs):
            segments += (cell(upper, lower, marks.get((row, at))) for at, (upper, lower) in enumerate(line))
            segments.append(Segment.line())
        return Segments(segments)

    def _marks(self, framing: Framing) -> Iterator[tuple[_Cell, tuple[str, str]]]:
        """The character and colour to draw in a cell. A later one covers an earlier."""
        for each, colour in self.objects.items():
            pen = ((_DASHED, _THIN), (_HEAVY_DASHED, _HEAVY))[each.id == self.chosen][each.seen]
            if each.id == self.chosen:
                yield from ((cell, ("•", colour)) for cell in _trail(self.path, framing))
            yield from ((cell, (mark, colour)) for cell, mark in _outline(each.box, framing, pen))
        for name, colour in region_colours(self.regions).items():
            region = self.regions[name]
            if name == TARGET and framing.shows(region):
                yield framing.cell(region.x, region.y), ("╋", colour)
            else:
                yield from ((cell, (mark, colour)) for cell, mark in _outline(region, framing, _THIN))
        yield from _tags(self.objects, framing).items()


def _trail(path: Sequence[tuple[float, float]], framing: Framing) -> Iterator[_Cell]:
    per_unit = framing.columns / framing.view.width + framing.rows / framing.view.height
    for start, end in itertools.pairwise(path):
        for x, y in np.linspace(start, end, int(math.dist(start, end) * per_unit) + 2).tolist():
            if framing.view.contains(x, y):
                yield framing.cell(x, y)


def _tags(objects: Mapping[TrackedObject, str], framing: Framing) -> dict[_Cell, tuple[str, str]]:
    """Each id goes above its box or lower down, where it runs into no other. The last has first pick."""
    written: dict[_Cell, tuple[str, str]] = {}
    for each in (it for it in reversed(list(objects)) if framing.shows(it.box)):
        tag, box = f"{each.id}{'?' * (not each.seen)}", each.box
        (top, left), (bottom, _) = framing.cell(box.x0, box.y0), framing.cell(box.x1, box.y1)
        left = max(min(left, framing.columns - len(tag)), 0)
        for row in range(max(top - 1, 0), bottom + 1):
            if not any((row, at) in written for at in range(left - 1, left + len(tag) + 1)):
                written |= {(row, at): (digit, objects[each]) for at, digit in enumerate(tag, left)}
                break
    return written


def _outline(region: Region, framing: Framing, pen: str) -> Iterator[tuple[_Cell, str]]:
    if not framing.shows(region):
        return
    (top, left), (bottom, right) = framing.cell(region.x0, region.y0), framing.cell(region.x1, region.y1)
    if top == bottom:
        yield framing.cell(region.x, region.y), "■"
        return
    if left == right:
        yield from (((row, left), pen[1]) for row in range(top, bottom + 1))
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
    behind = ((above + below) // 5 for above, below in zip(upper, lower, strict=True))  # dark enough to read
    return Segment(mark[0], Style.from_color(Color.parse(mark[1]), Color.from_rgb(*behind)))


def _plain_cell(upper: list[int], lower: list[int], mark: tuple[str, str] | None) -> Segment:
    return Segment(mark[0] if mark else _SHADES[(sum(upper) + sum(lower)) * len(_SHADES) // (6 * 256)])
