"""A trace for a caller that comes back to the same frames many times."""

from collections.abc import Mapping, Sequence
from typing import Any

from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.reader import TraceReader

_MOST_BYTES = 12_000_000  # as stored; unpacked, they take some ten times that
_LEAST_BYTES = 1000  # which a result is counted for on top of its numbers


class RememberingReader(TraceReader):
    """It keeps the results that it reads, until it is full. They are shared, so nobody may alter one."""

    def __init__(self, whole: TraceReader) -> None:
        vars(self).update(vars(whole))
        self.whole, self._kept, self._room = self, dict[int, Result](), _MOST_BYTES

    def _unpacked(self, names: Mapping[int, str], row: Sequence[Any], events: tuple[Event, ...]) -> Result:
        frame, *_, beliefs, record = row
        result = self._kept.get(frame) or super()._unpacked(names, row, events)
        if self._room > 0 and frame not in self._kept:
            self._kept[frame] = result
            self._room -= len(beliefs) + len(record) + _LEAST_BYTES
        return result
