"""The transitions of one tree's linked nodes through a table of frames, as matrices over joint states."""

import functools
import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from lampi.inference import kernel
from lampi.inference.factors import logarithm
from lampi.inference.log_plan import LogPlan, Scope, log_findings
from lampi.inference.timeslice import earlier, sliced_factors
from lampi.model.graph import tree_of
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.witnesses import witnesses_of
from lampi.tables.cases import Cases, Ints

_NUMBERS_AT_ONCE = 2**21
_ROUNDING = 1e-9  # of the differences between evenly spaced times, late in a long recording


@attrs.frozen(eq=False)
class Steps:
    """The seconds since the frame before, for each frame. It is NaN where a sequence starts."""

    lengths: Floats
    """The different values."""
    length_of: Ints

    @classmethod
    def of(cls, elapsed: Floats) -> "Steps":
        longest = np.fmax.reduce(elapsed, initial=0.0)
        shortest = np.fmin.reduce(elapsed, initial=longest)
        if shortest >= longest * (1 - _ROUNDING):  # a steady rate, which needs no sorting
            return cls(np.array([(shortest + longest) / 2, np.nan]), np.isnan(elapsed).astype(np.int32))
        lengths, length_of = np.unique(elapsed, return_inverse=True)
        return cls(lengths, length_of.astype(np.int32))

    def within(self, frames: slice) -> "Steps":
        length_of = self.length_of[frames]
        if len(self.lengths) <= len(length_of):
            return Steps(self.lengths, length_of)
        used, length_of = np.unique(length_of, return_inverse=True)
        return Steps(self.lengths[used], length_of.astype(np.int32))

    def log_transitions(self, node: Node, frames: slice) -> Floats:
        """A linked node's table in each of these frames, as a `LogPlan` takes it."""
        steps = self.within(frames)
        return (
            logarithm(transitions(node, steps.lengths)).reshape(len(steps.lengths), -1).T[:, steps.length_of]
        )


def transitions(node: Node, lengths: Floats) -> Floats:
    """A linked node's table for each length of step. At a start, its state before makes no difference."""
    assert node.link is not None
    tables = node.link.transition(node.table, np.nan_to_num(lengths))
    tables[np.isnan(lengths)] = node.table[..., None, :]
    return tables


@attrs.frozen(eq=False)
class BlockOfMoves:
    frames: slice
    matrices: Floats
    """Probabilities in LINEAR arithmetic, and otherwise logarithms."""
    matrix_of: Ints


class Moves:
    """Each matrix includes the findings above the linked nodes, since those bear on how the nodes change."""

    def __init__(self, model: Model, group: Sequence[str], cases: Cases, steps: Steps) -> None:
        self._group, self._steps = [model.nodes[name] for name in group], steps
        self._now, self._before = list(group), list(map(earlier, group))
        self.size = math.prod(len(node.states) for node in self._group)
        tree = tree_of(model, group[0])
        below = {name for witness in witnesses_of(tree) for name in witness.nodes}.difference(group)
        self._core = Model(node for name, node in tree.nodes.items() if name not in below)
        self._cases = cases.columns(self._core.nodes.keys() - set(group))
        # Where the matrices are few, all frames share them. Otherwise they are made a block at a time.
        few = not self._cases.codes and len(steps.lengths) * self.size**2 <= _NUMBERS_AT_ONCE
        length = max(cases.count if few else _NUMBERS_AT_ONCE // self.size**2, 1)
        self._spans = [slice(at, min(at + length, cases.count)) for at in range(0, cases.count, length)]
        self._last: tuple[tuple[int, int], BlockOfMoves] | None = None

    def blocks(self, arithmetic: int, backwards: bool = False) -> Iterator[BlockOfMoves]:
        for frames in self._spans[:: -1 if backwards else 1]:
            if self._last is None or self._last[0] != (frames.start, arithmetic):
                self._last = (frames.start, arithmetic), self._block(frames, arithmetic)
            yield self._last[1]

    def _block(self, frames: slice, arithmetic: int) -> BlockOfMoves:
        steps = self._steps.within(frames)
        if len(self._core.nodes) == 1:
            matrices = transitions(self._group[0], steps.lengths)
            return BlockOfMoves(
                frames, matrices if arithmetic == kernel.LINEAR else logarithm(matrices), steps.length_of
            )
        cases, matrix_of = self._cases.rows(frames), np.arange(len(steps.length_of), dtype=np.int32)
        if not cases.codes:
            steps, matrix_of = Steps(steps.lengths, np.arange(len(steps.lengths))), steps.length_of
        given = functools.partial(frame_tables, cases, steps, self._group)
        [logs] = self._matrices.solve(given, len(steps.length_of), max(arithmetic, kernel.LOG))
        logs = logs.reshape(-1, self.size, self.size)
        return BlockOfMoves(frames, np.exp(logs) if arithmetic == kernel.LINEAR else logs, matrix_of)

    def across(self, frame: int, logs: Floats, arithmetic: int, backwards: bool = False) -> Floats:
        """Multiply a vector of logarithms by one frame's matrix, without making that matrix."""
        given = frame_tables(self._cases, self._steps, self._group, slice(frame, frame + 1))
        [moved] = self._crossings[backwards].solve_block([*given, logs[:, None]], 1, arithmetic)
        return moved[:, 0]

    @functools.cached_property
    def _matrices(self) -> LogPlan:
        return self._plan([], [*self._before, *self._now])

    @functools.cached_property
    def _crossings(self) -> tuple[LogPlan, LogPlan]:
        return self._plan([self._before], self._now), self._plan([self._now], self._before)

    def _plan(self, also_given: Sequence[Scope], wanted: Scope) -> LogPlan:
        return frame_plan(self._core, self._cases, self._group, also_given, [wanted])


def linked_family(node: Node) -> tuple[str, ...]:
    return *node.parents, earlier(node.name), node.name


def frame_plan(
    model: Model, cases: Cases, linked: Sequence[Node], also_given: Sequence[Scope], wanted: Sequence[Scope]
) -> LogPlan:
    """A plan for one frame of `model`. It takes `frame_tables`, and then a table for each of `also_given`."""
    given = [*([name] for name in cases), *map(linked_family, linked), *also_given]
    return LogPlan(sliced_factors(model, blank_links=True), given, wanted)


def frame_tables(cases: Cases, steps: Steps, linked: Sequence[Node], frames: slice) -> Iterator[Floats]:
    """The logarithms of what differs from frame to frame: the findings, and the linked nodes' transitions."""
    yield from (log_findings(cases, name, frames) for name in cases)
    yield from (steps.log_transitions(node, frames) for node in linked)
