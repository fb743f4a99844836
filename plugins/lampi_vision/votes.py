"""The Hough arrays in which edge pixels vote for the centres of ellipses, and their peaks."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

import lampi
from lampi_vision.contours import Array, Edges

Ints = NDArray[np.int32]
Votes = NDArray[np.int16]

CELLS_PER_RADIUS = 10
SMALLEST_CELL = 2.5
DIRECTIONS = 64  # this and the gaps between voters are powers of two, for which a remainder is a quick `&`
PEAKS_PER_SHAPE = 3
CLEARED = 5
"""Once a peak is taken, the votes within this many cells of it are cleared."""


def peaks(edges: Edges, radii: Array, stretches: Array) -> tuple[Array, Array]:
    """The ellipses with most votes for each radius and stretch, and their votes per pixel of outline.

    An ellipse is a row as `Edges.ellipse_support` takes it.
    """
    half_axes = np.column_stack([stretches, 1 / stretches])[:, None]
    angles = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    # An outline's normal is (nx, ny) at the point (a² nx, b² ny) / |(a nx, b ny)| from its centre.
    scaled = half_axes * np.column_stack([np.cos(angles), np.sin(angles)])
    to_centre = half_axes * scaled / np.linalg.norm(scaled, axis=2, keepdims=True)
    # A larger ellipse needs no more votes than a small one, so its voters are further apart.
    gaps = 2 ** np.log2(radii / CELLS_PER_RADIUS).round().clip(0).astype(int)
    voters = _voters(edges, set(gaps))
    found = np.array(
        [
            _centres(voters[gap], radius, to_centre, *edges.thin.shape)
            for radius, gap in zip(radii.tolist(), gaps, strict=True)
        ]
    )
    shapes = np.zeros((len(radii), len(stretches), PEAKS_PER_SHAPE, 5))
    shapes[..., :2], shapes[..., 2:4] = found[..., :2], np.multiply.outer(radii, half_axes)
    heights = found[..., 2] * gaps[:, None, None] / (np.pi * (shapes[..., 2] + shapes[..., 3]))
    return shapes[heights > 0], heights[heights > 0]


def _voters(edges: Edges, gaps: Iterable[int]) -> dict[int, Array]:
    """For each gap, the columns, rows and directions of edge pixels about so far apart along their edges."""
    pixels = np.flatnonzero(edges.thin)
    rows = pixels // edges.thin.shape[1]
    columns = pixels - rows * edges.thin.shape[1]
    turns = cv2.phase(edges.field[0], edges.field[1]).take(pixels) / (2 * np.pi)
    directions = np.rint(turns * DIRECTIONS).astype(np.int32) & (DIRECTIONS - 1)
    along = np.where(edges.field[0].take(pixels) > 0, rows, columns)
    voters = np.array([columns, rows, directions], np.float32)
    return {gap: voters.compress(along & (gap - 1) == 0, axis=1) for gap in gaps}


def _centres(voters: Array, radius: float, to_centre: Array, height: int, width: int) -> Array:
    """For each stretch of one radius, the x, y and votes of its highest peaks."""
    cell = max(radius / CELLS_PER_RADIUS, SMALLEST_CELL)
    steps = np.rint(to_centre * (radius / cell)).astype(np.int32)
    margin = max(int(abs(steps).max()), CLEARED)  # room for the votes that fall outside the picture
    rows, columns = int(height / cell) + 2 + 2 * margin, int(width / cell) + 2 + 2 * margin
    votes, found = np.zeros((len(steps), rows, columns), np.int16), np.empty((len(steps), PEAKS_PER_SHAPE, 3))
    column, row = (voters[:2] * np.float32(1 / cell)).astype(np.int32)
    cells, offsets = (row + margin) * columns + (column + margin), steps[..., 1] * columns + steps[..., 0]
    _vote(cells, voters[2].astype(np.uint32), offsets, votes.reshape(len(steps), -1))
    _take_peaks(votes, margin, cell, found)
    return found


@lampi.compiled
def _vote(cells: Ints, directions: NDArray[np.uint32], offsets: Ints, votes: Votes) -> None:
    """Each voter votes to both sides of its edge. Unsigned positions spare the check for negative ones."""
    for shape in range(len(votes)):
        for voter in range(len(cells)):
            cell, offset = cells[voter], offsets[shape, directions[voter]]
            votes[shape, np.uint32(cell + offset)] += 1
            votes[shape, np.uint32(cell - offset)] += 1


@lampi.compiled
def _take_peaks(votes: Votes, margin: int, cell: float, found: Array) -> None:
    """A peak is the square of four cells with most votes."""
    shapes, rows, columns = votes.shape
    for shape in range(shapes):
        for peak in range(PEAKS_PER_SHAPE):
            most, top, left = -1, margin, margin
            for row in range(margin, rows - margin - 1):
                upper, lower = votes[shape, row, margin:], votes[shape, row + 1, margin:]
                in_row = np.int16(0)  # the row's best is found without its place, which is many times faster
                for at in range(columns - 2 * margin - 1):
                    in_row = max(in_row, np.int16(upper[at] + upper[at + 1] + lower[at] + lower[at + 1]))
                if in_row > most:
                    most, top = int(in_row), row
            upper, lower = votes[shape, top], votes[shape, top + 1]
            while upper[left] + upper[left + 1] + lower[left] + lower[left + 1] < most:
                left += 1
            found[shape, peak, 0] = (left + 1 - margin) * cell
            found[shape, peak, 1] = (top + 1 - margin) * cell
            found[shape, peak, 2] = most
            for row in range(top + 1 - CLEARED, top + 1 + CLEARED):
                for column in range(left + 1 - CLEARED, left + 1 + CLEARED):
                    votes[shape, row, column] = 0
