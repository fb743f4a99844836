"""Circles and ellipses by the Hough transform."""

import attrs
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_vision.contours import Array, Edges

CELLS_PER_RADIUS = 10
PEAKS_PER_SHAPE = 3
REFINED = 48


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
    height, width = edges.thin.shape
    radii = max(height, width) * np.exp(np.arange(np.log(smallest), np.log(largest), 0.08))
    steps = round(np.log(squash) / 0.13)
    stretches = np.exp(0.13 / 2 * np.arange(-steps, steps + 1))
    shapes = np.array([(radius * s, radius / s) for radius in radii for s in stretches], np.float32)
    rows, columns = np.nonzero(edges.thin)
    angles = np.arctan2(edges.field[1][edges.thin], edges.field[0][edges.thin]) / 2
    voters = np.array([columns, rows, np.cos(angles), np.sin(angles)], np.float32)
    peaks = _peaks(voters, shapes, width, height)
    peaks = peaks[peaks[:, 4] > 0]
    peaks = peaks[np.argsort(-edges.support(outlines(peaks[:, :4], 32)), kind="stable")]
    peaks = peaks[_distinct(peaks, 0.2, REFINED)]
    fitted, support = _climb(edges, peaks[:, :4])
    order = np.argsort(-support, kind="stable")
    found = tuple(
        Ellipse(
            lampi.Region.around(*(fitted[at] * (1, 1, 2, 2) + (0.5, 0.5, 0, 0)) / ((width, height) * 2)),
            float(peaks[at, 4]),
            float(support[at]),
        )
        for at in order[_distinct(fitted[order], 0.35, most)]
    )
    return Ellipses(found[0] if found else None, found)


def outlines(shapes: Array, segments: int = 64, lean: Array | float = 0.0) -> Array:
    """Closed contours of ellipses given as (..., 4): centre x and y, half width, half height."""
    angles = np.linspace(0, 2 * np.pi, segments + 1, dtype=np.float32)
    x, y, half_width, half_height = np.moveaxis(shapes.astype(np.float32), -1, 0)[..., None]
    across = np.cos(angles + np.asarray(lean, np.float32)[..., None])
    return np.stack([x + half_width * across, y + half_height * np.sin(angles)], axis=-1)


@lampi.compiled
def _peaks(voters: Array, shapes: Array, width: int, height: int) -> Array:
    """The highest peaks for each shape: x, y, half width, half height, votes per pixel of outline."""
    peaks = np.zeros((len(shapes), PEAKS_PER_SHAPE, 5))
    for at in range(len(shapes)):
        a, b = shapes[at]
        cell = max(np.sqrt(a * b) / CELLS_PER_RADIUS, 2.5)
        votes = _vote(voters, a, b, np.float32(1 / cell), int(width / cell) + 2, int(height / cell) + 2)
        pooled = votes[1:, 1:] + votes[1:, :-1] + votes[:-1, 1:] + votes[:-1, :-1]
        for peak in peaks[at]:
            row, column = divmod(pooled.argmax(), pooled.shape[1])
            peak[:2], peak[2:4] = ((column + 1) * cell, (row + 1) * cell), (a, b)
            peak[4] = pooled[row, column] / (np.pi * (a + b))
            pooled[max(row - 5, 0) : row + 6, max(column - 5, 0) : column + 6] = 0
    return peaks.reshape(-1, 5)


@lampi.compiled
def _vote(voters: Array, a: float, b: float, scale: np.float32, width: int, height: int) -> NDArray[np.int32]:
    """The Hough array of centres for half axes `a` and `b`, at `scale` cells per pixel."""
    # Cells are worked out apart from the counting, in a loop that the compiler can vectorise.
    cells = np.empty((2, voters.shape[1]), np.uint32)
    for at in range(voters.shape[1]):
        # The outline's normal is (nx, ny) at the point (a² nx, b² ny) / |(a nx, b ny)| from the centre.
        u, v = a * voters[2, at], b * voters[3, at]
        reach = np.float32(1) / np.sqrt(u * u + v * v)
        for side in range(2):
            x, y = (voters[0, at] + a * u * reach) * scale, (voters[1, at] + b * v * reach) * scale
            inside = (x >= 0) & (x < np.float32(width)) & (y >= 0) & (y < np.float32(height))
            cells[side, at] = np.int32(y) * width + np.int32(x) if inside else width * height
            reach = -reach
    votes = np.zeros(width * height + 1, np.int32)
    for cell in cells.ravel():
        votes[cell] += 1
    return votes[:-1].reshape(height, width)


def _distinct(shapes: Array, tolerance: float, most: int) -> list[int]:
    """The first `most` shapes that differ from all those before by `tolerance` of their size."""
    kept: list[int] = []
    left = np.ones(len(shapes), bool)
    while left.any() and len(kept) < most:
        kept.append(int(left.argmax()))
        shape = shapes[kept[-1]]
        left &= abs(shapes[:, :4] - shape[:4]).max(axis=1) > tolerance * shape[2:4].mean()
    return kept


def _climb(edges: Edges, shapes: Array) -> tuple[Array, Array]:
    """Move, stretch and lean each ellipse while its support rises."""
    moves = np.vstack([np.eye(5), [[0, 0, 1, 1, 0], [1, 0, 1, 0, 0], [1, 0, -1, 0, 0]]])
    moves = np.vstack([moves, [[0, 1, 0, 1, 0], [0, 1, 0, -1, 0]]])
    moves = np.vstack([np.zeros(5), moves, -moves])
    fitted = np.c_[shapes, np.zeros(len(shapes))]
    units = np.c_[np.tile(shapes[:, 2:], 2), np.full(len(shapes), 2.0)]
    for step in (0.06, 0.04, 0.04, 0.025, 0.025, 0.015, 0.015):
        tried = fitted[:, None] + step * units[:, None] * moves
        support = edges.support(outlines(tried[..., :4], lean=tried[..., 4]))
        fitted = tried[np.arange(len(tried)), support.argmax(axis=1)]
    return fitted[:, :4], support.max(axis=1)
