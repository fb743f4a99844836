"""The joint state of one tree's linked nodes, followed through all the frames of a table."""

import functools
from collections.abc import Sequence

import numpy as np

from lampi.inference import kernel, scans
from lampi.inference.factors import logarithm
from lampi.inference.moves import Moves
from lampi.model.table import Floats
from lampi.tables.cases import Ints

_LEAST_MOVE = 1e-100
"""If every transition is this probable, a state whose belief underflows cannot matter later."""


class Chain:
    """The forward pass, which is made at once, and what follows from it.

    `looks` are the logarithms of the likelihoods of the joint states, and frame t has row `look_of[t]`.
    With `maximise`, the chain finds the most probable path instead of beliefs.
    """

    def __init__(
        self, moves: Moves, shape: Sequence[int], looks: Floats, look_of: Ints, maximise: bool = False
    ) -> None:
        self._moves, self._look_of, self.shape = moves, look_of, tuple(shape)
        self._log_looks = np.ascontiguousarray(looks)  # or the scans would be compiled again
        self._states = scans.counting(moves.size, len(look_of))
        self._beliefs, self._totals = np.empty((len(look_of) + 1, moves.size)), np.empty(len(look_of))
        for self._arithmetic in [kernel.MAX] if maximise else [kernel.LINEAR, kernel.LOG]:
            if self._forward():
                break

    def _forward(self) -> bool:
        """False if plain probabilities would not be safe."""
        linear = self._arithmetic == kernel.LINEAR
        self._looks, self._peaks = self._log_looks, np.zeros(len(self._log_looks))
        if linear:
            self._peaks = np.nan_to_num(functools.reduce(np.maximum, self._log_looks.T), neginf=0)
            self._looks = np.exp(self._log_looks - self._peaks[:, None])
        self._beliefs[0] = 1 / self._moves.size if linear else -np.log(self._moves.size)
        for block in self._moves.blocks(self._arithmetic):
            if linear and not block.matrices.min() >= _LEAST_MOVE:
                return False
            frames, beliefs = block.frames, self._beliefs[block.frames.start : block.frames.stop + 1]
            looks = self._looks, self._look_of[frames]
            scans.forward(
                scans.constant(self._arithmetic),
                self._states,
                block.matrices,
                block.matrix_of,
                *looks,
                beliefs,
                self._totals[frames],
            )
        return True

    @property
    def is_possible(self) -> bool:
        """An impossible frame leaves no finite belief in any frame after it."""
        return bool(np.isfinite(self._beliefs[-1]).any())

    @property
    def log_evidence(self) -> Floats:
        return self._as_logs(self._totals) + self._peaks[self._look_of]

    def joint(self, smoothed: bool) -> Floats:
        """The belief about the joint state, with a row per frame."""
        beliefs = self._smoothed if smoothed else self._beliefs[1:]
        return beliefs if self._arithmetic == kernel.LINEAR else np.exp(beliefs)

    def marginal(self, position: int, smoothed: bool) -> Floats:
        """The belief about one of the linked nodes."""
        others = tuple(1 + axis for axis in range(len(self.shape)) if axis != position)
        joint = self.joint(smoothed).reshape(-1, *self.shape)
        return joint.sum(axis=others) if others else joint

    def log_before(self, frames: slice) -> Floats:
        """What each of these frames is told by the frames before it, with a column per frame."""
        return self._as_logs(self._beliefs[frames]).T

    def log_later(self, frames: slice) -> Floats:
        """What each of them is told by the frames after it."""
        filtered = self._as_logs(self._beliefs[1:][frames])
        return (self._as_logs(self._smoothed[frames]) - np.where(filtered > -np.inf, filtered, 0)).T

    @functools.cached_property
    def _smoothed(self) -> Floats:
        filtered, smoothed = self._beliefs[1:], np.empty_like(self._beliefs[1:])
        later = np.full(self._moves.size, float(self._arithmetic == kernel.LINEAR))
        for block in self._moves.blocks(self._arithmetic, backwards=True):
            frames, reverse = block.frames, np.ascontiguousarray(block.matrices.swapaxes(1, 2))
            looks = self._looks, self._look_of[frames]
            scans.backward(
                scans.constant(self._arithmetic),
                self._states,
                reverse,
                block.matrix_of,
                *looks,
                filtered[frames],
                later,
                smoothed[frames],
            )
        return smoothed

    @functools.cached_property
    def path(self) -> Ints:
        """The most probable joint states. The first entry is for the state before the first frame."""
        path = np.full(len(self._beliefs), self._beliefs[-1].argmax())
        for block in self._moves.blocks(kernel.MAX, backwards=True):
            start, stop = block.frames.start, block.frames.stop
            scans.trace_back(
                self._states,
                block.matrices,
                block.matrix_of,
                self._beliefs[start:stop],
                path[start : stop + 1],
            )
        return path

    def path_log_probabilities(self) -> Floats:
        """For each frame, that of its state on the path and its findings, given the state before."""
        before, now = self.path[:-1], self.path[1:]
        found = self._log_looks[self._look_of, now]
        for block in self._moves.blocks(kernel.MAX):
            found[block.frames] += block.matrices[block.matrix_of, before[block.frames], now[block.frames]]
        return found

    def _as_logs(self, values: Floats) -> Floats:
        return logarithm(values) if self._arithmetic == kernel.LINEAR else values
