"""Labelling in a terminal: the picture, and one key for each answer."""

import string
from collections.abc import Callable, Sequence

import numpy as np
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.widgets import Static

from lampi.errors import InputError
from lampi.inspector.pixels import PicturePane
from lampi.labelling.session import Labelling
from lampi.tables.cases import Ints
from lampi.views.picture import Picture
from lampi.views.text import ADVICE, TROUBLE, text

_STEPS = {"left": -1, "right": 1, "down": -10, "up": 10}
_RESERVED = "sulzq"


def keys_for(states: Sequence[str]) -> dict[str, str]:
    """Each state gets the first character of its name that is free, or else any that is."""
    free = [key for key in string.digits[1:] + "0" + string.ascii_letters if key not in _RESERVED]
    keys: dict[str, str] = {}
    for state in states:
        if (
            key := next((it for it in (*state.lower(), *free) if it in free and it not in keys), None)
        ) is None:
            raise InputError(f"{len(states)} states are too many for one key each; give --lines")
        keys[key] = state
    return keys


class LabellingScreen(App[None]):
    CSS = "PicturePane { height: 1fr } #asked, #keys, #standing { height: auto }"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [("q,ctrl+c", "quit")]  # noqa: RUF012
    _viewed: int
    _ends: Ints
    _mark: int | None
    """Where a span begins. It ends at the frame that is viewed."""

    def __init__(self, session: Labelling, count: int | None = None) -> None:
        super().__init__()
        self._session, self._count, self._keys = session, count, keys_for(session.node.states)
        self._is_zoomed, self._said = session.questions[session.position].box is not None, text()
        self._start_afresh()

    def compose(self) -> ComposeResult:
        yield from (Static(id="asked"), PicturePane(), Static(id="keys"), Static(id="standing"))

    def on_mount(self) -> None:
        self._show()

    def on_key(self, event: events.Key) -> None:
        session, key = self._session, event.key
        self._said = text()
        if state := self._keys.get(event.character or ""):
            span = self._span()
            self._do(lambda: session.answer(state, span), f"Saved {state} for {_frames(*span)}.")
        elif key in ("s", "u"):
            self._do(*{"s": (session.skip, "Skipped."), "u": (session.undo, "Taken back.")}[key])
        elif key in _STEPS:
            self._viewed = int(np.clip(self._viewed + _STEPS[key], *self._ends))
        elif key == "space":
            self._mark, self._is_whole = self._viewed if self._mark is None else None, False
        elif key == "l" and session.questions[self._viewed].box:
            self._mark, self._is_whole = None, not self._is_whole
        elif key == "z":
            self._is_zoomed = not self._is_zoomed
        if session.question is None or session.answered == self._count:
            self.exit()
        else:
            self._show()

    def _do(self, action: Callable[[], None], done: str) -> None:
        try:
            action()
        except (InputError, OSError) as error:
            self._said = text((f"Not saved: {error}.", TROUBLE))
        else:
            self._said = text((done, ADVICE))
            self._start_afresh()

    def _start_afresh(self) -> None:
        self._viewed, self._is_whole = self._session.position, False
        self._ends = self._session.questions.around(self._viewed)[[0, -1]]
        self._mark = None

    def _span(self) -> tuple[int, int]:
        """The first and last frame that an answer would cover."""
        ends = (
            self._ends
            if self._is_whole
            else (self._viewed, self._viewed if self._mark is None else self._mark)
        )
        first, last = (self._session.questions[at].frame for at in sorted(ends))
        return first, last

    def _show(self) -> None:
        session, viewed = self._session, self._session.questions[self._viewed]
        whose = "" if viewed.object is None else f" for object {viewed.object}"
        asked = text(
            (f"{viewed.node}{whose} in {_frames(*self._span())}?", "bold"), f" {session.node.description}"
        )
        self.query_one("#asked", Static).update(asked)
        self.query_one(PicturePane).show(self._picture())
        more = {"s": "skip", "u": "undo", "←→↑↓": "look", "space": "span"}
        more |= {"l": "life"} if viewed.box else {}
        more |= {"z": "zoom"} if session.questions.regions(self._viewed) else {}
        keys = (
            text((key, "bold cyan"), f" {does}")
            for key, does in {**self._keys, **more, "q": "finish"}.items()
        )
        self.query_one("#keys", Static).update(Text("  ").join(keys))
        standing = session.standing
        where = text((f"frame {viewed.frame} · {viewed.time:.2f} s · {viewed.file} ", "dim"), self._said)
        verdict = text((standing.verdict, TROUBLE if standing.too_few else ADVICE))
        self.query_one("#standing", Static).update(Text("\n").join([where, text(str(standing)), verdict]))

    def _picture(self) -> Picture | Text:
        questions, at = self._session.questions, self._viewed
        try:
            pixels = questions.picture(at)
        except InputError as error:
            return text((str(error), TROUBLE))
        regions = questions.regions(at)
        focus = next(iter(regions.values()), None) if self._is_zoomed else None
        return Picture(pixels, regions, key_lines=1, focus=focus)


def _frames(first: int, last: int) -> str:
    return f"frame {first}" if first == last else f"frames {first} to {last}"
