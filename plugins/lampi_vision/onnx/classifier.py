"""An ONNX classifier as evidence."""

from pathlib import Path

import numpy as np
import scipy.special

import lampi
from lampi_vision.onnx.likelihood import likelihood
from lampi_vision.onnx.model import Model
from lampi_vision.onnx.pictures import Colour, Preparation, Size


@lampi.extractor
class OnnxClassifier:
    """The likelihood of each of `states`, which name the model's outputs in order.

    `logits` says whether the outputs come before the softmax; a single output is for the first of two
    states. `prior` has the states' counts or shares in the training set, by default equal. The frame is
    stretched to `size` (width, height), and RGB from 0 to 1 becomes (value - `mean`) / `std`.
    """

    def __init__(
        self,
        model: Path,
        states: tuple[str, ...],
        logits: bool,
        prior: tuple[float, ...] = (),
        size: Size | None = None,
        mean: Colour = (0, 0, 0),
        std: Colour = (1, 1, 1),
        channels_last: bool | None = None,
    ) -> None:
        self._model = Model(model, size, (224, 224), channels_last)
        self._preparation = Preparation(mean=mean, std=std)
        self._states, self._logits = states, logits
        self._prior = prior or [1.0] * len(states)
        if len(self._prior) != len(states) or not min(self._prior) > 0:
            raise lampi.InputError(f"prior: expected a number above 0 for each of {states}, got {prior}")

    def __call__(self, frame: lampi.Frame) -> lampi.Likelihood:
        scores = self._model.run(self._preparation.planes(frame, self._model.size))[0].ravel()
        if len(scores) == 1:
            scores = np.append(scores, 0 if self._logits else 1 - scores)
        if len(scores) != len(self._states):
            raise lampi.InputError(f"the model has {len(scores)} classes, but states has {len(self._states)}")
        if self._logits:
            scores = scipy.special.softmax(scores)
        elif scores.min() < 0 or abs(scores.sum() - 1) > 0.02:
            raise lampi.InputError("the model's outputs are not probabilities; should logits be true?")
        return likelihood(self._states, scores.tolist(), self._prior)
