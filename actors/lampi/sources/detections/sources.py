"""Frames that come with boxes."""

from collections.abc import Iterator, Mapping

import attrs

from lampi.sensing.boxes import Size, score_range
from lampi.sensing.frame import Frame
from lampi.sources.detections.rows import ByFrame, Rows
from lampi.sources.pixels import check_size
from lampi.sources.source import Recording, Skipped, Source, Span


class Blanks(Recording):
    """Evenly spaced frames that have no pictures."""

    def __init__(self, name: str, span: Span, fps: float, count: int, size: Size) -> None:
        check_size(*size)
        span = span.at_rate(fps)
        self._indices, self._fps, self._size = span.indices(count, fps), fps, size
        super().__init__(name, span, len(self._indices))

    def _frames(self) -> Iterator[Frame | Skipped]:
        for index in self._indices:
            yield Frame.blank(*self._size, index=index, time=index / self._fps, source=self.name)


class WithBoxes(Source):
    """Another source's frames, with the boxes that files give for them."""

    def __init__(
        self, name: str, source: Source, detectors: Mapping[str, Rows], truth: Rows | None, size: Size | None
    ) -> None:
        """`size` is that of the pictures on which the boxes were found, if it may differ from the frames'."""
        super().__init__(name, source.length)
        self._source, self._size, self.rate = source, size, source.rate
        self._found = {name: ByFrame(rows) for name, rows in detectors.items()}
        self._truth = truth and ByFrame(truth)
        self.detectors = {name: score_range(rows.scores) for name, rows in detectors.items()}
        self.notes = [note for rows in (*detectors.values(), truth) if rows for note in rows.notes]

    def _frames(self) -> Iterator[Frame | Skipped]:
        for frame in self._source:
            if isinstance(frame, Skipped):
                yield frame
                continue
            index, size = frame.index, self._size or (frame.width, frame.height)
            detections = {name: found.at(index, size) for name, found in self._found.items()}
            truth = self._truth.at(index, size) if self._truth else None
            yield attrs.evolve(frame, detections=detections, truth=truth)

    def close(self) -> None:
        super().close()
        self._source.close()
