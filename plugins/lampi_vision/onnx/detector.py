"""An ONNX detector as evidence."""

from pathlib import Path
from typing import Literal

import attrs
import cv2
import numpy as np

import lampi
from lampi_vision.onnx.coco import COCO
from lampi_vision.onnx.likelihood import likelihood
from lampi_vision.onnx.model import Model
from lampi_vision.onnx.pictures import Colour, Floats, Preparation, Size


@attrs.frozen
class Detection:
    """One box from a detector."""

    where: lampi.Region
    kind: str
    score: float
    present: lampi.Likelihood
    """Over the states yes and no."""


@lampi.extractor
class OnnxDetector:
    """Up to `most` boxes that score over `threshold`, best first, as candidates.

    `classes` names the model's classes in order, and `wanted` those to keep, by default all. `prior` is
    the score of a box that is no evidence either way: the share of true boxes in training. Of two boxes
    of one class whose intersection over union passes `overlap`, the weaker is dropped.
    """

    def __init__(
        self,
        model: Path,
        classes: tuple[str, ...] = (),
        layout: Literal["yolov8", "yolov5", "yolox", "corners"] | None = None,
        wanted: tuple[str, ...] = (),
        prior: float = 0.5,
        threshold: float = 0.1,
        overlap: float = 0.5,
        most: int = 100,
        size: Size | None = None,
        mean: Colour | None = None,
        std: Colour | None = None,
        channels_last: bool | None = None,
    ) -> None:
        if not 0 < prior < 1:
            raise lampi.InputError(f"prior: expected a number between 0 and 1, got {prior}")
        self.notes: list[str] = []
        self._model = Model(model, size, (640, 640), channels_last)
        width, height = self._model.size
        trial = self._model.run(np.zeros((3, height, width), np.float32))[0]
        self._cells = np.array(
            [(x, y, s) for s in (8, 16, 32) for y in range(height // s) for x in range(width // s)],
            np.float32,
        )
        if layout is None and trial.shape[1] != len(self._cells):
            raise lampi.InputError(f"layout: cannot tell it from an output of shape {trial.shape}")
        self._layout = layout or "yolox"
        if not classes and trial.shape[-1] == 85:
            classes = COCO
            self.notes.append("The model does not name its 80 classes, so they are taken to be COCO's.")
        if strange := set(wanted) - set(classes):
            raise lampi.InputError(f"wanted: {sorted(strange)} are not among the classes {list(classes)}")
        usual = (
            Preparation("corner", std=(1 / 255,) * 3, bgr=True) if self._layout == "yolox" else Preparation()
        )
        self._preparation = usual.but(mean=mean, std=std)
        self._classes = classes
        self._wanted = np.flatnonzero(np.isin(classes, wanted or classes))
        self._prior = (prior, 1 - prior)
        self._threshold, self._overlap, self._most = threshold, overlap, most

    def __call__(self, frame: lampi.Frame) -> list[Detection]:
        size = self._model.size
        boxes, by_class = self._decode(self._model.run(self._preparation.planes(frame, size))[0])
        by_class = by_class[:, self._wanted]
        strong = by_class.max(axis=1) > self._threshold
        boxes, scores, kinds = boxes[strong], by_class[strong].max(axis=1), by_class[strong].argmax(axis=1)
        kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), kinds.tolist(), 0, self._overlap)
        left, top, width, height = self._preparation.place(frame, size)
        corners = np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]
        corners = np.clip((corners - [left, top] * 2) / ([width, height] * 2), 0, 1)
        return [
            Detection(
                lampi.Region(*corners[at]),
                self._classes[self._wanted[kinds[at]]],
                float(scores[at]),
                likelihood(("yes", "no"), (float(scores[at]), 1 - float(scores[at])), self._prior),
            )
            for at in kept[: self._most]
        ]

    def _decode(self, output: Floats) -> tuple[Floats, Floats]:
        """Boxes as left, top, width, height; and each box's score for each class."""
        rows = output[0] if output.ndim == 3 else np.atleast_2d(output)
        rows = rows.T if self._layout == "yolov8" else rows
        count = len(self._classes)
        expected = {"yolov8": 4 + count, "corners": 6}.get(self._layout, 5 + count)
        if rows.shape[1:] != (expected,):
            raise lampi.InputError(
                f"{self._layout} with {count} classes has {expected} numbers per box, but the model's output "
                f"has shape {output.shape}"
            )
        first, second = rows[:, :2], rows[:, 2:4]
        if self._layout == "corners":
            return np.c_[first, second - first], rows[:, 4:5] * (rows[:, 5:] == np.arange(count))
        if self._layout == "yolox":
            first, second = (
                (first + self._cells[:, :2]) * self._cells[:, 2:],
                np.exp(second) * self._cells[:, 2:],
            )
        by_class = rows[:, 4:] if self._layout == "yolov8" else rows[:, 4:5] * rows[:, 5:]
        return np.c_[first - second / 2, second], by_class
