"""A small convolutional network's opinion of the view. training/train_extractor.py makes it."""

import math
from collections.abc import Sequence
from pathlib import Path

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Field, Tissue
from lampi_colon.filters import Floats
from lampi_colon.outline import Pixels

MODEL = Path(__file__).with_name("learned.onnx")

_CELLS = np.arange(12)  # along a side of the network's maps
_APART = abs(_CELLS - _CELLS[:, None])
_BLUR = np.maximum(2 - _APART, 0).astype(np.float32)
# For each cell, weights that sum it and its two neighbours: plainly, and times their places.
_WINDOWS = np.stack([_APART <= 1, (_APART <= 1) * (_CELLS + 0.5) / len(_CELLS)], 1).astype(np.float32)


@attrs.frozen
class Opinion:
    lumen: lampi.Likelihood
    """The likelihood of `yes` and `no`, calibrated out of fold and with the training prior divided out."""
    weight: float
    """The log likelihood ratio of `lumen`, for rules that must not act on a remembered belief alone."""
    pocket: float
    """This and `lost` are uncalibrated log-odds. The tables of the nodes that read them calibrate them."""
    lost: float
    opening: lampi.Region
    mouth: lampi.Region
    """The mouth of the likeliest pocket."""


def opinion(
    tissue: Tissue, summary: Sequence[float], opening: Sequence[float], mouth: Sequence[float]
) -> Opinion:
    lumen, pocket, lost, log_size = summary
    (x, y), (mouth_x, mouth_y) = opening, mouth
    size = math.exp(min(log_size, 0))
    half = math.tanh(lumen / 2) / 2
    likelihood = lampi.Likelihood({"yes": 0.5 + half, "no": 0.5 - half})
    return Opinion(
        likelihood, lumen, pocket, lost, tissue.place(x, y, size), tissue.place(mouth_x, mouth_y, 0.12)
    )


@lampi.extractor(name="learned", memory=0, parallel=True)
class Learned:
    """Distilled from DINOv2-small, then taught on GastroVision (Jha et al. 2023) and simulated frames."""

    def __init__(self) -> None:
        self._network = cv2.dnn.readNetFromONNX(np.fromfile(MODEL, np.uint8))

    def __call__(self, field: Field, tissue: Tissue) -> Opinion:
        self._network.setInput(standardised(field.picture, field.mask)[None])
        (maps,), (summary,) = self._network.forward(["maps", "summary"])
        return opinion(tissue, summary.tolist(), located(maps[0]), located(maps[1]))


def standardised(picture: Pixels, mask: Pixels) -> Floats:
    """The network's input, channels first, without exposure or colour cast, and zero outside the view."""
    means = cv2.mean(picture, mask)[:3]
    planes = np.array(cv2.split(picture), np.float32)
    planes -= np.array(means, np.float32)[:, None, None]
    planes *= mask.astype(np.float32) * (2 / 255 / (sum(means) / 3 + 10))
    return planes


def located(scores: Floats) -> tuple[float, float]:
    """The centre of mass around the peak of a map of log weights, in fractions of the map."""
    weights = np.exp(scores - cv2.minMaxLoc(scores)[1])
    column, row = cv2.minMaxLoc(_BLUR @ weights @ _BLUR)[3]
    (mass, x), (y, _) = (_WINDOWS[row] @ weights @ _WINDOWS[column].T).tolist()
    return x / mass, y / mass
