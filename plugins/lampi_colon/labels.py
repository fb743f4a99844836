"""What a row of `view,x0,y0,x1,y1,pockets` says about each node."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import lampi

Row = Mapping[str, str]
Labeller = Callable[[Row, Mapping[str, Any]], bool | None]

_POCKET_REACH = 0.08  # pockets are labelled by their centres only


def opening(row: Row) -> lampi.Region | None:
    corners = [row.get(corner, "") for corner in ("x0", "y0", "x1", "y1")]
    return lampi.Region(*corners) if all(corners) else None


def pockets(row: Row) -> list[tuple[float, ...]]:
    return [tuple(map(float, pocket.split())) for pocket in row.get("pockets", "").split("|") if pocket]


def in_opening(feature: str) -> Labeller:
    """Label a node `yes` when the centre of this region feature lies in the labelled opening."""

    def label(row: Row, values: Mapping[str, Any]) -> bool | None:
        if row.get("view", "").casefold() in ("wall", "lost"):
            return False
        box, region = opening(row), values.get(feature)
        return box.contains(region.x, region.y) if box and region else None

    return label


def on_pocket(feature: str) -> Labeller:
    def label(row: Row, values: Mapping[str, Any]) -> bool | None:
        if "pockets" not in row or not (region := values.get(feature)):
            return None
        return any(math.dist(pocket, (region.x, region.y)) < _POCKET_REACH for pocket in pockets(row))

    return label


def has_pocket(row: Row, _: object) -> bool | None:
    return bool(pockets(row)) if "pockets" in row else None


def has_only_a_pocket(row: Row, values: object) -> bool | None:
    """The paper has one dark region per frame, so it cannot see a pocket beside the lumen."""
    return has_pocket(row, values) and not opening(row)


LABELS: dict[str, lampi.Column | Labeller] = {
    "Lumen": lampi.Column("view", {"lumen": "yes", "wall": "no", "lost": "no"}),
    "Tunnel": in_opening("vote.where"),
    "Diverticulum": has_pocket,
    "Lost": lampi.Column("view", {"lumen": "no", "wall": "no", "lost": "yes"}),
    "Closing": lampi.Column("closing"),
    "Approaching": lampi.Column("approaching"),
    "Colon": lampi.Column("colon"),
    "Frozen": lampi.Column("frozen"),
    "LargeDarkRegion": in_opening("dark.where"),
    "Peak": in_opening("pq.where"),
    "SmallDarkRegion": on_pocket("dark.where"),
}
LABELS_1994 = LABELS | {"Diverticulum": has_only_a_pocket}
