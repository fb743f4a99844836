"""The small picture that a trace keeps of each frame."""

import io
from typing import TYPE_CHECKING

import attrs
import msgpack
import numpy as np
from numpy.typing import NDArray

from lampi.sensing.region import Region

if TYPE_CHECKING:
    from lampi.sensing.frame import Frame

WHOLE = Region(0, 0, 1, 1)
# Limits on the longest side of the frame before it is cropped. They make burnt-in text unreadable.
_MOST_PIXELS, _FEWEST_PIXELS, _LEAST_SHRINKING = 80, 32, 4
_QUALITY = 70


@attrs.frozen(eq=False)
class Thumbnail:
    """BGR pixels, and the part of the whole frame that they show."""

    pixels: NDArray[np.uint8]
    view: Region = WHOLE

    def shows(self, frame: "Frame", view: object, noise: int) -> bool:
        """Whether `frame`, cropped to `view`, would give this thumbnail to within `noise` grey levels."""
        other = unpack_thumbnail(pack_thumbnail(frame, view)).pixels
        if other.shape != self.pixels.shape:
            return False
        return bool(np.abs(other.astype(int) - self.pixels).max() <= noise)


def pack_thumbnail(frame: "Frame", view: object) -> bytes:
    """Shrink the frame, crop it to `view` if that is a region, and encode it."""
    import cv2  # reading a trace does without it

    height, width = frame.image.shape[:2]
    longest = max(height, width)
    ratio = min(_MOST_PIXELS, max(longest / _LEAST_SHRINKING, _FEWEST_PIXELS), longest) / longest
    rows, columns = (view if isinstance(view, Region) else WHOLE).slices((height, width))
    cut = frame.image[rows, columns]
    # Bilinear sampling is grainier than `Frame.scaled`, at a third of the cost.
    small = cv2.resize(cut, [max(round(side * ratio), 1) for side in cut.shape[1::-1]])
    jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1]
    corners = columns.start / width, rows.start / height, columns.stop / width, rows.stop / height
    packed: bytes = msgpack.packb([corners, jpeg.tobytes()])
    return packed


def unpack_thumbnail(packed: bytes) -> Thumbnail:
    from PIL import Image

    corners, jpeg = msgpack.unpackb(packed)
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
        return Thumbnail(np.asarray(image.convert("RGB"))[..., ::-1], Region(*corners))
