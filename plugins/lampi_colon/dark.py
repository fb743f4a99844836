"""Khan's dark region, as Sucar and Gillies used it."""

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.filters import shrunk

_LEVELS = (4, 8, 16, 32)  # nodes per side, from the top of the pyramid down


@attrs.frozen
class DarkRegion:
    size: float
    """The side of a square with the region's area, as a fraction of the view's side."""
    mean: float
    """The region's mean level, divided by the view's mean level."""
    variance: float
    """The variance of the region's levels, on the same scale as `mean`."""
    where: lampi.Region


@lampi.extractor
def dark(tissue: Tissue, darkness: float = 0.25, unevenness: float = 0.12) -> DarkRegion:
    """Seed at the largest quadtree node that is dark and uniform, and merge its dark neighbours.

    Both settings are fractions of the range from the darkest leaf to the view's mean level. A node is dark
    if its mean lies in the lowest `darkness` of that range, so a higher value gives a larger region. It is
    uniform if its standard deviation is under `unevenness` of the range. The paper (1994) uses absolute
    levels; ours are relative, because modern scopes set their own exposure.
    """
    levels = tissue.matte / np.float32(max(tissue.brightness, 1))
    levels[tissue.shape.inside == 0] = 1
    moments = np.array([levels, levels * levels], np.float32)
    pyramid = [shrunk(moments, side) for side in _LEVELS]
    leaves = pyramid[-1][0]
    darkest = float(leaves.min())
    way = max(1 - darkest, 1e-3)
    limit = darkest + darkness * way
    for means, squares in pyramid:
        fit = (means <= limit) & (squares - means * means <= (unevenness * way) ** 2)
        if fit.any():
            means = np.where(fit, means, np.inf)
            break
    row, column = divmod(int(means.argmin()), len(means))
    span = len(leaves) // len(means)
    grown = (leaves <= limit).astype(np.uint8)
    grown[row * span : (row + 1) * span, column * span : (column + 1) * span] = 1
    count, _, _, (_, _, width, height) = cv2.floodFill(grown, None, (column * span, row * span), 2)
    rows, columns = np.nonzero(grown == 2)
    mean, square = pyramid[-1][:, rows, columns].mean(1).tolist()
    side = len(leaves)
    where = tissue.place(
        (columns.mean() + 0.5) / side, (rows.mean() + 0.5) / side, width / side, height / side
    )
    return DarkRegion(count**0.5 / side, mean, max(square - mean * mean, 0.0), where)
