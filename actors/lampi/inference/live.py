"""A network whose tasks stay alive between findings, and resend only the messages that a change affects."""

import contextlib
import math
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import numpy as np

from lampi.inference import kernel
from lampi.inference.actors import Actors, Pass, open_actors
from lampi.inference.answers import Posterior
from lampi.inference.evidence import Evidence, Findings, node_named, read_findings
from lampi.inference.queries import Queries
from lampi.inference.record import Slot
from lampi.inference.timeslice import TimeSlice
from lampi.model.model import Model
from lampi.model.table import Floats

_ROUNDING = 8 * np.finfo(float).eps


class _Standing(Pass):
    """A pass that the tasks remember. A message that has only been scaled is no news, and is kept back."""

    lasting = True

    def __init__(self, frame: TimeSlice, record: Floats, done: Callable[[], object]) -> None:
        super().__init__(kernel.LOG, frame.constants(None), frame.free(1), record, done)
        self.resent: list[int] = []
        self.scales: dict[int, float] = {}
        """The logarithm of each factor that was kept back. P(evidence) lacks those of inward messages."""

    def is_news(self, table: int, values: Floats, before: Floats) -> bool:
        possible = values > -np.inf
        if possible.any() and np.array_equal(possible, before > -np.inf):
            now, then = values[possible], before[possible]
            if np.ptp(now - then) <= _ROUNDING * max(1, np.abs(now).max(), np.abs(then).max()):
                self.scales[table] = float(now[0] - then[0])
                return False
        self.scales.pop(table, None)
        self.resent.append(table)
        return True


class LiveNetwork:
    """`posterior` holds the beliefs given `findings`; `messages` are those that the last change sent."""

    def __init__(self, queries: Queries, frame: TimeSlice, actors: Actors) -> None:
        self._queries, self._slice, self._actors = queries, frame, actors
        self._quiet, self._turn = anyio.Event(), anyio.Lock()
        self._case = _Standing(frame, frame.work([{}]), lambda: self._quiet.set())
        self._entered: Findings | None = None
        self.findings: Findings = {}
        self.messages: tuple[Slot, ...] = frame.slots
        self.posterior: Posterior

    async def observe(self, name: str, value: Any) -> Posterior:
        """Set one finding, or withdraw it with None. If it is impossible or cancelled, nothing changes."""
        self._actors.check_running()
        finding = node_named(self._queries.model, name).finding(value)
        async with self._turn:
            await self._enter(self.findings)  # undoes a change that was refused or cancelled
            findings = {key: each for key, each in self.findings.items() if key != name}
            findings |= {} if finding is None else {name: finding}
            self._case.resent.clear()
            await self._enter(findings)
            self._conclude(findings)
            self.messages = tuple(self._slice.messages[table] for table in self._case.resent)
            return self.posterior

    async def begin(self, findings: Findings) -> None:
        self._case.record[:] = self._slice.work([findings])
        self._actors.start(self._case)
        await self._settle()
        self._conclude(findings)

    async def _enter(self, findings: Findings) -> None:
        """One node at a time, so that the waves of messages do not meet and their order is fixed."""
        await self._settle()
        if findings is self._entered:
            return
        width, record, self._entered = self._slice.width, self._case.record, None
        likelihoods = self._slice.work([findings])[:width]
        changed = np.flatnonzero(likelihoods != record[:width])
        for variable in np.unique(np.searchsorted(self._slice.starts, changed, "right") - 1):
            given = _, place, _ = self._actors.wiring.given[variable]
            record[place] = likelihoods[place]
            self._actors.give(self._case, [given])
            await self._settle()
        self._entered = findings

    async def _settle(self) -> None:
        if self._case.unread:
            self._quiet = anyio.Event()
            await self._quiet.wait()

    def _conclude(self, findings: Findings) -> None:
        plan = self._slice.plan
        answers = np.empty((plan.answers, 1))
        kernel.read(plan.packed, kernel.LOG, self._case.record, answers, 0)
        answers[-1] += sum(
            scale for table, scale in self._case.scales.items() if (table - plan.table(0)) % 3 == 0
        )
        if answers.item(-1) == -math.inf:
            raise self._queries.impossible(findings)
        self.findings, self.posterior = findings, Posterior(self._queries.targets(None)[0], answers.ravel())


@contextlib.asynccontextmanager
async def open_live(queries: Queries, evidence: Evidence | None) -> AsyncIterator[LiveNetwork]:
    findings, frame = read_findings(queries.model, evidence), TimeSlice(_unlinked(queries.model))
    async with open_actors(frame.plan) as actors:
        live = LiveNetwork(queries, frame, actors)
        await live.begin(findings)
        yield live


def _unlinked(model: Model) -> Model:
    if not any(node.link for node in model.nodes.values()):
        return model
    return model.replace(nodes=[node.replace(link=None) for node in model.nodes.values()])
