"""The answer to "why?", laid out: plain reasons, regions, the rule and, if asked for, the bars."""

from collections.abc import Iterator, Sequence

import attrs
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from lampi.explain.checks import Check, TriedRule
from lampi.explain.why import Why
from lampi.results.wording import decision, spoken
from lampi.views.breakdown import BreakdownTree
from lampi.views.picture import Picture, region_colours
from lampi.views.text import ADVICE, AGAINST, FOR, heading, text

_PICTURE_WIDTH = 30


@attrs.frozen
class WhyView:
    why: Why
    picture: Picture | None = None
    headed: bool = True
    worded: bool = True
    bars: bool = False
    hint: str = ""
    """How to ask for the bars."""
    notes: Sequence[Text] = ()
    """They go beneath the heading."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        why, colours = self.why, region_colours(self.why.regions)
        if self.headed:
            said = decision(why.interpretation, why.advice)
            yield heading(why.frame, why.time, why.source, said, why.object)
        yield from self.notes
        yield from [""] * self.headed
        places = [
            text(("■ ", colours[name]), name, (f"  {spoken(it)}", "dim")) for name, it in why.regions.items()
        ]
        if self.picture:
            top = Table.grid(padding=(0, 2))
            top.add_column(width=_PICTURE_WIDTH)
            # An object's own box stands for its regions, which all lie on it.
            regions, places = (why.regions, places) if self.picture.chosen is None else ({}, [])
            picture = attrs.evolve(self.picture, regions=regions, width=_PICTURE_WIDTH, key_lines=0)
            top.add_row(picture, Group(self._sentences(), *[""] * bool(places), *places))
            yield top
        elif self.worded:
            yield self._sentences()
        if self.bars:
            yield Group(*[""] * self.worded, BreakdownTree(why, colours, change=why.since is not None))
            if places and not self.picture:
                yield Group("", *places)
        if why.rule or why.passed_over:
            yield ""
            yield from self._rules()
        if self.hint and not self.bars:
            yield Group("", text((self.hint, "dim")))

    def _sentences(self) -> Group:
        """A reason is marked + if it favours the leading state, and - if it favours the rival."""
        signs = {
            it.sentence: ("+", FOR) if it.log_odds > 0 else ("-", AGAINST) for it in self.why.main_reasons
        }
        lines: list[RenderableType] = []
        for sentence in self.why.sentences:
            if sentence in signs:
                lines.append(row := Table.grid(padding=(0, 1)))
                row.add_column(width=1)
                row.add_column(overflow="fold")
                row.add_row(text(signs[sentence]), text(sentence))
            else:
                lines.append(text((sentence, "" if lines else "bold")))
        return Group(*lines)

    def _rules(self) -> Iterator[Text]:
        if rule := self.why.rule:
            said = decision(rule.interpretation, rule.advice)
            yield text(
                (f"Rule {rule.number}", "bold"),
                " gave ",
                (said, ADVICE),
                "" if rule.checks else ", as no earlier rule held",
            )
            yield from (text("  ", _checked(check)) for check in rule.checks)
            yield from [text(("  ◷ ", "dim"), rule.timing)] * bool(rule.timing)
        else:
            yield text(("No rule held, so there is no advice", "bold"))
        failing: dict[str, tuple[Check, list[TriedRule]]] = {}
        for passed in self.why.passed_over:
            if check := next((check for check in passed.checks if not check.holds), None):
                failing.setdefault(check.condition, (check, []))[1].append(passed)
            else:
                said = decision(passed.interpretation, passed.advice)
                yield text(("  ◷ ", "dim"), f"not yet rule {passed.number} ({said}): {passed.timing}")
        for check, rules in failing.values():
            numbers = ", ".join(str(rule.number) for rule in rules)
            what = ", ".join(
                dict.fromkeys(rule.interpretation or rule.advice or "no advice" for rule in rules)
            )
            yield text("  ", _checked(check), (f", so not rule {numbers} ({what})", "dim"))


def _checked(check: Check) -> Text:
    return text(
        ("✓ ", FOR) if check.holds else ("✗ ", AGAINST), check.condition, (f" (it is {check.reading})", "dim")
    )
