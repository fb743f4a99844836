"""The few past values that features which look back need (Figure 9)."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from lampi.model.feature import MOST_SECONDS_BACK, Feature
from lampi.model.rules import Values
from lampi.sensing.outputs import MISSING

_MOST_FRAMES_PER_SECOND = 1000
_ROUNDING = 1e-6


class History:
    def __init__(self, features: Iterable[Feature]) -> None:
        most = MOST_SECONDS_BACK * _MOST_FRAMES_PER_SECOND
        self._past: dict[Feature, tuple[str, deque[tuple[float, Any]]]] = {
            feature: (str(feature.now), deque(maxlen=feature.frames_back or most))
            for feature in features
            if feature.looks_back
        }

    def recall(self, feature: Feature, time: float) -> Any:
        """The value in the newest frame that is old enough. It is missing if that frame is twice too old."""
        past = self._past[feature][1]
        if feature.frames_back:
            return past[0][1] if len(past) == feature.frames_back else MISSING
        then = time - feature.seconds_back + _ROUNDING
        while len(past) > 1 and past[1][0] <= then:
            past.popleft()
        return (
            past[0][1]
            if past and then - feature.seconds_back - 2 * _ROUNDING <= past[0][0] <= then
            else MISSING
        )

    def remember(self, values: Values, time: float) -> None:
        for name, past in self._past.values():
            past.append((time, values.get(name, MISSING)))

    def clear(self) -> None:
        for _, past in self._past.values():
            past.clear()
