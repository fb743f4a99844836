"""Frames that come from Python: arrays, Pillow images, paths of pictures or `Frame`s."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from time import perf_counter
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError
from lampi.sensing.boxes import score_range
from lampi.sensing.frame import Frame
from lampi.sources.pixels import Depth, as_pixels, spread
from lampi.sources.source import DEFAULT_FPS, Recording, Skipped, Span


class Arrays(Recording):
    """One frame per item, at `fps` frames per second.

    Without `fps`, a `Frame` keeps its own time, and the items of a live feed are timed as they arrive.
    """

    def __init__(
        self, items: Iterable[Any], span: Span, fps: float | None, bit_depth: int | None, live: bool
    ) -> None:
        self._items, self._fps, span = items, fps, span.at_rate(fps)
        self._stored = isinstance(items, Sequence | np.ndarray)
        self._clocked = live and not self._stored and not fps
        self._depth = Depth(bit_depth, self._samples())
        length = len(span.indices(len(items), fps or DEFAULT_FPS)) if isinstance(items, Sized) else None
        super().__init__("frames", span, length)
        if isinstance(items, list | tuple):
            self.detectors = _score_ranges(items)
        elif not (live or self._stored):
            self.detectors = _score_ranges(self._peek())

    def _peek(self) -> list[Any]:
        """The first item, if there is one. It is still the first to be read."""
        rest = iter(self._items)
        first = list(itertools.islice(rest, 1))
        self._items = itertools.chain(first, rest)
        return first

    def _samples(self) -> Iterator[NDArray[Any]]:
        items: Any = self._items if self._stored else ()
        for index in spread(len(items)):
            with contextlib.suppress(InputError):
                yield _pixels(items[index])

    def _frames(self) -> Iterator[Frame | Skipped]:
        cut, start = False, None
        for index, item in enumerate(self._items):
            start = start or perf_counter()
            time = perf_counter() - start if self._clocked and index else index / (self._fps or DEFAULT_FPS)
            if isinstance(item, Frame):
                cut |= item.cut  # a cut still counts if the frame that carried it is not taken
                time = item.time if (item.time or item.cut) and not self._fps else time
            if self._closed.is_set() or self._span.is_past(index, time):
                return
            if self._span.takes(index, time):
                yield self._frame(item, index, time, cut)
                cut = False

    def _frame(self, item: Any, index: int, time: float, cut: bool) -> Frame | Skipped:
        if isinstance(item, Frame):
            return attrs.evolve(item, index=index, time=time, cut=cut)
        name = Path(item).name if isinstance(item, str | os.PathLike) else ""
        try:
            # An iterator may refill its array while earlier frames are still being looked at.
            pixels = _pixels(item) if self._stored else _pixels(item).copy()
            return self._depth.frame(pixels, index=index, time=time, source=name, cut=cut)
        except InputError as error:
            return Skipped(index, name or self.name, str(error))


def _score_ranges(items: Iterable[Any]) -> dict[str, tuple[float, float]]:
    scores: dict[str, list[NDArray[Any]]] = {}
    for item in items:
        for name, boxes in item.detections.items() if isinstance(item, Frame) else ():
            scores.setdefault(name, []).append(boxes.scores)
    return {name: score_range(np.concatenate(each)) for name, each in scores.items()}


def _pixels(item: Any) -> NDArray[Any]:
    if isinstance(item, str | os.PathLike):
        from lampi.sources.folders import read_still  # arrays alone need no decoder

        return read_still(Path(item))
    return as_pixels(item)
