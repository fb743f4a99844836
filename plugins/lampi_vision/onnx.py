"""Any ONNX classifier or detector as evidence.

A trained model gives P(class | picture), which holds the classes' shares of its training set. The network
has a prior of its own, so those shares are divided out, which leaves a likelihood.
"""

from pathlib import Path
from typing import Literal

import attrs
import cv2
import numpy as np
import scipy.special
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]
Colour = tuple[float, float, float]

SUREST = 1e-6  # a probability that was rounded to 0 must not veto a state


@attrs.frozen
class Detection:
    """One box from a detector."""

    where: lampi.Region
    kind: str
    score: float
    present: lampi.Likelihood
    """Over the states yes and no."""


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
        size: tuple[int, int] = (224, 224),
        mean: Colour = (0, 0, 0),
        std: Colour = (1, 1, 1),
        channels_last: bool = False,
    ) -> None:
        self._model = _Model(model, size, mean, std, channels_last)
        self._states, self._logits = states, logits
        self._prior = np.array(prior or [1.0] * len(states))
        if len(self._prior) != len(states) or not (self._prior > 0).all():
            raise lampi.InputError(f"prior: expected a number above 0 for each of {states}, got {prior}")

    def __call__(self, frame: lampi.Frame) -> lampi.Likelihood:
        scores = self._model.run(frame).ravel()
        if len(scores) == 1:
            scores = np.append(scores, 0 if self._logits else 1 - scores)
        if len(scores) != len(self._states):
            raise lampi.InputError(f"the model has {len(scores)} classes, but states has {len(self._states)}")
        if self._logits:
            scores = scipy.special.softmax(scores)
        elif scores.min() < 0 or abs(scores.sum() - 1) > 0.02:
            raise lampi.InputError("the model's outputs are not probabilities; should logits be true?")
        return _likelihood(self._states, scores, self._prior)


@lampi.extractor
class OnnxDetector:
    """Up to `most` boxes that score over `threshold`, best first, as candidates.

    `classes` names the model's classes in order, and `wanted` those to keep, by default all. `prior` is
    the score of a box that is no evidence either way: the share of true boxes in training. Of two boxes
    whose intersection over union passes `overlap`, the weaker is dropped. The settings for the model's
    input are those of `onnx_classifier`.

    `layout` describes the first output, whose boxes are in pixels of the input. `yolov8` has a column per
    box: centre, size, class scores. `yolov5` has a row per box: centre, size, objectness, class scores.
    `corners` has a row per box: x0, y0, x1, y1, score, class.
    """

    def __init__(
        self,
        model: Path,
        classes: tuple[str, ...],
        layout: Literal["yolov8", "yolov5", "corners"],
        wanted: tuple[str, ...] = (),
        prior: float = 0.5,
        threshold: float = 0.1,
        overlap: float = 0.5,
        most: int = 8,
        size: tuple[int, int] = (640, 640),
        mean: Colour = (0, 0, 0),
        std: Colour = (1, 1, 1),
        channels_last: bool = False,
    ) -> None:
        if not 0 < prior < 1:
            raise lampi.InputError(f"prior: expected a number between 0 and 1, got {prior}")
        if strange := set(wanted) - set(classes):
            raise lampi.InputError(f"wanted: {sorted(strange)} are not among the classes {list(classes)}")
        self._model = _Model(model, size, mean, std, channels_last)
        self._classes, self._layout = classes, layout
        self._wanted = np.isin(classes, wanted or classes)
        self._prior = np.array([prior, 1 - prior])
        self._threshold, self._overlap, self._most = threshold, overlap, most

    def __call__(self, frame: lampi.Frame) -> list[Detection]:
        boxes, by_class = self._decode(self._model.run(frame))
        by_class = by_class * self._wanted
        scores = by_class.max(axis=1)
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), self._threshold, self._overlap)
        corners = np.clip(
            np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]] / np.tile(self._model.size, 2), 0, 1
        )
        return [
            Detection(
                lampi.Region(*corners[at]),
                self._classes[by_class[at].argmax()],
                float(scores[at]),
                _likelihood(("yes", "no"), np.array([scores[at], 1 - scores[at]]), self._prior),
            )
            for at in kept[: self._most]
        ]

    def _decode(self, output: Floats) -> tuple[Floats, Floats]:
        """Boxes as left, top, width, height; and each box's score for each class."""
        rows = output[0] if output.ndim == 3 else np.atleast_2d(output)
        rows = rows.T if self._layout == "yolov8" else rows
        count = len(self._classes)
        expected = {"yolov8": 4 + count, "yolov5": 5 + count, "corners": 6}[self._layout]
        if rows.shape[1:] != (expected,):
            raise lampi.InputError(
                f"{self._layout} with {count} classes has {expected} numbers per box, but the model's output "
                f"has shape {output.shape}"
            )
        first, second = rows[:, :2], rows[:, 2:4]
        if self._layout == "corners":
            return np.c_[first, second - first], rows[:, 4:5] * (rows[:, 5:] == np.arange(count))
        by_class = rows[:, 4:] if self._layout == "yolov8" else rows[:, 4:5] * rows[:, 5:]
        return np.c_[first - second / 2, second], by_class


class _Model:
    def __init__(
        self, path: Path, size: tuple[int, int], mean: Colour, std: Colour, channels_last: bool
    ) -> None:
        try:
            self._net = cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
        except (OSError, cv2.error) as error:
            raise lampi.InputError(f"cannot load the ONNX model {path}: {error}") from None
        self.size = size
        self._mean, self._std = np.array([mean, std], np.float32)
        self._channels_last = channels_last

    def run(self, frame: lampi.Frame) -> Floats:
        rgb = cv2.resize(frame.rgb, self.size, interpolation=cv2.INTER_AREA)
        batch = ((rgb / np.float32(255) - self._mean) / self._std)[None]
        self._net.setInput(
            batch if self._channels_last else np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
        )
        return np.asarray(self._net.forward(self._net.getUnconnectedOutLayersNames())[0], np.float64)


def _likelihood(states: tuple[str, ...], posterior: Floats, prior: Floats) -> lampi.Likelihood:
    weights = np.maximum(posterior, SUREST) / prior
    return lampi.Likelihood(dict(zip(states, weights / weights.sum(), strict=True)))
