"""Measuring one source, or many at once."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from lampi.archives.workers import Failed, run_tasks
from lampi.errors import InputError
from lampi.experiments.cache import measured, remembered
from lampi.experiments.object_labels import ObjectLabel
from lampi.learning.progress import tracked
from lampi.runs.scenario import Scenario
from lampi.sensing.sensor import Measurement
from lampi.sources.addresses import is_live
from lampi.sources.opening import has_own_times, has_truth


@attrs.frozen
class Clip:
    """The measurements of one source."""

    name: str
    """The source as it was given; empty for the scenario's own frames and for arrays."""
    stills: bool
    """Whether the caller said that its frames are unrelated."""
    timed: bool
    """Whether the frames follow each other at known times. Those of a folder do only if it has `fps`."""
    options: Mapping[str, Any]
    """The options of `Scenario.measure`."""
    measurements: Sequence[Measurement] = ()
    failure: str | None = None
    object_labels: Sequence[ObjectLabel] = ()

    @classmethod
    def of(cls, source: Any, stills: bool, options: Mapping[str, Any]) -> "Clip":
        if is_live(source):
            raise InputError("the frames of a camera or stream have no labels; record them first")
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
        has_times = "fps" in options or options.get("detections") or has_own_times(source)
        timed = not (stills or (name and Path(name).is_dir() and not has_times))
        truth = {"truth": True} if has_truth(source) else {}
        return cls(name, stills, timed, {**options, "stills": not timed, **truth})


def measure_one(scenario: Scenario, source: Any, clip: Clip, cache: bool) -> Clip:
    return attrs.evolve(clip, measurements=measured(scenario, source, clip.options, cache))


def measure_many(
    scenario: Scenario, clips: list[Clip], cache: bool, workers: int | None, scheduler: str | None
) -> list[Clip]:
    """Measure each uncached source in another process. A source that fails does not stop the others."""
    if absent := [clip.name for clip in clips if not Path(clip.name).exists()]:
        raise InputError(f"there is no file or folder {absent[0]}")
    known = [remembered(scenario, Path(clip.name), clip.options) if cache else None for clip in clips]
    clips = [attrs.evolve(clip, measurements=found or ()) for clip, found in zip(clips, known, strict=True)]
    waiting = [at for at, found in enumerate(known) if not found]
    tasks = [
        functools.partial(measure_one, source=Path(clips[at].name).absolute(), clip=clips[at], cache=cache)
        for at in waiting
    ]
    outcomes = run_tasks(scenario, tasks, workers=workers, scheduler=scheduler) if tasks else ()
    for task, outcome in tracked(outcomes, "Measuring sources", len(tasks)):
        at = waiting[task]
        clips[at] = (
            attrs.evolve(clips[at], failure=outcome.reason) if isinstance(outcome, Failed) else outcome
        )
    if all(clip.failure for clip in clips):
        raise InputError(f"no source could be read: {clips[0].failure}")
    return clips
