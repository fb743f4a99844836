"""The inspector's screen and keys."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Input, Static
from textual.worker import get_current_worker

from lampi.errors import LampiError
from lampi.export.selection import Pictures
from lampi.files import printable
from lampi.inspector.answers import TABS, answer, chosen_regions
from lampi.inspector.panes import NetworkPane, TimelinePane
from lampi.inspector.pixels import PicturePane
from lampi.inspector.position import Position
from lampi.results.wording import decision
from lampi.store.thumbnail import Thumbnail
from lampi.trace import Trace
from lampi.views.messages import message_route, message_values
from lampi.views.network import NetworkView
from lampi.views.picture import Picture
from lampi.views.text import TROUBLE, heading, text
from lampi.views.timeline import Timeline

_KEYS = (
    "←→ frame|↑↓ node|,. message|a/c/f next advice/conflict/failure|A/C/F back",
    "tab ask|e alter|j/k scroll|z zoom|+/- time|g go|p play|l live|q quit",
)
_ZOOMS = ("", "zoom-answer", "zoom-picture")
_LEAP = 25
_PLAY_SECONDS = 0.08
_POLL_SECONDS = 0.3
_T = TypeVar("_T")


class Inspector(App[None]):
    CSS_PATH = "inspector.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (116, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=keys in ("tab", "shift+tab"))
        for keys, action in {
            "right": "move(1)",
            "left": "move(-1)",
            "shift+right": f"move({_LEAP})",
            "shift+left": f"move(-{_LEAP})",
            "home": f"move(-{2**62})",
            "end": f"move({2**62})",
            "down": "choose(1)",
            "up": "choose(-1)",
            "full_stop": "message(1)",
            "comma": "message(-1)",
            "a": "jump('change of advice', False)",
            "A": "jump('change of advice', True)",
            "c": "jump('conflict', False)",
            "C": "jump('conflict', True)",
            "f": "jump('failure', False)",
            "F": "jump('failure', True)",
            "tab": "tab(1)",
            "shift+tab": "tab(-1)",
            "b": "bars",
            "e": "edit(1)",
            "E": "edit(-1)",
            "j,pagedown": "scroll(1)",
            "k,pageup": "scroll(-1)",
            "z": "zoom",
            "plus,equals_sign": "window(True)",
            "minus": "window(False)",
            "g": "ask_frame",
            "p,space": "mode('playing')",
            "l": "mode('live')",
            "escape": "reset",
            "q,ctrl+c": "quit",
        }.items()
    ]

    def __init__(
        self,
        trace: Trace,
        frame: int | None = None,
        node: str | None = None,
        pictures: Pictures | None = None,
        follow: bool = False,
    ) -> None:
        super().__init__()
        self.position = Position(trace, frame, node)
        self._trace, self._pictures = trace, pictures
        self._mode = "live" if follow else ""
        self._tab = self._zoom = 0
        self._bars = False
        self._notice = ""

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with Container(id="body"):
            with Container(id="scene"):
                yield PicturePane(id="picture")
                yield NetworkPane(id="network")
            with VerticalScroll(id="answer", can_focus=False):
                yield Static(id="words")
        yield TimelinePane(id="timeline")
        yield Static(Text("\n").join(map(_key_line, _KEYS)), id="keys")
        yield Input(placeholder="Go to frame…", type="integer", max_length=15, id="goto", disabled=True)

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)
        self.set_interval(_PLAY_SECONDS, self._play)
        self._poll()
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_timeline)

    async def run_action(self, *arguments: Any, **options: Any) -> bool:
        """A frame that cannot be read does not end the inspection of the others."""
        try:
            return await super().run_action(*arguments, **options)
        except LampiError as error:
            self._warn(error)
            return True

    def _warn(self, error: LampiError) -> None:
        self.notify(printable(str(error)), severity="warning", markup=False)

    def _poll(self) -> None:
        """Take in the frames that a run in progress has added."""
        position = self.position
        position.span, known = self._trace.span, position.span
        if position.span and position.frame != position.span[-1] and (self._mode == "live" or not known):
            position.go(position.span[-1])
            self._draw()
        elif position.span != known:
            self._draw_timeline()

    def _play(self) -> None:
        if self._mode == "playing":
            self.position.go(self.position.frame + 1)
            self._mode = "playing" if self.position.frame + 1 in self.position.span else ""
            self._draw()

    def _go(self, frame: int | None, otherwise: str = "") -> None:
        self._mode = ""
        if frame is not None:
            self.position.go(frame)
        self._draw(otherwise if frame is None else "")

    def action_move(self, by: int) -> None:
        self._go(self.position.frame + by)

    def on_timeline_pane_scrubbed(self, message: TimelinePane.Scrubbed) -> None:
        self._go(message.frame)

    def action_jump(self, to: str, backwards: bool) -> None:
        none = f"no {'earlier' if backwards else 'later'} {to}"
        if to != "conflict":
            find = self._trace.next_trouble if to == "failure" else self._trace.next_change
            self._go(find(self.position.frame, backwards), none)
        elif self.position.result:
            self._go(None, "looking for a conflict…")
            search = functools.partial(
                self.position.next_conflict, backwards, lambda: get_current_worker().is_cancelled
            )
            self._meanwhile("search", search, lambda frame: self._go(frame, none))

    def action_choose(self, by: int) -> None:
        self.position.choose(self.position.line + by)
        self._draw()

    def on_network_pane_chosen(self, message: NetworkPane.Chosen) -> None:
        self.action_choose(message.line - self.position.line)

    def action_message(self, by: int) -> None:
        self.position.step_message(by)
        self._go(None)

    def action_tab(self, by: int) -> None:
        self._tab = (self._tab + by) % len(TABS)
        self.query_one("#answer").scroll_home(animate=False)
        self._draw()

    def action_bars(self) -> None:
        self._bars = not self._bars
        self.action_tab(0)

    def action_edit(self, by: int) -> None:
        self.position.edit(by)
        self._mode = ""
        self.action_tab(TABS.index("what if") - self._tab)

    def action_scroll(self, pages: int) -> None:
        pane = self.query_one("#answer")
        pane.scroll_relative(y=pages * max(pane.size.height // 2, 1), animate=False)

    def action_zoom(self) -> None:
        self._zoom = (self._zoom + 1) % len(_ZOOMS)
        self.query_one("#body").set_classes(_ZOOMS[self._zoom])

    def action_window(self, closer: bool) -> None:
        self.position.zoom(closer)
        self._draw_timeline()

    def action_mode(self, mode: str) -> None:
        self._mode = "" if self._mode == mode else mode
        self._draw()

    def action_ask_frame(self, asking: bool = True) -> None:
        box = self.query_one(Input)
        self.screen.set_class(asking, "asking")
        box.value, box.disabled = "", not asking
        self.set_focus(box if asking else None)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.action_ask_frame(False)
        self._go(int(message.value) if message.value.isdecimal() else None)

    def action_reset(self) -> None:
        self.action_ask_frame(False)
        self.position.sent, self.position.edits = None, {}
        self._go(None)

    def _draw(self, notice: str = "") -> None:
        self.workers.cancel_all()
        result = self.position.result
        if result is None:
            self.query_one("#heading", Static).update(text(f"{self._trace.path.name} has no frames yet"))
            return
        title = heading(
            result.frame, result.time, result.source, decision(result.interpretation, result.advice)
        )
        flag = notice or self._mode
        self.query_one("#heading", Static).update(
            text((f" {flag} ", f"reverse {TROUBLE}"), " ", title) if flag else title
        )
        if pictures := self._pictures:
            self._meanwhile("picture", lambda: Thumbnail(pictures(result)), self._draw_picture)
        else:
            self._draw_picture(self._trace.thumbnail(result.frame))
        self._draw_network()
        self._draw_answer()
        self._draw_timeline()

    def _draw_picture(self, picture: Thumbnail | None) -> None:
        pane = self.query_one("#picture", PicturePane)
        pane.border_title = "picture"
        if picture:
            pane.show(Picture(picture.pixels, chosen_regions(self.position), picture.view))
        elif self.position.trace.header.get("table"):
            pane.show(text(("The source was a table, which has none.", "dim")))
        else:
            pane.show(text(("None was kept; --source shows the run's own.", "dim")))

    def _draw_network(self) -> None:
        position, pane = self.position, self.query_one(NetworkPane)
        assert position.result
        messages = self._trace.messages(position.frame) if position.sent else []
        pane.border_title, in_sight = "network", position.line
        if position.sent:
            message = messages[position.sent - 1]
            pane.border_title = f"message {position.sent} of {len(messages)}, tick {message.tick}"
            in_sight = position.lines.get(
                message.receiver if message.kind == "pi" else message.sender, in_sight
            )
            said = text(message_route(message), "   ", message_values(message, self._trace.layout))
            self.query_one("#heading", Static).update(said)
        pane.show(
            NetworkView(self._trace.layout, position.result, messages, position.sent), position.line, in_sight
        )

    def _draw_answer(self) -> None:
        tabs = (
            text((f" {tab} ", "bold reverse" if at == self._tab else "dim")) for at, tab in enumerate(TABS)
        )
        self.query_one("#answer").border_title = text(
            *tabs, (" b", "bold cyan"), (" words " if self._bars else " bars ", "dim")
        )
        words, work = self.query_one("#words", Static), answer(TABS[self._tab], self.position, self._bars)
        if TABS[self._tab] == "what if":  # runs the inference again, and may first have to load it
            words.update(text(("working it out…", "dim")))
            self._meanwhile("answer", work, words.update)
        else:
            words.update(work())

    def _draw_timeline(self) -> None:
        position, pane = self.position, self.query_one(TimelinePane)
        if position.result:
            rows = max(pane.size.height - 2, 1)
            pane.show(Timeline(self._trace, position.explained, position.window, rows, position.frame))

    def _meanwhile(self, name: str, work: Callable[[], _T], then: Callable[[_T], object]) -> None:
        """Do slow work in a thread, and use its outcome unless the screen has moved on."""

        def run() -> None:
            worker = get_current_worker()
            finish: Callable[[], object]
            try:
                finish = functools.partial(then, work())
            except LampiError as error:
                finish = functools.partial(self._warn, error)
            self.call_later(lambda: worker.is_cancelled or finish())

        self.run_worker(run, name, thread=True)


def _key_line(keys: str) -> Text:
    pairs = (entry.split(" ", 1) for entry in keys.split("|"))
    return Text("  ").join(text((key, "bold cyan"), f" {what}") for key, what in pairs)
