"""An object's boxes with hindsight."""

import numpy as np
from numpy.typing import NDArray

from lampi.model.table import Floats

STEADYING = 0.07
"""The standard deviation, in seconds, of the window over which boxes are steadied."""


def smoothed_corners(times: Floats, corners: Floats, seen: NDArray[np.bool_]) -> Floats:
    """One object's boxes over its life, steadied, and with straight paths through the unseen stretches.

    After the last sighting the predicted boxes stay as they are.
    """
    times, smoothed = np.asarray(times, float), np.array(corners, float)
    if np.count_nonzero(seen) < 2:
        return smoothed
    known, steady = times[seen], _steadied(times[seen], smoothed[seen])
    between = (known[0] <= times) & (times <= known[-1])
    for side in range(4):
        smoothed[between, side] = np.interp(times[between], known, steady[:, side])
    return smoothed


def _steadied(times: Floats, corners: Floats) -> Floats:
    """A straight line fitted around each sighting, so that steady motion is left as it is."""
    weights, moments = np.zeros((3, len(times), 1)), np.zeros((2, len(times), 4))
    reach = int((np.searchsorted(times, times + 3 * STEADYING) - np.arange(len(times))).max())
    for shift in range(-min(reach, 100), min(reach, 100) + 1):
        others = np.arange(len(times)) + shift
        valid = others.clip(0, len(times) - 1)
        apart = ((times[valid] - times) / STEADYING)[:, None]
        weight = np.exp(-(apart**2) / 2) * (others == valid)[:, None]
        weights += weight, weight * apart, weight * apart**2
        moments += weight * corners[valid], weight * apart * corners[valid]
    total, first, second = weights[0], weights[1], weights[2] + 1e-9
    return (second * moments[0] - first * moments[1]) / (total * second - first**2)


def smoothed_lives(
    times: Floats, corners: Floats, seen: NDArray[np.bool_], life: NDArray[np.int64]
) -> Floats:
    """`smoothed_corners` for the rows of many objects, where `life` says which rows belong together."""
    smoothed, order = corners.copy(), life.argsort(kind="stable")
    for rows in np.split(order, np.diff(life[order]).nonzero()[0] + 1):
        smoothed[rows] = smoothed_corners(times[rows], corners[rows], seen[rows])
    return smoothed
