"""Show a view as another scope might: turned, cropped, recoloured, blurred, differently framed."""

import cv2
import numpy as np
from numpy.typing import NDArray
from views import STORED_SIDE, View

from lampi_colon.learned import standardised
from lampi_colon.outline import Pixels

SIDE = 96
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2)
_RAMP = np.arange(256)[:, None] / 255


def augmented(view: View, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """A network input, and the affine map from its coordinates to the view's, both -1 to 1."""
    picture, mask, placement = restaged(view, rng)
    return standardised(picture, mask), placement


def restaged(view: View, rng: np.random.Generator) -> tuple[Pixels, Pixels, NDArray[np.float64]]:
    """The changed picture and its mask, before they are standardised, and the same affine map."""
    placement = _placement(rng)
    to_stored = placement * STORED_SIDE / 2
    to_stored[:, 2] += (STORED_SIDE - 1) / 2 - to_stored[:, :2].sum(1) * (1 - 1 / SIDE)
    to_stored[:, :2] *= 2 / SIDE
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    picture = cv2.warpAffine(view.picture, to_stored, (SIDE, SIDE), flags=flags)
    mask = cv2.warpAffine(view.mask, to_stored, (SIDE, SIDE), flags=flags)
    mask = cv2.compare(mask, 255, cv2.CMP_EQ) & _framing(rng)
    return _refocused(_recoloured(picture, rng), rng), mask, placement


def plain(view: View) -> NDArray[np.float32]:
    picture = cv2.resize(view.picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return standardised(picture, cv2.compare(cv2.resize(view.mask, (SIDE, SIDE)), 255, cv2.CMP_EQ))


def _placement(rng: np.random.Generator) -> NDArray[np.float64]:
    angle = rng.integers(4) * np.pi / 2 + (rng.uniform(-0.8, 0.8) if rng.random() < 0.5 else 0)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    kept = (1.02 - 0.3 * rng.random() ** 2) * rng.uniform(0.92, 1.04, 2)
    shift = rng.uniform(-1, 1, 2) * (1.12 - kept.mean())
    return np.column_stack([turn * kept * [rng.choice([-1, 1]), 1], shift])


def _framing(rng: np.random.Generator) -> Pixels:
    """An octagon or a circle, sometimes with an inset in a corner or a banner across."""
    if rng.random() < 0.75:
        inside = abs(_X) + abs(_Y) < rng.uniform(1.5, 2.1)
    else:
        inside = rng.uniform(1, 1.5) > _X**2 + _Y**2
    if rng.random() < 0.12:
        across, down = rng.choice([-1, 1], 2)
        inside &= (across * _X < rng.uniform(0.3, 0.8)) | (down * _Y < rng.uniform(0.3, 0.7))
    if rng.random() < 0.06:
        inside &= (abs(_Y - rng.uniform(-1, 1)) > 0.1) | (rng.uniform(-0.2, 1) < _X)
    return inside.astype(np.uint8) * 255


def _recoloured(picture: Pixels, rng: np.random.Generator) -> Pixels:
    saturation = 0 if rng.random() < 0.06 else rng.uniform(0.45, 1.3)
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    mixing = grey + saturation * (np.eye(3) - grey + rng.normal(0, 0.05, (3, 3)))
    cast = rng.normal(0, 0.1 * min(saturation, 1), (2, 3))
    gamma = np.exp(rng.normal(-0.05, 0.25) + cast[0])
    gain = np.exp(rng.normal(-0.05, 0.2) + cast[1])
    haze = 0.35 * rng.random() ** 3
    curves = np.clip(255 * (haze + (1 - haze) * gain * _RAMP**gamma), 0, 255).astype(np.uint8)
    picture = cv2.LUT(cv2.transform(picture, mixing), curves[:, None])
    if rng.random() < 0.5:
        x, y = rng.uniform(-0.4, 0.4, 2).tolist()
        vignette = np.exp(rng.uniform(-0.5, 0.15) * ((_X - x) ** 2 + (_Y - y) ** 2))
        picture = cv2.multiply(picture, cv2.merge([vignette] * 3), dtype=cv2.CV_8U)
    return picture


def _refocused(picture: Pixels, rng: np.random.Generator) -> Pixels:
    """Stills are chosen for their sharpness; frames of a video are often out of focus or smeared."""
    choice = rng.random()
    if choice < 0.38:
        return cv2.GaussianBlur(picture, (0, 0), 0.3 + 2.2 * rng.random() ** 1.5)
    if choice < 0.53:
        streak = np.zeros((9, 9), np.float32)
        reach = rng.integers(-4, 5, 2)
        cv2.line(streak, (4 - reach).tolist(), (4 + reach).tolist(), 1)
        return cv2.filter2D(picture, -1, streak / streak.sum())
    if choice < 0.6:
        return cv2.addWeighted(picture, 1.6, cv2.blur(picture, (3, 3)), -0.6, 0)
    if choice < 0.68:
        noise = rng.integers(0, 10, picture.shape, np.uint8)
        return cv2.addWeighted(picture, 1, noise, 1, -5)
    return picture
