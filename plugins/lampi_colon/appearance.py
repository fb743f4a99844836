"""Statistics of a view's colour and texture, which differ between a colon and most other things.

A colon has one tint, which deepens in the shadows. It is smooth, with curved edges that run in every
direction, and its small spots are bright glints. The shape of the view is left out, since any picture can be
given an endoscope's border.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_colon.field import Floats
from lampi_colon.outline import Pixels

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LOG = np.log(np.arange(256, dtype=np.float32) + 16)
_OPPONENTS = np.array([[0.11, 0.59, 0.3], [0, -1, 1], [-1, 1, 0]], np.float32)
_QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
_FAINT = 0.02  # a change of log level per pixel that is barely above the noise
_FLOOR = 0.001  # keeps the logarithms finite on a flat picture


def appearance(picture: Pixels, mask: Pixels) -> tuple[Floats, Floats]:
    """Two vectors of statistics: those of colour, and those of texture, which ignore colour."""
    scales = _pyramid(picture, mask)
    if not scales[-1][1].any():
        raise lampi.CannotLook
    # Video keeps colour at half resolution, so the finest scale says nothing new about it.
    opponents = [(cv2.transform(cv2.LUT(each, _LOG), _OPPONENTS), inside) for each, inside in scales[1:]]
    planes, inside = opponents[0]  # light, redness and yellowness
    pixels = planes.reshape(-1, 3).T.compress(inside.ravel(), axis=1)
    quantiles = np.sort(pixels)[:, (_QUANTILES * pixels.shape[1]).astype(int)]
    medians = quantiles[:, 3:4]
    colour = [*quantiles[1:], _spread(pixels - medians), *(_spread(_steps(*each)) for each in opponents)]
    texture = [quantiles[0] - medians[0], medians[0]]
    for each, inside in scales:
        light = cv2.LUT(cv2.cvtColor(each, cv2.COLOR_BGR2GRAY), _LOG)
        texture.append(_relief(light, inside))
    return np.concatenate(colour, dtype=np.float32), np.concatenate(texture, dtype=np.float32)


def _pyramid(picture: Pixels, mask: Pixels) -> list[tuple[Pixels, Pixels]]:
    """The picture at four scales, each with a mask of the pixels whose neighbours are all in the view."""
    mask = cv2.erode(mask, _NEIGHBOURS, borderValue=0)  # the rim fades into the border
    scales = []
    for _ in range(4):
        scales.append((picture, cv2.erode(cv2.compare(mask, 255, cv2.CMP_EQ), _NEIGHBOURS, borderValue=0)))
        picture, mask = (cv2.resize(each, None, fx=0.5, fy=0.5) for each in (picture, mask))
    return scales


@lampi.compiled
def _steps(planes: Floats, inside: Pixels) -> Floats:
    """The changes of the three planes from each pixel to its neighbour below and to the right."""
    rows, columns = np.nonzero(inside)
    steps = np.empty((3, len(rows)), np.float32)
    for at in range(len(rows)):
        y, x = rows[at], columns[at]
        for plane in range(3):
            steps[plane, at] = planes[y + 1, x + 1, plane] - planes[y, x, plane]
    return steps


@lampi.compiled
def _spread(changes: Floats) -> NDArray[np.float64]:
    """How large and uneven the changes of the two colours are, and the correlations of all three planes."""
    sizes, squares, products = np.zeros((3, 3))
    count = changes.shape[1]
    for at in range(count):
        for plane in range(3):
            change = changes[plane, at]
            sizes[plane] += abs(change)
            squares[plane] += change * change
            products[plane] += change * changes[plane - 1, at]
    mean, rms = sizes / count + _FLOOR, np.sqrt(squares / count) + _FLOOR
    correlations = products / count / rms / np.roll(rms, 1)
    return np.concatenate((np.log(mean)[1:], np.log(rms / mean)[1:], correlations))


@lampi.compiled
def _derivatives(light: Floats, y: int, x: int) -> tuple[float, float, float, float, float]:
    """The gradient (dx, dy) and the Hessian (dxx, dxy, dyy) at a pixel."""
    left, right, up, down = light[y, x - 1], light[y, x + 1], light[y - 1, x], light[y + 1, x]
    up_left, up_right = light[y - 1, x - 1], light[y - 1, x + 1]
    down_left, down_right = light[y + 1, x - 1], light[y + 1, x + 1]
    return (
        0.3 * (right - left) + 0.1 * (up_right + down_right - up_left - down_left),
        0.3 * (down - up) + 0.1 * (down_left + down_right - up_left - up_right),
        left + right - 2.0 * light[y, x],
        0.25 * (up_left + down_right - up_right - down_left),
        up + down - 2.0 * light[y, x],
    )


@lampi.compiled
def _relief(light: Floats, inside: Pixels) -> NDArray[np.float64]:
    """How common, strong and uneven five kinds of detail are, and how far the edges run one way."""
    common, sizes, squares = np.zeros((3, 5))
    parallel = square = 0j
    count = edges = 0.0
    for y in range(1, len(light) - 1, 1 + len(light) // 64):  # every other row is enough at the finest scale
        for x in range(1, len(light) - 1):
            if not inside[y, x]:
                continue
            dx, dy, dxx, dxy, dyy = _derivatives(light, y, x)
            slope = math.sqrt(dx * dx + dy * dy)
            middle, gap = (dxx + dyy) / 2, math.sqrt((dxx - dyy) ** 2 / 4 + dxy * dxy)
            most, least = middle + gap, middle - gap  # the principal curvatures
            # An edge, a dark line, a bright line, a dark spot and a bright spot.
            for kind, signed in enumerate((slope, most, -least, least, -most)):
                detail = max(signed, 0.0)
                common[kind] += min(detail, _FAINT)
                sizes[kind] += detail
                squares[kind] += detail * detail
            # Doubling an edge's angle makes parallel edges add up; doubling it again adds those at 90°.
            weight = 1 / (slope * slope + 2 * _FAINT**2)
            direction = complex((dx * dx - dy * dy) * weight, 2 * dx * dy * weight)
            parallel += direction
            square += direction * direction
            edges += (slope * slope * weight) ** 2
            count += 1
    mean, rms = sizes / count + _FLOOR, np.sqrt(squares / count) + _FLOOR
    order = np.array([abs(parallel), abs(parallel.real), abs(square), square.real]) / (edges + 0.01 * count)
    return np.concatenate((common / count / _FAINT, np.log(mean), np.log(rms / mean), order))
