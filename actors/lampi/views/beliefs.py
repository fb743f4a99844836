"""Beliefs as bars."""

from collections.abc import Mapping

import attrs
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table
from rich.text import Text

from lampi.model.rules import Beliefs
from lampi.views.text import text

_EIGHTHS = " ▏▎▍▌▋▊▉"
_MOST_STATES = 4


def belief_bar(probability: float, width: int, style: str = "cyan") -> Text:
    whole, eighths = divmod(round(probability * width * 8), 8)
    filled = "█" * whole + _EIGHTHS[eighths].strip()
    return Text.assemble((filled, style), ("·" * (width - len(filled)), "dim"))


def telling_states(belief: Mapping[str, float]) -> list[str]:
    """The states worth showing: the first of two, or else the few most believed, in declared order."""
    likeliest = sorted(belief, key=lambda state: -belief[state])[:_MOST_STATES]
    return list(belief)[:1] if len(belief) == 2 else [state for state in belief if state in likeliest]


@attrs.frozen
class BeliefBars:
    beliefs: Beliefs
    width: int = 16

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = Table.grid(padding=(0, 1))
        for name, belief in self.beliefs.items():
            for at, state in enumerate(telling_states(belief)):
                bar = belief_bar(belief[state], self.width)
                table.add_row(text(("" if at else name, "bold")), text(state), bar, f"{belief[state]:.3f}")
        yield table
