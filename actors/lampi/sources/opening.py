"""Choosing the reader for whatever the user calls a source."""

import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lampi.errors import InputError
from lampi.sensing.frame import Frame
from lampi.sources.arrays import Arrays
from lampi.sources.live import Live, camera_images
from lampi.sources.reading import Reading
from lampi.sources.source import DEFAULT_FPS, Source, Span


def open_source(source: Any, reading: Reading = Reading(), first: int = 0) -> Source:
    """Open a video, folder, picture, camera number, array, or any iterable of arrays, paths or `Frame`s.

    `first` is the frame number at which a resumed run continues.
    """
    span, fps, bit_depth, live = reading.span(first), reading.fps, reading.bit_depth, reading.live
    opened: Source
    if is_camera(source):
        opened, live = Arrays(camera_images(int(source)), span, None, bit_depth, live=True), True
        opened.name = f"camera {source}"
    elif isinstance(source, str | os.PathLike):
        opened = _open_path(Path(source), span, fps, bit_depth)
    else:
        opened = Arrays(_items(source), span, fps, bit_depth, live)
    return Live(opened) if live else opened


def is_camera(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source).isdecimal() and not Path(source).exists()
    return isinstance(source, numbers.Integral)


def _open_path(path: Path, span: Span, fps: float | None, bit_depth: int | None) -> Source:
    from lampi.sources.pictures import Pages, Pictures, is_picture, listed, pictures_in

    if path.is_dir():
        if paths := pictures_in(path):
            return Pictures(path.resolve().name, paths, span, fps or DEFAULT_FPS, bit_depth)
        others = [other.name for other in listed(path)]
        raise InputError(
            f"the folder {path} " + (f"has no pictures; it has {others[0]!r}" if others else "is empty")
        )
    if not path.is_file():
        raise InputError(
            f"cannot read {path}: " + ("not a regular file" if path.exists() else "no such file or folder")
        )
    if is_picture(path):
        return Pages(path, span, fps or DEFAULT_FPS, bit_depth)
    from lampi.sources.video import Video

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
