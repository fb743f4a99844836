"""A trace as it is for one of its objects."""

import collections
import operator
from collections.abc import Callable, Iterable, Iterator

from lampi.errors import InputError, UnknownName, listed
from lampi.model.objects import NOBODY
from lampi.model.table import Floats
from lampi.results.lanes import of_object
from lampi.results.result import Result
from lampi.sensing.event import Event
from lampi.store.reader import LAST, TraceReader


class ObjectReader(TraceReader):
    """It has only the frames in which the object was followed, and their results are about that object."""

    object_id: int

    def __init__(self, whole: TraceReader, object_id: int) -> None:
        vars(self).update(vars(whole))
        self.whole, self.object_id = whole, operator.index(object_id)
        if not self.model.objects:
            raise InputError(f"{self.path} is of a run that tracked no objects")
        if not self._spans():
            known = sorted({life.object for life in whole.lives()})
            has = f"objects {known[0]} to {known[-1]}" if known else "none"
            raise UnknownName(f"no object {object_id} in {self.path}, which has {has}")

    def _spans(self) -> list[range]:
        if self.object_id == NOBODY:
            return [self.whole.span]
        return [range(life.first, life.last + 1) for life in self.whole.lives(self.object_id)]

    @property
    def is_finished(self) -> bool:
        return self.whole.is_finished or self.span[-1] < self.whole.span[-1]

    @property
    def frames(self) -> list[int]:
        query = "SELECT frame FROM frames WHERE frame BETWEEN ? AND ? ORDER BY frame"
        return [frame for span in self._spans() for (frame,) in self._rows(query, span[0], span[-1])]

    @property
    def span(self) -> range:
        spans = self._spans()
        return range(spans[0].start, spans[-1].stop)

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, frame: int) -> Result:
        if result := of_object(self.whole[frame], self.object_id):
            return result
        lives = listed([f"{span[0]} to {span[-1]}" for span in self._spans()])
        raise UnknownName(
            f"object {self.object_id} is not in frame {frame}; it was followed in frames {lives}"
        )

    def results(self, first: int = 0, last: int = LAST) -> Iterator[Result]:
        for span in self._spans():
            for result in self.whole.results(max(first, span[0]), min(last, span[-1])):
                if own := of_object(result, self.object_id):
                    yield own

    def events(self, first: int = 0, last: int = LAST) -> list[tuple[int, Event]]:
        return self.whole.events(max(first, self.span[0]), min(last, self.span[-1]))

    def neighbour(self, frame: int, backwards: bool = False) -> int | None:
        return self._within(self.whole.neighbour, frame, backwards)

    def next_trouble(self, frame: int, backwards: bool = False) -> int | None:
        return self._within(self.whole.next_trouble, frame, backwards)

    def _within(self, find: Callable[[int, bool], int | None], frame: int, backwards: bool) -> int | None:
        for span in self._spans()[:: -1 if backwards else 1]:
            found = find(min(frame, span.stop) if backwards else max(frame, span.start - 1), backwards)
            if found is not None and found in span:
                return found
        return None

    def next_change(self, frame: int, backwards: bool = False) -> int | None:
        said = operator.attrgetter("interpretation", "advice")
        now, other = said(self[frame]), self.neighbour(frame, backwards)
        while other is not None and said(self[other]) == now:
            other = self.neighbour(other, backwards)
        return other

    def glimpses(self, frames: Iterable[int], node: str) -> list[tuple[str | None, Floats]]:
        latest = (self.neighbour(frame + 1, backwards=True) for frame in frames)
        results = (self[frame] for frame in latest if frame is not None)
        return [(it.interpretation, it.propagation.beliefs[self.layout.spans[node]]) for it in results]

    def decision_counts(self) -> list[tuple[str | None, str | None, int]]:
        counts = collections.Counter((result.interpretation, result.advice) for result in self)
        return [(*said, count) for said, count in counts.most_common()]

    def close(self) -> None:
        """The file stays open until the whole trace is closed."""


def view_of(trace: TraceReader, object_id: int | None) -> TraceReader:
    """The trace of this object or, with None, the whole."""
    return trace.whole if object_id is None else ObjectReader(trace.whole, object_id)
