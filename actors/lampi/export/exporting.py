"""Taking a trace elsewhere: tables, events, annotated pictures and video, and a plot."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, unknown
from lampi.explain.episodes import episodes
from lampi.explain.weights import split_name
from lampi.files import StrPath, replacing
from lampi.results.file import SEPARATORS, RecordWriter, writing_records
from lampi.results.result import Result
from lampi.results.wording import jsonable
from lampi.store.thumbnail import Thumbnail

if TYPE_CHECKING:
    from PIL.Image import Image

    from lampi.trace import Trace

Pictures = Callable[[Result], NDArray[np.uint8]]
"""Gives the whole BGR frame that a result is about."""

_TABLES = (*SEPARATORS, ".jsonl")
_PLOTS = (".png", ".svg", ".pdf")
_TICKS_A_SECOND = 90_000
_USUAL_GAP = 0.04


class ExportOptions(TypedDict, total=False):
    frame: int | None
    node: str | None
    events: bool
    plot: bool
    smooth: bool
    most_probable: bool
    features: bool
    json: bool
    pictures: Pictures | None
    progress: Callable[[Iterable[Result]], Iterable[Result]]


def export(trace: "Trace", path: StrPath | None, **options: Unpack[ExportOptions]) -> None:
    for name in options.keys() - ExportOptions.__annotations__.keys():
        raise unknown("option", name, ExportOptions.__annotations__)
    suffix = _checked_suffix(trace, path, options)
    frame, node = options.get("frame"), options.get("node")
    results: Iterable[Result] = trace.smoothed() if options.get("smooth") else trace
    if frame is not None:
        one = trace[frame]
        results = (it for it in results if it.frame == frame) if options.get("smooth") else [one]
    results = options.get("progress", iter)(results)
    if path is not None and suffix not in _TABLES:
        with replacing(path) as scratch:
            if options.get("plot"):
                from lampi.export.plot import plot_beliefs

                plot_beliefs(trace, results, node, scratch)
            elif suffix == ".png":
                next(_annotated(trace, results, options.get("pictures")))[1].save(scratch)
            else:
                _write_video(_annotated(trace, results, options.get("pictures")), scratch)
        return
    records = (
        map(jsonable, episodes(trace.model, results, node))
        if options.get("events")
        else _records(trace, results, options)
    )
    with (
        contextlib.nullcontext(RecordWriter(sys.stdout, None if options.get("json") else ","))
        if path is None
        else writing_records(path) as writer
    ):
        for record in records:
            writer.add(record)


def _checked_suffix(trace: "Trace", path: StrPath | None, options: ExportOptions) -> str:
    suffix = ".csv" if path is None else Path(path).suffix.lower()
    tabular = any(options.get(name) for name in ("events", "most_probable", "features"))
    if tabular and options.get("plot"):
        raise InputError("a plot shows beliefs alone; export events, features and sequences to a table")
    allowed = _PLOTS if options.get("plot") else _TABLES if tabular else (*_TABLES, ".mp4", ".png")
    if suffix not in allowed:
        raise InputError(
            f"give this export a file whose name ends in {', '.join(allowed[:-1])} or {allowed[-1]}"
        )
    if path is not None and Path(path).resolve() == trace.path.resolve():
        raise InputError(f"{path} is the trace itself, and would be overwritten")
    if not trace.span:
        raise InputError(f"{trace.path} has no frames to export")
    if suffix == ".png" and not options.get("plot") and options.get("frame") is None and len(trace.span) > 1:
        raise InputError("a picture shows one frame: name the frame, or ask for a plot")
    return suffix


def _records(trace: "Trace", results: Iterable[Result], options: ExportOptions) -> Iterator[dict[str, Any]]:
    nodes = trace.model.split.nodes
    shown = (
        trace.layout.reported
        if options.get("node") is None
        else [split_name(trace.model, options.get("node"))]
    )
    sequence = trace.most_probable_sequence() if options.get("most_probable") else None
    features = dict.fromkeys(node.feature for node in nodes.values() if node.feature)
    for result in results:
        record = result.as_record()
        record["beliefs"] = {name: trace.layout.belief(result.propagation.beliefs, name) for name in shown}
        if sequence is not None:
            if result.frame not in sequence:  # recorded since the export began
                return
            record["most_probable"] = {name: sequence[result.frame][name] for name in shown}
        if options.get("features"):
            record["features"] = {name: jsonable(result.values.get(name)) for name in features}
        yield record


def _annotated(
    trace: "Trace", results: Iterable[Result], pictures: Pictures | None
) -> Iterator[tuple[float, "Image"]]:
    from lampi.export.annotate import LEAST_WIDTH, annotated

    size = None
    for result in results:
        picture = Thumbnail(pictures(result)) if pictures else trace.thumbnail(result.frame)
        if picture is None:
            raise InputError(f"{trace.path} holds no pictures; give the source that it was made from")
        if size is None:
            height, width = picture.pixels.shape[:2]
            half = max(LEAST_WIDTH / max(width, height), 1) / 2  # encoders need even sides
            size = max(2 * round(width * half), LEAST_WIDTH), max(2 * round(height * half), 2)
        yield result.time, annotated(trace.model, result, picture, size)


def _write_video(images: Iterator[tuple[float, "Image"]], path: Path) -> None:
    """H.264, with the frames' own times between them."""
    import av

    first = next(images)
    tick = Fraction(1, _TICKS_A_SECOND)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast", "crf": "20"})
        stream.width, stream.height = first[1].size
        stream.codec_context.time_base = tick
        clock, before = -_USUAL_GAP, first[0]
        for time, image in itertools.chain([first], images):
            clock += time - before if time - before > 2 * tick else _USUAL_GAP
            before = time
            frame = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
            frame.pts, frame.time_base = round(clock * _TICKS_A_SECOND), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
