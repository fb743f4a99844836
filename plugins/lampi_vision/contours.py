"""Edge directions, and the gradient support that they give to a contour."""

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

Array = NDArray[np.floating]


@attrs.frozen(eq=False)
class Edges:
    """How strong and how directed the gradient is at each pixel of a scaled frame."""

    density: float
    """The share of pixels that lie on an edge."""
    field: NDArray[np.float32]
    """Cosine and sine of twice the gradient's angle, and its strength from 0 to 1."""
    thin: NDArray[np.bool_]
    """Edges one pixel wide."""

    def support(self, contours: Array) -> Array:
        """The share of each contour that runs along an edge: 1 at best, under 0.15 by chance.

        `contours` has shape (..., points, 2): evenly spaced x, y in pixels of `field`. Yang and
        Gillies sum gradient magnitudes; here they saturate, so a faint wheel counts as much as a bold one.
        """
        height, width = self.thin.shape
        x, y = np.moveaxis(contours.astype(np.float32), -1, 0)
        columns, rows = (x[..., 1:] + x[..., :-1] + 1) / 2, (y[..., 1:] + y[..., :-1] + 1) / 2
        inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        pixels = (rows.astype(np.intp) * width + columns.astype(np.intp)) * inside
        cosine, sine, strength = self.field.reshape(3, -1).take(pixels, axis=1)
        dx, dy = np.diff(x), np.diff(y)
        agreement = (cosine * (dy * dy - dx * dx) - sine * 2 * dx * dy) / (dx * dx + dy * dy + 1e-9)
        within_12_degrees = np.square(np.square(np.square(np.maximum(agreement, 0))))
        support: Array = (within_12_degrees * strength * inside).mean(axis=-1)
        return support


@lampi.extractor
def edges(frame: lampi.Frame, side: int = 320, faint: float = 2.5) -> Edges:
    """The structure tensor of the three colour channels, for plugins that follow contours.

    The frame is scaled to `side` pixels. A gradient of `faint` grey levels per pixel has half strength.
    """
    scaled = frame.scaled(side)
    image = cv2.GaussianBlur(scaled.image, (0, 0), 0.7)
    dx, dy = (cv2.Scharr(image, cv2.CV_32F, *order, scale=1 / 32) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (
        cv2.GaussianBlur(cv2.transform(product, np.full((1, 3), 1 / 3)), (0, 0), 0.9)
        for product in (dx * dx, dy * dy, dx * dy)
    )
    directed = np.hypot(xx - yy, 2 * xy) + 1e-9
    field = np.array([(xx - yy) / directed, 2 * xy / directed, directed / (xx + yy + faint**2)], np.float32)
    thin = (cv2.Canny(image, 8 * faint, 16 * faint, L2gradient=True) > 0) & (field[2] > 0.4)
    return Edges(float(thin.mean()), field, thin)
