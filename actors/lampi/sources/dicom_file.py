"""The pixels and times in one DICOM file, through pydicom.

Only tags about the pixels and their order are used, so no tag about the patient can reach a trace.
pydicom's messages may quote the file, so they are not passed on.
"""

import bisect
import contextlib
import functools
import io
import itertools
import math
import os
from collections.abc import Iterator, MutableSequence, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import encaps, uid
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from lampi.errors import InputError
from lampi.sources.pictures import check_jpeg
from lampi.sources.pixels import as_pixels, check_size, eight_bit, square_pixels

_FRAME_TIME = 0x00181063


@contextlib.contextmanager
def _failing_as(problem: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pydicom and its decoders raise errors of every kind
        raise InputError(getattr(error, "strerror", None) or problem) from None


class DicomFile:
    """Reads the header at once, and each frame when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _failing_as("its DICOM header is damaged"), path.open("rb") as file:
            self._tags: Any = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            self._syntax = uid.UID(self._tags.file_meta.get("TransferSyntaxUID") or "")
            # The file is now at the pixels' own tag. Its length comes next, or its type and then its length.
            start, kind = file.tell(), file.read(6)[4:]
            self._start = start + (12 if kind in (b"OB", b"OW", b"UN") else 8)
            self._pixel_type = "OW" if kind == b"OW" else "OB"  # words or bytes
            self.count = int(self._number("NumberOfFrames") or 1) if "Rows" in self._tags else 0
            self.place = self._number("SeriesNumber"), self._number("InstanceNumber")
        self.holds_video = self._syntax in uid.MPEGTransferSyntaxes

    def _numbers(self, tag: str) -> list[float]:
        """The values of a tag, or none if it is absent, empty or malformed."""
        try:
            value = self._tags.get(tag)
            numbers = list(map(float, value if isinstance(value, MutableSequence) else [value]))
        except (TypeError, ValueError):
            return []
        return numbers if all(map(math.isfinite, numbers)) else []

    def _number(self, tag: str) -> float:
        return (self._numbers(tag) or [0.0])[0]

    def check(self) -> None:
        """Raise InputError if no frame could be read."""
        if not 0 < self.count < self.path.stat().st_size:
            raise InputError("it has no pictures, or its DICOM header is damaged")
        check_size(int(self._number("Columns")), int(self._number("Rows")))
        with _failing_as("its DICOM transfer syntax is missing, or is not one that pydicom knows"):
            if not (self.holds_video or get_decoder(self._syntax).is_available):
                needed = "; or ".join(get_decoder(self._syntax).missing_dependencies)
                raise InputError(f"it is compressed as {self._syntax.name}, which needs a plugin: {needed}")

    @property
    def times(self) -> list[float] | None:
        """Each frame's time in seconds, if the file states them."""
        steps, period = self._numbers("FrameTimeVector"), self._number("FrameTime")
        is_even = period > 0 and self._number("FrameIncrementPointer") == _FRAME_TIME
        if len(steps) == self.count and min(steps) >= 0 and any(steps[1:]) and not is_even:
            return [time / 1000 for time in itertools.accumulate(steps[1:], initial=0.0)]
        rate = (
            1000 / period
            if period > 0
            else self._number("CineRate") or self._number("RecommendedDisplayFrameRate")
        )
        return [index / rate for index in range(self.count)] if rate > 0 else None

    def pixels(self, index: int, bit_depth: int | None = None) -> NDArray[Any]:
        """One frame as a viewer shows it, in grey or BGR."""
        self.check()
        with _failing_as("the frame is damaged or missing, or pydicom cannot decode it"):
            pixels = self._shown(self._stored(index), bit_depth)
        for tag in ("PixelAspectRatio", "PixelSpacing", "ImagerPixelSpacing"):
            if len(sides := self._numbers(tag)) == 2 and min(sides) > 0:
                return as_pixels(square_pixels(pixels, sides[1] / sides[0]))  # the height comes first
        return as_pixels(pixels)

    def _stored(self, index: int) -> NDArray[Any]:
        decoder, options = get_decoder(self._syntax), as_pixel_options(self._tags, pixel_keyword="PixelData")
        if self._syntax.is_deflated:
            return decoder.as_array(self._inflated, index=index)[0]
        with self.path.open("rb") as file:
            file.seek(self._start)
            if not self._syntax.is_encapsulated:
                return decoder.as_array(file, index=index, pixel_vr=self._pixel_type, **options)[0]
            if len(self._fragments) == self.count:  # pydicom would search from the start for each frame
                start, length = self._fragments[index]
                file.seek(start)
                data = file.read(length)
            else:
                data = encaps.get_frame(file, index, number_of_frames=self.count)
        if self._syntax == uid.JPEGBaseline8Bit:
            check_jpeg(data)
        options.pop("extended_offsets", None)
        options["number_of_frames"] = 1
        return decoder.as_array(encaps.encapsulate([data]), index=0, **options)[0]

    @functools.cached_property
    def _inflated(self) -> Any:
        return pydicom.dcmread(self.path)

    @functools.cached_property
    def _fragments(self) -> list[tuple[int, int]]:
        """The start and length in the file of each piece of the compressed pixels."""
        found = []
        with self.path.open("rb") as file:
            file.seek(self._start)
            encaps.parse_basic_offsets(file)
            for offset in encaps.parse_fragments(file)[1]:
                file.seek(offset + 4)
                found.append((offset + 8, int.from_bytes(file.read(4), "little")))
        return found

    def _shown(self, pixels: NDArray[Any], bit_depth: int | None) -> NDArray[Any]:
        """pydicom has already turned YBR into RGB."""
        kind, bits = self._tags.PhotometricInterpretation, bit_depth or self._tags.BitsStored
        if kind == "PALETTE COLOR":
            return self._palette[pixels]
        centre, width = self._number("WindowCenter"), self._number("WindowWidth")
        if pixels.ndim == 2 and bits > 8 and width > 1 and not bit_depth:
            values = pixels * (self._number("RescaleSlope") or 1.0) + self._number("RescaleIntercept")
            pixels, bits = eight_bit(((values - centre + 0.5) / (width - 1) + 0.5).clip(0, 1), 1), 8
        elif bits < 8:
            pixels = pixels.astype(np.uint16)  # bytes would not be scaled
        if kind == "MONOCHROME1":
            return 255 - eight_bit(pixels, bits)
        pixels = pixels[..., ::-1] if pixels.ndim == 3 else pixels
        # Writers often state 16 bits and use fewer, so that case is left to the sampling of the source.
        return pixels if bits == 16 else eight_bit(pixels, bits)

    @functools.cached_property
    def _palette(self) -> NDArray[Any]:
        colours = apply_color_lut(np.arange(2**self._tags.BitsStored, dtype=np.uint16), self._tags)[:, 2::-1]
        return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)

    def video(self) -> io.RawIOBase:
        """The video inside, as a file of its own."""
        with _failing_as("its DICOM pixel data is damaged"):
            return _Pieces(self.path, self._fragments)


class _Pieces(io.RawIOBase):
    """Pieces of a file, read as if they were joined. A long video would not fit in memory."""

    def __init__(self, path: Path, pieces: Sequence[tuple[int, int]]) -> None:
        self._path, self._pieces, self._at = path, pieces, 0
        self._ends = list(itertools.accumulate(length for _, length in pieces))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._ends[-1] if self._ends else 0)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        piece = bisect.bisect_right(self._ends, self._at)
        if piece == len(self._pieces):
            return b""
        left = self._ends[piece] - self._at
        with self._path.open("rb") as file:
            file.seek(sum(self._pieces[piece]) - left)
            data = file.read(left if size < 0 else min(size, left))
        self._at += len(data)
        return data
