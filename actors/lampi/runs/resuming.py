"""Where an interrupted run must start measuring again to give the results of an unbroken one."""

import bisect
import contextlib
from pathlib import Path

from lampi.errors import InputError
from lampi.runs.setup import Setup
from lampi.sensing.wiring import Wiring
from lampi.store.reader import TraceReader


def earlier_part(setup: Setup, resume: bool) -> contextlib.AbstractContextManager[TraceReader | None]:
    """The trace to carry on from, if the run is resumed and has one."""
    if resume and (setup.trace is None or setup.overwrite):
        raise InputError("resuming carries on a trace: name one, and do not ask to overwrite it")
    return (
        TraceReader(setup.trace)
        if resume and setup.trace and Path(setup.trace).exists()
        else contextlib.nullcontext()
    )


def warm_up_from(trace: TraceReader, wiring: Wiring, stills: bool) -> int:
    """The first frame that the plugins, and the features that look back, need to see again."""
    frames = trace.frames
    if stills:
        return frames[-1]
    memories = [plugin.frames_remembered for plugin in wiring.extractors]
    if None in memories or wiring.informed:
        return 0
    # One plugin may feed another, so the frames that they look back add up.
    seconds = sum(feature.seconds_back for feature in wiring.features)
    count = sum(filter(None, memories)) + sum(feature.frames_back for feature in wiring.features)
    at = len(frames) - 1 - count
    if seconds:
        then = trace[frames[max(at, 0)]].time - 2 * seconds
        at = bisect.bisect_left(frames, then, key=lambda frame: trace[frame].time) - 1 - count
    return frames[at - 1] if at > 1 else 0
