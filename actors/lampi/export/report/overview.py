"""What a report says of the run as a whole: its facts, its curves and its events."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from lampi.explain.episodes import Episode
from lampi.export.selection import Selection
from lampi.files import suffix_of
from lampi.results.result import Result
from lampi.results.wording import counted
from lampi.store.reader import TraceReader
from lampi.views.objects import believed_count

MOST_POINTS = 1500
_MOST_STATES = 8
_MOST_TROUBLES = 1000

T = TypeVar("T")


def overview(selection: Selection, node: str) -> dict[str, Any]:
    trace, frames = selection.trace, selection.frames
    results = [trace[frame] for frame in spread(frames, MOST_POINTS)]
    times = [round(it.time, 3) for it in results]
    is_one_clock = len({it.source for it in results}) == 1 or not trace.header.get("table")
    is_timed = is_one_clock and not trace.header.get("stills") and times == sorted(times)
    source, scenario = str(trace.header.get("source", "")), str(trace.header.get("scenario") or "")
    source = file_name(source) if trace.header.get("table") or trace.has_source(source) else ""
    facts = [
        f"object {trace.object_id}" * (trace.object_id is not None),
        scenario * bool(source),
        f"{counted(len(frames), 'frame')}, from {frames[0]} to {frames[-1]}",
        "the run had not finished" * (not trace.is_finished),
    ]
    return {
        "title": source or scenario or "A run",
        "facts": list(filter(None, facts)),
        "frames": [it.frame for it in results],
        "stride": int(min(np.diff(frames), default=1)),
        "times": times if is_timed else None,
        "curves": _curves(trace, results, node),
        "troubles": list(_troubles(trace, frames)),
    }


def file_name(source: str) -> str:
    """A source with no suffix may be a folder, and a report names none."""
    return source if suffix_of(source) else ""


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, evenly spaced, with the first and the last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)]


def _curves(trace: TraceReader, results: Sequence[Result], node: str) -> dict[str, Any]:
    if node in trace.layout.of_each and trace.object_id is None:
        counts = list(map(believed_count, results))
        return {"top": max(*counts, 1), "lines": [[f"believed objects (at most {max(counts)})", counts]]}
    states = trace.layout.nodes[node].states
    beliefs = np.transpose([it.propagation.beliefs[trace.layout.spans[node]] for it in results])
    shown = [0] if len(states) == 2 else sorted(np.argsort(-beliefs.sum(axis=1))[:_MOST_STATES])
    lines = [[f"P({node}={states[at]})", beliefs[at].round(2).tolist(), states[at]] for at in shown]
    return {"top": 1, "lines": lines}


def _troubles(trace: TraceReader, frames: Sequence[int]) -> Iterator[int]:
    """Frames in which something failed, thinned so that the marks reach to the end."""
    frame, step = trace.next_trouble(frames[0] - 1), (frames[-1] - frames[0]) // _MOST_TROUBLES
    while frame is not None and frame <= frames[-1]:
        yield frame
        frame = trace.next_trouble(frame + step)


def ranked_events(selection: Selection, node: str | None) -> list[Episode]:
    """The kinds take turns, each with its longest first, so that a rare kind is not crowded out."""
    kinds = collections.defaultdict(list)
    for episode in selection.episodes(None if selection.trace.model.rules else node):
        if episode.what is not None:
            kinds[episode.what].append(episode)
    return in_turns(*(sorted(kind, key=lambda it: -it.frames) for kind in kinds.values()))


def in_turns(*queues: Sequence[T]) -> list[T]:
    return [each for turn in itertools.zip_longest(*queues) for each in turn if each is not None]
