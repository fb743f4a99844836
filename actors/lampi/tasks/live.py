"""A network whose tasks stay alive between findings, and resend only the messages that a change affects."""

import contextlib
import math
from collections.abc import AsyncIterator
from typing import Any

import anyio
import attrs
import numpy as np

from lampi.inference.answers import Posterior
from lampi.inference.evidence import Evidence, Findings, node_named, read_findings
from lampi.inference.queries import Queries
from lampi.inference.timeslice import Advance, TimeSlice
from lampi.loops.nursery import Nursery, open_nursery
from lampi.model.table import Floats
from lampi.tasks.messages import FrameReport, Message, OwnEvidence
from lampi.tasks.node import Memory, NodeTask
from lampi.tasks.roles import Neighbour, roles_of
from lampi.tasks.team import Team, in_logical_time

_ROUNDING = 8 * np.finfo(float).eps
_FRAME = 0


@attrs.define
class _StandingTask(NodeTask):
    """Keeps its one frame, and answers each later message by computing everything again.

    A message that differs from the last one only by a factor changes no belief, so it is withheld.
    """

    last_sent: dict[int, Floats] = attrs.Factory(dict)
    withheld: float = 0.0

    def remember(self, message: OwnEvidence | Message) -> Memory:
        memory = self.memories.get(_FRAME)
        if memory is None or memory.unheard:
            return super().remember(message)
        memory.work, memory.sent = memory.work.copy(), []  # what was sent from the old array must stay
        if isinstance(message, OwnEvidence):
            memory.work[self.role.evidence] = message.likelihoods
        else:
            memory.unheard = 1
            super().remember(message)
        if self.role.inward.unheard:  # otherwise `respond` takes this turn
            self.compute_and_send(self.role.inward, memory)
        return memory

    def send(self, kind: type[Message], to: Neighbour, memory: Memory) -> None:
        values = memory.work[to.rows]
        factor = _log_factor(values, self.last_sent[to.table]) if to.table in self.last_sent else None
        inward = self.role.inward
        if to in (*inward.parents, *inward.children, *inward.cliques):
            self.withheld = factor or 0.0
        if factor is None:
            self.last_sent[to.table] = values
            super().send(kind, to, memory)

    def report(self, memory: Memory) -> None:
        beliefs = memory.work[self.role.beliefs]
        self.reports.send_nowait(FrameReport(self.role.task, _FRAME, beliefs, memory.sent, self.withheld))


def _log_factor(new: Floats, old: Floats) -> float | None:
    """The constant that turns one message in logarithms into another, if there is one."""
    possible = new > -np.inf
    if not (possible.any() and np.array_equal(possible, old > -np.inf)):
        return None
    new, old = new[possible], old[possible]
    tolerance = _ROUNDING * max(1, np.abs(new).max(), np.abs(old).max())
    return float(new[0] - old[0]) if np.ptp(new - old) <= tolerance else None


class LiveNetwork:
    """`posterior` holds the beliefs given `findings`; `messages` are those that the last change sent."""

    def __init__(self, queries: Queries, findings: Findings, nursery: Nursery) -> None:
        unlinked = [node.replace(link=None) for node in queries.model.nodes.values()]
        self._queries, self._slice = queries, TimeSlice(queries.model.replace(nodes=unlinked))
        self._team = Team(roles_of(self._slice.plan), nursery, task=_StandingTask)
        self._turn = anyio.Lock()
        self._likelihoods = self._slice.work(Advance([findings]))
        self._beliefs = np.empty_like(self._likelihoods)
        self._withheld: dict[int, float] = {}
        self._reports: list[FrameReport] = []
        self._team.start(_FRAME, self._likelihoods, *self._slice.conditions(1))
        self._awaited = len(self._team.roles)
        self._entered: Findings | None = findings
        self.findings = findings
        self.messages: tuple[Message, ...] = ()
        self.posterior: Posterior

    async def observe(self, name: str, value: Any) -> Posterior:
        """Set one finding, or withdraw it with None. If it is impossible or cancelled, nothing changes."""
        finding = node_named(self._queries.model, name).finding(value)
        async with self._turn:
            await self._enter(self.findings)  # undoes a change that was refused or cancelled
            findings = {key: each for key, each in self.findings.items() if key != name}
            findings |= {} if finding is None else {name: finding}
            self._reports.clear()
            await self._enter(findings)
            self._conclude(findings)
            return self.posterior

    async def begin(self) -> None:
        self._keep(await self._team.finish(_FRAME, self._beliefs))
        self._awaited = 0
        self._conclude(self.findings)

    async def _enter(self, findings: Findings) -> None:
        """One task at a time, so that the waves of messages do not meet and their order is fixed."""
        await self._settle()
        if findings is self._entered:
            return
        wanted, self._entered = self._slice.work(Advance([findings])), None
        for task in self._slice.clusters_with(np.flatnonzero(wanted != self._likelihoods)):
            role, self._likelihoods = self._team.roles[task], self._likelihoods.copy()
            self._likelihoods[role.evidence_in_plan] = wanted[role.evidence_in_plan]
            self._team.start(_FRAME, self._likelihoods, *self._slice.conditions(1), only=[role])
            self._awaited = 1
            await self._settle()
        self._entered = findings

    async def _settle(self) -> None:
        """Wait for a wave to end. Each message of a wave is answered by one report."""
        while self._awaited:
            reports = await self._team.finish(_FRAME, self._beliefs, count=1)
            self._awaited += sum(len(report.sent) - 1 for report in reports)
            self._keep(reports)

    def _keep(self, reports: list[FrameReport]) -> None:
        self._reports += reports
        self._withheld |= {report.task: report.withheld for report in reports}

    def _conclude(self, findings: Findings) -> None:
        answers = self._slice.answers(self._beliefs)
        answers[-1] += sum(self._withheld.values())
        if answers.item(-1) == -math.inf:
            raise self._queries.impossible(findings)
        self.findings, self.posterior = findings, Posterior(self._queries.targets(None)[0], answers.ravel())
        self.messages = tuple(in_logical_time(self._reports))


@contextlib.asynccontextmanager
async def open_live(queries: Queries, evidence: Evidence | None) -> AsyncIterator[LiveNetwork]:
    findings = read_findings(queries.model, evidence)
    async with open_nursery() as nursery:
        live = LiveNetwork(queries, findings, nursery)
        await live.begin()
        yield live
