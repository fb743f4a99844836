"""Finding the boxes that touch, and choosing among pairs, in about linear time."""

import numpy as np

from lampi.jit import compiled
from lampi.model.table import Floats
from lampi.sensing.objects import Ints


def touching(first: Floats, second: Floats) -> tuple[Ints, Ints, Floats]:
    """Each pair of boxes that touch: their positions, ordered by the first, and intersection over union."""
    return _touching(first, second, second[:, 0].argsort(kind="stable"))


@compiled
def _touching(first: Floats, second: Floats, from_left: Ints) -> tuple[Ints, Ints, Floats]:
    furthest = np.empty(len(second))  # how far to the right the boxes up to each one reach
    for place in range(len(second)):
        furthest[place] = max(second[from_left[place], 2], furthest[place - 1] if place else -np.inf)
    room = 8 * len(first)
    while True:
        rows, columns, overlaps = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
        count = 0
        for row in range(len(first)):
            x0, y0, x1, y1 = first[row, 0], first[row, 1], first[row, 2], first[row, 3]
            start, end = 0, len(second)
            while start < end:
                middle = (start + end) // 2
                start, end = (middle + 1, end) if furthest[middle] < x0 else (start, middle)
            for place in range(start, len(second)):
                column = from_left[place]
                if second[column, 0] > x1:
                    break
                width = min(x1, second[column, 2]) - max(x0, second[column, 0])
                height = min(y1, second[column, 3]) - max(y0, second[column, 1])
                if width >= 0 and height >= 0:
                    if count < room:
                        area = (second[column, 2] - second[column, 0]) * (
                            second[column, 3] - second[column, 1]
                        )
                        union = (x1 - x0) * (y1 - y0) + area - width * height
                        rows[count], columns[count] = row, column
                        overlaps[count] = width * height / union if union > 0 else 1.0
                    count += 1
        if count <= room:
            return rows[:count], columns[:count], overlaps[:count]
        room = count


@compiled
def partners(rows: Ints, columns: Ints, gains: Floats, height: int, width: int) -> Ints:
    """Each row's column, or -1, in the one-to-one choice of pairs with the greatest total gain.

    The pairs are ordered by row. Each row in turn takes the cheapest augmenting path, as in the Hungarian
    method, so it visits only the rows that it competes with. Column `width + row` stands for no partner.
    """
    starts, partner, row_price = np.empty(height + 1, np.int64), np.empty(height, np.int64), np.empty(height)
    owner, price, cost = (
        np.empty(width + height, np.int64),
        np.empty(width + height),
        np.empty(width + height),
    )
    came_from, reached = np.empty(width + height, np.int64), np.empty(width + height, np.int64)
    for column in range(width + height):
        owner[column], price[column], cost[column] = -1, 0, np.inf
    starts[0] = end = 0
    for new in range(height):
        while end < len(rows) and rows[end] == new:
            end += 1
        starts[new + 1], partner[new] = end, -1
        row, so_far, settled, count = new, 0.0, 0, 0
        while row >= 0:
            for pair in range(starts[row], starts[row + 1] + 1):
                alone = pair == starts[row + 1]
                column, gain = (width + row, 0.0) if alone else (columns[pair], gains[pair])
                through = (
                    max(so_far, so_far - gain - row_price[row] - price[column])
                    if settled
                    else -gain - price[column]
                )
                if (alone or gain > 0) and through < cost[column]:
                    if cost[column] == np.inf:
                        reached[count] = column
                        count += 1
                    cost[column], came_from[column] = through, row
            best = settled
            for place in range(settled + 1, count):
                lead = cost[reached[best]] - cost[reached[place]]
                if lead > 0 or (lead == 0 and owner[reached[place]] < 0):
                    best = place
            column = reached[best]
            reached[best], reached[settled] = reached[settled], column
            row, so_far, settled = owner[column], cost[column], settled + 1
        row_price[new] = so_far
        for place in range(count):
            other = reached[place]
            if place < settled - 1:
                row_price[owner[other]] += so_far - cost[other]
                price[other] -= so_far - cost[other]
            cost[other] = np.inf
        while column >= 0:
            row = came_from[column]
            owner[column], partner[row], column = row, column, partner[row]
    for row in range(height):
        if partner[row] >= width:
            partner[row] = -1
    return partner


def paired(first: Floats, second: Floats, least: float = 0.5) -> Ints:
    """For each box of `first`, its partner in `second` at an overlap of `least` or more, or -1."""
    rows, columns, overlaps = touching(first, second)
    return partners(rows, columns, overlaps * (overlaps >= least), len(first), len(second))
