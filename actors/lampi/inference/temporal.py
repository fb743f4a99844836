"""Sequences by the compiled engine: one frame at a time, or a whole table of frames at once."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lampi.errors import ImpossibleEvidence
from lampi.inference.evidence import Findings
from lampi.inference.record import Propagation
from lampi.inference.sequence import FrameTable, SolvedSequence
from lampi.inference.timeslice import Advance, check_elapsed, time_slice
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases

Frames = Iterable[tuple[Findings, float | None]]
"""The findings of each frame, and the seconds since the one before: None at the start and after a cut."""


def propagate(
    model: Model, findings: Findings, elapsed: float | None = None, like: Propagation | None = None
) -> Propagation:
    """One frame with one candidate, and with the same past as `like`."""
    advance = Advance(
        [findings], elapsed, waited=like.waited if like else (), afresh=like.afresh if like else ()
    )
    return time_slice(model).solve(advance.following(like.carried_in if like else None))


def followed(
    model: Model, frames: Iterable[tuple[Sequence[Findings], float | None]]
) -> Iterator[Propagation]:
    """The best candidate of each frame, given the frames up to it, in constant memory."""
    frame, last = time_slice(model), None
    for candidates, elapsed in frames:
        yield (last := frame.solve(Advance.next(last, candidates, elapsed)))


def filtered(model: Model, frames: Frames) -> Iterator[Propagation]:
    return followed(model, (([findings], elapsed) for findings, elapsed in frames))


def as_table(model: Model, frames: Frames) -> tuple[Cases, Floats]:
    """The findings as cases of the split network, and the seconds since the frame before, or NaN."""
    rows = [(model.for_copies(findings), elapsed) for findings, elapsed in frames]
    names = dict.fromkeys(name for findings, _ in rows for name in findings)
    columns = [
        Cases.of_findings(model.split.nodes[n], [findings.get(n) for findings, _ in rows]) for n in names
    ]
    for _, seconds in rows:
        check_elapsed(seconds)
    return Cases.side_by_side(len(rows), columns), np.array([seconds for _, seconds in rows], float)


def solved(
    model: Model, cases: Cases, elapsed: Floats, maximise: bool = False
) -> tuple[SolvedSequence, dict[int, str]]:
    """A table of frames solved at once, and by frame the findings that were set aside as impossible."""
    plain = model.split
    if not np.isnan(elapsed[:1]).all():
        elapsed = np.append(np.nan, elapsed[1:])
    table = FrameTable(plain, cases, elapsed)
    if (sequence := SolvedSequence(plain, table, maximise)).is_possible:
        return sequence, {}
    # Which frames are impossible depends on those set aside before, so they are found one at a time.
    frames = ((cases.findings(at), None if math.isnan(step) else step) for at, step in enumerate(elapsed))
    impossible = {at: step.impossible for at, step in enumerate(filtered(plain, frames)) if step.impossible}
    if maximise:
        raise ImpossibleEvidence("frame {}: {}".format(*next(iter(impossible.items()))))
    hidden = np.isin(np.arange(cases.count), list(impossible))
    return SolvedSequence(
        plain, FrameTable(plain, cases.blanked(lambda name: hidden), elapsed, cases)
    ), impossible
