"""Which way to turn the tip."""

import cv2
import numpy as np

import lampi
from lampi_colon.field import SIDE, Tissue


@lampi.extractor
def clear_way(tissue: Tissue, share: float = 0.4) -> lampi.Region:
    """The middle of the free space: the centre of the darkest `share` of the view.

    A tip that heads straight for the far opening cuts the corner and hits the inner folds.
    """
    levels = tissue.matte[tissue.inside > 0]
    limit = int(np.bincount(levels).cumsum().searchsorted(share * len(levels))) + 1
    moments = cv2.moments(np.sqrt(cv2.subtract(limit, tissue.matte) & tissue.inside, dtype=np.float32))
    if not moments["m00"]:
        raise lampi.CannotLook
    x, y = ((moments[axis] / moments["m00"] + 0.5) / SIDE for axis in ("m10", "m01"))
    return tissue.place(x, y)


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
