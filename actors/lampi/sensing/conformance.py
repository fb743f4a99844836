"""The plugin test kit: awkward inputs, and the promises that every plugin should keep."""

import itertools
import math
import numbers
import time
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from lampi.errors import PluginError
from lampi.loops.blocking import OwnLoop
from lampi.sensing.boxes import Boxes
from lampi.sensing.frame import Frame
from lampi.sensing.outputs import MISSING, field_names, flatten
from lampi.sensing.plugin import AnyPlugin, CannotLook
from lampi.sensing.region import Region
from lampi.sensing.registry import describe_failure, find_plugin
from lampi.sensing.sensor import Sensor
from lampi.sensing.signature import alternatives, describe, type_hints

_ARGUMENTS: Mapping[Any, list[Any]] = {
    Region: [Region(0, 0, 1, 1), Region(0.1, 0.2, 0.3, 0.5), Region.around(0.5, 0.5)],
    float: [0.0, 0.25, 100.0],
    int: [0, 1, 100],
    bool: [False, True],
    type(None): [None],
}
_MOST_COMBINATIONS = 100
_CROWDS: Mapping[str, Any] = {
    "none": [],
    "one": [(0.1, 0.2, 0.3, 0.6)],
    "two alike": [(0.11, 0.2, 0.31, 0.6), (0.11, 0.2, 0.31, 0.6)],
    "a point, and one beyond the frame": [(0.7, 0.7, 0.7, 0.7), (0.9, -0.2, 1.2, 0.3)],
    "all unseen": [],
}

Announce = Callable[[str], object]
"""It is told of each input before the plugin gets it, in words such as "on the test frame 'black'"."""


@attrs.frozen
class PluginTrial:
    name: str
    seconds: float
    problems: tuple[str, ...]


def check_plugin(plugin: AnyPlugin | str, **settings: Any) -> list[PluginTrial]:
    """Raise PluginError, listing every fault, unless the plugin passes all trials. For use in tests."""
    plugin = find_plugin(plugin) if isinstance(plugin, str) else plugin
    done = trials(plugin.with_settings(**settings))
    if faults := [f"{trial.name}: {problem}" for trial in done for problem in trial.problems]:
        raise PluginError("\n  ".join([f"plugin {plugin.name!r} failed its checks:", *faults]))
    return done


def trials(
    plugin: AnyPlugin, timeout: float | None = None, announce: Announce = lambda place: None
) -> list[PluginTrial]:
    """Call the plugin twice on each awkward input. An extractor starts afresh for the second round."""
    if plugin.kind == "relation":
        return [_relation_trial(plugin, announce)]
    round_ = _round_of_objects if plugin.signature.objects else _round
    first, second = (list(round_(plugin, timeout, announce)) for _ in range(2))
    return [
        PluginTrial(again.name, again.seconds, trial.problems + _unrepeatable(outputs, repeated))
        for (trial, outputs), (again, repeated) in zip(first, second, strict=True)
    ]


def _pictures() -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(0)
    y, x = np.ogrid[-1:1:576j, -1:1:720j]
    shading = np.hypot(x - 0.2, y + 0.1).clip(0.05, 1)[..., None] * (90, 130, 220)
    usual = (shading + random.normal(0, 4, shading.shape)).clip(0, 255).astype(np.uint8)
    yield "720x576", usual
    yield "black", np.zeros_like(usual)
    yield "white", np.full_like(usual, 255)
    yield "grey", usual[..., 1].copy()
    yield "noise", random.integers(0, 256, usual.shape, dtype=np.uint8)
    yield "tiny, 1x1", usual[:1, :1].copy()
    yield "tiny, 5x3", usual[::200, ::150].copy()
    yield "odd, 333x127", usual[200:327, 200:533].copy()
    yield "odd, 7x501", usual[:501, 400:407].copy()


