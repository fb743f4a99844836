"""Checking what export was asked for, and choosing its writer."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, unknown
from lampi.explain.episodes import episodes
from lampi.explain.hindsight import smoothed
from lampi.export.table import frame_records, write_table
from lampi.files import StrPath, replacing
from lampi.results.file import SEPARATORS
from lampi.results.result import Result
from lampi.results.wording import jsonable
from lampi.store.reader import TraceReader
from lampi.store.thumbnail import Thumbnail

Pictures = Callable[[Result], NDArray[np.uint8]]
"""Gives the whole BGR frame that a result is about."""

_TABLES = (*SEPARATORS, ".jsonl")
_PLOTS = (".png", ".svg", ".pdf")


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


def export(trace: TraceReader, path: StrPath | None, **options: Unpack[ExportOptions]) -> None:
    for name in options.keys() - ExportOptions.__annotations__.keys():
        raise unknown("option", name, ExportOptions.__annotations__)
    suffix = _checked_suffix(trace, path, options)
    frame, node = options.get("frame"), options.get("node")
    results: Iterable[Result] = smoothed(trace) if options.get("smooth") else trace
    if frame is not None:
        one = trace[frame]
        results = (it for it in results if it.frame == frame) if options.get("smooth") else [one]
    results = options.get("progress", iter)(results)
    if path is None or suffix in _TABLES:
        extras = options.get("most_probable", False), options.get("features", False)
        records = (
            map(jsonable, episodes(trace.layout, results, node))
            if options.get("events")
            else frame_records(trace, results, node, *extras)
        )
        write_table(records, path, options.get("json", False))
        return
    with replacing(path) as scratch:  # matplotlib, Pillow and PyAV are slow to import, so they load on use
        if options.get("plot"):
            from lampi.export.plot import plot_beliefs

            plot_beliefs(trace, results, node, scratch)
            return
        from lampi.export.annotate import annotated_frames

        images = annotated_frames(trace.model, _with_pictures(trace, results, options.get("pictures")))
        if suffix == ".png":
            next(images)[1].save(scratch)
        else:
            from lampi.export.video import write_video

            write_video(images, scratch)


def _with_pictures(
    trace: TraceReader, results: Iterable[Result], pictures: Pictures | None
) -> Iterator[tuple[Result, Thumbnail]]:
    for result in results:
        picture = Thumbnail(pictures(result)) if pictures else trace.thumbnail(result.frame)
        if picture is None:
            raise InputError(f"{trace.path} holds no pictures; give the source that it was made from")
        yield result, picture


def _checked_suffix(trace: TraceReader, path: StrPath | None, options: ExportOptions) -> str:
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
