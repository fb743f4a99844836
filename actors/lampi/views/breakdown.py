"""The breakdown of a belief, as a tree of signed bars."""

import math
from collections.abc import Iterator, Mapping

import attrs
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from lampi.errors import listed
from lampi.explain.weights import Breakdown, Contribution
from lampi.results.layout import name_under
from lampi.results.wording import believed, counted, signed
from lampi.views.text import AGAINST, FOR, TROUBLE, fitted, text

_MOST_TERMS = 14
_LONGEST_NAME = 24
_LEAST_NOTE = 22
_FRAMES = ("blue", "magenta", "cyan")
# A whole cell, then the half cells at the right and left ends.
_THICK, _THIN = "█▌▐", "━╸╺"


@attrs.frozen
class BreakdownTree:
    """The node's own terms are thick bars. A child's terms are thin, in a box with an axis of its own.

    `colours` are those of the regions in the picture. With `change`, the numbers are differences.
    """

    breakdown: Breakdown
    colours: Mapping[str, str] = attrs.field(factory=dict)
    change: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        breakdowns = list(_all(self.breakdown))
        sizes = [
            abs(it)
            for breakdown in breakdowns
            for it in (breakdown.prior, *(term.log_odds for term in breakdown.contributions))
        ]
        longest = max(filter(math.isfinite, [*sizes, 1.0]))
        names = (
            name
            for breakdown in breakdowns
            for name in (_prior_name(breakdown), *(_name(it, breakdown) for it in breakdown.contributions))
        )
        name_width = min(max(*map(cell_len, names), len("9,999 others")), _LONGEST_NAME)
        half = max(min((options.max_width - name_width - 50) // 3, 12), 6)
        yield from _Drawing(self, console, options.max_width, name_width, half, longest).lines()


@attrs.frozen
class _Drawing:
    tree: BreakdownTree
    console: Console
    width: int
    name_width: int
    half: int
    """Cells on each side of an axis."""
    longest: float

    def lines(self) -> Iterator[Text]:
        breakdown = self.tree.breakdown
        what = "change in log-odds" if self.tree.change else "log-odds"
        yield text(
            (breakdown.node, "bold"),
            f": {what} of ",
            (breakdown.state, FOR),
            " against ",
            (breakdown.against, AGAINST),
        )
        yield from self._terms(breakdown, Text(), 0)
        yield text(("─" * (self.name_width + 2 * self.half + 10), "dim"))
        total = ("sum" if self.tree.change else "posterior") if breakdown.adds_up else "with all"
        yield from self._row(
            Text(), text((total, "bold")), breakdown.posterior, _THICK, self._belief(breakdown)
        )
        if not breakdown.adds_up:
            note = "With loops, each bar is what would be lost were that one withdrawn. They do not add up."
            yield text((note, TROUBLE))
        elif any(term.within for term in breakdown.contributions):
            yield text(("Thin bars in a box add up to that box's own node, not to the bar above it.", "dim"))

    def _terms(self, breakdown: Breakdown, guide: Text, level: int) -> Iterator[Text]:
        cells = _THIN if level else _THICK
        yield from self._row(guide, text((_prior_name(breakdown), "italic")), breakdown.prior, cells)
        terms = sorted(
            breakdown.contributions,
            key=lambda it: (it.kind == "doubt", it.kind != "carried", -abs(it.log_odds)),
        )
        shown = terms if len(terms) <= _MOST_TERMS + 1 else terms[:_MOST_TERMS]
        for term in shown:
            name = text(
                (
                    _name(term, breakdown),
                    "italic" if term.kind in ("carried", "evidence", "doubt") else "" if level else "bold",
                )
            )
            yield from self._row(guide, name, term.log_odds, cells, self._note(term))
            if term.within:
                yield from self._box(term.within, guide, level + 1)
        if rest := terms[len(shown) :]:
            name = text((counted(len(rest), "other"), "italic"))
            yield from (
                self._row(guide, name, sum(term.log_odds for term in rest), cells)
                if breakdown.adds_up
                else [guide + name]
            )

    def _box(self, breakdown: Breakdown, guide: Text, level: int) -> Iterator[Text]:
        colour = _FRAMES[(level - 1) % len(_FRAMES)]
        title = f" ╭ about {breakdown.node}: {breakdown.state} against {breakdown.against}"
        yield text(guide, (title, colour))
        yield from self._terms(breakdown, text(guide, (" │ ", colour)), level)
        yield from self._row(
            text(guide, (" ╰ ", colour)),
            text(("sum", colour)),
            breakdown.posterior,
            _THIN,
            self._belief(breakdown),
        )

    def _row(
        self, guide: Text, name: Text, log_odds: float, cells: str, note: Text | None = None
    ) -> Iterator[Text]:
        number = (f" {signed(log_odds):>7} ", "" if cells == _THICK else "dim")
        row = text(guide, fitted(name, self.name_width), number, self._bar(log_odds, cells), " ")
        room = self.width - row.cell_len
        if note is None or note.cell_len <= room:
            yield row + (note or "")
        elif room >= _LEAST_NOTE:
            first, *rest = note.wrap(self.console, room)
            yield row + first
            yield from (fitted(guide, row.cell_len) + line for line in rest)
        else:
            yield row
            yield from (
                text(guide, "  ", line)
                for line in note.wrap(self.console, max(self.width - guide.cell_len - 2, 8))
            )

    def _bar(self, log_odds: float, cells: str) -> Text:
        length = abs(log_odds) / self.longest
        whole, half = divmod(round(min(length, 1) * self.half * 2), 2)
        right = cells[0] * whole + cells[1] * half if length <= 1 else cells[0] * (whole - 1) + "▶"
        left = right[::-1].replace(cells[1], cells[2]).replace("▶", "◀")
        left, right = ("", right) if log_odds > 0 else (left, "")
        return text((left.rjust(self.half), AGAINST), ("│", "dim"), (right.ljust(self.half), FOR))

    def _belief(self, breakdown: Breakdown) -> Text:
        return text(
            ("now " * self.tree.change + believed(breakdown.state, breakdown.belief[breakdown.state]), "dim")
        )

    def _note(self, term: Contribution) -> Text | None:
        measured = term.measurement or term.earlier
        counted_for = (f"×{term.share:.2g} " if term.is_discounted else "", "dim")
        if measured is None:
            return text(counted_for) if term.is_discounted else None
        now, then = (side.reading if side else "missing" for side in (term.measurement, term.earlier))
        before = ""
        if self.tree.change and then != now:
            before = then.removesuffix(f" in {measured.state}") + " → "  # a bin that stays is named once
        marks = [("■", self.tree.colours[name]) for name in measured.regions if name in self.tree.colours]
        return text(
            ("" if measured.missing else counted_for[0], "dim"),
            (before, "dim"),
            (f"{now} ", TROUBLE if now == "missing" else ""),
            *(marks or [("·", "dim")]),
            (f" {measured.feature or 'given from outside'}", "dim"),
            (f" · {measured.remark}" if measured.remark else "", TROUBLE),
        )


def _all(breakdown: Breakdown) -> Iterator[Breakdown]:
    yield breakdown
    for term in breakdown.contributions:
        if term.within:
            yield from _all(term.within)


def _prior_name(breakdown: Breakdown) -> str:
    return f"π from {listed(breakdown.parents, 2)}" if breakdown.parents else "prior"


def _name(term: Contribution, breakdown: Breakdown) -> str:
    return "own finding" if term.kind == "evidence" else name_under(breakdown.node, term.source)
