"""The inspector's screen, and what its keys do."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Input, Static
from textual.worker import get_current_worker

from lampi.errors import InputError, LampiError
from lampi.export.selection import Pictures
from lampi.files import printable
from lampi.inspector.answers import TABS, answer, picture, state_choices
from lampi.inspector.corrections import Corrections
from lampi.inspector.keys import ACTIONS, key_help, key_line
from lampi.inspector.panes import NetworkPane, TimelinePane
from lampi.inspector.pixels import PicturePane
from lampi.inspector.position import Position
from lampi.results.lanes import speaker
from lampi.store.thumbnail import Thumbnail
from lampi.trace import Trace
from lampi.views.messages import message_route, message_values
from lampi.views.network import NetworkView
from lampi.views.objects import result_heading
from lampi.views.text import TROUBLE, text
from lampi.views.timeline import Timeline

_FILLING = ("", "fill-answer", "fill-picture")
_PLAY_SECONDS = 0.08
_POLL_SECONDS = 0.3
_MOST_DIGITS = 18  # SQLite takes no larger number
_T = TypeVar("_T")


class Inspector(App[None]):
    CSS_PATH = "inspector.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "short"), (36, "tall")]  # noqa: RUF012
    # With priority, a key that opens the line for typing does so before the next key is handed on.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys, action, priority=True) for keys, action in ACTIONS.items()
    ]

    def __init__(
        self,
        trace: Trace,
        frame: int | None = None,
        node: str | None = None,
        pictures: Pictures | None = None,
        follow: bool = False,
        corrections: Corrections | None = None,
    ) -> None:
        super().__init__()
        self.position = Position(trace, frame, node)
        self._pictures, self._corrections = pictures, corrections or Corrections(trace)
        self._mode = "live" if follow else ""
        self._tab = self._filling = 0
        self._bars = self._helping = False
        self._question = ""
        """What is being typed: a frame, an object or a state."""

    @property
    def _trace(self) -> Trace:
        return self.position.trace

    def compose(self) -> ComposeResult:
        yield Static(id="heading")
        with Container(id="body"):
            yield PicturePane(id="picture")
            yield NetworkPane(id="network")
            with VerticalScroll(id="answer", can_focus=False):
                yield Static(id="words")
        yield TimelinePane(id="timeline")
        yield Static(key_line(bool(self._trace.model.objects)), id="keys")
        yield Input(id="typed", disabled=True)

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._poll)
        self.set_interval(_PLAY_SECONDS, self._play)
        self._poll()
        self._draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._question or action == "reset"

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

    def action_object(self, by: int) -> None:
        if self.position.result and self.position.scene[self.position.frame].objects:
            self._pick(self.position.next_object(by))
        else:
            self._go(None, "no object is in view")

    def on_picture_pane_clicked(self, message: PicturePane.Clicked) -> None:
        if (found := self.position.object_at(message.x, message.y)) is not None:
            self._pick(found)

    def _pick(self, object_id: int | None) -> None:
        self.position.pick(object_id)
        self._go(None)

    def action_close_up(self) -> None:
        self.position.close_up = not self.position.close_up
        self._draw()

    def action_wrong(self) -> None:
        """Of two states, the right one must be the other."""
        if result := self.position.result:
            belief = self._trace.layout.belief(result.propagation.beliefs, self.position.explained)
            if len(belief) == 2:
                self._correct(min(reversed(belief), key=belief.__getitem__))
            else:
                self.action_ask("state")

    def _correct(self, state: str) -> None:
        assert self.position.result
        done = self._corrections.add(self.position.result, self.position.explained, state)
        self._go(None, f"{done}; u undoes it")

    def action_undo(self) -> None:
        self._go(None, self._corrections.undo())

    def action_message(self, by: int) -> None:
        self.position.step_message(by)
        self._go(None)

    def action_tab(self, by: int) -> None:
        self._tab, self._helping = (self._tab + by) % len(TABS), False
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

    def action_help(self) -> None:
        self._helping = not self._helping
        self.query_one("#answer").scroll_home(animate=False)
        self._draw()

    def action_fill(self) -> None:
        self._filling = (self._filling + 1) % len(_FILLING)
        self.query_one("#body").set_classes(_FILLING[self._filling])

    def action_window(self, closer: bool) -> None:
        self.position.zoom(closer)
        self._draw_timeline()

    def action_mode(self, mode: str) -> None:
        self._mode = "" if self._mode == mode else mode
        self._draw()

    def action_ask(self, question: str) -> None:
        """Open the line for typing, or with no question close it."""
        self._question, box = question, self.query_one(Input)
        self.screen.set_class(bool(question), "asking")
        asked = (
            f"The right state of {self.position.explained}" if question == "state" else f"Go to {question}"
        )
        box.placeholder, box.value, box.disabled = printable(f"{asked}…"), "", not question
        self.set_focus(box if question else None)
        if question:
            self._go(None)

    def on_input_submitted(self, message: Input.Submitted) -> None:
        question, typed = self._question, message.value.strip()
        self.action_ask("")
        self._draw()
        try:
            if typed and question == "state":
                self._correct(self.position.state_called(typed))
            elif typed and not (typed.isdecimal() and len(typed) <= _MOST_DIGITS):
                raise InputError(f"{typed!r} is not the number of any {question}")
            elif typed:
                (self._go if question == "frame" else self._pick)(int(typed))
        except LampiError as error:
            self._warn(error)

    def action_reset(self) -> None:
        """Close or undo whatever is open. If nothing is, go back to the scene."""
        position = self.position
        if not (self._question or self._helping or position.sent or position.edits):
            position.pick(None)
        self.action_ask("")
        position.sent, position.edits, self._helping = None, {}, False
        self._go(None)

    def _draw(self, notice: str = "") -> None:
        self.workers.cancel_all()
        result = self.position.result
        if result is None:
            self.query_one("#heading", Static).update(text(f"{self._trace.path.name} has no frames yet"))
            return
        title, flag = result_heading(result), notice or self._mode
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

    def _draw_picture(self, thumbnail: Thumbnail | None) -> None:
        pane = self.query_one("#picture", PicturePane)
        drawn = picture(self.position, thumbnail)
        pane.border_title = "close-up" if drawn and drawn.focus else "picture"
        if drawn:
            pane.show(drawn)
        elif self._trace.header.get("table"):
            pane.show(text(("The source was a table, which has none.", "dim")))
        else:
            pane.show(text(("None was kept; --source shows the run's own.", "dim")))

    def _draw_network(self) -> None:
        position, pane = self.position, self.query_one(NetworkPane)
        assert position.result
        messages = self._trace.messages(position.frame) if position.sent else []
        who, in_sight = speaker(self._trace.layout, position.result, position.explained), position.line
        hint = ", the most believed" if self._trace.object_id is None else " (esc: the scene)"
        pane.border_title = "network" if who is None else f"object {who}{hint}"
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
        if self._question == "state":
            words.update(state_choices(self.position))
        elif self._helping:
            words.update(key_help())
        elif TABS[self._tab] == "what if":  # runs the inference again, and may first have to load it
            words.update(text(("working it out…", "dim")))
            self._meanwhile("answer", work, words.update)
        else:
            words.update(work())

    def _draw_timeline(self) -> None:
        position, pane = self.position, self.query_one(TimelinePane)
        if position.result:
            pane.show(Timeline(self._trace, position.explained, position.window, cursor=position.frame))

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
