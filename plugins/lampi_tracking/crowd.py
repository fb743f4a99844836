"""A simulated crowd that crosses a square, seen by two imperfect detectors."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]

FPS, WIDTH, HEIGHT = 25, 640, 360
DETECTORS = {"careful": (2.5, 0.03, 0.01), "eager": (3.0, 0.06, 0.06)}
"""For each, the log-odds that it gives a clear view, the error of its boxes, and false alarms per walker."""


def crowd(seed: int = 0, frames: int = 250, walkers: int = 8, pictures: bool = True) -> Iterator[lampi.Frame]:
    """Frames with each detector's boxes and the true ones. Whoever leaves the square is replaced.

    A detector's doubts last for some frames, and grow as a walker passes behind another. The more walkers
    there are, the smaller they are drawn, so that the square is always about as full.
    """
    rng, ids = np.random.default_rng(seed), itertools.count(1)
    scale = min(1.0, (8 / max(walkers, 1)) ** 0.5)
    feet, pace = rng.uniform((0.05, 0.35), 0.95, (walkers, 2)), _paces(rng, walkers)
    who = np.fromiter(ids, np.int64, walkers)
    moods = rng.normal(size=(len(DETECTORS), walkers))
    for index in range(frames):
        pace += rng.normal(0, (0.02, 0.005), pace.shape)
        feet += pace * _sizes(feet, scale)[:, 1:] / FPS
        for row in np.flatnonzero((abs(feet - (0.5, 0.65)) > (0.5, 0.35)).any(axis=1)):
            who[row], pace[row] = next(ids), _paces(rng, 1)[0]
            feet[row] = pace[row, 0] < 0, rng.uniform(0.35, 0.95)
        corners = _boxes(feet, scale)
        moods = 0.9 * moods + 0.44 * rng.normal(size=moods.shape)
        clearness = moods - 5 * _hidden(corners) ** 2
        detections = {
            name: _detected(rng, corners, sure + 1.3 * clear, error, alarms * walkers, scale)
            for (name, (sure, error, alarms)), clear in zip(DETECTORS.items(), clearness, strict=True)
        }
        truth = lampi.Boxes(corners, np.ones(walkers), ids=who)
        yield lampi.Frame(
            _picture(corners, who) if pictures else _BLACK,
            index,
            index / FPS,
            "crowd",
            detections=detections,
            truth=truth,
            has_picture=pictures,
        )


_BLACK = np.zeros((HEIGHT, WIDTH, 3), np.uint8)


def _paces(rng: np.random.Generator, count: int) -> Floats:
    """In the walker's own heights per second."""
    across = rng.choice([-1, 1], count) * rng.uniform(0.3, 0.7, count)
    return np.column_stack([across, rng.normal(0, 0.06, count)])


def _sizes(feet: Floats, scale: float) -> Floats:
    return (0.05 + 0.25 * feet[:, 1:]) * scale * np.array([0.22, 1])


def _boxes(feet: Floats, scale: float) -> Floats:
    sizes = _sizes(feet, scale)
    return np.hstack([feet - sizes * (0.5, 1), feet + sizes * (0.5, 0)])


def _hidden(corners: Floats) -> Floats:
    """The greatest share of each box that a nearer one covers."""
    x0, y0, x1, y1 = corners.T
    across = (np.minimum.outer(x1, x1) - np.maximum.outer(x0, x0)).clip(0)
    down = (y1[:, None] - np.maximum.outer(y0, y0)).clip(0) * (y1[:, None] < y1)
    return (across * down).max(axis=1, initial=0) / ((x1 - x0) * (y1 - y0))


def _detected(
    rng: np.random.Generator, corners: Floats, odds: Floats, error: float, alarms: float, scale: float
) -> lampi.Boxes:
    found = odds + rng.logistic(size=len(odds)) > 0
    false = _boxes(rng.uniform((0, 0.3), 1, (rng.poisson(alarms), 2)), scale)
    boxes = np.vstack([corners[found], false])
    boxes += rng.normal(0, error, boxes.shape) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    odds = np.concatenate([odds[found], rng.normal(-1, 0.8, len(false))])
    return lampi.Boxes(boxes, 1 / (1 + np.exp(-odds)))


def _picture(corners: Floats, who: NDArray[np.int64]) -> NDArray[np.uint8]:
    picture = np.full((HEIGHT, WIDTH, 3), 150, np.uint8)
    cv2.rectangle(picture, (0, 0), (WIDTH, int(0.28 * HEIGHT)), (215, 195, 170), -1)
    for row in corners[:, 3].argsort():
        x0, y0, x1, y1 = (corners[row] * (WIDTH, HEIGHT, WIDTH, HEIGHT)).round().astype(int).tolist()
        middle, head, hips = (x0 + x1) // 2, max((y1 - y0) // 11, 1), (2 * y0 + 3 * y1) // 5
        coat = (who[row] * np.array([67, 151, 103]) % 200).tolist()
        for leg in (middle - head, middle + head):
            cv2.line(picture, (middle, hips - head), (leg, y1 - head // 2), (60, 45, 40), head, cv2.LINE_AA)
        cv2.rectangle(picture, (x0 + 1, y0 + 2 * head), (x1 - 1, hips), coat, -1)
        cv2.circle(picture, (middle, y0 + head), head, (140, 170, 215), -1, cv2.LINE_AA)
    return picture
