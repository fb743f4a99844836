"""DICOM files as sources. Reading them needs pydicom, which is optional."""

import contextlib
import importlib.util
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from lampi.errors import InputError, about
from lampi.sources.pictures import Pictures
from lampi.sources.source import DEFAULT_FPS, Source, Span
from lampi.sources.video import Video, open_file

if TYPE_CHECKING:
    from lampi.sources.dicom_file import DicomFile

_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")  # how a file with no preamble starts


def is_dicom(path: Path) -> bool:
    """By suffix or by content, since archives often store DICOM files with no suffix."""
    if path.suffix.lower() in (".dcm", ".dicom"):
        return True
    head = b""
    if path.is_file():
        with contextlib.suppress(OSError), path.open("rb") as file:
            head = file.read(132)
    return head[128:] == b"DICM" or (head[:2] in _FIRST_GROUPS and head[3:4] == b"\0")


def frames_in(path: Path) -> float:
    """0 for a report or an index. A file that cannot be read counts as a video, and fails when it is run."""
    try:
        return _opened(path).count
    except InputError:
        return math.inf


def place_in_series(path: Path) -> tuple[float, float]:
    return _opened(path).place


def read_frame(path: Path) -> NDArray[Any]:
    """The pixels of a file with one frame."""
    file = _opened(path)
    if file.count != 1:
        raise InputError(f"it has {file.count} frames; give it as a source of its own")
    return file.pixels(0)


def open_dicom(path: Path, span: Span, fps: float | None, bit_depth: int | None) -> Source:
    with about(f"cannot read {path}"):
        file = _opened(path)
        file.check()
    return (_EmbeddedVideo if file.holds_video else _Frames)(file, span, fps, bit_depth)


def require_pydicom() -> None:
    if not importlib.util.find_spec("pydicom"):
        raise InputError('DICOM files need pydicom; install it, or install lampi with the extra "dicom"')


def _opened(path: Path) -> "DicomFile":
    require_pydicom()
    from lampi.sources.dicom_file import DicomFile

    return DicomFile(path)


class _Frames(Pictures):
    """Frames that are stored one by one: raw, or compressed as JPEG, JPEG 2000 or RLE."""

    def __init__(self, file: "DicomFile", span: Span, fps: float | None, bit_depth: int | None) -> None:
        self._file, self._bit_depth = file, bit_depth
        self._times = None if fps else file.times
        super().__init__(file.path.name, [file.path] * file.count, span, fps or DEFAULT_FPS, bit_depth)

    def _time(self, index: int) -> float:
        return self._times[index] if self._times else super()._time(index)

    def _pixels(self, index: int) -> NDArray[Any]:
        return self._file.pixels(index, self._bit_depth)


class _EmbeddedVideo(Video):
    """An MPEG-2, H.264 or H.265 video in a DICOM file."""

    def __init__(self, file: "DicomFile", span: Span, fps: float | None, bit_depth: int | None) -> None:
        self._file = file
        self._times = None if fps else file.times
        super().__init__(file.path, span, fps, bit_depth)
        self._duration = self._duration or file.count / self._rate  # a bare stream states no length

    def _container(self) -> Any:
        return open_file(self._file.video())

    def _time(self, index: int, time: float) -> float:
        if not self._times:
            return super()._time(index, time)
        last = min(index, len(self._times) - 1)  # the header may count too few frames
        return self._times[last] + (index - last) / self._rate
