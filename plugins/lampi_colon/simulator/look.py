"""What differs between patients and endoscopes: mucosa, colour, exposure, border and captions."""

import cv2
import numpy as np
from numpy.typing import NDArray

from lampi_colon.simulator.anatomy import smooth_noise
from lampi_colon.simulator.raster import TONES, Image

TEXELS = 768  # once around the colon


class Look:
    """The appearance that goes with one seed, at one picture size."""

    def __init__(self, seed: int, width: int, height: int) -> None:
        rng = np.random.default_rng([seed, 1])
        self.mucosa = _mucosa(rng)
        self.tones = _tone_curves(rng)
        self.exposure = rng.uniform(0.25, 0.62)
        self.gloss = rng.uniform(0.003, 0.009)
        self.red_out = rng.uniform((20, 70, 200), (60, 115, 250))

        left, right = rng.uniform(0.04, 0.2) * width, rng.uniform(0.94, 0.99) * width
        self.centre = (left + right) / 2, height / 2
        half_width, half_height = (right - left) / 2, rng.uniform(0.46, 0.5) * height
        self.scale = half_width / np.tan(np.radians(rng.uniform(100, 120)) / 4)
        rows, columns = np.indices((height, width))
        x, y = abs(columns - self.centre[0]) / half_width, abs(rows - self.centre[1]) / half_height
        self.field = (x < 1) & (y < 1) & (x + y < rng.uniform(1.5, 1.7))
        self.beam = np.exp(-rng.uniform(0.2, 0.9) * (x * x + y * y)).astype(np.float32)

        self.surround = np.full((height, width, 3), rng.integers(2, 12), np.uint8)
        if rng.random() < 0.4:
            inset = np.s_[int(0.68 * height) :, : int(0.3 * width)]
            self.surround[inset], self.field[inset] = (135, 165, 20), False
        captions = _captions(rng, width, height)
        self.surround[captions] = 215
        self.covered = (~self.field | captions).astype(np.uint8)


def _mucosa(rng: np.random.Generator) -> Image:
    """A tile of reflectance (BGR) and sheen that wraps on both axes."""

    def noise(grain: float) -> NDArray[np.float32]:
        return smooth_noise(rng, TEXELS, TEXELS, grain)

    blotches, speckle = noise(70), noise(4.5)
    blood = _vessels(rng) * rng.uniform(0.5, 1.6) * np.clip(0.8 + 0.4 * noise(110), 0.1, 1.5)
    blood += 0.07 * blotches + 0.05 * noise(14) + 0.035 * speckle
    stool = np.clip(2 * (noise(90) + 0.25 * noise(9) - rng.uniform(1.0, 3.5)), 0, 1)
    absorbed = [0.85 * blood + 1.4 * stool, blood + 0.1 * stool, 0.4 * blood + 0.35 * stool]
    channels = [200 * np.exp(-share) for share in absorbed] + [128 + 30 * speckle + 20 * noise(30)]
    return np.dstack(channels).clip(0, 255).astype(np.uint8)


def _vessels(rng: np.random.Generator) -> NDArray[np.float32]:
    """Three generations of wandering, branching lines, from 0 to 1."""
    vessels = np.zeros((TEXELS, TEXELS), np.float32)
    starts = rng.uniform(0, TEXELS, (70, 2))
    for steps, thickness, blur in ((40, 1, 1.3), (22, 1, 0.8), (12, 1, 0.6)):
        headings = rng.normal(0, 0.4, (len(starts), steps)).cumsum(1)
        headings += rng.uniform(0, 2 * np.pi, (len(starts), 1))
        paths = starts[:, None] + 3 * np.dstack([np.cos(headings), np.sin(headings)]).cumsum(1)
        layer = np.zeros((TEXELS, TEXELS), np.uint8)
        cv2.polylines(layer, list(paths.astype(np.int32)), False, 255, thickness, cv2.LINE_AA)
        vessels += cv2.GaussianBlur(layer, (0, 0), blur) * np.float32(blur / 500)
        starts = rng.choice(paths.reshape(-1, 2), 5 * len(starts))
    return vessels


def _tone_curves(rng: np.random.Generator) -> Image:
    """Display values for light from 0 to 2. Shadows are redder: their light has bounced."""
    green = rng.uniform(0.17, 0.3)
    tint = np.array([[green * rng.uniform(0.3, 0.8)], [green], [1.0]])
    light = np.linspace(0, 2, TONES)
    exposed = 1 - np.exp(-2.1 * tint * light * (1 + 1.3 * (1 - tint) * light))
    tones: Image = (255 * exposed ** rng.uniform(0.56, 0.74)).astype(np.uint8)
    return tones


def _captions(rng: np.random.Generator, width: int, height: int) -> NDArray[np.bool_]:
    ink = np.zeros((height, width), np.uint8)
    for line, text in enumerate(["SIMULATED", "", "00/00/00", "CVP:1", "Eh:A5"][: rng.integers(6)]):
        corner = width // 50, int((0.1 + 0.055 * line) * height)
        cv2.putText(ink, text, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 900, 255)
    return ink > 100
