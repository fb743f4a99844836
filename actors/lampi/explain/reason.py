"""One plain reason for a belief, and the sentence that tells it."""

import collections
from collections.abc import Iterator, Sequence

import attrs

from lampi.errors import listed
from lampi.explain.phrases import being, factor, is_certain, percent, sentence
from lampi.model.node import Node

_ROUNDING = 1e-9
_TOLD = {
    "prior": "Before any measurement, the odds are {odds}",
    "new prior": "The odds before any measurement moved by {odds}",
    "earlier": "What was measured earlier still counts {odds}",
    "faded": "The belief of {source}{measured} has faded or been overtaken, which counts {odds}",
    "time": "The passing of time counts {odds}",
    "repeat": "What was also measured a moment ago is only partly new; allowing for that counts {odds}",
    "doubt": "A view can mislead for a long time; allowing for that counts {odds}",
    "change": "{measured}, which moves the odds {odds}",
    "rest": "{measured} {odds}",
}
_LABELS = {
    "prior": "the usual odds",
    "new prior": "the usual odds",
    "earlier": "older measurements",
    "faded": "the fading of the old belief",
    "time": "the passing of time",
    "repeat": "the allowance for repeats",
    "doubt": "the allowance for a misleading view",
}


@attrs.frozen
class Reason:
    """One term of the log-odds of the leading state against its rival. All the terms add up."""

    kind: str
    """One of "finding" (of this frame), "stretch" (of frames, perhaps up to this one), "prior", "earlier"
    (what no stretch holds), "time", "repeat" and "doubt". A change may also have "change", "faded" and
    "new prior". A "rest" sums up several others."""
    source: str
    """The node that was measured, the witness of a stretch, or the frame whose belief has faded."""
    log_odds: float
    name: str = ""
    """What the measured node is called."""
    measured: str = ""
    """Such as "the detector found nobody"."""
    log_ratio: float | None = None
    """Of how often that happens in the leading state to how often in its rival, in a lone frame."""
    chances: tuple[float, float] | None = None
    """Those two frequencies. A likelihood has only their ratio."""
    given: tuple[str, ...] = ()
    """What else the figures take into account, in words."""
    is_level: bool = attrs.field(default=False, repr=False)
    """Whether the frequencies are those of the bins that the measured numbers lie in."""
    frames: tuple[int, ...] = ()
    times: tuple[float, float] | None = None
    """Those of the first and the last of the frames."""
    favours: str = ""
    sentence: str = ""

    def told(self, node: Node, leading: str, rival: str) -> "Reason":
        """The reason with its sentence."""
        favoured, other = (leading, rival) if self.log_odds >= 0 else (rival, leading)
        odds = f"{factor(self.log_odds)} to 1 for {favoured}"
        if is_certain(self.log_odds):
            odds = f"wholly for {favoured}"
        elif len(node.states) > 2:
            odds += f" over {other}"
        if self.kind in _TOLD:
            words = _TOLD[self.kind].format(odds=odds, source=self.source, measured=self.measured)
        elif self.kind == "stretch":
            words = self._of_stretch(self._how_often(node, favoured, other), odds)
        elif self.source == node.name and self.chances:
            words = f"{self.measured}, as was observed directly"
        else:
            words = f"{self.measured}, {self._how_often(node, favoured, other) or 'which tells nothing'}"
            if self.log_ratio and abs(self.log_ratio - self.log_odds) > 0.01:
                words += f". It is only partly new, and counts {factor(self.log_odds)} to 1"
        return attrs.evolve(self, favours=favoured, sentence=sentence(words))

    def _of_stretch(self, how_often: str, odds: str) -> str:
        assert self.times
        when = during(self.times).capitalize()
        if how_often:
            those = f"{len(self.frames):,} frames count" if len(self.frames) > 1 else "it now counts"
            weight = odds if is_certain(self.log_odds) else f"{factor(self.log_odds)} to 1"
            return f"{when} {self.measured}, {how_often}; {those} {weight}"
        company = f"with {listed(self.given)} that" if self.given else "that"
        return f"{when} {self.measured}; {company} now counts {odds}"

    def _how_often(self, node: Node, favoured: str, other: str) -> str:
        if not self.log_ratio or self.log_ratio * self.log_odds <= 0:
            return ""
        given = f", given {listed(self.given, 2)}," if self.given else ""
        if is_certain(self.log_ratio):
            return f"which{given} never happens when {being(node, other)}"
        seen = f"a level that{given} is seen" if given else "a level seen"
        verb = seen if self.is_level else f"which{given} happens"
        words = f"{verb} {factor(self.log_ratio)} times as often when {being(node, favoured)}"
        words += f" as when it is {other}" * (len(node.states) > 2)
        if self.chances:
            words += " ({} against {})".format(*map(percent, sorted(self.chances, reverse=True)))
        return words


def during(times: Sequence[float]) -> str:
    first, last = (f"{round(time, 2):.12g}" for time in (min(times), max(times)))
    return f"at {last} s" if first == last else f"from {first} to {last} s"


def by_name(reasons: Sequence[Reason]) -> dict[str, float]:
    """What these reasons are about, with the net weight of each, the weightiest first."""
    weights: dict[str, float] = collections.defaultdict(float)
    for reason in reasons:
        weights[_name_of(reason)] += reason.log_odds
    return dict(sorted(weights.items(), key=lambda it: -abs(it[1])))


def _name_of(reason: Reason) -> str:
    return reason.name or _LABELS[reason.kind]


def times_in(reasons: Sequence[Reason]) -> list[float]:
    return [time for reason in reasons for time in reason.times or ()]


def summed_up(reasons: Sequence[Reason]) -> Iterator[Reason]:
    """One reason for each side, in place of all these. It names their times if any lie in the past."""
    weights = by_name(reasons)
    for sign in (1, -1):
        names = [name for name, weight in weights.items() if weight * sign > _ROUNDING]
        side = [it for it in reasons if _name_of(it) in names]
        words = listed(names, 3)
        if any(it.kind == "stretch" for it in side):
            words += f" ({during(times_in(side)).removeprefix('from ')})"
        is_one = len(names) == 1 and not names[0].endswith(("odds", "measurements"))
        yield Reason("rest", "", sum(it.log_odds for it in side), "", f"{words} add{'s' * is_one}")
