"""Measures of each tracked object on its own. Lengths are fractions of the frame."""

import math

import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]


@lampi.extractor(timeout=math.inf)
def speed(objects: lampi.Objects, in_heights: bool = False) -> Floats:
    """How fast each centre moves, in frames or else in heights of its box per second; missing at first."""
    across, down = objects.velocity.T
    if in_heights:
        heights = np.maximum(objects.corners[:, 3] - objects.corners[:, 1], 1 / objects.size[1])
        across, down = across * (objects.size[0] / objects.size[1]) / heights, down / heights
    return np.where(objects.age > objects.unseen, np.hypot(across, down), np.nan)


@lampi.extractor(timeout=math.inf)
def standing(objects: lampi.Objects) -> Floats:
    """How well established each object is, from 0 to 1: sure, followed for a second, and lately seen."""
    return objects.standing


@lampi.extractor(timeout=math.inf)
def surprise(objects: lampi.Objects) -> Floats:
    """How far each object's last few boxes were from where they were expected. About 0.5 is usual."""
    return objects.surprise


@lampi.extractor(timeout=math.inf)
def in_frame(objects: lampi.Objects) -> Floats:
    """The share of each box that lies within the frame."""
    low, high = objects.corners[:, :2], objects.corners[:, 2:] + 1e-9
    return ((np.minimum(high, 1) - np.maximum(low, 0)).clip(0) / (high - low)).prod(axis=1)
