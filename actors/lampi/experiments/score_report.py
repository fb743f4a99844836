"""The scores of a network, and how they are shown."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
from rich.console import RenderableType

from lampi.experiments.misses import Miss, Replay, save_folds
from lampi.experiments.report import Report, table
from lampi.experiments.rivals import Rival, shown
from lampi.files import StrPath
from lampi.learning import scores
from lampi.model.table import Floats
from lampi.network import Network
from lampi.tables.cases import Ints

if TYPE_CHECKING:
    from lampi.experiments.trade import Trade

_TITLES = {
    "balanced_error": "balanced error",
    "auc": "area under ROC",
    "brier": "Brier score",
    "log_loss": "log loss",
    "on_target": "target in the box",
    "location_error": "location error",
}
_PLOT_WIDTH = 30
_MOST_STATES_CONFUSED = 12


@attrs.frozen(eq=False, repr=False)
class Evaluation(Report):
    """Printing this shows all of it. `evaluation["brier"]` gives one of the `figures` as a number."""

    node: str
    states: tuple[str, ...]
    beliefs: Floats
    """A row for each labelled case."""
    truth: Ints
    figures: Mapping[str, scores.Figure]
    """"right:STATE" for each state, "balanced_error", "accuracy", "auc", "brier", "log_loss" and, for frames
    with a labelled place, "on_target" and "location_error"."""
    folds: int
    grouping: str
    """A sentence that says which cases were kept together, in the folds and for the intervals."""
    worst: Sequence[Miss]
    notes: tuple[str, ...] = ()
    rivals: Mapping[str, Rival] = attrs.field(factory=dict)
    """On sequences, the "network" beside each "frame alone", the best "moving average" and any "timed rules".
    An "other network" is there if one was given."""
    networks: Sequence[Network] = ()
    """The network that was learned without each fold."""
    replay: Replay = Replay()
    trades: "Sequence[Trade]" = ()
    """If some extractors are not called on every frame, the calls and errors of several paces."""

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure].value

    @property
    def confusion(self) -> Ints:
        return scores.confusion(self.beliefs, self.truth)

    @property
    def total_square_error(self) -> float:
        """The sum of the cases' Brier scores, which for two states is equation 24."""
        return self["brier"] * len(self.truth)

    def commands(self) -> list[tuple[str, ...]]:
        """For each of the worst cases, shell commands that record a new trace of it and then explain it."""
        unpaced = self.trades[0].settings if self.trades else {}  # as the scores are
        settings = [f"{plugin}.{name}=0" for plugin, own in unpaced.items() for name in own]
        replay = attrs.evolve(self.replay, settings=(*self.replay.settings, *settings))
        return replay.commands(self.worst, self.node)

    def save_folds(self, folder: StrPath, *, overwrite: bool = False) -> None:
        """Write the network of each fold as fold-1.toml, fold-2.toml and so on."""
        save_folds(self.networks, folder, overwrite)

    def as_record(self) -> dict[str, Any]:
        return {
            "node": self.node,
            "states": self.states,
            "cases": len(self.truth),
            "folds": self.folds,
            "grouping": self.grouping,
            "figures": {name: attrs.asdict(figure) for name, figure in self.figures.items()},
            "total_square_error": self.total_square_error,
            "confusion": self.confusion.tolist(),
            "calibration": list(map(attrs.asdict, scores.calibration(self.beliefs, self.truth))),
            "worst": [
                {"case": miss.name, "truth": miss.truth, "belief": miss.belief, "commands": commands}
                for miss, commands in zip(self.worst, self.commands(), strict=True)
            ],
            "rivals": {name: rival.as_record() for name, rival in self.rivals.items()},
            "trades": list(map(attrs.asdict, self.trades)),
            "notes": self.notes,
        }

    def parts(self) -> Iterator[RenderableType | str]:
        how = (
            f"cross-validated in {self.folds} folds"
            if self.folds
            else "with the network's tables as they are"
        )
        yield f"{self.node} on {len(self.truth):,} labelled cases, {how}"
        yield f"{self.grouping}\n"
        yield table(["score", "value", "95% interval", "cases"], map(_figure_row, self.figures.items()))
        yield f"\nTotal square error {self.total_square_error:.4g}\n"
        if self.rivals:
            yield from shown(self.rivals)
        if self.trades:
            yield "The scores above are with every call made. A run that skips calls would give:\n"
            calls = (f"calls of {name}" for name in self.trades[0].calls)
            yield table(["pace", *calls, "wrong", "log loss"], map(_trade_row, self.trades))
            yield ""
        if len(self.states) <= _MOST_STATES_CONFUSED:
            rows = ([state, *row] for state, row in zip(self.states, self.confusion, strict=True))
            yield table(["truth", *(f"said {state}" for state in self.states)], rows)
        claim = f"{self.node}={self.states[0]}" if len(self.states) == 2 else "the most believed state"
        yield f"\nCalibration of {claim}: bars show how often it was true, | the belief\n"
        bands = scores.calibration(self.beliefs, self.truth)
        yield table(["belief", "0".ljust(_PLOT_WIDTH - 1) + "1", "true", "cases"], map(_band_row, bands), 2)
        if self.worst:
            yield "\nWorst cases"
        printed: set[str] = set()
        for miss, commands in zip(self.worst, self.commands(), strict=True):
            yield f"  {miss.name}: {miss.truth}, believed {miss.belief:.3g}"
            yield from (f"    {command}" for command in commands if command not in printed)
            printed.update(commands)
        yield from (f"Note: {note}." for note in self.notes)


def _figure_row(item: tuple[str, scores.Figure]) -> list[str]:
    name, figure = item
    title = f"{name.removeprefix('right:')}: right" if name.startswith("right:") else _TITLES.get(name, name)
    return [title, f"{figure.value:.3f}", f"{figure.low:.3f} to {figure.high:.3f}", f"{figure.cases:,}"]


def _trade_row(trade: "Trade") -> list[str]:
    stated = (f"{name}={it:g}" for own in trade.settings.values() for name, it in own.items() if it)
    pace = (", ".join(dict.fromkeys(stated)) or "every frame") + " (as set)" * trade.is_own
    return [pace, *(f"{it:.1%}" for it in (*trade.calls.values(), trade.error)), f"{trade.log_loss:.3f}"]


def _band_row(band: scores.Band) -> list[str]:
    bar = ("█" * round(band.came_true * _PLOT_WIDTH)).ljust(_PLOT_WIDTH, "·")
    mark = min(int(band.believed * _PLOT_WIDTH), _PLOT_WIDTH - 1)
    return [
        f"{band.low:.1f}-{band.high:.1f}",
        f"{bar[:mark]}|{bar[mark + 1 :]}",
        f"{band.came_true:.2f}",
        f"{band.cases:,}",
    ]
