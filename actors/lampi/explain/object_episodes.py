"""The events of a run that tracked objects, as stretches of frames: the scene's, and each object's."""

import functools
from collections.abc import Iterable, Iterator

import attrs

from lampi.explain.episodes import Episode, episodes
from lampi.model.objects import existence
from lampi.results.advice import closing
from lampi.results.events import Change, Standing
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.store.reader import LAST, TraceReader


@attrs.frozen
class ObjectEpisode(Episode):
    object: int | None
    """None for an event of the scene."""


def episodes_of(
    trace: TraceReader, results: Iterable[Result], node: str | None, until: int = LAST
) -> Iterator[Episode]:
    """Those of every object, if the trace is of several, unless they follow a node of the scene.

    Reading stops once all that began by frame `until` have ended, so later ones may be cut short.
    """
    layout, is_of_all = trace.layout, trace.model.objects and trace.object_id is None
    if is_of_all and trace.model.rules and node is None:
        yield from _by_rules(layout, results, until)
    elif is_of_all and layout.resolve(node) in layout.of_each:
        yield from _by_state(layout, results, layout.resolve(node), until)
    else:
        for episode in episodes(layout, results, node):
            yield episode
            if episode.end_frame >= until:
                return


def open_since(result: Result) -> int:
    """The first frame of any event that is going on, or that a timed rule may yet announce."""
    if result.standing is None:
        return LAST
    standings = [result.standing, *result.standing.objects.values()]
    starts = [it.since for it in standings if it.rule is not None]
    starts += [spell.since for it in standings for spell in it.spells.values()]
    return min((moment.frame for moment in starts), default=LAST)


def _by_state(
    layout: BeliefLayout, results: Iterable[Result], node: str, until: int
) -> Iterator[ObjectEpisode]:
    """Stretches in which a listed object has one most believed state, in the order in which they end."""
    states, going = layout.nodes[node].states, dict[int, ObjectEpisode]()
    for result in results:
        assert result.crowd
        before, going, crowd, frame = going, {}, result.crowd, result.frame
        for lane in crowd.listed:
            who, belief = crowd.values.ids[lane], crowd.lanes.beliefs[layout.spans[node], lane]
            state, peak = states[belief.argmax()], belief.max().item()
            now = ObjectEpisode(
                state, frame, frame, result.time, result.time, 1, f"{node}={state}", peak, frame, who
            )
            if who in before and before[who].what == state and not crowd.lanes.is_new[lane]:
                old = before.pop(who)
                best = now if peak > old.peak_belief else old
                now = attrs.evolve(
                    best,
                    start_frame=old.start_frame,
                    start_time=old.start_time,
                    end_frame=frame,
                    end_time=result.time,
                    frames=old.frames + 1,
                )
            going[who] = now
        yield from before.values()
        if frame > until and all(it.start_frame > until for it in going.values()):
            return
    yield from going.values()


def _by_rules(layout: BeliefLayout, results: Iterable[Result], until: int) -> Iterator[ObjectEpisode]:
    """In the order in which they end. Stretches in which no rule is in force are left out."""
    rules, standing = layout.model.rules, None
    moments: list[tuple[int, float]] = []
    position: dict[int, int] = {}
    starts: dict[int | None, Change] = {}
    peaks: dict[tuple[int | None, int], tuple[float, int]] = {}

    @functools.cache
    def claim(rule: int) -> tuple[str, str]:
        subject = layout.nodes[layout.resolve(None)]
        return rules[rule].claim or (
            existence(layout.model) if rules[rule].each else (subject.name, subject.states[0])
        )

    def ended(changes: Iterable[Change]) -> Iterator[ObjectEpisode]:
        for change in changes:
            if change.event == "start":
                starts[change.object] = change
            elif (start := starts.pop(change.object, None)) and start.frame in position:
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
        if result.frame > until and open_since(result) > until:
            return
    yield from ended(closing(rules, standing))


def _standings(result: Result) -> Iterator[tuple[int | None, int, Standing]]:
    """Those of the scene and of each object that has one, with a lane that holds their beliefs."""
    if result.standing and result.crowd:
        yield None, result.crowd.best, result.standing
        for lane, who in enumerate(result.crowd.values.ids):
            if who in result.standing.objects:
                yield who, lane, result.standing.objects[who]
