"""Turning the pictures that FFmpeg decodes into arrays that look as they do in a player."""

import struct
from typing import Any

import cv2
from av.video.reformatter import Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from lampi.errors import InputError
from lampi.sources.pixels import square_pixels

_UNTAGGED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
_HDR = {ColorTrc.SMPTE2084: "PQ (SMPTE ST 2084)", ColorTrc.ARIB_STD_B67: "HLG (ARIB STD-B67)"}


def refuse_hdr(transfer: Any) -> None:
    """Read as ordinary video, HDR would be dim and washed out."""
    if transfer in _HDR:
        raise InputError(f"it is HDR video with the {_HDR[transfer]} curve; convert it to SDR (BT.709) first")


class Converter:
    """Gives upright BGR or BGRA arrays with square pixels, for the pictures of one stream."""

    def __init__(self, stream: Any) -> None:
        self._reformatter = VideoReformatter()
        self._aspect = float(stream.sample_aspect_ratio or 1)
        self._matrix: tuple[int, ...] | None = None

    def pixels(self, picture: Any) -> NDArray[Any]:
        pixels = self._coloured(picture)
        if picture.interlaced_frame:  # its two fields show different moments
            pixels = cv2.resize(pixels[::2], (picture.width, picture.height))
        return self._upright(square_pixels(pixels, self._aspect), picture)

    def _coloured(self, picture: Any) -> NDArray[Any]:
        refuse_hdr(picture.color_trc)
        layout = picture.format
        if layout.components[0].bits == 16 and not layout.name.startswith("yuv"):
            target = "bgr48le"
        else:
            target = "bgra" if any(part.is_alpha for part in layout.components) else "bgr24"
        # Players take untagged video that is larger than standard definition to be BT.709.
        is_hd = picture.width >= 1280 or picture.height > 576
        assumed = Colorspace.ITU709 if is_hd and picture.colorspace == _UNTAGGED else None
        pixels = self._reformatter.reformat(
            picture, format=target, src_colorspace=assumed, threads=1
        ).to_ndarray()
        # Many recorders write 32-bit pixels whose fourth byte is only padding, and always 0.
        return pixels[..., :3] if target == "bgra" and not pixels[..., 3].any() else pixels

    def _upright(self, pixels: NDArray[Any], picture: Any) -> NDArray[Any]:
        # The matrix is read only once, since reading side data keeps a picture alive until it is collected.
        if self._matrix is None:
            data = picture.side_data.get("DISPLAYMATRIX")
            self._matrix = struct.unpack("9i", bytes(data)) if data else (1, 0, 0, 0, 1)
        x_to_x, x_to_y, _, y_to_x, y_to_y = self._matrix[:5]
        if abs(x_to_y) > abs(x_to_x):
            pixels, x_to_x, y_to_y = cv2.transpose(pixels), y_to_x, x_to_y
        if x_to_x < 0:
            pixels = cv2.flip(pixels, 1)
        return cv2.flip(pixels, 0) if y_to_y < 0 else pixels
