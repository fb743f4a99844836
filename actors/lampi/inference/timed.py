"""Reading the caller's frames, and the time from each to the next."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from lampi.errors import InputError
from lampi.inference.evidence import Times, read_findings
from lampi.inference.temporal import Frames, as_table
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases
from lampi.tables.columns import cells, is_table
from lampi.tables.reading import held, read_findings_of_cases
from lampi.tables.row_times import RowTimes, read_row_times
from lampi.tables.time_column import read_times
from lampi.tables.times import read_seconds, seconds_between


def is_whole(frames: Any) -> bool:
    """Whether it is a table, and not a stream of frames."""
    return isinstance(frames, str | os.PathLike) or is_table(frames)


def timed(model: Model, frames: Iterable[Any], times: Times) -> Frames:
    """Read the evidence for each frame as it comes. With no times, the frames are the results of a run."""
    is_gap = isinstance(times, str) or not isinstance(times, Iterable)
    clock = cells(times) if isinstance(times, Iterable) and not is_gap else itertools.repeat(times)
    before = 0.0
    for number, frame in enumerate(frames):
        if times is None:
            if not hasattr(frame, "elapsed"):
                raise _no_times()
            yield frame.findings, frame.elapsed
            continue
        try:
            findings, time = read_findings(model, frame), read_seconds(next(clock))
        except StopIteration:
            raise _too_few_times(number) from None
        except InputError as error:
            raise type(error)(f"frame {number}: {error}") from None
        yield findings, seconds_between(before, time) if number else None
        before = 0.0 if is_gap else time


def timed_table(model: Model, frames: Any, times: Times) -> tuple[Cases, Floats]:
    """All the frames at once, and the seconds since the frame before, or NaN where a sequence starts."""
    if not is_whole(frames):
        return as_table(model, timed(model, frames, times))
    table = held(frames, model)
    cases = read_findings_of_cases(table, model)
    if times is None or (isinstance(times, str) and not times[:1].isdigit()):
        if (row_times := read_row_times(table, model, time=times)) is None:
            raise _no_times()
        return cases, row_times.elapsed
    return cases, RowTimes.of(table, model, _each_time(times, cases.count)).elapsed


def _each_time(times: Any, count: int) -> Floats:
    if isinstance(times, str) or not isinstance(times, Iterable):
        return np.arange(count, dtype=np.float64) * read_seconds(times)
    column = times if hasattr(times, "__len__") else list(itertools.islice(times, count))
    if len(seconds := read_times({"time": column})) < count:
        raise _too_few_times(len(seconds))
    return seconds[:count]


def _no_times() -> InputError:
    return InputError("give `times`: the time of each frame, or the seconds between frames")


def _too_few_times(count: int) -> InputError:
    return InputError(f"there are more frames than the {count} times given")
