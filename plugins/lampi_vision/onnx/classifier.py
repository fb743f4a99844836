"""An ONNX classifier as evidence."""

from pathlib import Path

import numpy as np
import scipy  # it loads `special` on first use, which spares the runs that only list this plugin

import lampi
from lampi_vision.onnx.likelihood import likelihood
from lampi_vision.onnx.model import Model, from_0_to_1
from lampi_vision.onnx.pictures import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    UP_TO_255,
    Array,
    Colour,
    Fit,
    Preparation,
    Size,
)


@lampi.extractor(memory=0)
class OnnxClassifier:
    """The likelihood of each of `states`, which name the model's outputs in order.

    `logits` says whether the outputs come before the softmax; a single output is for the first of two
    states. `prior` has the states' counts or shares in the training set, by default equal. The frame is
    brought to `size` (width, height) as `fit` says, and RGB from 0 to 1 becomes (value - `mean`) / `std`.
    What the model declares or shows needs no setting.
    """

    def __init__(
        self,
        model: Path,
        states: tuple[str, ...] = (),
        logits: bool | None = None,
        prior: tuple[float, ...] = (),
        size: Size | None = None,
        mean: Colour | None = None,
        std: Colour | None = None,
        channels_last: bool | None = None,
        fit: Fit | None = None,
        bgr: bool | None = None,
    ) -> None:
        self._model = Model(model, size, (224, 224), channels_last)
        self.notes = self._model.notes
        trial = self._scores(self._model.trial)
        self._states = self._model.classes("states", states)
        if len(self._states) != (count := max(len(trial), 2)):
            raise lampi.InputError(f"the model has {count} classes, but states has {len(self._states)}")
        self._logits = _are_logits(trial, logits)
        self._prior = prior or (1.0,) * count
        if len(self._prior) != count or not all(share > 0 for share in self._prior):
            raise lampi.InputError(
                f"prior: expected a number above 0 for each of the {count} states, got {prior}"
            )
        if self._model.is_ultralytics:
            usual = Preparation("crop")
        elif self._model.takes_bytes:
            usual = Preparation(std=UP_TO_255)
        elif mean is None or std is None:
            raise lampi.InputError(
                "mean and std: the model does not say how its pictures were scaled in training, so set both. "
                f"ImageNet's are mean={list(IMAGENET_MEAN)} and std={list(IMAGENET_STD)}; "
                "for RGB from 0 to 1, set mean=[0, 0, 0] and std=[1, 1, 1]"
            )
        else:
            usual = Preparation()
        self._preparation = usual.but(fit=fit, mean=mean, std=std, bgr=bgr)

    def __call__(self, frame: lampi.Frame) -> lampi.Likelihood:
        scores = self._scores(self._model.run(frame, self._preparation))
        if len(scores) == 1:
            scores = np.append(scores, 0 if self._logits else 1 - scores)
        if self._logits:
            scores = scipy.special.softmax(scores)
        elif not from_0_to_1(scores) or abs(scores.sum() - 1) > 0.02:
            raise lampi.InputError("the model's outputs are not probabilities; should logits be true?")
        return likelihood(self._states, scores.tolist(), self._prior)

    def _scores(self, outputs: list[Array]) -> Array:
        scores = np.squeeze(outputs[0][0] if outputs[0].ndim > 1 else outputs[0])
        if scores.ndim > 1:
            raise lampi.InputError(
                f"the model is not a classifier: its outputs are {self._model.describe_outputs()}"
            )
        return np.atleast_1d(scores).astype(np.float64)


def _are_logits(trial: Array, given: bool | None) -> bool:
    """Numbers from 0 to 1 that do not sum to 1 could be either, and then the user must say."""
    if not from_0_to_1(trial):
        if given is False:
            raise lampi.InputError("logits: got false, but the model's outputs are not probabilities")
        return True
    if len(trial) > 1 and abs(trial.sum() - 1) < 1e-3:
        if given:
            raise lampi.InputError("logits: got true, but the model's outputs are probabilities already")
        return False
    if given is None:
        raise lampi.InputError("logits: say whether the model's outputs come before the softmax or sigmoid")
    return given
