"""Compiled loops: project the wall through a wide-angle lens, fill its triangles, light them.

The lens is stereographic: a point (x, y, z) at distance d lands at (x, y) / (d + z). That
squeezes the rim as an endoscope does, and needs no clipping just in front of the camera.
"""

import math

import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_colon.simulator.anatomy import SPOKES, Array

Image = NDArray[np.uint8]

# What is known at a vertex. The first five are interpolated to each pixel.
DEPTH, ALONG, SPOKE, FACING, HOLLOW, X, Y, WEIGHT = range(8)
PIXEL_FIELDS, VERTEX_FIELDS = 5, 8
TONES = 4096
_SEAM = np.float32(-1e-4)  # triangles overlap a little, so that no pixel falls between two


@lampi.compiled
def project(
    wall: Array, along: Array, hollow: Array, centre_x: float, centre_y: float, scale: float, vertices: Array
) -> None:
    """Fill in the `vertices` (ring, spoke, field) of a wall (xyz, ring, spoke) given in the camera's axes."""
    rings = len(vertices)
    for ring in range(rings):
        before, after = ring - (ring > 0), ring + (ring < rings - 1)
        for column in range(SPOKES + 1):
            spoke, left, right = column % SPOKES, (column - 1) % SPOKES, (column + 1) % SPOKES
            x, y, z = wall[0, ring, spoke], wall[1, ring, spoke], wall[2, ring, spoke]
            depth = math.sqrt(x * x + y * y + z * z)
            if z < -0.1 * depth:
                continue
            ax = wall[0, after, spoke] - wall[0, before, spoke]
            ay = wall[1, after, spoke] - wall[1, before, spoke]
            az = wall[2, after, spoke] - wall[2, before, spoke]
            bx = wall[0, ring, right] - wall[0, ring, left]
            by = wall[1, ring, right] - wall[1, ring, left]
            bz = wall[2, ring, right] - wall[2, ring, left]
            nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
            size = math.sqrt(nx * nx + ny * ny + nz * nz)
            vertex = vertices[ring, column]
            vertex[DEPTH], vertex[ALONG], vertex[SPOKE] = depth, along[ring], column
            vertex[FACING] = abs(nx * x + ny * y + nz * z) / (size * depth + 1e-9)
            vertex[HOLLOW] = hollow[ring, spoke]
            vertex[WEIGHT] = weight = 1 / (depth + z)
            vertex[X], vertex[Y] = centre_x + scale * x * weight, centre_y + scale * y * weight


@lampi.compiled
def fill(vertices: Array, pixels: Array) -> None:
    """Keep in `pixels` (field, row, column) the nearest triangle of the `vertices` (vertex, field)."""
    _, height, width = pixels.shape
    for triangle in range(2 * (len(vertices) - SPOKES - 1)):
        corner, is_second = triangle >> 1, triangle & 1
        if corner % (SPOKES + 1) == SPOKES:
            continue
        first, turn = corner + is_second * (SPOKES + 2), 1 - 2 * is_second
        # Unsigned indices spare numba its checks for negative ones.
        a, b, c = np.uint32(first), np.uint32(first + turn), np.uint32(first + turn * (SPOKES + 1))
        weight_a, weight_b, weight_c = vertices[a, WEIGHT], vertices[b, WEIGHT], vertices[c, WEIGHT]
        x, y = vertices[a, X], vertices[a, Y]
        bx, by, cx, cy = vertices[b, X] - x, vertices[b, Y] - y, vertices[c, X] - x, vertices[c, Y] - y
        area = bx * cy - by * cx
        if (area <= 0) | (weight_a <= 0) | (weight_b <= 0) | (weight_c <= 0):
            continue
        left, right = _span(x, x + bx, x + cx, width)
        top, bottom = _span(y, y + by, y + cy, height)
        for row in range(top, bottom):
            for column in range(left, right):
                dx, dy = np.float32(column) - x, np.float32(row) - y
                of_b, of_c = dx * cy - dy * cx, dy * bx - dx * by
                of_a = area - of_b - of_c
                if (of_a < _SEAM) | (of_b < _SEAM) | (of_c < _SEAM):
                    continue
                of_a, of_b, of_c = of_a * weight_a, of_b * weight_b, of_c * weight_c
                share = np.float32(1) / (of_a + of_b + of_c)
                for field in range(PIXEL_FIELDS):
                    mix = of_a * vertices[a, field] + of_b * vertices[b, field] + of_c * vertices[c, field]
                    if (field == DEPTH) & (mix * share >= pixels[DEPTH, row, column]):
                        break
                    pixels[field, row, column] = mix * share


@lampi.compiled
def _span(a: float, b: float, c: float, size: int) -> tuple[np.uint64, np.uint64]:
    """The range of whole pixels between the least and the greatest of three coordinates."""
    least, most = (a, b) if a < b else (b, a)
    start, stop = math.ceil(c if c < least else least), math.floor(c if c > most else most) + 1
    return np.uint64(start * (start > 0)), np.uint64(size if stop > size else stop * (stop > 0))


@lampi.compiled
def shade(light: Array, facing: Array, mucosa: Image, tones: Image, gloss: float, image: Image) -> None:
    """Fill in a BGR `image` from the light and the mucosa (BGR, sheen) at each pixel, and tone curves."""
    height, width = light.shape
    for row in range(height):
        for column in range(width):
            mirror = 30 * (facing[row, column] + gloss * (mucosa[row, column, 3] - 190.0) - 1)
            glare = light[row, column] * 1100
            glint = (mirror if mirror < 1 else 1.0) * (glare if glare < 255 else 255.0)
            for channel in range(3):
                tone = np.int64(light[row, column] * mucosa[row, column, channel] * (TONES / 2 / 255))
                level = tones[channel, tone if tone < TONES else TONES - 1]
                image[row, column, channel] = glint if glint > level else level
