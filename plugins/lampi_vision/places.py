"""Where each tracked object stands: in a zone, or to one side of a line. Points are in frame fractions."""

import math
from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np
from numpy.typing import NDArray

import lampi

Floats = NDArray[np.float64]
Points = Sequence[tuple[float, float]]
Anchor = Literal["feet", "centre"]


@attrs.frozen
class InZone:
    inside: NDArray[np.bool_]
    seconds: Floats
    """How long ago it came in; 0 while it is outside."""


@lampi.extractor(timeout=math.inf)
class Zone:
    """Whether each object is in a polygon, and for how long.

    `anchor` is the point of the box that counts: the middle of its lower side, or its centre. An object that
    steps out for no more than `grace` seconds keeps its time.
    """

    def __init__(self, polygon: Points, anchor: Anchor = "feet", grace: float = 0.5) -> None:
        self.polygon, self.anchor, self.grace = _points(polygon, "a zone's polygon", 3), anchor, grace
        self.reset()

    def reset(self) -> None:
        self._stays: dict[int, tuple[float, float]] = {}  # by id, when it came in, and when it left, if ever

    def __call__(self, objects: lampi.Objects) -> InZone:
        inside, now = _inside(_anchors(objects, self.anchor), self.polygon), objects.time
        stays = {
            id: (came, min(left, now)) for id, (came, left) in self._stays.items() if now - left <= self.grace
        }
        ids, seconds = objects.ids[inside].tolist(), np.zeros(len(objects))
        entries = [stays[id][0] if id in stays else now for id in ids]
        self._stays = stays | {id: (came, math.inf) for id, came in zip(ids, entries, strict=True)}
        seconds[inside] = [now - came for came in entries]
        return InZone(inside, seconds)


@attrs.frozen
class AtLine:
    side: list[str]
    """`left` or `right`, as seen in the picture when facing from the line's first point to its second."""
    crossed: NDArray[np.bool_]
    """Whether it got across in this very frame."""
    direction: list[str | None]
    """In that frame, `leftwards` or `rightwards`."""


@lampi.extractor(timeout=math.inf)
class Crossing:
    """Which side of a line each object is on, and when it crosses between the line's two ends.

    An object changes sides when it is seen beyond the line by `margin`, in sizes of its box, so that one
    whose box trembles on the line is not counted again and again.
    """

    def __init__(self, line: Points, anchor: Anchor = "feet", margin: float = 0.2) -> None:
        self.line, self.anchor, self.margin = _points(line, "a line", 2), anchor, margin
        if len(line) > 2:
            raise lampi.InputError(f"a line has two points, got {len(line)}")
        self.reset()

    def reset(self) -> None:
        self._ids, self._last = np.empty(0, np.int64), np.empty((0, 2))

    def __call__(self, objects: lampi.Objects) -> AtLine:
        rows = {id: row for row, id in enumerate(self._ids.tolist())}
        earlier = np.array([rows.get(id, -1) for id in objects.ids.tolist()], np.int64)
        self._ids = objects.ids
        points = _anchors(objects, self.anchor)
        self._last, crossed = _sides(
            points, objects.corners, objects.seen, self.line, self.margin, self._last, earlier
        )
        sides = ["right" if offset > 0 else "left" for offset in self._last[:, 0].tolist()]
        directions: list[str | None] = [None] * len(objects)
        for row in crossed.nonzero()[0]:
            directions[row] = f"{sides[row]}wards"
        return AtLine(sides, crossed, directions)


def _points(given: Points, what: str, fewest: int) -> Floats:
    if len({tuple(point) for point in given}) < fewest:
        raise lampi.InputError(f"{what} needs {fewest} different points [x, y], got {given!r:.80}")
    points = np.array(given, float)
    if not (abs(points - 0.5) <= 1.5).all():
        raise lampi.InputError(f"{what} is given in fractions of the frame, not pixels; got {given!r:.80}")
    return points


def _anchors(objects: lampi.Objects, anchor: Anchor) -> Floats:
    return objects.corners @ (_FEET if anchor == "feet" else _CENTRE)


_FEET = np.array([[0.5, 0], [0, 0], [0.5, 0], [0, 1]])
_CENTRE = np.array([[0.5, 0], [0, 0.5], [0.5, 0], [0, 0.5]])


@lampi.compiled
def _inside(points: Floats, polygon: Floats) -> NDArray[np.bool_]:
    """By the even-odd rule. A point beyond the frame counts as just within it, as feet often are."""
    inside = np.empty(len(points), np.bool_)
    for row in range(len(points)):
        inside[row] = False
        x, y = min(max(points[row, 0], 1e-9), 1 - 1e-9), min(max(points[row, 1], 1e-9), 1 - 1e-9)
        for corner in range(len(polygon)):
            x0, y0 = polygon[corner - 1, 0], polygon[corner - 1, 1]
            x1, y1 = polygon[corner, 0], polygon[corner, 1]
            if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
                inside[row] = not inside[row]
    return inside


@lampi.compiled
def _sides(
    points: Floats,
    corners: Floats,
    seen: NDArray[np.bool_],
    line: Floats,
    margin: float,
    before: Floats,
    earlier: NDArray[np.int64],
) -> tuple[Floats, NDArray[np.bool_]]:
    """Where each object last stood on its side, across and along the line; and whether it has crossed."""
    last, crossed = np.empty((len(points), 2)), np.empty(len(points), np.bool_)
    dx, dy = line[1, 0] - line[0, 0], line[1, 1] - line[0, 1]
    for row in range(len(points)):
        x, y = points[row, 0] - line[0, 0], points[row, 1] - line[0, 1]
        offset, along = dx * y - dy * x, (dx * x + dy * y) / (dx**2 + dy**2)
        crossed[row] = False
        if earlier[row] >= 0:
            old_offset, old_along = before[earlier[row], 0], before[earlier[row], 1]
            size = abs(dy) * (corners[row, 2] - corners[row, 0]) + abs(dx) * (
                corners[row, 3] - corners[row, 1]
            )
            beyond = (offset > 0) != (old_offset > 0)
            if not seen[row] or (beyond and abs(offset) <= margin * size):
                offset, along = old_offset, old_along
            elif beyond:
                crossed[row] = 0 <= old_along + (along - old_along) * old_offset / (old_offset - offset) <= 1
        last[row, 0], last[row, 1] = offset, along
    return last, crossed
