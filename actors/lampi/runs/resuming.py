"""Where an interrupted run must start measuring again to give the results of an unbroken one."""

import bisect

from lampi.sensing.wiring import Wiring
from lampi.trace import Trace


def warm_up_from(trace: Trace, wiring: Wiring, stills: bool) -> int:
    """The first frame that the plugins, and the features that look back, need to see again."""
    frames = trace.frames
    if stills:
        return frames[-1]
    memories = [plugin.frames_remembered for plugin in wiring.extractors]
    if None in memories:
        return 0
    # One may feed another, so what they look back adds up.
    seconds = sum(feature.seconds_back for feature in wiring.features)
    count = sum(filter(None, memories)) + sum(feature.frames_back for feature in wiring.features)
    at = len(frames) - 1 - count
    if seconds:
        then = trace[frames[max(at, 0)]].time - 2 * seconds
        at = bisect.bisect_left(frames, then, key=lambda frame: trace[frame].time) - 1 - count
    return frames[at - 1] if at > 1 else 0