def _round(
    plugin: AnyPlugin, timeout: float | None, announce: Announce
) -> Iterator[tuple[PluginTrial, list[Any]]]:
    with Sensor.of_one(plugin, timeout) as sensor, OwnLoop() as loop:
        size = None
        for index, (name, pixels) in enumerate(_pictures()):
            announce(f"on the test frame {name!r}")
            frame = Frame(pixels, index, index / 25, cut=size not in (None, pixels.shape[:2]))
            size = pixels.shape[:2]
            before = [array.copy() for array in (frame.image, frame.grey, frame.rgb)]
            spent = sensor.seconds.get(plugin.name, 0.0)
            cases, events = loop.call(sensor.extract, frame)
            problems = [
                event.detail
                if event.subject == plugin.name
                else f"{event.subject}, which it needs: {event.detail}"
                for event in events
            ]
            changed = not all(map(np.array_equal, before, (frame.image, frame.grey, frame.rgb)))
            if changed or any("read-only" in each or "readonly" in each for each in problems):
                problems.append("it changes the frame, which other plugins share; work on a copy")
            outputs = [case[plugin.name] for case in cases]
            # Finding nothing is always allowed where None comes from an empty list or an input.
            if outputs[0] is not None or not (plugin.signature.gives_candidates or plugin.signature.inputs):
                for output in outputs:
                    problems += _faults(plugin.name, output, plugin.signature.output)
            seconds = sensor.seconds.get(plugin.name, 0.0) - spent
            yield PluginTrial(name, seconds, tuple(dict.fromkeys(problems))), outputs


def _round_of_objects(
    plugin: AnyPlugin, timeout: float | None, announce: Announce
) -> Iterator[tuple[PluginTrial, list[Any]]]:
    _, pixels = next(_pictures())
    with Sensor.of_one(plugin, timeout) as sensor, OwnLoop() as loop:
        for index, (name, corners) in enumerate(_CROWDS.items()):
            announce(f"on the test objects {name!r}")
            spent = sensor.seconds.get(plugin.name, 0.0)
            frame = Frame(pixels, index, index / 25, detections={"detector": Boxes(corners)})
            measured = loop.call(sensor.measure, frame)
            problems = tuple(event.detail for event in measured.events)
            yield (
                PluginTrial(name, sensor.seconds.get(plugin.name, 0.0) - spent, problems),
                [*measured.candidates],
            )


def _relation_trial(plugin: AnyPlugin, announce: Announce) -> PluginTrial:
    signature = plugin.signature
    kinds = [*signature.inputs.values(), *[signature.rest] * 2 * (signature.rest is not None)]
    samples = [[value for each in alternatives(kind) for value in _ARGUMENTS.get(each, ())] for kind in kinds]
    if not all(samples):
        return PluginTrial(
            "arguments", 0.0, ("only parameters typed Region, float, int or bool can be tried",)
        )
    problems: dict[str, str] = {}
    combinations = list(itertools.islice(itertools.product(*samples), _MOST_COMBINATIONS))
    seconds = 0.0
    for arguments in combinations:
        announce(f"on the arguments {arguments}")
        start = time.perf_counter()
        try:
            output, again = plugin(*arguments), plugin(*arguments)
            found = [*_faults(plugin.name, output, signature.returns), *_unrepeatable([output], [again])]
        except CannotLook:
            continue
        except Exception as error:
            found = [describe_failure(error)]
        finally:
            seconds += (time.perf_counter() - start) / (2 * len(combinations))
        for problem in found:
            problems.setdefault(problem, f"{problem}, given {', '.join(map(repr, arguments))}")
    return PluginTrial(f"{len(combinations)} sets of arguments", seconds, tuple(problems.values()))


def _faults(name: str, output: Any, kind: Any) -> Iterator[str]:
    if output is MISSING:
        return
    if not any(_is_a(output, option) for option in alternatives(kind)):
        yield f"{name} is declared as {describe(kind)}, but is {describe(type(output))}"
    elif isinstance(output, float | np.floating) and not math.isfinite(output):
        yield f"{name} is {output}, which is not finite; give lampi.MISSING if it cannot be measured"
    elif fields := field_names(type(output)):  # type: ignore[arg-type]
        hints = type_hints(type(output))
        for field in fields:
            yield from _faults(f"{name}.{field}", getattr(output, field), hints.get(field, Any))


def _is_a(output: Any, kind: Any) -> bool:
    if typing.get_origin(kind) is typing.Literal:
        return output in typing.get_args(kind)
    kind = typing.get_origin(kind) or kind
    kind = {float: numbers.Real, int: numbers.Integral, bool: (bool, np.bool_)}.get(kind, kind)
    return kind is Any or not isinstance(kind, type | tuple) or isinstance(output, kind)


def _unrepeatable(outputs: list[Any], repeated: list[Any]) -> tuple[str, ...]:
    first: dict[str, Any] = {}
    second: dict[str, Any] = {}
    for values, candidates in ((first, outputs), (second, repeated)):
        for at, output in enumerate(candidates):
            flatten(f"candidate {at + 1}" if len(outputs) > 1 else "output", output, values)
    differing = [name for name in first | second if first.get(name) != second.get(name)]
    return (f"it is not repeatable: {', '.join(differing)} changed in a second run",) if differing else ()
