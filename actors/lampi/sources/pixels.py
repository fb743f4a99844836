"""Turning arrays of any bit depth and number of channels into frames."""

import math
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from lampi.errors import InputError, TooLarge
from lampi.sensing.frame import Frame

MOST_PIXELS = 2**26  # twice an 8K frame

_DEPTHS = (8, 10, 12, 14, 16)
MOST_SAMPLED = 64
_OPAQUE = 128


def check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise TooLarge(f"its size, {width}x{height}, is over the limit of {MOST_PIXELS:,} pixels")


def to_frame(array: ArrayLike, bit_depth: int | None = None, **fields: Any) -> Frame:
    """Make a frame of grey or BGR pixels, with or without alpha, in which white is `2**bit_depth - 1`.

    By default the depth is the least that holds the pixels. A Pillow image is taken as it looks.
    """
    pixels = as_pixels(array)
    if pixels.shape[2] in (2, 4):
        opaque = eight_bit(pixels[..., -1:], None)[..., 0] >= _OPAQUE
        if not opaque.all():
            # What lies under transparent pixels is arbitrary, and must not reach plugins.
            return Frame(eight_bit(pixels[..., :-1], bit_depth) * opaque[..., None], visible=opaque, **fields)
        pixels = pixels[..., :-1]
    return Frame(eight_bit(pixels, bit_depth), **fields)


def as_pixels(array: Any) -> NDArray[Any]:
    """Check the array, and give it the shape (rows, columns, channels), with one to four channels."""
    if hasattr(array, "getbands"):
        array = pillow_pixels(array)
    try:
        pixels = np.asarray(array)
    except ValueError as error:
        raise InputError(f"expected an array of pixels: {error}") from None
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.dtype.kind not in "biuf" or pixels.ndim != 3 or not pixels.size or pixels.shape[2] > 4:
        got = f"{pixels.dtype} with shape {np.shape(array)}" if pixels.ndim else type(array).__name__
        raise InputError(f"expected pixels as (rows, columns) or (rows, columns, channels), got {got}")
    check_size(pixels.shape[1], pixels.shape[0])
    return pixels


def pillow_pixels(picture: Any) -> NDArray[Any]:
    """A Pillow image as BGR, BGRA, or grey at its own depth."""
    if picture.mode.startswith(("I", "F")):
        return np.array(picture)
    if picture.has_transparency_data:
        return cv2.cvtColor(np.asarray(picture.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    coloured = picture if picture.mode == "RGB" else picture.convert("RGB")
    return cv2.cvtColor(np.asarray(coloured), cv2.COLOR_RGB2BGR)


def square_pixels(pixels: NDArray[Any], aspect: float) -> NDArray[Any]:
    """Change the width, as players do, of a picture whose pixels are `aspect` times as wide as high."""
    height, width = pixels.shape[0], max(round(pixels.shape[1] * aspect), 1)
    if width == pixels.shape[1]:
        return pixels
    check_size(width, height)
    return cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if aspect < 1 else cv2.INTER_LINEAR
    )


def depth_of(pixels: NDArray[Any]) -> int:
    """The smallest common bit depth that holds these pixels. It is 1 for fractions from 0 to 1."""
    if pixels.dtype.kind == "b":
        return 1
    colours = pixels[..., :-1] if pixels.shape[2] in (2, 4) else pixels
    brightest = float(colours.max())
    if pixels.dtype.kind == "f":
        brightest /= 2 if brightest < 2 else 1.25  # filters overshoot white a little
        if brightest < 1:
            return 1
    elif brightest > 255 and not ((colours % 257).any() and (colours % 256).any()):
        return 16  # 8-bit values that were stretched to 16 bits show it even in a dark picture
    return next((depth for depth in _DEPTHS if brightest < 2**depth), _DEPTHS[-1])


def spread(count: int) -> list[int]:
    """The positions that are sampled to find the depth of a source."""
    return list(range(0, count, math.ceil(count / MOST_SAMPLED) or 1))


class Depth:
    """The bit depth of a source, so that a dark frame is not taken for a bright one of fewer bits.

    It is the depth given, or else the deepest among `samples`, which are read only if they are needed.
    """

    def __init__(self, given: int | None, samples: Iterable[NDArray[Any]] = ()) -> None:
        self._given = given
        self._samples = iter(samples)
        self._deepest = 1

    def frame(self, array: ArrayLike, **fields: Any) -> Frame:
        pixels = as_pixels(array)
        if self._given or pixels.dtype == np.uint8:
            return to_frame(pixels, self._given, **fields)
        while self._deepest < _DEPTHS[-1] and (sample := next(self._samples, None)) is not None:
            self._include(sample)
        self._include(pixels)
        return to_frame(pixels, self._deepest, **fields)

    def _include(self, pixels: NDArray[Any]) -> None:
        if pixels.dtype != np.uint8 and np.isfinite(pixels).all():
            self._deepest = max(self._deepest, depth_of(pixels))


def eight_bit(pixels: NDArray[Any], bit_depth: int | None) -> NDArray[Any]:
    """Scale pixels in which white is `2**bit_depth - 1`. Those that are already bytes stay as they are."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise InputError("some pixels are not finite numbers")
    scale = 255 / (2 ** (bit_depth or depth_of(pixels)) - 1)
    values = pixels if pixels.dtype == np.uint16 else pixels.astype(np.float32).clip(min=0)
    return cv2.convertScaleAbs(np.ascontiguousarray(values), alpha=scale).reshape(pixels.shape)
