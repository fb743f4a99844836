"""How much a view looks like a colon. training/train_likeness.py makes the weights."""

from pathlib import Path

import attrs
import numpy as np

import lampi
from lampi_colon.appearance import appearance
from lampi_colon.field import Field, Floats

WEIGHTS = Path(__file__).with_name("likeness.npz")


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


@lampi.extractor(name="likeness", memory=0)
class LikenessMeter:
    """Judge separately whether the view's colours and its texture are those of a colon."""

    def __init__(self) -> None:
        with np.load(WEIGHTS) as saved:
            self._colour, self._texture = (
                Perceptron(*(saved[f"{clue}.{part}"] for part in attrs.fields_dict(Perceptron)))
                for clue in attrs.fields_dict(Likeness)
            )

    def __call__(self, field: Field) -> Likeness:
        if field.blank:
            raise lampi.CannotLook
        colour, texture = appearance(field.picture, field.mask)
        return Likeness(float(self._colour(colour)), float(self._texture(texture)))
