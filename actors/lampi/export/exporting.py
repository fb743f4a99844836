"""Checking what export was asked for, and choosing its writer."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import attrs

from lampi.errors import InputError, unknown
from lampi.explain.episodes import Episode
from lampi.export.selection import Pictures, Progress, Selection
from lampi.export.table import frame_records, print_table, write_table
from lampi.export.tracks import TRACKS, write_tracks
from lampi.files import Inputs, Kind, StrPath, check_output, is_stream, replacing
from lampi.results.file import RESULTS, SEPARATORS, records_kind
from lampi.results.wording import jsonable
from lampi.sources.content import content_digest, paths_of
from lampi.store.reader import TraceReader

_TABLES = (*SEPARATORS, ".jsonl")
_PLOTS = (".png", ".svg", ".pdf")
_EVENTS = records_kind("table of events", ",".join(attrs.fields_dict(Episode)) + "(,object)?")
_PLOT, _PICTURE, _VIDEO, _REPORT = map(Kind.marked, ["plot", "exported picture", "exported video", "report"])
_OTHERS = {".html": _REPORT, ".mp4": _VIDEO, ".png": _PICTURE, ".txt": TRACKS}


class ExportOptions(TypedDict, total=False):
    frame: int | Sequence[int] | None
    start: int | str | None
    end: int | str | None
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
    progress: Progress


def export(trace: TraceReader, path: StrPath | None, **options: Unpack[ExportOptions]) -> None:
    for name in options.keys() - ExportOptions.__annotations__.keys():
        raise unknown("option", name, ExportOptions.__annotations__)
    suffix = _checked_suffix(path, options)
    kind, overwrite = _kind(suffix, options), options.get("overwrite", False)
    _check_trace(trace, kind, suffix, options)
    selection, chosen = _selected(trace, kind, options)
    if path is not None:
        _check_path(trace, Path(path), kind, options)
    node, pictures = options.get("node"), options.get("pictures")
    if path is None or suffix in _TABLES:
        extras = options.get("most_probable", False), options.get("features", False)
        records = (
            map(jsonable, selection.episodes(node))
            if options.get("events")
            else frame_records(trace, selection.results(), node, *extras)
        )
        if path is None:
            print_table(records, options.get("json", False))
        else:
            write_table(records, path, kind, overwrite)
    elif kind is _PICTURE:  # matplotlib, Pillow and PyAV are slow to import, so they load on use
        from lampi.export.frames import annotated_frames
        from lampi.export.picture import write_picture

        write_picture(next(annotated_frames(trace, selection.results(), pictures))[1], path, kind, overwrite)
    else:
        with replacing(path, kind, overwrite) as file:
            if kind is TRACKS:
                write_tracks(selection.results(), file)
            elif kind is _PLOT:
                from lampi.export.plot import plot_beliefs

                plot_beliefs(trace, selection.results(), node, file, suffix, kind.mark)
            elif kind is _REPORT:
                from lampi.export.report.page import report_page

                file.write(report_page(selection, chosen, node, pictures, kind.mark))
            else:
                from lampi.export.frames import annotated_frames
                from lampi.export.video import write_video

                write_video(annotated_frames(trace, selection.results(), pictures), file, kind.mark)


def _checked_suffix(path: StrPath | None, options: ExportOptions) -> str:
    if path is None:
        suffix = ".jsonl" if options.get("json") else ".csv"
    else:
        suffix = Path(path).suffix.lower() or ".jsonl" * is_stream(path)
    tabular = any(options.get(name) for name in ("events", "most_probable", "features"))
    if tabular and options.get("plot"):
        raise InputError("a plot shows beliefs alone; export events, features and sequences to a table")
    allowed = _PLOTS if options.get("plot") else _TABLES if tabular else (*_TABLES, *_OTHERS)
    if suffix not in allowed or (suffix == ".mp4" and path and is_stream(path)):
        raise InputError(
            f"give this export a file whose name ends in {', '.join(allowed[:-1])} or {allowed[-1]}"
        )
    return suffix


def _kind(suffix: str, options: ExportOptions) -> Kind:
    if suffix in _TABLES:
        return _EVENTS if options.get("events") else RESULTS
    return _PLOT if options.get("plot") else _OTHERS[suffix]


def _check_trace(trace: TraceReader, kind: Kind, suffix: str, options: ExportOptions) -> None:
    if not trace.span:
        raise InputError(f"{trace.path} has no frames to export")
    if kind is TRACKS and not trace.model.objects:
        raise InputError(f".txt is MOTChallenge text, but {trace.path} is of a run that tracked no objects")
    if kind is _REPORT and options.get("smooth"):
        raise InputError("a report gives the reasons that the run had at the time, so it cannot be smoothed")
    is_row_per_object = trace.model.objects and trace.object_id is None and suffix in SEPARATORS
    if options.get("most_probable") and is_row_per_object:
        raise InputError("each object has a most probable sequence of its own; name one with --object")


def _selected(trace: TraceReader, kind: Kind, options: ExportOptions) -> tuple[Selection, list[int]]:
    """The frames to export, and those that were named. Naming some does not narrow a report."""
    selection, given = (
        Selection.between(trace, options.get("start"), options.get("end")),
        options.get("frame"),
    )
    chosen = selection.checked([] if given is None else given if isinstance(given, Sequence) else [given])
    frames = chosen if chosen and kind is not _REPORT else selection.frames
    if kind is _PICTURE and len(frames) > 1:
        raise InputError("a picture shows one frame: name the frame, or ask for a plot")
    progress = options.get("progress", selection.progress)
    return Selection(trace, frames, options.get("smooth", False), progress), chosen


def _check_path(trace: TraceReader, path: Path, kind: Kind, options: ExportOptions) -> None:
    inputs = [trace.path, *options.get("inputs", ()), path if _was_traced(trace, path, kind) else None]
    check_output(path, kind, options.get("overwrite", False), inputs)
    folder = path.resolve().parent
    if path.suffix.lower() == ".png" and any(each and Path(each).resolve() == folder for each in inputs):
        raise InputError(f"cannot write {path}: it would become a frame of the source; choose another folder")


def _was_traced(trace: TraceReader, path: Path, kind: Kind) -> bool:
    """Whether the run read this file. A trace holds no paths, so this goes by the content and the name."""
    if not path.is_file() or kind in (RESULTS, _EVENTS):
        return False
    real, digest = path.resolve(), trace.identity.get("source")
    is_named = trace.has_source(real.name)
    if is_named and not kind.matches(path):
        return True
    # Pictures lie in the folder that was traced, and MOTChallenge's detections and truth one level down.
    folders = [real.parent] * is_named + [it for it in real.parents[:2] if trace.has_source(it.name)]
    sources = [real, *(it for it in folders if real in paths_of(it))]
    return bool(digest) and digest in map(content_digest, sources)
