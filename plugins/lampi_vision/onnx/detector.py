"""An ONNX detector as evidence."""

import difflib
from pathlib import Path

import attrs
import cv2
import numpy as np

import lampi
from lampi_vision.onnx.layouts import LAYOUTS, LayoutName, Listed
from lampi_vision.onnx.likelihood import likelihood
from lampi_vision.onnx.model import Model
from lampi_vision.onnx.pictures import UP_TO_255, Array, Colour, Fit, Size
from lampi_vision.onnx.recognition import classes_of, layout_of


@attrs.frozen
class Detection:
    """One box from a detector."""

    where: lampi.Region
    kind: str
    score: float
    present: lampi.Likelihood
    """Over the states yes and no."""


@lampi.extractor(memory=0)
class OnnxDetector:
    """Up to `most` boxes that score over `threshold`, best first, as candidates.

    `wanted` names the classes to keep, by default all. `prior` is the score of a box that is no evidence
    either way: the share of true boxes in training. Of two boxes of one class whose intersection over union
    passes `overlap`, the weaker is dropped.

    The other settings are for what the model does not show. `classes` names its classes in order, and
    `layout` its family, which decides how the outputs are read and how the frame is prepared. The settings
    for the frame are those of `onnx_classifier`.
    """

    def __init__(
        self,
        model: Path,
        classes: tuple[str, ...] = (),
        layout: LayoutName | None = None,
        wanted: tuple[str, ...] = (),
        prior: float = 0.5,
        threshold: float = 0.1,
        overlap: float = 0.5,
        most: int = 100,
        size: Size | None = None,
        mean: Colour | None = None,
        std: Colour | None = None,
        channels_last: bool | None = None,
        fit: Fit | None = None,
        bgr: bool | None = None,
    ) -> None:
        for name, value, is_right, expected in [
            ("prior", prior, 0 < prior < 1, "between 0 and 1"),
            ("threshold", threshold, 0 <= threshold < 1, "from 0 to below 1"),
            ("overlap", overlap, 0 <= overlap <= 1, "from 0 to 1"),
            ("most", most, most > 0, "above 0"),
        ]:
            if not is_right:
                raise lampi.InputError(f"{name}: expected a number {expected}, got {value}")
        self._prior, self._threshold, self._overlap, self._most = prior, threshold, overlap, most
        self._model = Model(model, size, (640, 640), channels_last)
        self.notes = self._model.notes
        named = self._model.classes("classes", classes)
        layout = layout_of(self._model, layout, len(named))
        self._classes = classes_of(self._model, layout, named)
        self._wanted = _numbers_of(wanted, self._classes)
        self._decode, usual = LAYOUTS[layout].decode, LAYOUTS[layout].preparation
        if layout == "corners" and self._model.is_ultralytics:
            usual = usual.but(fit="letterbox")
        if self._model.takes_bytes:
            usual = usual.but(mean=(0, 0, 0), std=UP_TO_255)
        self._preparation = usual.but(fit=fit, mean=mean, std=std, bgr=bgr)

    def __call__(self, frame: lampi.Frame) -> list[Detection]:
        proposed = self._decode(self._model.run(frame, self._preparation), self._model)
        if isinstance(proposed, Listed) and (last := proposed.kinds.max(initial=0)) >= len(self._classes):
            raise lampi.InputError(f"classes: the model gave the class number {last:g}, which has no name")
        found = self._best(proposed.above(self._threshold, self._wanted), frame)
        rows = zip(found.corners.tolist(), found.kinds.tolist(), found.scores.tolist(), strict=True)
        return [
            Detection(
                lampi.Region(*corners),
                self._classes[int(kind)],
                score,
                likelihood(("yes", "no"), (score, 1 - score), (self._prior, 1 - self._prior)),
            )
            for corners, kind, score in rows
        ]

    def _best(self, proposed: Listed, frame: lampi.Frame) -> Listed:
        """Suppression compares all pairs, so it is given the weaker boxes only if the best leave too few."""
        order, tried = np.argsort(-proposed.scores, kind="stable"), 4 * self._most
        while True:
            found = _suppressed(proposed[order[:tried]], self._overlap)
            found = attrs.evolve(found, corners=self._in_frame(found.corners, frame))
            is_in_view = (found.corners[:, 2:] > found.corners[:, :2]).all(
                axis=1
            )  # not wholly in the padding
            if is_in_view.sum() >= self._most or tried >= len(order):
                return found[np.flatnonzero(is_in_view)[: self._most]]
            tried *= 3

    def _in_frame(self, corners: Array, frame: lampi.Frame) -> Array:
        left, top, width, height = self._preparation.place(frame, self._model.size)
        pixels = corners * np.tile(self._model.size, 2)
        return np.clip((pixels - [left, top, left, top]) / [width, height, width, height], 0, 1)


def _numbers_of(wanted: tuple[str, ...], classes: tuple[str, ...]) -> Array:
    named = [name for name in classes if name]
    for name in wanted:
        if name not in named:
            nearest = ", ".join(map(repr, difflib.get_close_matches(name, named, cutoff=0)))
            raise lampi.InputError(f"wanted: the model has no class {name!r}; the nearest are {nearest}")
    return np.flatnonzero(np.isin(classes, wanted or named))


def _suppressed(found: Listed, overlap: float) -> Listed:
    """The boxes that no better box of their class overlaps, best first."""
    found = found[np.isfinite(found.corners).all(axis=1)]
    boxes = np.hstack([found.corners[:, :2], found.corners[:, 2:] - found.corners[:, :2]])
    kinds = found.kinds.astype(int).tolist()
    return found[
        np.array(cv2.dnn.NMSBoxesBatched(boxes.tolist(), found.scores.tolist(), kinds, 0, overlap), int)
    ]
