"""A trace as a source: each frame comes with the values that were measured in it."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.model.model import TARGET
from lampi.model.rules import Values
from lampi.model.sharing import nodes_and_copies
from lampi.model.values import Likelihood
from lampi.results.advice import is_same_recording
from lampi.results.result import Result
from lampi.sensing.object_values import ObjectValues
from lampi.sensing.recorded import Recorded
from lampi.sensing.row import Row
from lampi.sources.source import Recording, Skipped, Span
from lampi.store.reader import TraceReader
from lampi.tables.file_names import Footage

_OF_THE_PLUGINS = ("failure", "timeout", "uncalled")
_FIRST_FRAMES = 50


def recorded_in(trace: TraceReader) -> Recorded:
    """What a trace can give to another network."""
    header, wiring = trace.header, trace.wiring
    choosers = {name: tuple(family) for name, family in wiring.get("choosers", {}).items()}
    values = {*trace.value_names, *map(str, trace.model.features)}
    if trace.model.objects:  # the objects are followed anew, so only what belongs to their boxes is of use
        of_boxes = {name for family in choosers.values() for name in family}
        values = {
            it
            for it in values
            if _plugins_in(it).isdisjoint(wiring["per_object"]) or _plugins_in(it) <= of_boxes
        }
    return Recorded(
        trace.path.name,
        frozenset(values),
        choosers,
        wiring.get("places", {}),
        tuple(wiring.get("targets", [TARGET])),
        {plugin["name"]: plugin["settings"] for plugin in header.get("plugins", ())},
        bool(header.get("table")),
        bool(header.get("stills")),
        frozenset(plugin["name"] for plugin in header.get("plugins", ()) if not plugin.get("version")),
    )


@functools.lru_cache(4096)
def _plugins_in(name: str) -> frozenset[str]:
    """Not every name of a value is a feature, since the keys of a plugin's dictionary may be any text."""
    return frozenset(re.findall(r"(?:^|\(|, )([\w-]+)", name))


def footage_in_trace(path: Path) -> Footage:
    """Labels name the source that was traced, and not the trace."""
    with TraceReader(path) as trace:
        last, source = trace.last, str(trace.header.get("source") or path.name)
        is_whole = trace.is_finished and "end" not in trace.header.get("options", {})
        count = last.frame + 1 if last and is_whole else None
        names = trace.sources - {source}
        return Footage(path.parent / source, rate_of(trace), count, last.time if last else None, names)


def rate_of(trace: TraceReader) -> float | None:
    first = itertools.pairwise(itertools.islice(trace, _FIRST_FRAMES))
    steps = [(now.frame - before.frame) / now.elapsed for before, now in first if now.elapsed]
    return float(np.median(steps)) if steps else None


class TraceSource(Recording):
    """Frames keep their numbers, times, thumbnails and outside evidence."""

    def __init__(self, path: Path, span: Span, fps: float | None) -> None:
        if fps:
            raise InputError("a trace keeps the times of its frames, so it takes no fps")
        self._path = path
        with TraceReader(path) as trace:
            super().__init__(
                str(trace.header.get("source") or path.name), span.at_rate(rate_of(trace)), len(trace)
            )
            self.history = {"replays": path.name, "plugins": trace.header.get("plugins", [])}
            self._families, self._varying = recorded_in(trace).choosers, trace.wiring.get("per_object", ())
            if not trace.wiring and any(
                it.propagation.scores for it in itertools.islice(trace, _FIRST_FRAMES)
            ):
                self.notes.append(
                    f"{path.name} is from an earlier lampi, which kept only the best candidates"
                )
            given = trace.model.tracking.detectors if trace.model.objects else {}
            # Only whether the scores lie from 0 to 1 matters, and the run has said so.
            ranges = {name: (-1.0 * it.logits, 1.0) for name, it in given.items()}
            self.detectors = {name: it for name, it in ranges.items() if name not in self._families}

    def _frames(self) -> Iterator[Row | Skipped]:
        with TraceReader(self._path) as trace:
            skipped = [(frame, event) for frame, event in trace.events() if event.kind == "skipped"]
            is_cut, first = False, max(self._span.start_index, self._span.first)
            for result in trace.results(first):
                if self._span.is_past(result.frame, result.time):
                    return
                while skipped and skipped[0][0] < result.frame:
                    frame, event = skipped.pop(0)
                    if self._span.takes(frame, result.time):
                        yield Skipped(frame, event.subject, event.detail)
                is_cut |= not is_same_recording(trace.model, result)
                if self._span.takes(result.frame, result.time):
                    yield self._row(trace, result, is_cut and result.frame > trace.span.start)
                    is_cut = False

    def _row(self, trace: TraceReader, result: Result, is_cut: bool) -> Row:
        if result.crowd:
            moment = {"index": result.frame, "time": result.time, "source": result.source, "cut": is_cut}
            row = row_of(result.crowd.values, self._families, **moment)
        else:
            row = self._of_candidates(result, is_cut)
        return attrs.evolve(
            row,
            outside={
                name: _stated(trace, name, result) for name in result.outside if name in result.findings
            },
            events=tuple(event for event in result.events if event.kind in _OF_THE_PLUGINS),
            thumbnail=trace.packed_thumbnail(result.frame),
        )

    def _of_candidates(self, result: Result, is_cut: bool) -> Row:
        def part(values: Values, varying: bool) -> Values:
            return {
                name: it
                for name, it in values.items()
                if _plugins_in(name).isdisjoint(self._varying) != varying
            }

        row = Row.of(result.frame, result.time, result.source, is_cut, result.values)
        for chooser in self._families:  # a run that does not track has at most one
            found = [part(values, True) for values in result.candidates or [result.values]]
            if found[0].get(chooser, True) is not None and any(
                _plugins_in(it) == {chooser} for it in found[0]
            ):
                found.append({chooser: None})
            row = attrs.evolve(row, values=part(result.values, False), candidates={chooser: found})
        return row


def row_of(values: ObjectValues, families: Mapping[str, Sequence[str]], **moment: Any) -> Row:
    """A frame as its detectors left it, so that its objects can be followed again.

    `families` is `Wiring.choosers`, and `moment` gives the frame's index, time, source and cut.
    """
    candidates = {}
    for detector, family in families.items():
        own = [name for name in values.columns if name.partition(".")[0] in family and name[-1] != "]"]
        matches = values.matches[detector].tolist() if detector in values.matches else []
        lanes = sorted((lane for lane, at in enumerate(matches) if at >= 0), key=matches.__getitem__)
        candidates[detector] = [{name: values.columns[name][lane] for name in own} for lane in (*lanes, -1)]
    return Row.blank(
        *values.size, detections=values.detections, values=values.common, candidates=candidates, **moment
    )


def _stated(trace: TraceReader, name: str, result: Result) -> Any:
    """A finding in words that another network's node can read."""
    finding, states = result.findings[name], nodes_and_copies(trace.model)[name].states
    return (
        states[finding] if isinstance(finding, int) else Likelihood(dict(zip(states, finding, strict=True)))
    )
