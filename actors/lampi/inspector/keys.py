"""The inspector's keys: what each does, and how the user is told."""

from rich.table import Table
from rich.text import Text

from lampi.views.text import text

_LEAP = 25
ACTIONS = {
    "right": "move(1)",
    "left": "move(-1)",
    "shift+right": f"move({_LEAP})",
    "shift+left": f"move(-{_LEAP})",
    "home": f"move(-{2**62})",
    "end": f"move({2**62})",
    "down": "choose(1)",
    "up": "choose(-1)",
    "o": "object(1)",
    "O": "object(-1)",
    "i": "ask('object')",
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
    "w": "wrong",
    "u": "undo",
    "j,pagedown": "scroll(1)",
    "k,pageup": "scroll(-1)",
    "v": "close_up",
    "z": "fill",
    "plus,equals_sign": "window(True)",
    "minus": "window(False)",
    "g": "ask('frame')",
    "p,space": "mode('playing')",
    "l": "mode('live')",
    "question_mark": "help",
    "escape": "reset",
    "q,ctrl+c": "quit",
}
_HELP = (
    (f"←→ frame; with shift, {_LEAP}", "↑↓ node"),
    ("g go to a frame", ",. step through the messages"),
    ("a/c/f next advice/conflict/failure", "tab why, why it changed, what if"),
    ("A/C/F back", "b/j/k bars; scroll down, up"),
    ("p/l play, live", "e/E alter the node's finding"),
    ("+/- zoom the timeline", "w/u this is wrong, undo that"),
    ("o/O next object, or click one", "v close-up of the object or region"),
    ("i object by its id", "z fill the screen: answer, picture"),
    ("esc undo alterations, then the scene", "? close this list"),
)


def key_line(has_objects: bool) -> Text:
    extra = "o object" if has_objects else "e alter"
    return Text("  ").join(
        map(_entry, ("←→ frame", "↑↓ node", extra, "tab ask", "v close-up", "w wrong", "? keys", "q quit"))
    )


def key_help() -> Table:
    table = Table.grid(padding=(0, 3))
    for row in _HELP:
        table.add_row(*map(_entry, row))
    return table


def _entry(entry: str) -> Text:
    key, what = entry.split(" ", 1)
    return text((key, "bold cyan"), f" {what}")
