"""Circles and ellipses by the Hough transform."""

import attrs
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_vision.contours import Array, Edges
from lampi_vision.votes import peaks

# The shapes that are voted for differ by these steps, in logarithms.
RADIUS_STEP, STRETCH_STEP = 0.11, 0.16
REFINED = 48

# A move changes one number of an ellipse, its whole size, or one side alone. The first stays in place.
_SIDES = [[1, 0, 1, 0, 0], [1, 0, -1, 0, 0], [0, 1, 0, 1, 0], [0, 1, 0, -1, 0]]
_ONE_WAY = np.vstack([np.diag([1, 1, 1, 1, 2]), [0, 0, 1, 1, 0], _SIDES])
_MOVES = np.vstack([np.zeros(5), _ONE_WAY, -_ONE_WAY])


@attrs.frozen
class Ellipse:
    """An ellipse that the edges vote for."""

    where: lampi.Region
    peak: float
    """Its votes in the Hough array, per pixel of its circumference."""
    support: float
    """The share of its outline that runs along an edge."""


@attrs.frozen
class Ellipses:
    """The best supported ellipse, and all that were found, best first."""

    best: Ellipse | None
    found: tuple[Ellipse, ...]


@lampi.extractor
def ellipses(
    edges: Edges, smallest: float = 0.05, largest: float = 0.36, squash: float = 1.9, most: int = 16
) -> Ellipses:
    """Find up to `most` roughly upright ellipses, whose radii are `smallest` to `largest` of the longer side.

    One axis may be up to `squash` times the other; 1 looks for circles only, and is the fastest.
    Each edge pixel votes along its gradient. The peaks are then moved to where their support is greatest.
    """
    if not 0 < smallest < largest or squash < 1:
        raise lampi.InputError(
            f"expected 0 < smallest < largest and squash >= 1, got {smallest, largest, squash}"
        )
    height, width = edges.thin.shape
    radii = max(height, width) * np.exp(np.arange(np.log(smallest), np.log(largest), RADIUS_STEP))
    steps = round(np.log(squash) / STRETCH_STEP)
    shapes, votes = peaks(edges, radii, np.exp(STRETCH_STEP / 2 * np.arange(-steps, steps + 1)))
    chosen = _best_distinct(shapes, edges.ellipse_support(shapes, 32), 0.2, REFINED)
    (shapes, support), votes = _climb(edges, shapes[chosen]), votes[chosen]
    shapes[:, 2] = np.hypot(shapes[:, 2], shapes[:, 4])  # the box of a slanted ellipse is wider
    boxes = (shapes[:, :4] * (1, 1, 2, 2) + (0.5, 0.5, 0, 0)) / ((width, height) * 2)
    found = tuple(
        Ellipse(lampi.Region.around(*boxes[at].tolist()), float(votes[at]), float(support[at]))
        for at in _best_distinct(shapes, support, 0.35, most)
    )
    return Ellipses(found[0] if found else None, found)


def _best_distinct(shapes: Array, support: Array, tolerance: float, most: int) -> NDArray[np.intp]:
    """The rows of the `most` best shapes that differ from all better ones by `tolerance` of a radius."""
    order = np.argsort(-support, kind="stable")
    return order[: _keep_distinct(shapes, order, tolerance, most)]


@lampi.compiled
def _keep_distinct(shapes: Array, order: NDArray[np.intp], tolerance: float, most: int) -> int:
    """Moves those that are kept to the front of `order`, and returns their number."""
    kept = 0
    for place in range(len(order)):
        at, is_new = order[place], True
        if kept >= most:
            break
        for earlier in range(kept):
            other, differs = order[earlier], False
            near = tolerance * (shapes[other, 2] + shapes[other, 3]) / 2
            for column in range(4):
                differs |= abs(shapes[at, column] - shapes[other, column]) > near
            is_new &= differs
        if is_new:
            order[kept] = at
            kept += 1
    return kept


def _climb(edges: Edges, shapes: Array) -> tuple[Array, Array]:
    """Move, stretch and slant each ellipse while its support rises."""
    moves = shapes[:, None, [2, 3, 2, 3, 2]] * _MOVES
    for step in (0.06, 0.04, 0.03, 0.02, 0.015):
        tried = shapes[:, None] + step * moves
        support = edges.ellipse_support(tried, 64)
        shapes = tried[np.arange(len(tried)), support.argmax(axis=1)]
    return shapes, support.max(axis=1)
