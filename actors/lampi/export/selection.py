"""The frames that an export is about, with their results and the events that hold them."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError
from lampi.explain.episodes import Episode
from lampi.explain.hindsight import smoothed
from lampi.explain.object_episodes import episodes_of, open_since
from lampi.results.result import Result
from lampi.store.reader import TraceReader

_LONGEST_GAP = 50  # frames

Pictures = Callable[[Result], NDArray[np.uint8]]
"""Gives the whole BGR frame that a result is about."""
Progress = Callable[[Iterable[Any], int], Iterable[Any]]
"""Passes on the steps of the work, and is told about how many to expect."""


@attrs.frozen
class Selection:
    trace: TraceReader
    frames: Sequence[int]
    """In ascending order, and never none."""
    smooth: bool = False
    progress: Progress = lambda results, count: results

    @classmethod
    def between(cls, trace: TraceReader, start: int | str | None, end: int | str | None) -> Self:
        """From `start` up to but not including `end`, which are frames or times as for a run."""
        frames = trace.frames
        if (start, end) != (None, None):
            from lampi.sources.recorded import rate_of  # these load OpenCV
            from lampi.sources.source import Span

            span, times = Span.parse(start, end, 1, 0).at_rate(rate_of(trace)), trace.times
            first, last = frames[0], frames[-1]
            if not (frames := [frame for frame in frames if span.takes(frame, times[frame])]):
                raise InputError(
                    f"{trace.path} has no frames in the range asked for; it goes from frame {first} "
                    f"({times[first]:.2f} s) to frame {last} ({times[last]:.2f} s)"
                )
        return cls(trace, frames)

    def checked(self, chosen: Iterable[int]) -> list[int]:
        """Frames that the user named, which must be among these."""
        frames = sorted({self.trace[frame].frame for frame in chosen})
        for frame in frames:
            if not self._has_any(frame, frame):
                raise InputError(f"frame {frame} is not between the start and the end that were given")
        return frames

    def results(self) -> Iterable[Result]:
        """Smoothing takes in the whole run, whichever frames are wanted."""
        found: Iterable[Result]
        if self.smooth:
            found = itertools.takewhile(lambda it: it.frame <= self.frames[-1], smoothed(self.trace))
        else:
            found = itertools.chain.from_iterable(itertools.starmap(self.trace.results, self._stretches()))
        return self.progress((it for it in found if self._has_any(it.frame, it.frame)), len(self.frames))

    def episodes(self, node: str | None) -> Iterator[Episode]:
        """The whole of each episode that holds any of the frames."""
        trace = self.trace
        results = smoothed(trace) if self.smooth else trace.results(self._first_needed(node))
        for episode in episodes_of(trace, self.progress(results, len(self.frames)), node, self.frames[-1]):
            if self._has_any(episode.start_frame, episode.end_frame):
                yield episode

    def _has_any(self, first: int, last: int) -> bool:
        return bisect.bisect_left(self.frames, first) < bisect.bisect_right(self.frames, last)

    def _stretches(self) -> Iterator[tuple[int, int]]:
        """The first and last frame of each run of frames that is best read in one go."""
        first = self.frames[0]
        for frame, following in itertools.pairwise(self.frames):
            if following - frame > _LONGEST_GAP:
                yield first, frame
                first = following
        yield first, self.frames[-1]

    def _first_needed(self, node: str | None) -> int:
        """A frame before the start of every episode that holds the first one, or else the trace's first."""
        trace, frame, reach = self.trace, self.frames[0], 1
        if node is None:
            frame = min(frame, open_since(trace[frame]))
        while (first := trace.neighbour(frame - reach + 1, backwards=True)) is not None:
            found = episodes_of(trace, trace.results(first, frame), node)
            if all(it.start_frame > first for it in found if it.end_frame == frame):
                return first
            reach *= 4
        return trace.span.start
