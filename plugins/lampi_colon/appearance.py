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
from lampi_colon.filters import Floats
from lampi_colon.outline import Pixels
from lampi_colon.shape import eroded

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
    pixels = _within(planes, inside)
    quantiles = np.sort(pixels)[:, (_QUANTILES * pixels.shape[1]).astype(int)]
    medians = quantiles[:, 3:4]
    steps = [_within(each[1:, 1:] - each[:-1, :-1], inside[:-1, :-1]) for each, inside in opponents]
    colour = [quantiles[1:], _spreads([pixels - medians, *steps])]
    texture = [quantiles[0] - medians[0], medians[0], _reliefs(scales)]
    return np.concatenate(colour, None, dtype=np.float32), np.concatenate(texture, None, dtype=np.float32)


def _pyramid(picture: Pixels, mask: Pixels) -> list[tuple[Pixels, Pixels]]:
    """The picture at four scales, each with a mask of the pixels whose neighbours are all in the view."""
    mask = eroded(mask, 1)  # the rim fades into the border
    scales = []
    for _ in range(4):
        scales.append((picture, eroded(mask // 255, 1)))
        picture, mask = (cv2.resize(each, None, fx=0.5, fy=0.5) for each in (picture, mask))
    return scales


def _within(planes: Floats, inside: Pixels) -> Floats:
    """A row for each of the three planes, with its values inside the mask."""
    return planes.reshape(-1, 3).T.take(inside.ravel().nonzero()[0], axis=1)


def _spreads(samples: list[Floats]) -> Floats:
    """How large and uneven the changes of the two colours are, and the correlations of all three planes."""
    sizes = np.array([abs(changes).sum(1) / changes.shape[1] for changes in samples])
    products = np.array([changes @ changes.T / changes.shape[1] for changes in samples])
    mean, rms = sizes + _FLOOR, np.sqrt(products.diagonal(0, 1, 2)) + _FLOOR
    planes, others = [0, 1, 2], [2, 0, 1]
    correlations = products[:, planes, others] / rms / rms[:, others]
    return np.concatenate((np.log(mean)[:, 1:], np.log(rms / mean)[:, 1:], correlations), 1)


def _reliefs(scales: list[tuple[Pixels, Pixels]]) -> Floats:
    """How common, strong and uneven five kinds of detail are, and how far the edges run one way."""
    sums = np.zeros((len(scales), 4, 5))
    for (picture, inside), totals in zip(scales, sums, strict=True):
        light = cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), _LOG)
        stride = 1 + len(light) // 64  # every other row is enough at the finest scale
        _add_relief(light, inside, stride, totals)
        totals /= max(cv2.countNonZero(inside[1::stride]), 1)
    common, sizes, squares, directions = sums.transpose(1, 0, 2)
    mean, rms = sizes + _FLOOR, np.sqrt(squares) + _FLOOR
    cosine, sine, square_cosine, square_sine, edges = directions.T
    order = [np.hypot(cosine, sine), abs(cosine), np.hypot(square_cosine, square_sine), square_cosine]
    return np.concatenate((common / _FAINT, np.log(mean), np.log(rms / mean), (order / (edges + 0.01)).T), 1)


@lampi.compiled
def _add_relief(light: Floats, inside: Pixels, stride: int, sums: NDArray[np.float64]) -> None:
    """Sum each kind of detail in three ways, and the directions of the edges in the last row."""
    for y in range(1, len(light) - 1, stride):
        for x in range(1, len(light) - 1):
            if not inside[y, x]:
                continue
            left, right, up, down = light[y, x - 1], light[y, x + 1], light[y - 1, x], light[y + 1, x]
            up_left, up_right = light[y - 1, x - 1], light[y - 1, x + 1]
            down_left, down_right = light[y + 1, x - 1], light[y + 1, x + 1]
            dx = 0.3 * (right - left) + 0.1 * (up_right + down_right - up_left - down_left)
            dy = 0.3 * (down - up) + 0.1 * (down_left + down_right - up_left - up_right)
            dxy = 0.25 * (up_left + down_right - up_right - down_left)
            middle, apart = (
                0.5 * (left + right + up + down) - 2.0 * light[y, x],
                0.5 * (left + right - up - down),
            )
            gap, steepness = math.sqrt(apart * apart + dxy * dxy), dx * dx + dy * dy
            most, least = middle + gap, middle - gap  # the principal curvatures
            # Doubling an edge's angle makes parallel edges add up; doubling it again adds those at 90°.
            weight = 1 / (steepness + 2 * _FAINT * _FAINT)
            cosine, sine = (dx * dx - dy * dy) * weight, 2 * dx * dy * weight
            directions = (
                cosine,
                sine,
                cosine * cosine - sine * sine,
                2 * cosine * sine,
                cosine * cosine + sine * sine,
            )
            # An edge, a dark line, a bright line, a dark spot and a bright spot.
            details = math.sqrt(steepness), most, -least, least, -most
            for kind in range(5):
                detail = details[kind] if details[kind] > 0.0 else 0.0
                sums[0, kind] += detail if detail < _FAINT else _FAINT
                sums[1, kind] += detail
                sums[2, kind] += detail * detail
                sums[3, kind] += directions[kind]
