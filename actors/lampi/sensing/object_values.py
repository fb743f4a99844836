"""The values of a frame's features, for each of its objects."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from lampi.model.model import TARGET
from lampi.model.objects import WHERE
from lampi.model.rules import Values
from lampi.model.table import Floats
from lampi.sensing.boxes import Boxes, Size
from lampi.sensing.objects import Ints
from lampi.sensing.region import Region

Column = list[Any]
"""A feature's value in each lane. NaN is missing."""


@attrs.frozen(eq=False)
class ObjectValues(Sequence[Values]):
    """There is a lane for each object, and a last one for nobody, in which every detector found nothing.

    As a sequence it gives the values of each lane.
    """

    ids: list[int]
    corners: Floats
    """A row for each object, and so none for nobody."""
    size: Size
    common: Values
    """The values that are the same in every lane."""
    columns: Mapping[str, Column]
    targets: tuple[str, ...]
    """The features that may locate an object. It is empty if the target is among the common values."""
    detections: Mapping[str, Boxes]
    matches: Mapping[str, Ints]
    """By detector, the position of each object's box, or -1."""

    def column(self, feature: str) -> Column:
        if feature in self.columns:
            return self.columns[feature]
        if feature == WHERE:
            return [*(Region(*corners) for corners in self.corners.tolist()), None]
        if feature == TARGET and self.targets:
            return list(map(_first_region, zip(*map(self.column, self.targets), strict=True)))
        return [self.common.get(feature, math.nan)] * len(self.ids)

    def of_lane(self, lane: int) -> dict[str, Any]:
        values = dict(self.common)
        values[WHERE] = Region(*self.corners[lane].tolist()) if lane < len(self.corners) else None
        values |= {name: it for name, column in self.columns.items() if (it := column[lane]) == it}
        if self.targets:
            target = values[TARGET] = _first_region([values.get(name) for name in self.targets])
            values |= {f"{TARGET}.x": target and target.x, f"{TARGET}.y": target and target.y}
        return values

    def with_common(self, values: Values) -> "ObjectValues":
        return attrs.evolve(self, common={**self.common, **values}) if values else self

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, lane: Any) -> Any:
        lanes = range(len(self))[lane]
        return self.of_lane(lanes) if isinstance(lanes, int) else list(map(self.of_lane, lanes))


def _first_region(places: Sequence[object]) -> Region | None:
    return next((place for place in places if isinstance(place, Region)), None)
