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
_ASK_VERSION, _ASK_STATUS, _STATUS = "\x1b[>q", "\x1b[5n", "\x1b[0n"
_WIPE_LINE = "\r\x1b[K"  # some terminals print a question that they do not know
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
    logging.getLogger("textual_image").setLevel(logging.ERROR)  # it warns of each unanswered question
    from textual_image import _terminal, renderable, widget  # importing asks, and waits only briefly

    is_kitty, answers = renderable.Image is renderable.TGPImage, ""
    with contextlib.suppress(_terminal.TerminalError, TimeoutError):
        # A status report comes last, so reading up to it leaves no late answer behind.
        with _terminal.capture_terminal_response("", _STATUS, _PATIENCE) as response:
            print(_WIPE_LINE, _ASK_VERSION * is_kitty, _ASK_STATUS, sep="", end="", flush=True)
        answers = response.sequence
    if renderable.Image is renderable.SixelImage or (is_kitty and _HAS_PLACEHOLDERS.search(answers)):
        return Graphics(widget.Image, *_terminal.get_cell_size())
    return None
