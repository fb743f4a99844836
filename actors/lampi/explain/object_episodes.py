"""The events of a run that tracked objects, as stretches of frames: the scene's, and each object's."""

from collections.abc import Iterable, Iterator

import attrs

from lampi.explain.episodes import Episode, episodes
from lampi.model.objects import existence
from lampi.results.advice import closing
from lampi.results.events import Change, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.store.reader import TraceReader


@attrs.frozen
class ObjectEpisode(Episode):
    object: int | None
    """None for an event of the scene."""


def episodes_of(trace: TraceReader, results: Iterable[Result], node: str | None) -> Iterator[Episode]:
    """Those of every object, if the trace is of several and no `node` is to be followed."""
    if trace.model.objects and trace.model.rules and trace.object_id is None and node is None:
        return _of_all(trace.layout, results)
    return episodes(trace.layout, results, node)


def _of_all(layout: BeliefLayout, results: Iterable[Result]) -> Iterator[ObjectEpisode]:
    """In the order in which they end. Stretches in which no rule is in force are left out."""
    rules, standing = layout.model.rules, None
    moments: list[tuple[int, float]] = []
    position: dict[int, int] = {}
    starts: dict[int | None, Change] = {}
    peaks: dict[tuple[int | None, int], tuple[float, int]] = {}

    def claim(rule: int) -> tuple[str, str]:
        subject = layout.nodes[layout.resolve(None)]
        return rules[rule].claim or (
            existence(layout.model) if rules[rule].each else (subject.name, subject.states[0])
        )

    def ended(changes: Iterable[Change]) -> Iterator[ObjectEpisode]:
        for change in changes:
            if change.event == "start":
                starts[change.object] = change
            elif start := starts.pop(change.object, None):
                first = position[start.frame]
                if (last := position[change.frame] - (not change.cut_short)) < first:
                    continue  # an earlier rule turned out to have held from the same frame
                peak, peak_frame = peaks[change.object, change.rule]
                what, belief = start.interpretation or start.advice, "=".join(claim(change.rule))
                (frame, time), count = moments[last], last - first + 1
                yield ObjectEpisode(
                    what, start.frame, frame, start.time, time, count, belief, peak, peak_frame, change.object
                )

    for result in results:
        position[result.frame] = len(moments)
        moments.append((result.frame, result.time))
        yield from ended(result.changes)
        standing, before, peaks = result.standing, peaks, {}
        for who, lane, own in _standings(result):
            for rule, spell in own.spells.items():
                assert result.crowd
                now = result.crowd.lanes.beliefs.item(layout.row(*claim(rule)), lane), result.frame
                earlier = before.get((who, rule), now) if spell.since.frame < result.frame else now
                peaks[who, rule] = earlier if spell.lapsed or earlier[0] >= now[0] else now
    yield from ended(closing(rules, standing))


def _standings(result: Result) -> Iterator[tuple[int | None, int, Standing]]:
    """Those of the scene and of each object that has one, with a lane that holds their beliefs."""
    if result.standing and result.crowd:
        yield None, result.crowd.best, result.standing
        for lane, who in enumerate(result.crowd.values.ids):
            if who in result.standing.objects:
                yield who, lane, result.standing.objects[who]
