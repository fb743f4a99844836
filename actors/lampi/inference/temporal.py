"""Sequences of frames by the compiled engine: filtering, smoothing and the most probable sequence."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from lampi.errors import ImpossibleEvidence, InputError
from lampi.inference import kernel, solving
from lampi.inference.answers import Assignment
from lampi.inference.evidence import Findings, Times, read_findings
from lampi.inference.record import Propagation
from lampi.inference.timeslice import Advance, earlier, time_slice
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.columns import cells, is_table
from lampi.tables.reading import read_each_case
from lampi.tables.times import read_seconds, seconds_between

Frames = Iterable[tuple[Findings, float | None]]
"""The findings of each frame, and the seconds since the one before: None at the start and after a cut."""


def propagate(
    model: Model, findings: Findings, elapsed: float | None = None, carried_in: Floats | None = None
) -> Propagation:
    """One frame with one candidate."""
    return time_slice(model).solve(Advance([findings], elapsed).following(carried_in))


def followed(model: Model, frames: Iterable[Advance]) -> Iterator[Propagation]:
    """The best candidate of each frame, given the frames up to it, in constant memory."""
    frame, carried = time_slice(model), None
    for advance in frames:
        propagation = frame.solve(advance.following(carried))
        carried = propagation.carried_out
        yield propagation


def filtered(model: Model, frames: Frames) -> Iterator[Propagation]:
    return followed(model, (Advance([findings], elapsed) for findings, elapsed in frames))


def smoothed(model: Model, frames: Frames) -> list[Propagation]:
    """What filtering gives, but with each frame's beliefs given all the frames.

    As in filtering, a frame whose findings are impossible counts as one without findings.
    """
    frame, frames = time_slice(model), list(frames)
    forward = list(filtered(model, frames))
    plan = frame.plan_for([frame.each, frame.before, frame.now], [frame.each, frame.before])
    size = len(frame.uniform)
    later = slice(frame.carried.stop, frame.carried.stop + size)
    future, answers, found = np.zeros(size), np.empty((plan.answers, 1)), []
    for (findings, elapsed), step in zip(frames[::-1], forward[::-1], strict=True):
        carried, work = step.carried_in, frame.work([{} if step.impossible else findings], plan)
        frame.carry(work, carried)
        work[later, 0] = future
        frame.sweep(plan, work, None if carried is None else elapsed)
        kernel.read(plan.packed, kernel.LOG, work, answers, 0)
        found.append(attrs.evolve(step, beliefs=answers[: frame.width, 0].copy()))
        future = np.zeros(size)
        if carried is not None:  # what the later frames add to the belief that was carried
            posterior = frame.normalised(work[later.stop + frame.width :][:size, 0])
            future = posterior - np.where(carried > -np.inf, carried, 0)
    return found[::-1]


def most_probable_sequence(model: Model, frames: Frames) -> list[Assignment]:
    """The states of all nodes in all frames that are most probable together (Viterbi's algorithm).

    The `log_probability` of each frame is that of its states and findings, given the frame before.
    """
    frame = time_slice(model)
    plan, out = frame.plan, frame.carried.stop + frame.width
    forward: list[tuple[Findings, float | None, Floats | None]] = []
    carried: Floats | None = None
    for number, (findings, elapsed) in enumerate(frames):
        if elapsed is None or carried is None:
            elapsed = carried = None
        work = frame.work([findings])
        frame.carry(work, carried)
        if frame.sweep(plan, work, elapsed, kernel.MAX) == -math.inf:
            raise ImpossibleEvidence(f"frame {number}: {frame.conflict(findings, elapsed, carried)}")
        forward.append((findings, elapsed, carried))
        carried = frame.normalised(work[out : out + len(frame.uniform), 0])

    number_of = frame.factors.number
    groups = [[number_of[earlier(name)] for name in group] for group in frame.groups]
    found: list[Assignment] = []
    settled: Findings = {}  # the states of the linked nodes, as the next frame has chosen them
    for findings, elapsed, carried in reversed(forward):
        work = frame.work([findings])
        frame.carry(work, carried)
        given = work[: frame.carried.stop] + frame.work([settled])[: frame.carried.stop]
        states, value = solving.maximise(plan, frame.constants(elapsed), frame.free(1), given)
        for start, group in zip(frame.carried_starts, groups, strict=True):
            entry = start + np.ravel_multi_index(tuple(states[group]), frame.factors.sizes[group])
            value -= work[frame.carried].item(entry)
        found.append(Assignment(model, states.tolist(), value))
        names = [name for group in frame.groups for name in group if carried is not None]
        settled = {name: int(states[number_of[earlier(name)]]) for name in names}
    return found[::-1]


def timed(model: Model, frames: Iterable[Any], times: Times) -> Frames:
    """Read the caller's evidence for each frame; or, with no times, the results of a run."""
    is_whole = isinstance(frames, str | os.PathLike) or is_table(frames)
    rows: Iterable[Any] = read_each_case(frames, model) if is_whole else frames
    is_gap = isinstance(times, str) or not isinstance(times, Iterable)
    clock = cells(times) if isinstance(times, Iterable) and not is_gap else itertools.repeat(times)
    before = 0.0
    for number, frame in enumerate(rows):
        if times is None:
            if not hasattr(frame, "elapsed"):
                raise InputError("give `times`: the time of each frame, or the seconds between frames")
            yield frame.findings, frame.elapsed
            continue
        try:
            findings, time = read_findings(model, frame), read_seconds(next(clock))
        except StopIteration:
            raise InputError(f"there are more frames than the {number} times given") from None
        except InputError as error:
            raise type(error)(f"frame {number}: {error}") from None
        yield findings, seconds_between(before, time) if number else None
        before = 0.0 if is_gap else time
