"""What `lampi trace numbers` prints: the table entries that matter, and changes that flip the decision."""

from collections.abc import Iterator

from rich.console import Group
from rich.table import Table
from rich.text import Text

from lampi.explain.entries import Entry
from lampi.explain.numbers import Numbers
from lampi.results.wording import believed, chance
from lampi.views.text import ADVICE, TROUBLE, text
from lampi.views.whatif import section

_STEP = 0.01
_NOTICEABLE = 1e-4


def numbers_view(found: Numbers) -> Group:
    event = f"{found.node}={found.state}"
    table = Table("entry", "is", f"per +{_STEP}", "cases", box=None, pad_edge=False, header_style="dim")
    table.columns[0].overflow = "fold"
    for entry in found.entries:
        cells = entry.name, f"{entry.probability:.3g}", f"{entry.slope * _STEP:+.2g}", _cases(entry)
        table.add_row(*map(text, cells))
    title = f"The table entries that matter most to {believed(event, found.belief)}"
    threshold = "" if found.threshold is None else f", by taking it across {found.threshold:g}"
    return Group(
        *section(title, [table if found.entries else text(("No small change to one would move it.", "dim"))]),
        "",
        *section(f"The smallest change to one that would flip “{found.decision}”{threshold}", _flips(found)),
        *_limits(found),
    )


def _cases(entry: Entry) -> str:
    if entry.cases is None:
        return "set by hand"
    counted = " of ".join(
        f"{it:,.0f}" if it >= 10 else f"{it:.2g}" for it in (entry.cases, entry.row_cases or 0)
    )
    if entry.stated_cases:
        return f"{counted}, plus {entry.stated_cases:g} by hand"
    return counted if entry.row_cases else "none counted"


def _flips(found: Numbers) -> Iterator[Text]:
    if not found.flips:
        yield text(("None was found." if found.frames > 1 else "No change to one entry would.", "dim"))
    for at, flip in enumerate(found.flips):
        yield text(
            ("or " * bool(at), "dim"),
            flip.entry.name,
            f" {flip.entry.probability:.3g} → {flip.to:.10g} gives ",
            (flip.decision, ADVICE),
            (f" ({_cases(flip.entry)})", "dim"),
        )


def _limits(found: Numbers) -> Iterator[Text]:
    if found.frames > 1:
        yield text("")
        yield text((f"An entry acts in earlier frames too, so {found.frames:,} were solved again.", "dim"))
    if abs(found.replayed_belief - found.belief) > _NOTICEABLE:
        gap = f"Those alone give {chance(found.replayed_belief)}, so a whole run would differ somewhat."
        yield text((gap, TROUBLE))
