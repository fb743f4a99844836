"""How much a view looks like a colon. training/train_likeness.py makes the weights."""

from pathlib import Path

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon import keeping
from lampi_colon.appearance import appearance
from lampi_colon.field import Field
from lampi_colon.filters import Floats
from lampi_colon.outline import Pixels

WEIGHTS = Path(__file__).with_name("likeness.npz")
_MOST_CHANGE = 8  # mean levels


@attrs.frozen
class Perceptron:
    """One hidden layer of rectified units, which turns statistics into log-odds."""

    weights: Floats
    biases: Floats
    output_weights: Floats
    output_bias: Floats

    def __call__(self, statistics: Floats) -> Floats:
        return np.maximum(statistics @ self.weights + self.biases, 0) @ self.output_weights + self.output_bias


@attrs.frozen
class Likeness:
    """Log-odds of a colon against other pictures. The tables of the nodes that read them calibrate them."""

    colour: float
    texture: float


@lampi.extractor(name="likeness", memory=keeping.FRAMES)
class LikenessMeter:
    """Judge separately whether the view's colours and its texture are those of a colon.

    The verdict stands for a few frames, unless the view changes by more than a slow drift would change it.
    """

    def __init__(self) -> None:
        self._verdict = keeping.Keeper[Likeness](_alike)
        with np.load(WEIGHTS) as saved:
            self._colour, self._texture = (
                Perceptron(*(saved[f"{clue}.{part}"] for part in attrs.fields_dict(Perceptron)))
                for clue in attrs.fields_dict(Likeness)
            )

    def reset(self) -> None:
        self._verdict.reset()

    def __call__(self, frame: lampi.Frame, field: Field) -> Likeness:
        if field.blank:
            raise lampi.CannotLook
        return self._verdict.value(frame, field.picture, lambda: self._judged(field))

    def _judged(self, field: Field) -> Likeness:
        colour, texture = appearance(field.picture, field.mask)
        return Likeness(float(self._colour(colour)), float(self._texture(texture)))


def _alike(before: Pixels, now: Pixels) -> bool:
    return bool(cv2.norm(before, now, cv2.NORM_L1) < _MOST_CHANGE * now.size)
