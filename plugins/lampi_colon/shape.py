"""What follows from the outline of the view alone, so that frames with one outline can share it."""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

from lampi_colon.filters import Floats
from lampi_colon.outline import Pixels

SIDE = 64  # of the grey pictures: a power of two, for the quadtree
COARSE_SIDE = SIDE // 2


def eroded(mask: Pixels, pixels: int) -> Pixels:
    return cv2.erode(mask, None, iterations=pixels, borderValue=0)


class Shape:
    """Masks are 255 in the view and 0 outside it."""

    def __init__(self, mask: Pixels) -> None:
        self.mask = mask
        self.inner, self.core = eroded(mask, 2), eroded(mask, 5)
        # The rim fades into the border.
        self.inside = eroded(cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST), 1)
        self.positions = self.inside.ravel().nonzero()[0]
        """Where the pixels of `inside` are, in a flattened grey picture."""

    @functools.cached_property
    def nearest(self) -> NDArray[np.intp]:
        """For each pixel of a grey picture, the position of the nearest one that is inside."""
        _, labels = cv2.distanceTransformWithLabels(
            ~self.inside, cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        return self.positions.take(labels - 1)

    @functools.cached_property
    def coarse(self) -> Floats:
        """1 in the coarse cells that are wholly inside, and 0 in the others."""
        return (cv2.resize(self.inside, (COARSE_SIDE, COARSE_SIDE)) == 255).astype(np.float32)

    @functools.cached_property
    def rim(self) -> Pixels:
        """How many grey pixels lie between each coarse cell and the edge of the view."""
        return cv2.distanceTransform(self.inside, cv2.DIST_L1, 3, dstType=cv2.CV_8U)[::2, ::2]
