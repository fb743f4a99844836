"""The first two stages of a run by themselves, for learning and for looking at a plugin."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Iterator

from lampi.loops.blocking import OwnLoop
from lampi.loops.worker import Worker
from lampi.sensing.frame import Frame
from lampi.sensing.sensor import Measurement, Sensor
from lampi.sources.source import Skipped

Measure = Callable[[Frame], Awaitable[Measurement]]
Through = Callable[[Frame, Measure], Awaitable[Measurement]]


def measurements(
    source: Iterable[Frame | Skipped], sensor: Sensor, through: Through | None = None
) -> Iterator[Measurement]:
    """One for each frame. The next frame is decoded while the plugins work on this one."""
    frames, time, upcoming = iter(source), 0.0, None

    async def measure_next() -> Measurement | None:
        nonlocal time, upcoming
        if (frame := await (upcoming or decoder.submit(lambda: next(frames, None))).result()) is None:
            return None
        upcoming = decoder.submit(lambda: next(frames, None))
        if isinstance(frame, Skipped):
            return Measurement(frame.index, frame.source, time, None, ({},), {}, (frame.event,))
        time = frame.time
        return await (through(frame, sensor.measure) if through else sensor.measure(frame))

    with contextlib.closing(Worker("lampi decoding")) as decoder, OwnLoop() as loop:
        while measurement := loop.call(measure_next):
            yield measurement
