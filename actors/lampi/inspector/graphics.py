"""Asking the terminal whether it can draw real pixels."""

import contextlib
import logging
import os
import re
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from textual_image.widget._base import Image

_PATIENCE = 2.0  # seconds
_ASK_FEATURES, _ASK_VERSION, _ASK_STATUS, _STATUS = "\x1b[c", "\x1b[>q", "\x1b[5n", "\x1b[0n"
_WIPE_LINE = "\r\x1b[K"  # some terminals print a question that they do not know
_HAS_SIXELS = re.compile(r"\x1b\[\?(\d+;)+4[;c]")
# The library needs a part of kitty's protocol that came with kitty 0.28. Without it, the picture is rubbish.
_HAS_PLACEHOLDERS = re.compile(r"ghostty|kitty\((?!0\.(1\d|2[0-7])\.)")


class Graphics(NamedTuple):
    widget: "type[Image]"
    cell_width: int
    cell_height: int


def terminal_graphics() -> Graphics | None:
    """None if it has only cells. Ask before Textual starts, which would take the answers for keys."""
    # A multiplexer answers for itself, and not for the terminal that it is shown in.
    multiplexed = {"TMUX", "STY"} & os.environ.keys() or os.getenv("TERM", "").startswith(("tmux", "screen"))
    unwanted = os.getenv("LAMPI_PIXELS") == "0" or os.getenv("NO_COLOR")
    if multiplexed or unwanted or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    if not all(os.get_terminal_size()):  # the library would divide by it
        return None
    answers = _answers_to(_ASK_FEATURES + _ASK_VERSION)
    has_sixels = _HAS_SIXELS.search(answers)
    if not (has_sixels or _HAS_PLACEHOLDERS.search(answers)):
        return None
    logging.getLogger("textual_image").setLevel(logging.ERROR)  # it warns of each unanswered question
    from textual_image import _terminal, renderable, widget  # importing asks, and waits 0.1 s for each answer

    _answers_to("")  # so that no late one is left to be taken for keys
    if renderable.Image is (renderable.SixelImage if has_sixels else renderable.TGPImage):
        return Graphics(widget.Image, *_terminal.get_cell_size())
    return None


def _answers_to(questions: str) -> str:
    """Every terminal reports its status, so asking that last shows at once which questions it passed over."""
    from textual_image import _terminal

    with contextlib.suppress(_terminal.TerminalError, TimeoutError):
        with _terminal.capture_terminal_response("", _STATUS, _PATIENCE) as response:
            print(questions, _WIPE_LINE, _ASK_STATUS, sep="", end="", flush=True)
        return str(response.sequence)
    return ""
