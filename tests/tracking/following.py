"""Short ways to write boxes and to follow them."""

import numpy as np

import lampi
from lampi.sensing.association.tracker import follow

SIZE = (640, 480)


def boxes(*centres, size=(0.05, 0.15), score=0.9, **fields):
    centres, half = np.reshape(centres, (-1, 2)), np.divide(size, 2)
    scores = None if score is None else np.full(len(centres), score, float)
    return lampi.Boxes(np.hstack([centres - half, centres + half]), scores, **fields)


def followed(frames, fps=25, times=None, settings=None):
    history, objects = [], None
    for index, found in enumerate(frames):
        detections = found if isinstance(found, dict) else {"only": found}
        time = index / fps if times is None else times[index]
        history.append(objects := follow(objects, detections, settings or lampi.Tracking(), time, SIZE))
    return history
