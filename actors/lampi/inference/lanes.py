"""One frame of a network whose objects each have a lane, with a past of their own.

Every lane holds the whole network, so it is an ordinary frame. The last lane is nobody's: it is always
there, and a new object takes from it the past of the scene's nodes.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np

from lampi.inference.arrays import Flags, Ints
from lampi.inference.factors import ints, logarithm
from lampi.inference.record import LaneFindings, Lanes
from lampi.inference.timeslice import Advance, time_slice
from lampi.model.model import Model
from lampi.model.objects import counts_of
from lampi.model.table import Floats


class Heard(NamedTuple):
    """What the next frame must know as soon as one has started, before any belief."""

    ids: Sequence[int]
    silent: Floats


@attrs.frozen(eq=False)
class LaneAdvance:
    """What it takes to go on to a frame, but for the beliefs of the frame before."""

    findings: LaneFindings
    elapsed: float | None
    origin: Ints
    """Each object's lane in the frame before, or -1 if it is new."""
    is_new: Flags
    waited: Floats
    silent: Floats
    impossible: Mapping[int, str] = attrs.field(factory=dict)
    """By lane, names the findings that were set aside."""
    hides_scene: bool = False
    """Whether the scene's findings were set aside too. Every lane is then impossible."""


class LaneSlice:
    def __init__(self, model: Model) -> None:
        self.frame, self._model = time_slice(model), model
        self._names, witnesses = list(model.nodes), self.frame.discounts.witnesses
        row_of = {copy: row for row, copies in enumerate(model.copies.values()) for copy in copies}
        self._own_rows = np.array([name in model.each_object for name in model.nodes])
        own = {copy for copy, row in row_of.items() if self._own_rows[row]}
        self._own_links = tuple(node.name for node in self.frame.linked if node.name in own)
        self._own_witnesses = np.array([it.name in own for it in witnesses], bool)[:, None]
        sizes = [rows.stop - rows.start for rows in self.frame.carried_rows]
        self._own_carried = np.array([it[0] in own for it in self.frame.groups], bool).repeat(sizes)[:, None]
        # For each row of the work array's findings, the row of its node's codes and the state that it is for.
        self._code_rows = ints(row_of[node.name] for node in self.frame.nodes for _ in node.states)
        self._states = np.concatenate([np.arange(len(node.states)) for node in self.frame.nodes])[:, None]
        self._hears = np.zeros((len(witnesses), len(self._names)), np.float32)
        for at, witness in enumerate(witnesses):
            self._hears[at, [row_of[name] for name in witness.nodes]] = 1
        counts = {count.name for count in counts_of(model)}
        self._counting = np.array([node.feature in counts for node in model.nodes.values()])[:, None]
        self.counts_objects = bool(self._counting.any())
        """Whether some of the scene's findings follow from the objects' beliefs."""
        self.scene = {node.name for node in self.frame.nodes} - own

    def advance(
        self, ids: Sequence[int], findings: LaneFindings, elapsed: float | None, before: Heard | None
    ) -> LaneAdvance:
        known = dict(zip(before.ids, itertools.count())) if before and elapsed is not None else {}
        origin = ints([known.get(each, -1) for each in ids])
        is_new = origin < 0
        if before and elapsed is not None:
            waited = np.where(self._own_witnesses & is_new, math.inf, before.silent[:, origin] + elapsed)
        else:
            waited, elapsed = np.full((len(self._hears), len(ids)), math.inf), None
        found = (findings.codes >= 0) | self._counting
        for place, likelihood in findings.soft.items():
            found[place] = (likelihood != 1).any()
        silent = np.where(self._hears @ found, 0.0, waited)
        return LaneAdvance(findings, elapsed, origin, is_new, waited, silent)

    def with_scene(self, advance: LaneAdvance, findings: LaneFindings) -> LaneAdvance:
        """The frame with these findings, but for those that have been set aside."""
        if advance.impossible:
            findings = findings.without(self._own_rows | advance.hides_scene, advance.impossible)
        return attrs.evolve(advance, findings=findings)

    def work(self, advance: LaneAdvance) -> Floats:
        """A work array with each lane's findings, their discounts and its transitions."""
        frame, codes = self.frame, advance.findings.codes[self._code_rows]
        work = np.zeros((frame.plan.space, codes.shape[1]))
        work[: frame.width][(codes != self._states) & (codes >= 0)] = -math.inf
        for (row, lane), likelihood in advance.findings.soft.items():
            for copy in self._model.copies[self._names[row]]:
                work[frame.rows[copy], lane] = logarithm(likelihood)
        frame.discounts.apply(work, advance.waited)
        moved, fresh = frame.transitions(advance.elapsed), frame.transitions(None)
        for name, rows in frame.transition_rows.items():
            is_own = name in self._own_links
            work[rows] = np.where(advance.is_new, fresh[name], moved[name]) if is_own else moved[name]
        return work

    def carried_in(self, advance: LaneAdvance, before: Lanes | None) -> Floats | None:
        if before is None or advance.elapsed is None:
            return None
        uniform = self.frame.uniform[:, None]
        return np.where(self._own_carried & advance.is_new, uniform, before.carried_out[:, advance.origin])

    def beliefs(self, advance: LaneAdvance, work: Floats) -> Floats:
        """The answers in a solved work array, with the doubt of the links that have a past."""
        answers = self.frame.answers(work)
        if advance.elapsed is not None:
            self.frame.doubts.apply(answers, self._own_links, advance.is_new)
        return answers

    def conclude(
        self, advance: LaneAdvance, carried: Floats | None, work: Floats, answers: Floats, messages: Floats
    ) -> Lanes:
        log_evidence = answers[-1]
        log_evidence[list(advance.impossible)] = -math.inf
        return Lanes(
            answers[: self.frame.width],
            messages,
            carried,
            self.frame.carried_out(work),
            log_evidence,
            advance.waited,
            advance.silent,
            advance.is_new,
            advance.impossible,
            self._own_links,
        )

    def alone(self, advance: LaneAdvance, carried: Floats | None, lane: int) -> Advance:
        """One lane as an ordinary frame."""
        return Advance(
            [advance.findings.of_lane(self._names, lane)],
            advance.elapsed,
            None if carried is None else carried[:, lane],
            tuple(advance.waited[:, lane].tolist()),
            afresh=self._own_links if advance.is_new[lane] else (),
        )

    def set_aside(self, advance: LaneAdvance, carried: Floats | None, failed: Flags) -> LaneAdvance:
        """The frame without the findings of the lanes that are impossible, or if need be without any."""
        lanes, impossible = np.flatnonzero(failed).tolist(), dict(advance.impossible)
        hides_scene = any(lane in impossible for lane in lanes)
        for lane in lanes:
            alone = self.alone(advance, carried, lane)
            impossible[lane] = self.frame.set_aside(alone).impossible or ""
        fewer = attrs.evolve(advance, impossible=impossible, hides_scene=hides_scene)
        return self.with_scene(fewer, advance.findings)
