"""A chain for a tree with many linked nodes, whose matrix over joint states would be too large to make."""

import functools

import numpy as np

from lampi.inference import kernel
from lampi.inference.chain import Chain
from lampi.inference.log_plan import log_indicators
from lampi.model.table import Floats
from lampi.tables.cases import Ints

MOST_DENSE_STATES = 64


class WideChain(Chain):
    """It goes one frame at a time, in logarithms, and lets the kernel move one linked node after another."""

    def _forward(self) -> bool:
        if self._arithmetic == kernel.LINEAR:
            return False
        self._peaks, self._beliefs[0] = np.zeros(len(self._log_looks)), -np.log(self._moves.size)
        for frame, look in enumerate(self._look_of):
            logs = self._moves.across(frame, self._beliefs[frame], self._arithmetic) + self._log_looks[look]
            self._totals[frame] = np.logaddexp.reduce(logs)
            self._beliefs[frame + 1] = _normalised(logs)
        return True

    @functools.cached_property
    def _smoothed(self) -> Floats:
        smoothed, later = np.empty_like(self._beliefs[1:]), np.zeros(self._moves.size)
        for frame in reversed(range(len(smoothed))):
            smoothed[frame] = _normalised(self._beliefs[frame + 1] + later)
            logs = _normalised(later + self._log_looks[self._look_of[frame]])
            later = self._moves.across(frame, logs, kernel.LOG, backwards=True)
        return smoothed

    @functools.cached_property
    def path(self) -> Ints:
        path = np.full(len(self._beliefs), self._beliefs[-1].argmax())
        for frame in reversed(range(len(self._look_of))):
            path[frame] = (self._beliefs[frame] + self._into(frame, path[frame + 1])).argmax()
        return path

    def path_log_probabilities(self) -> Floats:
        before, now = self.path[:-1], self.path[1:]
        moves = [self._into(frame, now[frame])[before[frame]] for frame in range(len(now))]
        return self._log_looks[self._look_of, now] + moves

    def _into(self, frame: int, state: int) -> Floats:
        """The logarithm of the best move from each joint state into this one."""
        only = log_indicators(np.array([state]), self._moves.size)[:, 0]
        return self._moves.across(frame, only, kernel.MAX, backwards=True)


def _normalised(logs: Floats) -> Floats:
    return logs - total if (total := np.logaddexp.reduce(logs)) > -np.inf else logs
