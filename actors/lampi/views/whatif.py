"""What `lampi trace what-if` prints: the outcome of other findings, or how firm a decision is."""

import math
from collections.abc import Iterable, Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from lampi.explain.conflict import CONFLICT
from lampi.explain.sensitivity import MOST_EDITS, Sensitivity
from lampi.results.result import Result
from lampi.results.wording import chance, decision
from lampi.views.beliefs import belief_bar, telling_states
from lampi.views.text import ADVICE, text

_MOST_LINES = 5


def outcome_view(was: Result, would_be: Result) -> Group:
    """The beliefs and the decision, as they were and as they would be."""
    table = Table("", "", "was", "", "would be", "", box=None, pad_edge=False, header_style="dim")
    for node, belief in would_be.beliefs.items():
        for at, state in enumerate(telling_states(belief)):
            old, new = was.beliefs[node][state], belief[state]
            bars = belief_bar(old, 10, "bright_black"), chance(old), belief_bar(new, 10), chance(new)
            table.add_row(text(("" if at else node, "bold")), text(state), *bars)
    old_decision, new_decision = (decision(it.interpretation, it.advice) for it in (was, would_be))
    if old_decision != new_decision:
        return Group(
            table, "", text(f"The decision would change from “{old_decision}” to ", (new_decision, ADVICE))
        )
    return (
        Group(table, "", text("The decision would stay ", (old_decision, ADVICE)))
        if was.rule is not None
        else Group(table)
    )


def sensitivity_view(found: Sensitivity) -> Group:
    return Group(
        *section(f"The smallest change that would flip “{found.decision}”", _flip(found)),
        "",
        *section("Findings in conflict", _conflicts(found)),
        "",
        *section(f"Missing findings, by what they would tell about {found.node}", _worth(found)),
    )


def section(title: str, lines: Iterable[RenderableType]) -> Iterator[RenderableType]:
    yield text((title, "bold"))
    yield from (Padding(line, (0, 0, 0, 2), expand=False) for line in lines)


def _flip(found: Sensitivity) -> Iterator[Text]:
    if not found.flips:
        yield text((f"None was found among changes to as many as {MOST_EDITS} findings.", "dim"))
    for at, flip in enumerate(found.flips):
        changes = (
            text(node, (f" {found.readings[node]} → ", "dim"), state or "withdrawn")
            for node, state in flip.changes.items()
        )
        yield text(("or " * bool(at), "dim"), Text(" and ").join(changes), " gives ", (flip.decision, ADVICE))


def _conflicts(found: Sensitivity) -> Iterator[Text]:
    if found.conflict > CONFLICT:
        yield text(f"All the findings are {_rarer(found.conflict)}.")
    for pair in found.conflicts[:_MOST_LINES]:
        first, second = (
            text(node, (f" ({found.readings[node]})", "dim")) for node in (pair.first, pair.second)
        )
        yield text(first, " and ", second, f" are {_rarer(pair.log_ratio)}")
    if not found.conflicts and found.conflict <= CONFLICT:
        yield text(("None.", "dim"))


def _rarer(log_ratio: float) -> str:
    if log_ratio == math.inf:
        return "impossible together"
    times = f"{math.exp(log_ratio):,.0f}" if log_ratio < 14 else f"10^{log_ratio / math.log(10):.0f}"
    return f"{times} times rarer together than apart"


def _worth(found: Sensitivity) -> Iterator[Text]:
    for worth in found.worth[:_MOST_LINES]:
        flips = f", and a {worth.chance_of_flip:.0%} chance of another decision"
        yield text(f"{worth.node}: {worth.bits:.3f} bits", (flips, "dim"))
    if not found.worth:
        yield text(("None is missing.", "dim"))
