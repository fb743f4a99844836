"""Separable filters as matrices: `down @ picture @ across.T` filters the columns and then the rows.

On pictures this small, a call costs more than its arithmetic. Matrices can be multiplied beforehand, so a
whole chain of filters takes two calls, and so does a stack of them.
"""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@functools.cache
def shrinking(side: int, smaller: int) -> Floats:
    return cv2.resize(np.eye(side, dtype=np.float32), (side, smaller), interpolation=cv2.INTER_AREA)


def convolving(side: int, weights: list[float]) -> Floats:
    return cv2.filter2D(np.eye(side, dtype=np.float32), -1, np.array(weights)[:, None])


def blurring(side: int, width: float, border: int = cv2.BORDER_DEFAULT) -> Floats:
    return cv2.GaussianBlur(np.eye(side, dtype=np.float32), (1, 0), width, borderType=border)


def shrunk(pictures: Floats, side: int) -> Floats:
    """A picture, or a stack of them, averaged down to a square."""
    height, width = pictures.shape[-2:]
    return shrinking(height, side) @ pictures @ shrinking(width, side).T


def lengths(vectors: Floats) -> Floats:
    """Those of a stack of two pictures. `cv2.magnitude` would round differently from run to run."""
    squares = vectors * vectors
    return np.sqrt(squares[0, :, :] + squares[1, :, :])
