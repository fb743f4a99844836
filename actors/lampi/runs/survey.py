"""One extractor's values over a source, for its author to look at."""

import contextlib
import itertools
from collections import defaultdict
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.loops.blocking import OwnLoop
from lampi.runs.summary import Summary
from lampi.sensing.conformance import Announce
from lampi.sensing.frame import Frame
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.region import Region
from lampi.sensing.sensor import Sensor
from lampi.sources.opening import open_source
from lampi.sources.source import Skipped

_EXAMPLES = 6
_EXAMPLE_SIDE = 480


@attrs.frozen
class Survey:
    summary: Summary = attrs.field(factory=Summary)
    values: dict[str, list[Any]] = attrs.field(factory=lambda: defaultdict(list))
    examples: list[tuple[Frame, dict[str, Region]]] = attrs.field(factory=list)
    """A few frames, spread over the source, with the regions found in them."""


def survey(
    plugin: AnyPlugin,
    source: Any,
    most: int,
    timeout: float | None = None,
    announce: Announce = lambda place: None,
) -> Survey:
    found = Survey()
    with (
        contextlib.closing(open_source(source)) as frames,
        Sensor.of_one(plugin, timeout) as sensor,
        OwnLoop() as loop,
    ):
        spacing = max(min(frames.length or most, most) // _EXAMPLES, 1)
        for frame in itertools.islice(frames, most):
            if isinstance(frame, Skipped):
                found.summary.note(frame.index, frame.event)
                continue
            announce(f"on frame {frame.index} of {frame.source or frames.name}")
            measured = loop.call(sensor.measure, frame)
            regions = {}
            for rank, values in enumerate(measured.candidates):
                for name, value in values.items():
                    if name.partition(".")[0] == plugin.name:
                        found.values[name].append(value)
                        if isinstance(value, Region):
                            regions[f"{name} {rank + 1}" if rank else name] = value
            for event in measured.events:
                found.summary.note(frame.index, event)
            if found.summary.frames % spacing == 0 and len(found.examples) < _EXAMPLES:
                found.examples.append((frame.scaled(_EXAMPLE_SIDE), regions))
            found.summary.frames += 1
        found.summary.seconds = sensor.seconds[plugin.name]
    if not found.summary.frames:
        raise InputError(f"{frames.name} gave no frame")
    return found
