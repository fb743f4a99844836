"""Let every cell of a grid vote for the cells that its vector points at."""

import numpy as np

import lampi
from lampi_colon.filters import Floats

GRID = 16
_OFFSETS = (2 * GRID - 1) * GRID  # in one copy of the ballot


def ballot(reach: float, order: int = 1) -> Floats:
    """The weights for `tally`: for each offset between two cells, a vector at `order` times its angle.

    The vectors get shorter with distance, by a factor of e per `reach` widths of the view.
    Order 1 suits arrows; order 2 suits lines, which point both ways and are given by their doubled angle.
    """
    offsets = np.arange(1 - GRID, GRID) / GRID
    across, down = np.meshgrid(offsets, offsets)
    angle, distance = order * np.arctan2(down, across), np.hypot(down, across)
    weight = np.exp(-distance / reach) * (distance > 0)
    vectors = np.array([np.cos(angle), np.sin(angle)]) * weight / weight.sum()
    # A copy for each column of voters makes the weights of any one voter a single run in memory.
    copies = [vectors[:, :, GRID - 1 - column :][:, :, :GRID] for column in range(GRID)]
    return np.array(copies, np.float32).ravel()


def tally(vectors: Floats, ballot: Floats) -> Floats:
    """Each cell's votes: the sum over voters of length times cosine, for those that point toward it."""
    votes = np.zeros((GRID, GRID), np.float32)
    _add_votes(vectors, ballot, votes.ravel())
    return votes


@lampi.compiled
def _add_votes(vectors: Floats, ballot: Floats, votes: Floats) -> None:
    for voter in range(GRID * GRID):
        row, column = divmod(voter, GRID)
        x, y = vectors[0, row, column], vectors[1, row, column]
        cosines = ballot[column * 2 * _OFFSETS + (GRID - 1 - row) * GRID :]
        sines = cosines[_OFFSETS:]
        for cell in range(len(votes)):
            vote = x * cosines[cell] + y * sines[cell]
            votes[cell] += vote if vote > np.float32(0) else np.float32(0)
