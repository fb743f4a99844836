"""A network's beliefs beside those of its rivals: each frame alone, a moving average, or another network."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from rich.console import RenderableType

from lampi.experiments.report import table
from lampi.learning import scores
from lampi.learning.event_scores import EventScores, event_scores
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.results.advice import decide
from lampi.results.events import Moment
from lampi.tables.cases import Ints

NETWORK, ALONE, AVERAGE, OTHER, RULES = (
    "network",
    "frame alone",
    "moving average",
    "other network",
    "timed rules",
)
_TITLES = {"log_loss": "log loss", "brier": "Brier score", "accuracy": "accuracy"}


@attrs.frozen
class Rival:
    """How one way of deciding did on the same frames as the others."""

    figures: Mapping[str, float]
    """"log_loss", "brier", "accuracy" and "calibration_gap". Rules give no beliefs, so only accuracy."""
    differences: Mapping[str, scores.Figure]
    """The network's figure minus this one's, with an interval that pairs them frame by frame."""
    events: EventScores | None
    remark: str = ""

    def as_record(self) -> dict[str, Any]:
        return attrs.asdict(self)


@attrs.frozen(eq=False)
class Contest:
    """The labels that all rivals are scored on. The arrays have an entry for every frame, labelled or not."""

    beliefs: Floats
    """The network's own."""
    truth: Ints
    elapsed: Floats
    unit: Ints
    """For each labelled frame, the unit that counts as independent."""

    @property
    def has_sequences(self) -> bool:
        return bool((self.elapsed > 0).any())

    def scored(self, beliefs: Floats, remark: str = "") -> Rival:
        known, own, theirs = self.truth >= 0, self._per_frame(self.beliefs), self._per_frame(beliefs)
        figures = {name: float(values.mean()) for name, values in theirs.items()}
        figures["calibration_gap"] = scores.calibration_gap(beliefs[known], self.truth[known])
        compared = () if beliefs is self.beliefs else own
        differences = {name: scores.paired(own[name] - theirs[name], self.unit) for name in compared}
        return Rival(figures, differences, self._events(scores.decisions(beliefs)), remark)

    def scored_rules(self, model: Model, node: str) -> Rival | None:
        """What the rules decide, if some are timed and all of them test nothing but this node's belief."""
        tests = [test.belief for rule in model.rules for test in rule.when]
        if not any(rule.is_timed for rule in model.rules) or any(not it or it[0] != node for it in tests):
            return None
        states = model.nodes[node].states
        otherwise = 1 if len(states) == 2 else -1
        claims = {at: states.index(it[1]) for at, rule in enumerate(model.rules) if (it := rule.claim)}
        if len(states) == 2 and set(claims.values()) == {1}:
            otherwise = 0
        decided, standing = np.empty(len(self.truth), int), None
        frames = zip(self.beliefs.tolist(), np.nan_to_num(self.elapsed).cumsum().tolist(), strict=True)
        for frame, (belief, time) in enumerate(frames):
            past, beliefs = (
                standing if self.elapsed[frame] >= 0 else None,
                dict(zip(states, belief, strict=True)),
            )
            holding = [rule.holds({node: beliefs}, {}) for rule in model.rules]
            standing, _ = decide(model.rules, past, Moment(frame, time, ""), holding.__getitem__)
            decided[frame] = otherwise if standing.rule is None else claims.get(standing.rule, otherwise)
        accuracy = float((decided == self.truth)[self.truth >= 0].mean())
        return Rival({"accuracy": accuracy}, {}, self._events(decided))

    def _events(self, decided: Ints) -> EventScores | None:
        states = self.beliefs.shape[1]
        return event_scores(decided, self.truth, self.elapsed, states) if self.has_sequences else None

    def _per_frame(self, beliefs: Floats) -> dict[str, Floats]:
        beliefs, truth = beliefs[self.truth >= 0], self.truth[self.truth >= 0]
        return {
            "log_loss": scores.log_losses(beliefs, truth),
            "brier": scores.brier_scores(beliefs, truth),
            "accuracy": (scores.decisions(beliefs) == truth) * 1.0,
        }


def shown(rivals: Mapping[str, Rival]) -> Iterator[RenderableType | str]:
    rows = [
        [title, *(f"{rival.figures[name]:.3f}" if name in rival.figures else "" for rival in rivals.values())]
        for name, title in (_TITLES | {"calibration_gap": "calibration gap"}).items()
    ]
    if events := [rival.events for rival in rivals.values() if rival.events]:
        rows += [
            [f"missed events, of {events[0].events:,}", *(f"{it.missed:,}" for it in events)],
            ["false events", *(f"{it.false:,}" for it in events)],
            ["mean delay", *("" if it.delay is None else f"{it.delay:.2f} s" for it in events)],
            ["changes of decision", *(f"{it.changes:,}" for it in events)],
        ]
    yield table(["", *rivals], rows)
    yield from (rival.remark for rival in rivals.values() if rival.remark)
    yield ""
    differences = (
        [name, _TITLES[score], f"{it.value:+.3f}", f"{it.low:+.3f} to {it.high:+.3f}", _verdict(score, it)]
        for name, rival in rivals.items()
        for score, it in rival.differences.items()
    )
    yield table(["network minus", "score", "difference", "95% interval", "network is"], differences, 2)
    yield ""


def _verdict(score: str, difference: scores.Figure) -> str:
    if difference.low <= 0 <= difference.high:
        return "no clear difference"
    return "better" if (difference.value > 0) == (score == "accuracy") else "worse"
