"""Which way to turn the tip."""

import cv2
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.shape import SIDE

_POWERS = np.array([np.ones(SIDE), (np.arange(SIDE) + 0.5) / SIDE], np.float32)  # of a place in the view


@lampi.extractor
def clear_way(tissue: Tissue, share: float = 0.4) -> lampi.Region:
    """The middle of the free space: the centre of the darkest `share` of the view.

    A tip that heads straight for the far opening cuts the corner and hits the inner folds.
    """
    levels = tissue.matte.take(tissue.shape.positions)
    limit = int(np.bincount(levels).cumsum().searchsorted(share * len(levels))) + 1
    darkness = cv2.subtract(limit, tissue.matte) & tissue.shape.inside
    (mass, x), (y, _) = (_POWERS @ np.sqrt(darkness.astype(np.float32)) @ _POWERS.T).tolist()
    if not mass:
        raise lampi.CannotLook
    return tissue.place(x / mass, y / mass)


@lampi.relation
def heading(
    opening: lampi.Region, way: lampi.Region, view: lampi.Region, lean: float = 0.25, ahead: float = 0.1
) -> str:
    """The direction to steer: `left`, `right`, `up`, `down` or `ahead`.

    The aim is the clear way, moved toward the opening by the fraction `lean` of the distance between them.
    The answer is `ahead` when the aim is within the fraction `ahead` of the view from its centre.
    """
    if not view.area:
        raise lampi.CannotLook
    across = (way.x + lean * (opening.x - way.x) - view.x) / view.width
    down = (way.y + lean * (opening.y - way.y) - view.y) / view.height
    if max(abs(across), abs(down)) < ahead:
        return "ahead"
    if abs(across) > abs(down):
        return "left" if across < 0 else "right"
    return "up" if down < 0 else "down"
