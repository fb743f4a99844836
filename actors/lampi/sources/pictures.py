"""Picture files: one, the pages of one, or a folder of them."""

import contextlib
import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import cv2
import natsort
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from lampi.errors import InputError, TooLarge
from lampi.sensing.frame import Frame
from lampi.sources.pixels import MOST_PIXELS, Depth, as_pixels, check_size, pillow_pixels, spread
from lampi.sources.source import Recording, Skipped, Span

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm"}
_MOST_BYTES = 8 * MOST_PIXELS + 2**20
_JPEG_END = b"\xff\xd9"
_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, IndexError, struct.error, cv2.error)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def listed(folder: Path) -> list[Path]:
    """The entries of the folder that are not hidden, in natural order: 1, 2, 10."""
    shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return natsort.natsorted(shown, key=lambda path: path.name, alg=natsort.ns.IGNORECASE | natsort.ns.PATH)


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in listed(folder) if is_picture(path) and not path.is_dir()]


class Pictures(Recording):
    """One frame per file, at `fps` frames per second."""

    def __init__(
        self, name: str, paths: Sequence[Path], span: Span, fps: float, bit_depth: int | None
    ) -> None:
        self._paths, self._fps = paths, fps
        self._indices = span.indices(len(paths), fps)
        self._depth = Depth(bit_depth, self._samples())
        super().__init__(name, span, len(self._indices))

    def _pixels(self, index: int) -> NDArray[Any]:
        return read_picture(self._paths[index])

    def _samples(self) -> Iterator[NDArray[Any]]:
        for index in spread(len(self._paths)):
            with contextlib.suppress(InputError):
                yield self._pixels(index)

    def _frames(self) -> Iterator[Frame | Skipped]:
        for index in self._indices:
            name = self._paths[index].name
            try:
                yield self._depth.frame(self._pixels(index), index=index, time=index / self._fps, source=name)
            except InputError as error:
                yield Skipped(index, name, str(error))


class Pages(Pictures):
    """A single picture file. A TIFF stack or an animation gives one frame per page."""

    def __init__(self, path: Path, span: Span, fps: float, bit_depth: int | None) -> None:
        try:
            with _opened(path) as (self._picture, self._data):
                # The later pictures in a camera's JPEG are previews.
                count = 1 if self._picture.format == "MPO" else getattr(self._picture, "n_frames", 1)
        except InputError as error:
            raise type(error)(f"cannot read {path}: {error}") from None
        super().__init__(path.name, [path] * count, span, fps, bit_depth)

    def _pixels(self, index: int) -> NDArray[Any]:
        if len(self._paths) == 1:
            return super()._pixels(index)
        with _decoding():
            self._picture.seek(index)
            return _decoded(self._picture, self._data)


def read_picture(path: Path) -> NDArray[Any]:
    with _opened(path) as (picture, data):
        return _decoded(picture, data)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise TooLarge(f"its size is over the limit of {MOST_PIXELS:,} pixels") from None
    except _DECODER_ERRORS as error:
        raise InputError(getattr(error, "strerror", None) or f"it is damaged ({error})") from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Image.Image, bytes]]:
    with _decoding():
        if path.stat().st_size > _MOST_BYTES:
            raise TooLarge(f"a picture file may hold at most {_MOST_BYTES // 2**20} MiB")
        if not path.is_file():
            raise InputError("it is not a regular file")
        data = path.read_bytes()
        picture = _identified(data)
        check_size(*picture.size)
        yield picture, data


def _identified(data: bytes) -> Image.Image:
    """Like `Image.open`, but without its warning about a huge picture, which the caller refuses anyway."""
    Image.init()
    for name in _FORMATS:
        open_as, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            if name == "PNG":  # decoding ignores the checksums, and would turn zeroed bytes into black rows
                open_as(io.BytesIO(data), "").verify()
            return open_as(io.BytesIO(data), "")
    raise InputError(f"it is not a picture in a known format ({', '.join(_FORMATS)})")


def _decoded(picture: Any, data: bytes) -> NDArray[Any]:
    check_size(*picture.size)
    if picture.format in ("JPEG", "MPO"):
        _check_jpeg(picture, data)
    pixels = _deep_colour(picture, data)
    if pixels is None:
        pixels = pillow_pixels(picture)
    # Both TIFF decoders turn the picture themselves.
    orientation = None if picture.format == "TIFF" else picture.getexif().get(ExifTags.Base.Orientation)
    return _upright(as_pixels(pixels), orientation)


def _check_jpeg(picture: Any, data: bytes) -> None:
    """Pillow silently fills in what it cannot decode. FFmpeg reports it, and is quick at an eighth size."""
    if data.find(_JPEG_END, picture.fp.tell()) < 0:  # Pillow has read as far as the compressed pixels
        raise ValueError("its end is missing")
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}
    try:
        decoder.decode(av.Packet(data))
    except av.FFmpegError as error:
        # FFmpeg finds no width in a kind of JPEG that it does not support, such as an arithmetic-coded one.
        if isinstance(error, av.InvalidDataError) and decoder.width:
            raise ValueError("part of it cannot be decoded") from None


def _deep_colour(picture: Any, data: bytes) -> NDArray[Any] | None:
    """The pixels of a 16-bit colour picture, or None for any other picture.

    Pillow keeps only the high byte of such pixels, so a picture that uses 10 of the bits would be black.
    """
    if picture.format == "PNG":
        deep = data[24] == 16  # the bit depth in the header
    else:
        deep = picture.format == "TIFF" and 16 in picture.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    if not deep or len(picture.getbands()) == 1:
        return None
    page = picture.tell()
    done, pages = cv2.imdecodemulti(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, None, (page, page + 1)
    )
    if not done:
        raise ValueError("it cannot be decoded")
    return pages[0]


def _upright(pixels: NDArray[Any], orientation: object) -> NDArray[Any]:
    """The picture turned as its EXIF orientation, from 1 to 8, asks."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
