"""Picture files, and sources whose frames can be read in any order."""

import abc
import contextlib
import io
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin
from PIL.JpegImagePlugin import JpegImageFile

from lampi.errors import InputError, TooLarge, about
from lampi.sensing.frame import Frame
from lampi.sources.pixels import MOST_PIXELS, Depth, as_pixels, check_size, pillow_pixels, spread
from lampi.sources.source import Recording, Skipped, Span

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".pgm", ".ppm"}
_MOST_BYTES = 8 * MOST_PIXELS + 2**20
_Tag = ExifTags.Base
_WHITE_IS_ZERO, _REDUCED, _REDUCED_OR_MASK = 0, 2, 0b101  # values of TIFF tags
_JPEG_END = b"\xff\xd9"
_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, IndexError, struct.error, cv2.error)

# Pillow opens a 16-bit TIFF in which white is zero only if it is little-endian. This adds big-endian.
TiffImagePlugin.OPEN_INFO.setdefault((b"MM", _WHITE_IS_ZERO, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


class Pictures(Recording):
    """Frames that are read one by one, at `fps` frames per second. `paths` has the file of each frame."""

    def __init__(
        self, name: str, paths: Sequence[Path], span: Span, fps: float, bit_depth: int | None
    ) -> None:
        span = span.at_rate(fps)
        self._paths, self._fps = paths, fps
        self._indices = [index for index in range(len(paths)) if span.takes(index, self._time(index))]
        self._depth = Depth(bit_depth, self._samples())
        super().__init__(name, span, len(self._indices))

    @abc.abstractmethod
    def _pixels(self, index: int) -> NDArray[Any]: ...

    def _time(self, index: int) -> float:
        return index / self._fps

    def _samples(self) -> Iterator[NDArray[Any]]:
        for index in spread(len(self._paths)):
            with contextlib.suppress(InputError):
                yield self._pixels(index)

    def _frames(self) -> Iterator[Frame | Skipped]:
        for index in self._indices:
            name = self._paths[index].name
            try:
                yield self._depth.frame(self._pixels(index), index=index, time=self._time(index), source=name)
            except InputError as error:
                yield Skipped(index, name, str(error))


class Pages(Pictures):
    """A single picture file. A TIFF stack or an animation gives one frame per page."""

    def __init__(self, path: Path, span: Span, fps: float, bit_depth: int | None) -> None:
        with about(f"cannot read {path}"), _opened(path) as (self._picture, self._data):
            self._pages = _pages(self._picture)
        super().__init__(path.name, [path] * len(self._pages), span, fps, bit_depth)

    def _pixels(self, index: int) -> NDArray[Any]:
        with _decoding():
            return _decoded(self._picture, self._data, self._pages[index])


def read_picture(path: Path) -> NDArray[Any]:
    with _opened(path) as (picture, data):
        return _decoded(picture, data, _pages(picture)[0])


def _pages(picture: Any) -> Sequence[int]:
    """The pages that are frames, and not previews of one."""
    if picture.format == "MPO":  # the later pictures in a camera's JPEG are previews
        return [0]
    pages = range(getattr(picture, "n_frames", 1))
    if picture.format != "TIFF":
        return pages
    whole = []
    for page in pages:
        picture.seek(page)
        tags = picture.tag_v2
        if not (
            tags.get(_Tag.NewSubfileType, 0) & _REDUCED_OR_MASK or tags.get(_Tag.SubfileType) == _REDUCED
        ):
            whole.append(page)
    return whole or pages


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


def _decoded(picture: Any, data: bytes, page: int) -> NDArray[Any]:
    picture.seek(page)
    check_size(*picture.size)
    if picture.format in ("JPEG", "MPO"):
        check_jpeg(data)
    pixels = _deep_pixels(picture, data)
    if pixels is None:
        pixels = pillow_pixels(picture)
    if picture.format == "TIFF" and picture.tag_v2.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        pixels = ~pixels if picture.mode.startswith("I;16") else pixels  # Pillow inverts only up to 8 bits
    if picture.format == "BMP" and pixels.shape[2] == 4 and not pixels[..., 3].any():
        pixels = pixels[..., :3]  # the fourth byte is only padding
    # Both TIFF decoders turn the picture themselves.
    orientation = None if picture.format == "TIFF" else picture.getexif().get(_Tag.Orientation)
    return _upright(as_pixels(pixels), orientation)


def check_jpeg(data: bytes) -> None:
    """Pillow silently fills in what it cannot decode. FFmpeg reports it, and is quick at an eighth size."""
    header = io.BytesIO(data)
    JpegImageFile(header)  # reads as far as the compressed pixels, past any thumbnail with an end of its own
    if data.find(_JPEG_END, header.tell()) < 0:
        raise ValueError("its end is missing")
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}
    try:
        decoder.decode(av.Packet(data))
    except av.FFmpegError as error:
        # FFmpeg finds no width in a kind of JPEG that it does not support, such as an arithmetic-coded one.
        if isinstance(error, av.InvalidDataError) and decoder.width:
            raise ValueError("part of it cannot be decoded") from None


def _deep_pixels(picture: Any, data: bytes) -> NDArray[Any] | None:
    """The pixels of a 16-bit colour picture or a deep PPM or PGM, or None for any other picture.

    Pillow keeps only the high byte of such pixels, so a picture that uses 10 of the bits would be black.
    """
    white, is_colour = 65535, len(picture.getbands()) > 1
    if picture.format == "PNG":
        deep = is_colour and data[24] == 16  # the bit depth in the header
    elif picture.format == "PPM" and picture.mode in ("RGB", "I"):
        white = int(re.sub(rb"#[^\r\n]*", b"", data[:65536]).split(None, 4)[3])  # it follows the size
        deep = white > 255
    else:
        deep = is_colour and picture.format == "TIFF" and 16 in picture.tag_v2.get(_Tag.BitsPerSample, ())
    if not deep:
        return None
    page = picture.tell()
    done, pages = cv2.imdecodemulti(
        np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, None, (page, page + 1)
    )
    if not done:
        raise ValueError("it cannot be decoded")
    return pages[0] if white == 65535 else cv2.convertScaleAbs(pages[0], alpha=255 / white)


def _upright(pixels: NDArray[Any], orientation: object) -> NDArray[Any]:
    """The picture turned as its EXIF orientation, from 1 to 8, asks."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
