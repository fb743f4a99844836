"""Frames that come with boxes."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.sensing.boxes import Boxes, Size
from lampi.sensing.frame import Frame
from lampi.sources.detections.rows import Rows
from lampi.sources.source import Recording, Skipped, Source, Span


class Lookup:
    """Finds the boxes of a frame, in rows that have been placed."""

    def __init__(self, detectors: Mapping[str, Rows], truth: Rows | None, size: Size | None) -> None:
        """`size` is that of the pictures in which the boxes were found. By default it is each frame's own."""
        self._detectors = {name: _ByFrame(rows, size) for name, rows in detectors.items()}
        self._truth = truth and _ByFrame(truth, size)

    def detections(self, index: int, size: Size) -> dict[str, Boxes]:
        return {
            name: boxes
            for name, each in self._detectors.items()
            if (boxes := each.at(index, size)) is not None
        }

    def truth(self, index: int, size: Size) -> Boxes | None:
        return self._truth.at(index, size) if self._truth else None


class Blanks(Recording):
    """Evenly spaced frames that have boxes but no pictures."""

    def __init__(self, name: str, span: Span, fps: float, count: int, size: Size, lookup: Lookup) -> None:
        span = span.at_rate(fps)
        self._indices, self._fps, self._size, self._lookup = span.indices(count, fps), fps, size, lookup
        super().__init__(name, span, len(self._indices))

    def _frames(self) -> Iterator[Frame | Skipped]:
        size, lookup = self._size, self._lookup
        for index in self._indices:
            detections, truth = lookup.detections(index, size), lookup.truth(index, size)
            time = index / self._fps
            yield Frame.blank(
                *size, index=index, time=time, source=self.name, detections=detections, truth=truth
            )


class WithBoxes(Source):
    """Another source's frames, with the boxes that files give for them."""

    def __init__(self, name: str, source: Source, lookup: Lookup) -> None:
        super().__init__(name, source.length)
        self._source, self._lookup = source, lookup
        self.rate, self.detectors, self.notes = source.rate, source.detectors, source.notes

    def _frames(self) -> Iterator[Frame | Skipped]:
        for frame in self._source:
            if isinstance(frame, Skipped):
                yield frame
                continue
            detections = {**frame.detections, **self._lookup.detections(frame.index, frame.size)}
            truth = self._lookup.truth(frame.index, frame.size)
            yield attrs.evolve(frame, detections=detections, truth=frame.truth if truth is None else truth)

    def close(self) -> None:
        super().close()
        self._source.close()


class _ByFrame:
    def __init__(self, rows: Rows, size: Size | None) -> None:
        if size and not rows.in_fractions:
            rows = attrs.evolve(rows, corners=rows.corners / (*size, *size), in_fractions=True)
        self._rows = rows
        self._kinds = None if rows.kinds is None else tuple(rows.kinds.tolist())
        frames, starts, counts = np.unique(rows.frames, return_index=True, return_counts=True)
        places = map(slice, starts.tolist(), (starts + counts).tolist())
        self._places = dict(zip(frames.tolist(), places, strict=True))

    def at(self, index: int, size: Size) -> Boxes | None:
        rows, place = self._rows, self._places.get(index, slice(0))
        if rows.looked_at is not None and index not in rows.looked_at:
            return None
        return Boxes.unchecked(
            rows.corners[place] if rows.in_fractions else rows.corners[place] / (*size, *size),
            rows.scores[place],
            self._kinds and self._kinds[place],
            None if rows.ids is None else rows.ids[place],
        )
