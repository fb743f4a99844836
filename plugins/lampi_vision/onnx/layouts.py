"""How each family of detectors writes its boxes, and the picture that it expects."""

import functools
from collections.abc import Callable
from typing import Literal

import attrs
import numpy as np
import scipy  # it loads `special` on first use, which spares the runs that only list this plugin

from lampi_vision.onnx.model import Model
from lampi_vision.onnx.pictures import IMAGENET_MEAN, IMAGENET_STD, UP_TO_255, Array, Preparation, Size

LayoutName = Literal["yolov8", "yolov5", "yolox", "corners", "detr", "rtdetr", "torchvision", "tensorflow"]

TENSORFLOW_OUTPUTS = ("detection_boxes", "detection_scores", "detection_classes")
_LARGEST_LOGARITHM = 10  # of a box's size in cells


@attrs.frozen
class Listed:
    """Boxes with one class each. Corners are x0, y0, x1, y1 in fractions of the model's input."""

    corners: Array
    scores: Array
    kinds: Array

    def __getitem__(self, which: Array | np.bool_) -> "Listed":
        return Listed(self.corners[which], self.scores[which], self.kinds[which])

    def above(self, threshold: float, wanted: Array) -> "Listed":
        return self[(self.scores > threshold) & np.isin(self.kinds, wanted)]


@attrs.frozen
class Scored:
    """Boxes with a score for every class, which is multiplied by their objectness if they have one."""

    corners: Array
    by_class: Array
    """Columns for masks or key points may follow those of the classes."""
    objectness: Array | None = None

    def above(self, threshold: float, wanted: Array) -> Listed:
        """Each box takes the best of the wanted classes."""
        objectness = self.objectness
        ceiling = self.by_class[:, wanted].max(axis=1) if objectness is None else objectness
        likely = np.flatnonzero(ceiling > threshold)
        scores = self.by_class[np.ix_(likely, wanted)]
        if objectness is not None:
            scores *= objectness[likely, None]
        best = Listed(self.corners[likely], scores.max(axis=1), wanted[scores.argmax(axis=1)])
        return best[best.scores > threshold]


@attrs.frozen
class Layout:
    decode: Callable[[list[Array], Model], Listed | Scored]
    preparation: Preparation


def rows_of(output: Array) -> Array:
    """The table for the first picture of the batch."""
    return (output[0] if output.ndim == 3 else np.atleast_2d(output)).astype(np.float32, copy=False)


@functools.lru_cache(8)
def cells(size: Size, strides: tuple[int, ...] = (8, 16, 32)) -> Array:
    """The column, row and stride of each cell in the grids that a YOLO model lays over its input."""
    width, height = size
    return np.array(
        [(x, y, each) for each in strides for y in range(height // each) for x in range(width // each)],
        np.float32,
    ).reshape(-1, 3)


def _in_fractions(boxes: Array, size: Size) -> Array:
    return boxes / np.array(size * 2, np.float32)


def _around(centres: Array, sizes: Array) -> Array:
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _yolov8(outputs: list[Array], model: Model) -> Scored:
    rows = rows_of(outputs[0]).T
    return Scored(_in_fractions(_around(rows[:, :2], rows[:, 2:4]), model.size), rows[:, 4:])


def _yolov5(outputs: list[Array], model: Model) -> Scored:
    rows = rows_of(outputs[0])
    return Scored(_in_fractions(_around(rows[:, :2], rows[:, 2:4]), model.size), rows[:, 5:], rows[:, 4])


def _yolox(outputs: list[Array], model: Model) -> Scored:
    """Unless it was exported with `decode_in_inference`, a box is an offset and a log size in cells."""
    rows = rows_of(outputs[0])
    if rows[:, 2:4].max() > _LARGEST_LOGARITHM:
        return _yolov5(outputs, model)
    places, strides = np.hsplit(cells(model.size), [2])
    corners = _around(places + rows[:, :2], np.exp(rows[:, 2:4])) * strides
    return Scored(_in_fractions(corners, model.size), rows[:, 5:], rows[:, 4])


def _corners(outputs: list[Array], model: Model) -> Listed:
    rows = rows_of(outputs[0])
    return Listed(_in_fractions(rows[:, :4], model.size), rows[:, 4], rows[:, 5])


def scores_and_boxes(outputs: list[Array]) -> tuple[Array, Array]:
    """The tables of a model that gives the two apart, in either order."""
    first, second = map(rows_of, outputs[:2])
    return (first, second) if second.shape[1] == 4 else (second, first)


def _queries(outputs: list[Array]) -> tuple[Array, Array]:
    """The corners and logits of a transformer's queries."""
    logits, boxes = scores_and_boxes(outputs)
    return _around(boxes[:, :2], boxes[:, 2:]), logits


def _detr(outputs: list[Array], model: Model) -> Scored:
    corners, logits = _queries(outputs)
    return Scored(corners, scipy.special.softmax(logits, axis=1)[:, :-1])  # the last is "no object"


def _rtdetr(outputs: list[Array], model: Model) -> Listed | Scored:
    """Transformers gives logits and boxes. Ultralytics joins the boxes to all scores, or to the best."""
    if len(outputs) > 1:
        corners, logits = _queries(outputs)
        return Scored(corners, scipy.special.expit(logits))
    rows = rows_of(outputs[0])
    corners = _around(rows[:, :2], rows[:, 2:4])
    if rows.shape[1] == 6 and not (rows[:, 5] % 1).any():
        return Listed(corners, rows[:, 4], rows[:, 5])
    return Scored(corners, rows[:, 4:])


def _torchvision(outputs: list[Array], model: Model) -> Listed:
    """Its models differ in whether the scores or the labels come first."""
    scores, labels = sorted(outputs[1:3], key=lambda each: each.dtype.kind != "f")
    return Listed(_in_fractions(outputs[0], model.size), scores, labels)


def _tensorflow(outputs: list[Array], model: Model) -> Listed:
    named = {name.removesuffix(":0"): each for name, each in zip(model.output_names, outputs, strict=True)}
    boxes, scores, labels = (named[name][0] for name in TENSORFLOW_OUTPUTS)
    return Listed(boxes[:, [1, 0, 3, 2]], scores, labels)


LAYOUTS: dict[LayoutName, Layout] = {
    "yolov8": Layout(_yolov8, Preparation("letterbox")),
    "yolov5": Layout(_yolov5, Preparation("letterbox")),
    "yolox": Layout(_yolox, Preparation("top-left", std=UP_TO_255, bgr=True)),
    "corners": Layout(_corners, Preparation()),
    "detr": Layout(_detr, Preparation(mean=IMAGENET_MEAN, std=IMAGENET_STD)),
    "rtdetr": Layout(_rtdetr, Preparation()),
    "torchvision": Layout(_torchvision, Preparation()),
    "tensorflow": Layout(_tensorflow, Preparation(std=UP_TO_255)),
}
