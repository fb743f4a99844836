"""Full-size pictures for a trace, read from the source of the run."""

import threading
from collections.abc import Iterator

from lampi.errors import InputError
from lampi.results.result import Result
from lampi.sensing.frame import Frame, Pixels
from lampi.sources.addresses import is_live
from lampi.sources.content import content_digest
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading
from lampi.sources.source import Skipped
from lampi.store.reader import TraceReader

_MOST_READ_PAST = 30  # frames; further than that, opening the source afresh is quicker


class SourcePictures:
    """Call it with a result to get that frame's picture. It is quickest when frames are asked in order.

    The source must have the content that was traced. If the trace has no digest of it, each frame is
    compared with its name and thumbnail in the trace.
    """

    def __init__(self, source: str, trace: TraceReader) -> None:
        if is_live(source):
            raise InputError("a live source cannot show earlier frames again; give a video, folder or image")
        self._source, self._trace = source, trace
        recorded = trace.identity.get("source")
        given = recorded and content_digest(source)
        self._is_proven = bool(given) and given == recorded
        self._reading = Reading(bit_depth=trace.header.get("options", {}).get("bit_depth"))
        self._lock = threading.Lock()
        self._frames: Iterator[Frame | Skipped] = iter(())
        self._latest: Frame | Skipped | None = None
        if span := trace.span:
            self(trace[span[0]])  # so that a wrong source is refused at once
        if given and given != recorded:
            raise InputError(f"{source} is not the source of {trace.path}: its content differs")

    def __call__(self, result: Result) -> Pixels:
        with self._lock:
            if self._latest is None or not 0 <= result.frame - self._latest.index <= _MOST_READ_PAST:
                self._frames = iter(open_source(self._source, self._reading, first=result.frame))
                self._latest = next(self._frames, None)
            while self._latest and self._latest.index < result.frame:
                self._latest = next(self._frames, None)
            found = self._latest
        if not isinstance(found, Frame) or found.index != result.frame:
            raise InputError(f"{self._source} has no readable frame {result.frame}")
        if self._is_proven:
            return found.image
        if found.source != result.source:
            raise InputError(
                f"frame {result.frame} of the trace came from {result.source!r}, "
                f"but in {self._source} it is from {found.source!r}"
            )
        if not self._trace.thumbnail_fits(result, found):
            raise InputError(
                f"{self._source} is not the source of {self._trace.path}: frame {result.frame} differs"
            )
        return found.image
