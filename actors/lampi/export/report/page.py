"""Choosing what fits into a report, and putting its page together."""

import base64
import hashlib
import html
import itertools
import json
import math
import string
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from typing import Any

import attrs

from lampi.explain.episodes import Episode
from lampi.export.report.moments import Moment, announcement, explained, moments_in
from lampi.export.report.overview import MOST_POINTS, in_turns, overview, ranked_events, spread
from lampi.export.report.sights import sight
from lampi.export.selection import Pictures, Selection
from lampi.formats.drawing import MOST_DRAWN, svg
from lampi.results.wording import counted
from lampi.store.object_view import view_of
from lampi.store.remembering import RememberingReader

_SCRIPTS = ("parts.js", "timeline.js", "moment.js", "page.js")
MOST_BYTES = 4_800_000  # of data; the page, its style and its scripts add some 30 kB
MOST_EVENTS = 20_000
_MOST_STARTS = 1200
_ENOUGH_MOMENTS = 400  # past this, only chosen frames, events and the grid are worth the wait
_SPREAD_FRAMES = 129
_LEAST_SIDE, _MOST_SIDE = 360, 1080  # pixels, of a picture from the source
_BYTES_PER_SQUARE = 0.25  # of a photo in the page, for each pixel of a square on its longer side


def report_page(
    selection: Selection, chosen: Sequence[int], node: str | None, pictures: Pictures | None, mark: str
) -> bytes:
    """The page of these frames. It opens on the first of those that were `chosen`."""
    trace = view_of(RememberingReader(selection.trace.whole), selection.trace.object_id)
    selection, watched = attrs.evolve(selection, trace=trace), trace.layout.resolve(node)
    data, events = overview(selection, watched), ranked_events(selection, node)
    kinds = {what: at for at, what in enumerate(dict.fromkeys(it.what for it in events))}
    listed = events[:MOST_EVENTS]
    starts = [announcement(selection, it) for it in listed[:_MOST_STARTS]]
    data |= {
        "kinds": list(kinds),
        "events": [
            _event_row(event, kinds[event.what], start, trace.object_id)
            for event, start in itertools.zip_longest(listed, starts)
        ],
        "nodes": [(it.name, it.description) for it in list(trace.layout.nodes.values())[:MOST_DRAWN]],
        "chosen": chosen,
        "watched": list(trace.layout.nodes).index(watched),
    }
    network = svg(trace.model.split) if len(trace.layout.nodes) <= MOST_DRAWN else ""
    wanted = _by_priority(selection, chosen, starts, watched)
    data |= _details(selection, wanted, node and watched, pictures, MOST_BYTES - _size(data) - _size(network))
    data["notes"] = list(_omissions(selection, data, len(events), starts))
    return _page(data, network, mark)


def _page(data: dict[str, Any], network: str, mark: str) -> bytes:
    style, script = _part("page.css"), "\n".join(map(_part, _SCRIPTS))
    page = string.Template(_part("page.html")).substitute(
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'",
        mark=mark,
        title=html.escape(data["title"]),
        style=style,
        network=network,
        data=_as_json(data),
        script=script,
    )
    return page.encode(errors="replace")


def _event_row(event: Episode, kind: int, announced: Moment | None, who: int | None) -> list[object]:
    frames, times = (event.start_frame, event.end_frame), (event.start_time, event.end_time)
    about = getattr(event, "object", who)
    return [kind, about, *frames, *(round(it, 2) for it in times), announced and announced.frame]


def _by_priority(
    selection: Selection, chosen: Sequence[int], starts: Sequence[Moment], node: str
) -> list[Moment]:
    """Chosen frames; then two events for each frame of an ever finer grid; then the grid's other objects."""
    trace, grid = selection.trace, spread(selection.frames, _SPREAD_FRAMES)
    order = sorted(range(len(grid)), key=lambda at: f"{at:08b}"[::-1])  # 0, 128, 64, 32, 96 and so on
    named = [moments_in(trace, frame, node) for frame in chosen]
    sampled = [moments_in(trace, grid[at], node) for at in order]
    wanted = in_turns(*named) + in_turns([it[0] for it in sampled], starts[::2], starts[1::2])
    return list(dict.fromkeys(wanted + in_turns(*sampled)))[: max(len(set(wanted)), _ENOUGH_MOMENTS)]


def _details(
    selection: Selection, wanted: Sequence[Moment], node: str | None, pictures: Pictures | None, room: int
) -> dict[str, Any]:
    """As many as fit into `room` bytes. The fewer the pictures are, the larger they may be."""
    fair = math.sqrt(max(room, 0) / len({it.frame for it in wanted}) / _BYTES_PER_SQUARE)
    side = round(min(max(fair, _LEAST_SIDE), _MOST_SIDE))
    frames = sorted({it.frame for it in wanted})  # a video is read far sooner in order
    every = {frame: sight(selection.trace, frame, pictures, side) for frame in frames}
    moments, sights = list[dict[str, Any]](), dict[int, Any]()
    for moment in wanted:
        told = explained(selection.trace, moment, node)
        seen = {} if moment.frame in sights else {moment.frame: every[moment.frame]}
        room -= _size([told, seen])
        if room < 0 and moments:
            break
        moments.append(told)
        sights |= seen
    return {"moments": moments, "sights": sights, "thumbnails": pictures is None}


def _omissions(
    selection: Selection, data: dict[str, Any], events: int, starts: Iterable[Moment]
) -> Iterator[str]:
    frames, sights = len(selection.frames), data["sights"]
    told = {(it["frame"], it["object"]) for it in data["moments"]}
    if events > MOST_EVENTS:
        yield f"Of {events:,} events, only {MOST_EVENTS:,} are listed and drawn: the longest of each kind."
    if (count := sum(start in told for start in starts)) < events:
        yield f"The start is explained for {count:,} of {counted(events, 'event')}: the longest of each kind."
    if len(sights) < frames:
        yield f"Reasons are given for {len(sights):,} of {frames:,} frames. A click leads to the nearest."
    if any((frame, each[0]) not in told for frame, it in sights.items() for each in it["objects"]):
        yield "Not every object is explained in each of those frames."
    if frames > MOST_POINTS:
        yield f"The curves are drawn through {MOST_POINTS:,} evenly spaced frames, and miss brief changes."
    if len(selection.trace.layout.nodes) > MOST_DRAWN:
        yield f"The network is too large to draw, and only its first {MOST_DRAWN} nodes are listed."
    if data["thumbnails"] and any(it["picture"] for it in sights.values()):
        yield "The pictures are the trace's thumbnails. A report made with --source has sharp ones."


def _as_json(data: object) -> str:
    """Without a "<", no name can end the script element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _size(data: object) -> int:
    return len(_as_json(data))


def _part(name: str) -> str:
    return resources.files("lampi.export.report").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
