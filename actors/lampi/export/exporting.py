"""Checking what export was asked for, and choosing its writer."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypedDict, Unpack

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, unknown
from lampi.explain.episodes import Episode
from lampi.explain.hindsight import smoothed
from lampi.explain.object_episodes import episodes_of
from lampi.export.table import frame_records, print_table, write_table
from lampi.files import Inputs, Kind, StrPath, check_output, is_stream, replacing
from lampi.results.file import RESULTS, SEPARATORS, records_kind
from lampi.results.result import Result
from lampi.results.wording import jsonable
from lampi.sources.content import content_digest
from lampi.store.reader import TraceReader
from lampi.store.thumbnail import Thumbnail

Pictures = Callable[[Result], NDArray[np.uint8]]
"""Gives the whole BGR frame that a result is about."""

_TABLES = (*SEPARATORS, ".jsonl")
_PLOTS = (".png", ".svg", ".pdf")
_EVENTS = records_kind("table of events", ",".join(attrs.fields_dict(Episode)) + "(,object)?")
_PLOT, _PICTURE, _VIDEO = map(Kind.marked, ["plot", "exported picture", "exported video"])


class ExportOptions(TypedDict, total=False):
    frame: int | None
    node: str | None
    events: bool
    plot: bool
    smooth: bool
    most_probable: bool
    features: bool
    json: bool
    overwrite: bool
    inputs: Inputs
    pictures: Pictures | None
    progress: Callable[[Iterable[Result]], Iterable[Result]]


def export(trace: TraceReader, path: StrPath | None, **options: Unpack[ExportOptions]) -> None:
    for name in options.keys() - ExportOptions.__annotations__.keys():
        raise unknown("option", name, ExportOptions.__annotations__)
    suffix = _checked_suffix(trace, path, options)
    kind, overwrite = _kind(suffix, options), options.get("overwrite", False)
    if path is not None:
        inputs = [
            trace.path,
            *options.get("inputs", ()),
            path if _was_traced(trace, Path(path), kind) else None,
        ]
        check_output(path, kind, overwrite, inputs)
        folder = Path(path).resolve().parent
        if suffix == ".png" and any(each and Path(each).resolve() == folder for each in inputs):
            raise InputError(
                f"cannot write {path}: it would become a frame of the source; choose another folder"
            )
    frame, node = options.get("frame"), options.get("node")
    results: Iterable[Result] = smoothed(trace) if options.get("smooth") else trace
    if frame is not None:
        one = trace[frame]
        results = (it for it in results if it.frame == frame) if options.get("smooth") else [one]
    results = options.get("progress", iter)(results)
    if path is None or suffix in _TABLES:
        extras = options.get("most_probable", False), options.get("features", False)
        records = (
            map(jsonable, episodes_of(trace, results, node))
            if options.get("events")
            else frame_records(trace, results, node, *extras)
        )
        if path is None:
            print_table(records, options.get("json", False))
        else:
            write_table(records, path, kind, overwrite)
        return
    if kind is _PLOT:  # matplotlib, Pillow and PyAV are slow to import, so they load on use
        from lampi.export.plot import plot_beliefs

        with replacing(path, kind, overwrite) as file:
            plot_beliefs(trace, results, node, file, suffix, kind.mark)
        return
    from lampi.export.frames import annotated_frames

    images = annotated_frames(trace.model, _with_pictures(trace, results, options.get("pictures")))
    if kind is _PICTURE:
        from lampi.export.picture import write_picture

        write_picture(next(images)[1], path, kind, overwrite)
    else:
        from lampi.export.video import write_video

        with replacing(path, kind, overwrite) as file:
            write_video(images, file, kind.mark)


def _kind(suffix: str, options: ExportOptions) -> Kind:
    if suffix in _TABLES:
        return _EVENTS if options.get("events") else RESULTS
    return _PLOT if options.get("plot") else _PICTURE if suffix == ".png" else _VIDEO


def _was_traced(trace: TraceReader, path: Path, kind: Kind) -> bool:
    """Whether the run read this file. A trace holds no paths, so this goes by the content and the name."""
    if not path.is_file() or kind in (RESULTS, _EVENTS):
        return False
    real, digest = path.resolve(), trace.identity.get("source")
    is_named = trace.has_source(real.name)
    if is_named and not kind.matches(path):
        return True
    return bool(digest) and (
        digest == content_digest(real) or (is_named and digest == content_digest(real.parent))
    )


def _with_pictures(
    trace: TraceReader, results: Iterable[Result], pictures: Pictures | None
) -> Iterator[tuple[Result, Thumbnail]]:
    from lampi.export.annotate import plain_ground

    for result in results:
        picture = Thumbnail(pictures(result)) if pictures else trace.thumbnail(result.frame)
        if (picture := picture or plain_ground(result)) is None:
            raise InputError(f"{trace.path} holds no pictures; give the source that it was made from")
        yield result, picture


def _checked_suffix(trace: TraceReader, path: StrPath | None, options: ExportOptions) -> str:
    suffix = ".csv" if path is None else Path(path).suffix.lower() or ".jsonl" * is_stream(path)
    tabular = any(options.get(name) for name in ("events", "most_probable", "features"))
    if tabular and options.get("plot"):
        raise InputError("a plot shows beliefs alone; export events, features and sequences to a table")
    allowed = _PLOTS if options.get("plot") else _TABLES if tabular else (*_TABLES, ".mp4", ".png")
    if suffix not in allowed or (suffix == ".mp4" and path and is_stream(path)):
        raise InputError(
            f"give this export a file whose name ends in {', '.join(allowed[:-1])} or {allowed[-1]}"
        )
    if not trace.span:
        raise InputError(f"{trace.path} has no frames to export")
    if suffix == ".png" and not options.get("plot") and options.get("frame") is None and len(trace.span) > 1:
        raise InputError("a picture shows one frame: name the frame, or ask for a plot")
    return suffix
