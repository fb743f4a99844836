"""Let every cell of a grid vote for the cells that its vector points at."""

import numpy as np

import lampi
from lampi_colon.field import Floats

GRID = 16


def ballot(reach: float, order: int = 1) -> Floats:
    """The weights for `tally`: for each offset between two cells, a vector at `order` times its angle.

    The vectors get shorter with distance, by a factor of e per `reach` widths of the view.
    Order 1 suits arrows; order 2 suits lines, which point both ways and are given by their doubled angle.
    """
    offsets = np.arange(1 - GRID, GRID) / GRID
    across, down = np.meshgrid(offsets, offsets)
    angle, distance = order * np.arctan2(down, across), np.hypot(down, across)
    weight = np.exp(-distance / reach) * (distance > 0)
    directions = np.array([np.cos(angle), np.sin(angle)])
    return np.asarray(directions * weight / weight.sum(), np.float32)


@lampi.compiled
def tally(across: Floats, down: Floats, ballot: Floats) -> Floats:
    """Each cell's votes: the sum over voters of length times cosine, for those that point toward it."""
    votes = np.zeros((GRID, GRID), np.float32)
    for voter_row in range(GRID):
        for voter_column in range(GRID):
            x, y = across[voter_row, voter_column], down[voter_row, voter_column]
            for row in range(GRID):
                cosines = ballot[0, row - voter_row + GRID - 1, GRID - 1 - voter_column :]
                sines = ballot[1, row - voter_row + GRID - 1, GRID - 1 - voter_column :]
                for column in range(GRID):
                    votes[row, column] += max(x * cosines[column] + y * sines[column], np.float32(0))
    return votes
