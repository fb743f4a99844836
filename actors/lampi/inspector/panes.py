"""The parts of the inspector's screen that respond to the mouse or scroll by themselves."""

import attrs
from rich.console import RenderableType
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from lampi.views.network import NetworkView
from lampi.views.timeline import Timeline


class TimelinePane(Widget):
    """Its chart is as high as the pane allows. Click or drag to scrub."""

    timeline: Timeline | None = None
    ALLOW_SELECT = False

    class Scrubbed(Message):
        def __init__(self, frame: int) -> None:
            super().__init__()
            self.frame = frame

    def show(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.refresh()

    def render(self) -> RenderableType:
        return attrs.evolve(self.timeline, rows=max(self.size.height - 2, 1)) if self.timeline else ""

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self.timeline and event.button:
            width = self.size.width
            self.post_message(
                self.Scrubbed(
                    self.timeline.share(min(max(event.x - self.gutter.left, 0), width - 1), width)[0]
                )
            )

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self.on_mouse_down(event)


class NetworkPane(ScrollView, can_focus=False):
    """Draws only the lines in sight, however large the network. Click a node to choose it."""

    view: NetworkView | None = None
    cursor = 0

    class Chosen(Message):
        def __init__(self, line: int) -> None:
            super().__init__()
            self.line = line

    def show(self, view: NetworkView, cursor: int, in_sight: int) -> None:
        self.view, self.cursor = view, cursor
        self.virtual_size = Size(1, len(view.branches))
        self.scroll_to_region(Region(0, in_sight, 1, 1), animate=False)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        at, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if self.view is None or at >= len(self.view.branches):
            return Strip.blank(width, self.rich_style)
        line = self.view.line(self.view.branches[at], width - 1)
        pointer = Segment("▶" if at == self.cursor else " ", Style(color="cyan"))
        return Strip([pointer, *line.render(self.app.console)]).apply_style(self.rich_style)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.post_message(self.Chosen(offset.y + self.scroll_offset.y))
