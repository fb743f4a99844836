"""Drawn pictures that are not of a colon.

Most are piles of overlapping shapes, whose statistics are close to those of photos (the "dead leaves" model).
Many have the colours of tissue or a dark opening, so that neither is enough to pass for a colon.
"""

import string

import cv2
import numpy as np
from numpy.random import Generator

from lampi_colon.filters import Floats
from lampi_colon.outline import Pixels

SIDE = 192
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2)


def other_picture(rng: Generator) -> Pixels:
    palette = _palette(rng)
    picture = _surface(rng, palette)
    if rng.random() < 0.8:
        for _ in range(rng.integers(1, 6)):
            cover = cv2.blur(_shapes(rng), (int(rng.choice([1, 2, 3, 7])),) * 2) / np.float32(255)
            if rng.random() < 0.4:  # a shadow
                shadow = np.roll(cv2.blur(cover, (9, 9)), rng.integers(-6, 7, 2), (0, 1))
                picture *= 1 - rng.uniform(0.3, 0.9) * shadow[..., None]
            surface = _surface(rng, palette)
            if rng.random() < 0.5:
                surface *= _rounded(rng, cover)[..., None]
            picture = cv2.blendLinear(surface, picture, cover, 1 - cover)
    return _photographed(rng, picture)


def _palette(rng: Generator) -> Floats:
    """Eight BGR colours around one tint, which is often that of skin, wood or tissue."""
    warm = rng.random() < 0.6
    redness, yellowness = rng.uniform((0.05, -0.1), (0.9, 0.7)) if warm else rng.normal(0, 0.35, 2)
    tint = np.array([-redness - yellowness, -redness, 0]) * rng.normal(1, rng.uniform(0, 0.6), (8, 1))
    colours = np.exp(tint + rng.normal(0, rng.choice([0.02, 0.06, 0.15, 0.3, 0.6]), (8, 3)))
    levels = 255 * rng.uniform(rng.uniform(0.1, 0.7), 1, (8, 1)) ** 2
    return (levels * colours / colours.max(1, keepdims=True)).astype(np.float32)


def _clouds(rng: Generator, roughness: float) -> Floats:
    """Noise of unit spread, in which each finer octave is `roughness` times as strong."""
    noise = rng.standard_normal((3, 3), np.float32)
    for octave in range(1, 7):
        noise = cv2.pyrUp(noise)
        noise += roughness**octave * rng.standard_normal(noise.shape, np.float32)
    return (noise - noise.mean()) / noise.std()


def _surface(rng: Generator, palette: Floats) -> Floats:
    """A blend of two colours: plain, shaded, cloudy, grained like wood, tiled, or ringed like a tunnel."""
    turn = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]) + rng.normal(0, 0.03)
    x, y = _X - rng.normal(0, 0.3), _Y - rng.normal(0, 0.3)
    x, y = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    kind = rng.choice(5, p=[0.2, 0.15, 0.4, 0.05, 0.2])
    if kind == 0:
        blend = 0 * x
    elif kind == 1:
        blend = 0.5 + x * rng.uniform(0, 0.7)
    elif kind == 2:
        blend = 0.5 + _clouds(rng, rng.uniform(0.3, 1.3)) * rng.choice([0.1, 0.25, 0.5, 3])
    elif kind == 3:
        rows = y * rng.uniform(2, 12)
        columns = x * rng.uniform(1, 8) + np.floor(rows) / 2
        blend = np.minimum(rows - np.floor(rows), columns - np.floor(columns)) < rng.uniform(0.08, 0.3)
    else:
        across = [x, np.hypot(x, y), np.maximum(abs(x), abs(y))][rng.choice(3, p=[0.6, 0.25, 0.15])]
        across = across + _clouds(rng, 0.4) * rng.choice([0, 0.02, 0.1])
        stripes = rng.random(256)
        blend = stripes[(across * rng.uniform(3, 70)).astype(int) & 255]
    first, second = rng.choice(palette, 2, replace=False)
    blend = np.clip(blend, 0, 1).astype(np.float32)
    return cv2.transform(cv2.merge([blend, 1 - blend]), np.column_stack([first, second]))


def _shapes(rng: Generator) -> Pixels:
    """A mask of one or many shapes of one kind."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    kind, count = rng.integers(7), int(np.exp(rng.uniform(0, 4)))
    if kind == 0:
        return cv2.compare(_clouds(rng, rng.uniform(0.3, 1)), rng.uniform(0, 1.5), cv2.CMP_GT)
    if kind == 1:  # a horizon
        return cv2.compare(_Y + _clouds(rng, 0.6) * rng.uniform(0, 0.2), rng.uniform(-0.5, 0.7), cv2.CMP_GT)
    for _ in range(count):
        centre = rng.integers(SIDE, size=2)
        extent = (SIDE * rng.uniform(0.05, 0.5, 2) / count**0.6 + 1).astype(int)
        if kind == 2:
            cv2.rectangle(mask, centre - extent, centre + extent, 255, int(rng.choice([-1, -1, 2])))
        elif kind == 3:
            cv2.ellipse(mask, centre, extent, rng.uniform(0, 180), 0, 360, 255, int(rng.choice([-1, -1, 2])))
        elif kind == 4:
            cv2.fillPoly(mask, [rng.normal(centre, extent, (4, 2)).astype(np.int32)], 255)
        elif kind == 5:
            cv2.line(mask, centre, rng.normal(centre, 50).astype(int), 255, int(rng.integers(1, 5)))
        else:
            words = "".join(rng.choice(list(string.ascii_letters), 12))
            cv2.putText(mask, words, centre - (SIDE // 4, 0), 0, 0.25 + 1 / count, 255)
    return mask


def _rounded(rng: Generator, cover: Floats) -> Floats:
    """Shading that makes flat shapes look like solid things, lit from one side."""
    width = int(rng.integers(5, 40))
    height = cv2.blur(cv2.blur(cover, (width, width)), (width, width))
    lit = np.roll(height, rng.integers(-width // 2, width // 2, 2), (0, 1))
    return 1.2 - rng.uniform(0.3, 1.1) * (1 - lit)


def _photographed(rng: Generator, picture: Floats) -> Pixels:
    """With uneven light, perhaps a dark opening, and a camera's blur and noise."""
    light = _clouds(rng, rng.uniform(0.3, 0.8)) * rng.choice([0, 0.05, 0.15, 0.35])
    distance = np.hypot(_X - rng.normal(0, 0.3), _Y - rng.normal(0, 0.3))
    if rng.random() < 0.3:
        light = light - rng.uniform(0.5, 3) * np.exp(-((distance / rng.uniform(0.15, 0.7)) ** 2))
    if rng.random() < 0.3:
        light = light - rng.uniform(0, 0.7) * distance**2
    picture = picture * np.exp(light + rng.normal(0.15, 0.2), dtype=np.float32)[..., None]
    picture = cv2.GaussianBlur(picture, (0, 0), 0.3 + 3 * rng.random() ** 4)
    noise = rng.standard_normal((SIDE, SIDE, rng.choice([1, 3])), np.float32)
    picture = (picture + noise * rng.choice([0, 1, 2, 4, 8, 30], p=[0.2, 0.3, 0.25, 0.15, 0.07, 0.03])).clip(
        0, 255
    )
    return picture.astype(np.uint8)
