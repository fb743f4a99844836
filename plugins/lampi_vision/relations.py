"""The paper's relations between parts (Figures 6 and 7), and between frames (Figure 9).

Lengths are in fractions of the frame. A part from an earlier frame is a part like any other:
`distance(ball.where, ball.where[-1])` is a speed.
"""

import itertools
import math

import lampi


@lampi.relation
def distance(*parts: lampi.Region) -> float:
    """The distance between the centres of two parts. With more parts, it is the greatest such distance."""
    return max((math.hypot(a.x - b.x, a.y - b.y) for a, b in itertools.combinations(parts, 2)), default=0.0)


@lampi.relation
def above(*parts: lampi.Region) -> bool:
    """Whether each part's centre is higher than the top of the next."""
    return all(upper.y < lower.y0 for upper, lower in itertools.pairwise(parts))


@lampi.relation
def adjacent(*parts: lampi.Region, tolerance: float = 0.02) -> bool:
    """Whether each part meets the next, with a gap or an overlap of at most `tolerance`."""
    return all(abs(_gap(a, b)) <= tolerance for a, b in itertools.pairwise(parts))


@lampi.relation
def surrounding(*parts: lampi.Region) -> bool:
    """Whether each part wholly contains the next."""
    return all(
        outer.contains(inner.x0, inner.y0) and outer.contains(inner.x1, inner.y1)
        for outer, inner in itertools.pairwise(parts)
    )


@lampi.relation
def topology(a: lampi.Region, b: lampi.Region, tolerance: float = 0.02) -> str:
    """Where `a` lies relative to `b`: `surrounding`, `inside`, `overlapping`, `adjacent` or `apart`."""
    if surrounding(a, b):
        return "surrounding"
    if surrounding(b, a):
        return "inside"
    if adjacent(a, b, tolerance=tolerance):
        return "adjacent"
    return "overlapping" if _gap(a, b) < 0 else "apart"


@lampi.relation
def ratio(a: float, b: float) -> float:
    """`a / b`, such as growth since an earlier frame; missing when `b` is 0."""
    return float(a) / float(b) if float(b) else lampi.MISSING


@lampi.relation
def difference(a: float, b: float) -> float:
    """`a - b`."""
    return float(a) - float(b)


def _gap(a: lampi.Region, b: lampi.Region) -> float:
    """The distance between two boxes; if they overlap, minus the least move that parts them."""
    across, down = max(a.x0 - b.x1, b.x0 - a.x1), max(a.y0 - b.y1, b.y0 - a.y1)
    return math.hypot(across, down) if min(across, down) > 0 else max(across, down)
