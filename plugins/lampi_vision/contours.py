"""Edge directions, and the gradient support that they give to a contour."""

import functools

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

Array = NDArray[np.floating]
_SCALE = 1 / 32 / 3**0.5  # gives grey levels per pixel, and makes sums over the channels their means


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
        support: Array = self.line_support(contours[..., :-1, :], contours[..., 1:, :], 1).mean(axis=-1)
        return support

    def line_support(self, starts: Array, ends: Array, segments: int) -> Array:
        """The same for straight lines between points of shape (..., 2)."""
        lines = np.zeros((*np.broadcast_shapes(starts.shape, ends.shape)[:-1], 5))
        lines[..., :2], lines[..., :2:-1] = starts, ends - starts
        return self._of_copies(_upright_line(segments), lines)

    def ellipse_support(self, shapes: Array, segments: int) -> Array:
        """The same for ellipses of shape (..., 5): centre x and y, half width, half height and slant.

        The slant is how far the lowest point lies to the right of the centre.
        """
        return self._of_copies(_unit_circle(segments), shapes)

    def _of_copies(self, contour: Array, placings: Array) -> Array:
        """The support of copies of a contour, each moved, stretched and slanted as the unit circle is."""
        columns = np.ascontiguousarray(placings.reshape(-1, 5).T, np.float32)
        support, cosines, sines = np.zeros((3, columns.shape[1]), np.float32)
        (height, width), pixels = self.thin.shape, np.empty(len(support), np.uint32)
        _add_support(
            self.field.reshape(3, -1), height, width, contour, columns, pixels, cosines, sines, support
        )
        return support.reshape(placings.shape[:-1]) / (len(contour) - 1)


@functools.cache
def _upright_line(segments: int) -> Array:
    return np.linspace((0, 0), (0, 1), segments + 1, dtype=np.float32)


@functools.cache
def _unit_circle(segments: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, segments + 1, dtype=np.float32)
    return np.column_stack([np.cos(angles), np.sin(angles)])


_HALF, _TINY = np.float32(0.5), np.float32(1e-9)  # a plain number would make the kernel's sums twice as wide


@lampi.compiled
def _add_support(
    field: Array,
    height: int,
    width: int,
    contour: Array,
    placings: Array,
    pixels: NDArray[np.uint32],
    cosines: Array,
    sines: Array,
    support: Array,
) -> None:
    """Adds each segment's support to that of each copy. `pixels`, `cosines` and `sines` are room to work."""
    for end in range(1, len(contour)):
        du, dv = contour[end, 0] - contour[end - 1, 0], contour[end, 1] - contour[end - 1, 1]
        u, v = contour[end, 0] - du * _HALF, contour[end, 1] - dv * _HALF
        # The geometry has a loop of its own, which the compiler can vectorise.
        for copy in range(len(support)):
            across, down, slant = placings[2, copy], placings[3, copy], placings[4, copy]
            x, y = placings[0, copy] + across * u + slant * v + _HALF, placings[1, copy] + down * v + _HALF
            inside = (x >= 0) & (x < np.float32(width)) & (y >= 0) & (y < np.float32(height))
            pixels[copy] = np.int32(y) * width + np.int32(x) if inside else 0
            dx, dy = across * du + slant * dv, down * dv
            scale = np.float32(inside) / (dx * dx + dy * dy + _TINY)
            cosines[copy], sines[copy] = (dy * dy - dx * dx) * scale, -(dx + dx) * dy * scale
        for copy in range(len(support)):
            pixel = pixels[copy]
            agreement = field[0, pixel] * cosines[copy] + field[1, pixel] * sines[copy]
            within_12_degrees = ((agreement + abs(agreement)) * _HALF) ** 8
            support[copy] += within_12_degrees * field[2, pixel]


@lampi.extractor
def edges(frame: lampi.Frame, side: int = 320, faint: float = 2.5) -> Edges:
    """The structure tensor of the three colour channels, for plugins that follow contours.

    The frame is scaled to `side` pixels. A gradient of `faint` grey levels per pixel has half strength.
    """
    image = cv2.GaussianBlur(frame.scaled(side).image, (0, 0), 0.7)
    # Arrays are filled in place, because fresh memory costs more than the arithmetic.
    field = np.zeros((3, *image.shape[:2]), np.float32)
    xx, xy, yy = field
    for channel in cv2.split(image):
        dx, dy = (cv2.Scharr(channel, cv2.CV_32F, *order, scale=_SCALE) for order in ((1, 0), (0, 1)))
        for first, second, total in ((dx, dx, xx), (dx, dy, xy), (dy, dy, yy)):
            cv2.accumulateProduct(first, second, total)
    for plane in field:
        cv2.GaussianBlur(plane, (0, 0), 0.9, plane)
    energy = xx + yy + faint**2
    xx -= yy
    xy *= 2
    directed = cv2.magnitude(xx, xy) + 1e-9
    field[:2] /= directed
    np.divide(directed, energy, field[2])
    thin = (cv2.Canny(image, 8 * faint, 16 * faint, L2gradient=True) > 0) & (field[2] > 0.4)
    return Edges(np.count_nonzero(thin) / thin.size, field, thin)
