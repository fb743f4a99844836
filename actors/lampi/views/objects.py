"""Tracked objects in words and tables."""

import itertools
import math
from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from lampi.explain.object_episodes import episodes_of
from lampi.model.rules import NO_RULE
from lampi.results.advice import scene_rule
from lampi.results.crowd import BELIEVED
from lampi.results.events import Change
from lampi.results.lanes import speaker
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import chance, counted, decision, spoken
from lampi.store.reader import TraceReader
from lampi.views.beliefs import belief_bar
from lampi.views.text import heading, text

_MOST_ROWS = 20
_MOST_FRAMES_READ, _MOST_BOXES_READ = 3000, 50_000  # for the events, which have no index


def speaker_note(layout: BeliefLayout, result: Result, node: str | None, how_to_pick: str) -> list[Text]:
    """A line that says which object speaks for the frame, if one does although none was asked for."""
    if result.crowd is None or result.object is not None or layout.resolve(node) not in layout.of_each:
        return []
    if (who := speaker(layout, result, node)) is None:
        return [text(("No object is in view, so this is about an empty place.", "dim"))]
    return [text((f"This is about object {who}, the most believed; {how_to_pick}.", "dim"))]


def believed_count(result: Result) -> int:
    assert result.crowd
    return int((result.crowd.existence[result.crowd.is_listed] > BELIEVED).sum())


def verdict(result: Result) -> str:
    """The decision. That of a frame of objects is their number, and what the scene's own rules say."""
    if result.crowd is None or result.object is not None:
        return decision(result.interpretation, result.advice)
    said = counted(believed_count(result), "object")
    if (rule := scene_rule(result.crowd.layout.model, result)) is not NO_RULE:
        said += f"; {decision(rule.interpretation, rule.advice)}"
    return said


def result_heading(result: Result) -> Text:
    return heading(result.frame, result.time, result.source, verdict(result), result.object)


def told(change: Change) -> str:
    whose = "scene" if change.object is None else f"object {change.object}"
    return f"{whose} {change.event}s {decision(change.interpretation, change.advice)}"


def frame_objects(result: Result) -> Iterator[RenderableType]:
    """The objects of a frame, the most believed first."""
    objects = sorted(result.objects, key=lambda it: -it.belief)
    rows = [
        (
            str(it.id),
            text(belief_bar(it.belief, 8), f" {chance(it.belief)}"),
            "yes" if it.seen else "no",
            spoken(it.box),
            ", ".join(filter(None, [it.interpretation, it.advice])),
        )
        for it in objects[:_MOST_ROWS]
    ]
    yield from _table(("object", "belief", "seen", "box", ""), rows, len(objects), "--json lists all")


def run_objects(trace: TraceReader) -> Iterator[RenderableType]:
    """The objects of a run that were ever believed, in order of birth."""
    lives = trace.lives(trace.object_id)
    shown = [life for life in lives if life.peak > BELIEVED or trace.object_id is not None]
    rows = [(str(it.object), f"{it.first}-{it.last}", chance(it.peak)) for it in shown[:_MOST_ROWS]]
    yield from _table(("object", "frames", "peak belief"), rows, len(shown), "--json lists all")
    if doubted := len(lives) - len(shown):
        yield text((f"Followed but never believed: {counted(doubted, 'object')}.", "dim"))


def run_events(trace: TraceReader) -> Iterator[RenderableType]:
    if not trace.model.rules:
        return
    boxes = sum(life.last - life.first + 1 for life in trace.lives())
    most = min(_MOST_FRAMES_READ, math.ceil(_MOST_BOXES_READ * len(trace.whole.span) / max(boxes, 1)))
    read = episodes_of(trace, itertools.islice(trace, most), None)
    events = sorted((it for it in read if it.what), key=lambda it: it.start_frame)
    rows = [
        (
            it.what or "",
            "scene" if (who := getattr(it, "object", trace.object_id)) is None else str(who),
            f"{it.start_frame}-{it.end_frame}",
            f"{it.start_time:.2f}-{it.end_time:.2f}",
        )
        for it in events[:_MOST_ROWS]
    ]
    everything = "lampi trace export --events lists all"
    yield from _table(("event", "object", "frames", "seconds"), rows, len(events), everything)
    if len(trace) > most:
        yield text((f"Only the first {most:,} frames were read; {everything}.", "dim"))


def _table(
    headers: Sequence[str], rows: Sequence[Sequence[str | Text]], total: int, how_to_see_all: str
) -> Iterator[RenderableType]:
    table = Table(*headers, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*map(text, row))
    yield from ("", table) if rows else ()
    if total > len(rows):
        yield text((f"and {total - len(rows):,} more; {how_to_see_all}", "dim"))
