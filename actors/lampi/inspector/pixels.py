"""A pane that shows a picture in real pixels where the terminal has them, and otherwise in cells."""

import numpy as np
from PIL import Image, ImageDraw
from rich.console import Group
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from lampi.export.annotate import draw_objects, draw_regions
from lampi.inspector.graphics import terminal_graphics
from lampi.views.framing import Framing
from lampi.views.picture import Picture

GRAPHICS = terminal_graphics()  # so import this module before the application runs
_MOST_PIXELS = 1000  # xterm drops a picture with a longer side


class PicturePane(Widget):
    """The picture fills the pane, whose size the application's style sheet must set."""

    ALLOW_SELECT = False
    _content: Picture | Text = Text()
    _framing: Framing | None = None

    class Clicked(Message):
        """At this point of the whole frame."""

        def __init__(self, x: float, y: float) -> None:
            super().__init__()
            self.x, self.y = x, y

    def compose(self) -> ComposeResult:
        if GRAPHICS:
            yield GRAPHICS.widget()
        yield Static()

    def show(self, content: Picture | Text) -> None:
        """A picture, or words that say why there is none."""
        self._content, self._framing = content, None
        if GRAPHICS:
            self.query_one(GRAPHICS.widget).display = isinstance(content, Picture)
        if isinstance(content, Text):
            self.query_one(Static).update(content)
        elif self.size:
            self._draw(content)

    def _draw(self, picture: Picture) -> None:
        key, cells = picture.key(self.size.width), []
        room = self.size.width, self.size.height - len(key)
        if GRAPHICS:
            widget, width, height = GRAPHICS
            room = min(room[0], _MOST_PIXELS // width), min(room[1], _MOST_PIXELS // height)
            framing, image = picture.framed(*room, height / width), self.query_one(widget)
            image.styles.width, image.styles.height = framing.columns, framing.rows
            image.image = _drawn(picture, framing, width, height)
        else:
            framing = picture.framed(*room)
            cells = [picture.cells(framing, coloured=not self.app.no_color)]
        self._framing = framing
        self.query_one(Static).update(Group(*cells, *key))

    def on_resize(self) -> None:
        self.show(self._content)

    def on_click(self, event: events.Click) -> None:
        column, row = event.screen_offset - self.content_region.offset
        if (framing := self._framing) and 0 <= row < framing.rows and 0 <= column < framing.columns:
            self.post_message(self.Clicked(*framing.point(row, column)))


def _drawn(picture: Picture, framing: Framing, cell_width: int, cell_height: int) -> Image.Image:
    image = draw_regions(framing.pixels(cell_width, cell_height), picture.regions, framing.view)
    paths = {} if picture.chosen is None else {picture.chosen: picture.path}
    draw_objects(image, (it for it in picture.objects if framing.shows(it.box)), framing.view, paths)
    for box in (it.box for it in picture.objects if it.id == picture.chosen):
        (left, top), (right, bottom) = (
            np.multiply(framing.fractions(x, y), image.size) for x, y in [(box.x0, box.y0), (box.x1, box.y1)]
        )
        ImageDraw.Draw(image).rectangle((left - 1, top - 1, right + 1, bottom + 1), outline="white")
    return image
