"""The worst cases of an evaluation, and the commands that give their beliefs again."""

import itertools
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from lampi.experiments.subjects import are_frames
from lampi.files import StrPath
from lampi.learning.dataset import Dataset
from lampi.model.model import Model
from lampi.network import Network
from lampi.tables.cases import Ints
from lampi.tables.node_columns import label_columns

if TYPE_CHECKING:
    from lampi.experiments.clips import Clip


@attrs.frozen
class Miss:
    """One of the cases whose true state was believed least."""

    truth: str
    belief: float
    fold: int | None
    """Counted from 1, if it was scored by a network that was learned without it."""
    name: str
    frame: int | None
    """Its frame in its source; None for a case that stands alone."""
    arguments: tuple[str, ...]
    object: int | None = None


@attrs.frozen(eq=False)
class Origins:
    """Where the frames of a dataset came from. `folds` is the fold of each, if they were cross-validated."""

    model: Model
    given: Any
    data: Dataset
    node: str
    timing: Mapping[str, Any]
    folds: Ints | None
    rows: Ints | None = None
    """If each case is one object in one frame, its position among all the frames' candidates."""

    def of(self, frame: int) -> tuple[Any, ...]:
        """What to call a case, its frame in its source, the arguments that replay it, and any object."""
        if self.rows is not None:
            return self._of_object(int(self.rows[frame]))
        if are_frames(self.given):
            return self._of_picture(frame)
        if self.model.is_linked and not np.isnan(self.data.elapsed).all():
            source = str(self.given) if isinstance(self.given, str | Path) else "TABLE"
            span = {"start": self._first(frame), "end": frame + 1}
            label = {"without": self.node not in label_columns(self.model) and self.node}
            arguments = as_arguments({"source": source, **self.timing, **span, **label})
            return f"case {frame + 1} (frame {frame})", frame, tuple(arguments)
        case = self.data.subset(np.arange(self.data.frames) == frame).evidence(self.model, [self.node])
        stated = []
        for name, found in sorted(case.findings(0).items()):
            if self.model.nodes[name].scores and name in case.numbers:
                if not np.isnan(found := case.numbers[name][0]).any():
                    stated.append(f"{name}={','.join(map(str, found))}")
            elif isinstance(found, int):
                stated.append(f"{name}={self.model.nodes[name].states[found]}")
            else:
                stated.append(f"{name}=[{','.join(map(str, found))}]")
        return f"case {frame + 1}", None, tuple(stated)

    def _of_object(self, row: int) -> tuple[str, int, tuple[str, ...], int]:
        clip, frame, lane = self.given.candidates[row]
        who = int(frame.objects.ids[lane])
        arguments = as_arguments(_options_of_run(clip))
        return f"object {who} in frame {frame.frame} ({frame.source})", frame.frame, tuple(arguments), who

    def _of_picture(self, frame: int) -> tuple[str, int, tuple[str, ...]]:
        frames = [(clip, each) for clip in self.given.clips for each in clip.measurements]
        clip, measurement = frames[frame]
        options = _options_of_run(clip)
        if (first := frames[self._first(frame)][1]).elapsed is not None:  # its fold began in mid-sequence
            options["start"] = first.frame
        name = f"frame {measurement.frame} ({measurement.source})"
        return name, measurement.frame, tuple(as_arguments(options))

    def _first(self, frame: int) -> int:
        """The frame from which this one's belief was carried."""
        afresh = np.isnan(self.data.elapsed[: frame + 1])
        if self.folds is not None:
            afresh |= np.diff(self.folds[: frame + 1], prepend=-1) != 0
        return int(np.flatnonzero(afresh)[-1])


def _options_of_run(clip: "Clip") -> dict[str, Any]:
    """As `lampi run` names and spells them. It takes no true boxes."""
    from lampi.experiments.cache import reading_in  # work on tables need not import the plugins' machinery

    reading = reading_in(clip.options)
    return {
        "source": clip.name or None,
        **{name: it for name, it in clip.options.items() if name not in ("truth", "truth_file", "kinds")},
        "detections": [f"{name}={path}" if name else path for name, path in reading.detections],
        "size": reading.size and "{}x{}".format(*reading.size),
        "kind": reading.kinds,
    }


def as_arguments(options: Mapping[str, Any]) -> Iterator[str]:
    """Spell options as a command line takes them."""
    for name, given in options.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False and (name, value) != ("stride", 1):
                yield from [f"--{name.replace('_', '-')}", str(value)][: 1 if value is True else 2]


@attrs.frozen
class Replay:
    """What a command line calls the things that were evaluated."""

    name: str | None = None
    """The scenario or network."""
    network: str | None = None
    """A network that took the place of the scenario's own."""
    settings: tuple[str, ...] = ()
    is_scenario: bool = False
    folds: str = "FOLDS"
    """The folder that has, or will have, the network of each fold."""
    saving_folds: tuple[str, ...] = ()
    """The arguments of the command that writes that folder, if it has yet to be run."""

    def commands(self, misses: Sequence[Miss], node: str) -> list[tuple[str, ...]]:
        """For each case, shell commands that record a new trace of it and then explain it."""
        traces, found = unused_names("traces/worst-{}.db"), []
        recorded: dict[tuple[str, ...], str] = {}
        for miss in misses:
            network = fold_file(self.folds, miss.fold) if miss.fold else self.network
            if miss.frame is None:
                record = ("query", network or self.name or "NETWORK", *miss.arguments)
            else:
                subject = [self.name or "SCENARIO", *as_arguments({"network": network, "set": self.settings})]
                record = ("run", *(subject if self.is_scenario else [network or self.name or "NETWORK"]))
                record = (*record, *miss.arguments, "--quiet")
            trace = recorded[record] = recorded.get(record) or next(traces)
            why: tuple[str, ...] = ("trace", "why", trace, "--frame", str(miss.frame or 0), "--node", node)
            why = (*why, *as_arguments({"object": miss.object}))
            lines = filter(None, [self.saving_folds if miss.fold else (), (*record, "--trace", trace), why])
            found.append(tuple(f"lampi {shlex.join(line)}" for line in lines))
        return found


def fold_file(folder: str, fold: int) -> str:
    return str(Path(folder, f"fold-{fold}.toml"))


def save_folds(networks: Sequence[Network], folder: StrPath, overwrite: bool) -> None:
    for fold, network in enumerate(networks, 1):
        network.save(fold_file(os.fspath(folder), fold), overwrite=overwrite)


def unused_names(pattern: str) -> Iterator[str]:
    return (name for name in map(pattern.format, itertools.count(1)) if not Path(name).exists())
