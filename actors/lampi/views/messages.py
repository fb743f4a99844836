"""The messages of a frame, in logical time."""

import itertools
from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from lampi.explain.messages import RecordedMessage
from lampi.results.layout import BeliefLayout
from lampi.results.wording import counted
from lampi.views.text import text

SIGNS = {"lambda": ("λ", "magenta"), "pi": ("π", "blue"), "carried": ("↻", "yellow"), "clique": ("◇", "cyan")}
_MOST_ENTRIES = 6


def message_route(message: RecordedMessage) -> Text:
    sender = "previous frame" if message.kind == "carried" else message.sender
    return text(SIGNS.get(message.kind, message.kind), f" {sender} → {message.receiver}")


def message_values(message: RecordedMessage, layout: BeliefLayout) -> Text:
    """The largest few entries, with their states."""
    nodes = layout.nodes
    states = (nodes[name if name in nodes else name.removesuffix("[-1]")].states for name in message.over)
    values = message.values
    largest = set(
        sorted(range(len(values)), key=lambda at: -values[at])[
            : max(_MOST_ENTRIES // (len(message.over) or 1), 2)
        ]
    )
    line = text(
        (f"{','.join(message.over)}: ", "dim") if message.kind == "clique" or len(message.over) > 1 else ""
    )
    for at, combination in enumerate(itertools.product(*states)):
        if at in largest:
            line += text((",".join(combination), "dim"), f" {values[at]:.3g}  ")
    return (
        line + text((f"… of {counted(len(values), 'number')}", "dim")) if len(values) > len(largest) else line
    )


def message_table(messages: Iterable[RecordedMessage], layout: BeliefLayout) -> Table:
    table = Table("tick", "message", "scaled to sum to 1", box=None, pad_edge=False, header_style="dim")
    for message in messages:
        table.add_row(f"{message.tick:>4}", message_route(message), message_values(message, layout))
    return table
