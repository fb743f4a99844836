"""Starting the tasks of a plan, giving them frames, and gathering their reports."""

import collections
import operator
from collections.abc import Iterable, Mapping

from lampi.errors import LampiError
from lampi.inference.arrays import Codes
from lampi.loops.nursery import CLOSED, Nursery, receive_all
from lampi.model.table import Floats
from lampi.tasks.messages import FrameReport, Message, OwnEvidence
from lampi.tasks.node import NodeTask
from lampi.tasks.roles import Role

_STOPPED = "the node tasks have stopped; use them inside their `async with` block"


class Team:
    """A task for each role, running in `nursery`, with room for `in_flight` unfinished frames."""

    def __init__(
        self, roles: Mapping[int, Role], nursery: Nursery, in_flight: int = 1, task: type[NodeTask] = NodeTask
    ) -> None:
        self.roles = roles
        channels = {at: nursery.open_channel(in_flight * (1 + len(role.hears))) for at, role in roles.items()}
        self._inboxes = {at: sending for at, (sending, _) in channels.items()}
        reporting, self._reports = nursery.open_channel(in_flight * len(roles))
        self._reported: dict[int, list[FrameReport]] = collections.defaultdict(list)
        for at, role in roles.items():
            nursery.start_soon(task(role, channels[at][1], self._inboxes, reporting).run, name=role.name)

    def start(
        self,
        frame: int,
        work: Floats,
        observed: Codes,
        tables: Floats,
        arithmetic: int,
        only: Iterable[Role] | None = None,
    ) -> None:
        """Send each task its evidence out of the plan's `work` array. No task runs until all have theirs."""
        try:
            for role in self.roles.values() if only is None else only:
                evidence = OwnEvidence(frame, work[role.evidence_in_plan], observed, tables, arithmetic)
                self._inboxes[role.task].send_nowait(evidence)
        except CLOSED:
            raise LampiError(_STOPPED) from None

    def send(self, task: int, message: Message) -> None:
        self._inboxes[task].send_nowait(message)

    async def finish(self, frame: int, work: Floats, count: int | None = None) -> list[FrameReport]:
        """Wait for the reports on a frame, from all tasks or at least `count`. Beliefs go into `work`."""
        try:
            while len(self._reported[frame]) < (count or len(self.roles)):
                for report in await receive_all(self._reports):
                    self._reported[report.frame].append(report)
        except CLOSED:
            raise LampiError(_STOPPED) from None
        reports = self._reported.pop(frame)
        for report in reports:
            work[self.roles[report.task].beliefs_in_plan] = report.beliefs
        return reports


def in_logical_time(reports: Iterable[FrameReport]) -> list[Message]:
    """The messages that were sent, in an order that does not depend on how the tasks were scheduled."""
    sent = [message for report in reports for message in report.sent]
    return sorted(sent, key=operator.attrgetter("tick", "table"))
