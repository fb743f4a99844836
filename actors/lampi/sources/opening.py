"""Choosing the reader for whatever the user calls a source."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lampi.errors import InputError
from lampi.model.model import Model
from lampi.sensing.frame import Frame
from lampi.sources.addresses import is_live
from lampi.sources.arrays import Arrays
from lampi.sources.box_files import is_box_source
from lampi.sources.live import Live
from lampi.sources.mot_folder import is_mot_folder, truth_in
from lampi.sources.reading import Reading
from lampi.sources.recorded import TraceSource, footage_in_trace
from lampi.sources.source import DEFAULT_FPS, Source, Span
from lampi.store.writer import TRACE
from lampi.tables.columns import is_table
from lampi.tables.file_names import Footage
from lampi.tables.kinds import is_table_file


def is_table_source(source: Any) -> bool:
    """Whether it is a table with a row for each frame."""
    if isinstance(source, str | os.PathLike):
        return is_table_file(source) and not is_box_source(source)
    return is_table(source)


def is_trace_source(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isfile(source) and TRACE.matches(Path(source))  # noqa: PTH113


def has_own_times(source: Any) -> bool:
    """Whether it is a sequence of boxes, whose frames follow one another even if it is a folder."""
    return is_box_source(source)


def has_truth(source: Any, reading: Reading = Reading()) -> bool:
    """Whether its frames come with their true boxes, when `Reading.truth` asks for them."""
    return bool(reading.truth_file or (is_mot_folder(source) and truth_in(Path(source))))


def open_source(
    source: Any, reading: Reading = Reading(), first: int = 0, model: Model | None = None
) -> Source:
    """Open a video, folder, picture, camera, stream, array, or an iterable of arrays, paths or `Frame`s.

    `first` is the frame number at which a resumed run continues. With a `model`, a table is a source too.
    """
    span, bit_depth, live = reading.span(first), reading.bit_depth, reading.live
    names_boxes = bool(reading.detections or reading.truth_file)

    def open_frames(footage: Any, span: Span, fps: float | None) -> Source:
        if isinstance(footage, str | os.PathLike):
            return _open_path(Path(footage), span, fps, bit_depth)
        return Arrays(_items(footage), span, fps, bit_depth, live)

    opened: Source
    if (reading.size or reading.kinds) and not (names_boxes or is_box_source(source)):
        raise InputError("`size` and `kinds` are about files of boxes, but the source is not one")
    if names_boxes and (is_table_source(source) or is_live(source)):
        raise InputError("a file of boxes goes with a video or pictures, and not with a table or a camera")
    if is_table_source(source):
        if model is None:
            raise InputError("a table has no pictures; to learn from it or to score it, give it as the cases")
        from lampi.sources.table import TableSource

        opened = TableSource(source, model, reading, first)
    elif reading.time or reading.sequence or reading.without:
        raise InputError("`time`, `sequence` and `without` name columns, but the source is not a table")
    elif is_live(source):
        from lampi.sources.feeds import Feed

        opened, live = Feed(source, span, bit_depth), True
    elif names_boxes or is_box_source(source):
        from lampi.sources.detections.opening import open_with_boxes

        opened = open_with_boxes(source, reading, span, open_frames)
    else:
        opened = open_frames(source, span, reading.fps)
    return Live(opened) if live else opened


def footage_of(source: Any, fps: float | None) -> Footage:
    """Find out what a table of labels or evidence needs to know about a whole source."""
    if not isinstance(source, str | os.PathLike) or is_live(source) or is_table_source(source):
        count = len(source) if isinstance(source, list | np.ndarray) else None
        is_timed = isinstance(source, list) and any(isinstance(each, Frame) for each in source[:1])
        return Footage(None, fps, count, count / (fps or DEFAULT_FPS) if count and not is_timed else None)
    if is_trace_source(source):
        return footage_in_trace(Path(source))
    with contextlib.closing(open_source(source, Reading(fps=fps))) as whole:
        last_time = whole.length / whole.rate if whole.length and whole.rate else None
        return Footage(Path(source), whole.rate, whole.length, last_time)


def _open_path(path: Path, span: Span, fps: float | None, bit_depth: int | None) -> Source:
    # The decoders are imported here, so that a run on arrays does not wait for them to load.
    from lampi.sources.dicom import is_dicom, open_dicom, require_pydicom
    from lampi.sources.folders import Folder, listed, pictures_in, sources_in
    from lampi.sources.pictures import Pages, is_picture
    from lampi.sources.video import Video

    if path.is_dir():
        if paths := pictures_in(path):
            if (first := sources_in([path])[0]) != path:
                raise InputError(
                    f"the folder {path} holds sources such as {first.name!r}; name one, or use run_archive"
                )
            return Folder(path.resolve().name, paths, span, fps or DEFAULT_FPS, bit_depth)
        others = listed(path)
        if any(map(is_dicom, others)):
            require_pydicom()
        problem = f"has no pictures; it has {others[0].name!r}" if others else "is empty"
        raise InputError(f"the folder {path} {problem}")
    if not path.is_file():
        raise InputError(
            f"cannot read {path}: " + ("not a regular file" if path.exists() else "no such file or folder")
        )
    if is_trace_source(path):
        return TraceSource(path, span, fps)
    if is_dicom(path):
        return open_dicom(path, span, fps, bit_depth)
    if is_picture(path):
        return Pages(path, span, fps or DEFAULT_FPS, bit_depth)
    return Video(path, span, fps, bit_depth)


def _items(source: Any) -> Iterable[Any]:
    if isinstance(source, Frame) or hasattr(source, "getbands"):
        return [source]
    if isinstance(source, np.ndarray) and source.dtype != object:
        is_stack = source.ndim == 4 or (source.ndim == 3 and source.shape[2] > 4)
        return source if is_stack else [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes | Mapping):
        raise InputError(f"a source is a path, a camera number, or arrays of pixels, got {source!r:.60}")
    return source
