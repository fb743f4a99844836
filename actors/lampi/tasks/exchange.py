"""The long-lived tasks of a sequence, and what it takes to put one frame through them."""

import itertools
from collections.abc import Mapping

import anyio
import numpy as np

from lampi.inference.timeslice import TimeSlice
from lampi.loops.nursery import Nursery
from lampi.model.table import Floats
from lampi.tasks.messages import Carried, FrameReport, Message
from lampi.tasks.roles import Role, roles_of
from lampi.tasks.team import Team, in_logical_time

Roles = Mapping[int, Role]


class Exchange:
    """A frame is begun by giving tasks their evidence, and ended by giving them the carried belief."""

    def __init__(self, frame: TimeSlice, nursery: Nursery, in_flight: int) -> None:
        self._slice, self.roles = frame, roles_of(frame.plan, frame.carried_tables)
        self._team = Team(self.roles, nursery, in_flight)
        self.numbers = itertools.count()
        self._unfinished, self._finished = 0, anyio.Event()

    def begin(self, number: int, work: Floats, roles: Roles) -> None:
        self._team.start(number, work, *self._slice.conditions(work.shape[1]), only=roles.values())

    async def end(self, number: int, work: Floats, carried: Floats | None, roles: Roles) -> list[FrameReport]:
        """Wait for these tasks' reports. Their beliefs go into `work`."""
        self._slice.carry(work, carried)
        for task, message in self._carried(number, work):
            if task in roles:
                self._team.send(task, message)
        return await self._team.finish(number, work, len(roles))

    async def solve(self, work: Floats) -> Floats:
        """Put a work array that is not one of the sequence's frames through all the tasks."""
        self.begin(number := next(self.numbers), work, self.roles)
        await self.end(number, work, work[self._slice.carried], self.roles)
        return work

    def sent(self, number: int, work: Floats, reports: list[FrameReport]) -> list[Message]:
        """All the messages of a frame that has ended, in logical time."""
        return [message for _, message in self._carried(number, work)] + in_logical_time(reports)

    def _carried(self, number: int, work: Floats) -> list[tuple[int, Message]]:
        return [
            (task, Carried(self.roles[task].name, self.roles[task].name, number, 0, table, work[rows]))
            for task, table, rows in self._slice.carried_to
        ]

    def count_unfinished(self, change: int) -> None:
        self._unfinished += change
        if change < 0:
            self._finished.set()

    async def all_finished(self) -> None:
        while self._unfinished:
            self._finished = anyio.Event()
            await self._finished.wait()


def end_to_end(sent: list[Message], work: Floats) -> Floats:
    """The numbers of the messages, as a trace keeps them."""
    return np.concatenate([message.values for message in sent] or [work[:0]])
