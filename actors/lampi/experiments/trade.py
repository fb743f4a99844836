"""The trade between calls and errors: what runs would have given that skipped some extractors' answers."""

import math
from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from lampi.inference.evidence import Findings
from lampi.inference.prospects import Prospects
from lampi.inference.record import Propagation
from lampi.inference.timeslice import Advance, time_slice
from lampi.learning import scores
from lampi.learning.progress import tracked
from lampi.model.model import Model
from lampi.model.rules import Values
from lampi.model.table import Floats
from lampi.runs.findings import FindingReader
from lampi.sensing.pace import Pace
from lampi.sensing.pacing import Pacing, paced_in
from lampi.sensing.sensor import Measurement
from lampi.sensing.wiring import Wiring
from lampi.tables.cases import Ints, Mask

_CHANCES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3)
_STRIDES = (2, 3, 5, 10)


@attrs.frozen
class Trade:
    """How one way of pacing the extractors would have done."""

    settings: Mapping[str, Mapping[str, float]]
    """As `Scenario.with_settings` takes them."""
    is_own: bool
    """Whether these are the scenario's own."""
    calls: Mapping[str, float]
    """By extractor, the share of the frames on which it is called."""
    error: float
    """The share of the labelled frames whose most believed state is wrong."""
    log_loss: float


def trades(
    wiring: Wiring,
    models: Sequence[Model],
    folds: Ints,
    frames: Sequence[Measurement],
    node: str,
    truth: Ints,
) -> list[Trade]:
    """The curve, from frames on which every extractor was called. Each fold of them has its own model."""
    parts = [np.flatnonzero(folds == fold) for fold in range(len(models))]
    replays = [
        _Replay(model, wiring, [frames[at] for at in part.tolist()], np.diff(part, prepend=-2) > 1, node)
        for model, part in zip(models, parts, strict=True)
    ]
    own = {name: attrs.evolve(it.pace, budget=0) for name, it in replays[0].paced.items()}
    truth, found = truth[np.concatenate(parts)], []
    for paces in tracked(_ways(own, frames), "Trying other paces"):
        beliefs, skips = zip(*(frame for replay in replays for frame in replay.frames(paces)), strict=True)
        believed, labels = np.array(beliefs)[truth >= 0], truth[truth >= 0]
        found.append(
            Trade(
                {name: {"every": it.every, "on_demand": it.on_demand} for name, it in paces.items()},
                paces == own,
                {name: sum(name not in skipped for skipped in skips) / len(skips) for name in paces},
                float((scores.decisions(believed) != labels).mean()),
                float(scores.log_losses(believed, labels).mean()),
            )
        )
    return found


def _ways(own: Mapping[str, Pace], frames: Sequence[Measurement]) -> list[dict[str, Pace]]:
    """Every call, then ever fewer on demand, then fixed strides. The scenario's own is among them."""
    ways = [{name: attrs.evolve(it, every=0, on_demand=0) for name, it in own.items()}, dict(own)]
    ways += (
        {name: attrs.evolve(it, on_demand=it.on_demand and chance) for name, it in own.items()}
        for chance in _CHANCES
    )
    if gaps := [frame.elapsed for frame in frames if frame.elapsed]:
        # Rounded down, since a call that is due a moment after a frame waits for the next.
        intervals = (math.floor(stride * np.median(gaps) * 1000 + 1e-6) / 1000 for stride in _STRIDES)
        ways += (
            {name: attrs.evolve(it, every=gap, on_demand=0) for name, it in own.items()} for gap in intervals
        )
    distinct = {tuple((it.every, it.on_demand) for it in way.values()): way for way in ways}
    return [distinct[key] for key in sorted(distinct)]


class _Replay:
    """Takes measured frames through the compiled engine, and withholds the answers that a run would skip."""

    def __init__(
        self, model: Model, wiring: Wiring, frames: Sequence[Measurement], starts: Mask, node: str
    ) -> None:
        self.paced, self._slice, self._frames = paced_in(model, wiring), time_slice(model), frames
        self._rules, self._rows = model.rules, self._slice.rows[node]
        self._prospects = {
            name: Prospects(model, it.nodes, it.features)
            for name, it in self.paced.items()
            if it.pace.on_demand
        }
        self._elapsed = [None if start else it.elapsed for it, start in zip(frames, starts, strict=True)]
        reader = FindingReader(model, strict=False)
        self._findings = [[reader.read(values, {}, []) for values in it.candidates] for it in frames]

    def frames(self, paces: Mapping[str, Pace]) -> Iterator[tuple[Floats, frozenset[str]]]:
        """The belief in each frame, and the extractors that were skipped."""
        paced = {name: attrs.evolve(it, pace=paces[name]) for name, it in self.paced.items()}
        pacing = Pacing(paced, stills=all(it is None for it in self._elapsed))
        last: Propagation | None = None
        standing: dict[str, Findings] = {}
        for frame, elapsed, found in zip(self._frames, self._elapsed, self._findings, strict=True):
            pacing.begin(frame.time, elapsed is None)
            while pacing.undecided:
                name, so_far = pacing.undecided[0], _withheld(found, pacing, standing)
                chances = (
                    self._chance(name, Advance.next(last, [findings], elapsed), values)
                    for findings, values in zip(so_far, frame.candidates, strict=False)
                )
                pacing.weigh(name, max(chances))
            found = _withheld(found, pacing, standing)
            last = self._slice.solve(Advance.next(last, found, elapsed))
            pacing.end({})
            standing = {name: found[last.chosen] for name, it in paced.items() if it.stands}
            yield last.beliefs[self._rows], frozenset(pacing.skipped)

    def _chance(self, name: str, advance: Advance, values: Values) -> float:
        prospects = self._prospects[name]
        return prospects.chance(advance, self._slice.sweep(prospects.work(advance)), self._rules, values)


def _withheld(found: list[Findings], pacing: Pacing, standing: Mapping[str, Findings]) -> list[Findings]:
    """Each candidate's findings without the answers that were not given, but with those that stand."""
    for name in (*pacing.skipped, *pacing.undecided):
        paced = pacing.paced[name]
        kept = {node: it for node, it in standing.get(name, {}).items() if node in paced.nodes}
        found = found[:1] if paced.gives_candidates else found
        found = [{node: it for node, it in each.items() if node not in paced.nodes} | kept for each in found]
    return found
