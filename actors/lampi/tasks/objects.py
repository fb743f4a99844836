"""The frames of a sequence through long-lived node tasks, with a lane of each message for every object.

Where the scene counts objects, its tasks start only when those of the objects have reported.
"""

import math
from collections.abc import Callable, Sequence

import attrs

from lampi.inference.lanes import Heard, LaneAdvance, LaneSlice
from lampi.inference.record import LaneFindings, Lanes
from lampi.inference.timeslice import Advance
from lampi.loops.nursery import Nursery
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tasks.exchange import Exchange, end_to_end

Counting = Callable[[Floats], LaneFindings]
"""Takes the objects' beliefs, and gives the frame's findings again, with those on the counts."""


@attrs.frozen(eq=False)
class StartedLanes:
    number: int
    advance: LaneAdvance
    work: Floats
    counting: Counting


class ObjectStream:
    """Start up to `in_flight` frames, and finish them in the same order.

    If the sequence is being resumed, `after` holds the ids and the lanes of the frame before the first.
    """

    def __init__(
        self, model: Model, nursery: Nursery, in_flight: int, after: tuple[Sequence[int], Lanes] | None
    ) -> None:
        self._slice = LaneSlice(model)
        self._exchange = Exchange(self._slice.frame, nursery, in_flight)
        self.solve = self._exchange.solve
        plan, waiting = self._slice.frame.plan, self._slice.scene if self._slice.counts_objects else set()
        roles = self._exchange.roles
        self._first = {at: it for at, it in roles.items() if waiting.isdisjoint(plan.members(at))}
        self._later = {at: it for at, it in roles.items() if at not in self._first}
        self._started = Heard(after[0], after[1].silent) if after else None
        self._finished = after[1] if after else None

    def start(
        self, ids: Sequence[int], findings: LaneFindings, elapsed: float | None, counting: Counting
    ) -> StartedLanes:
        """`ids` names the lanes. `elapsed` is the seconds since the frame before, or None to start afresh."""
        advance = self._slice.advance(ids, findings, elapsed, self._started)
        self._started = Heard(ids, advance.silent)
        self._exchange.count_unfinished(1)
        return self._start(advance, counting)

    async def finish(self, frame: StartedLanes) -> Lanes:
        self._finished = await self._finish(frame)
        self._exchange.count_unfinished(-1)
        return self._finished

    async def preview(
        self, ids: Sequence[int], findings: LaneFindings, elapsed: float | None, counting: Counting
    ) -> Lanes:
        """What the next frame would give with these findings. Nothing is carried on from it."""
        await self._exchange.all_finished()
        advance = self._slice.advance(ids, findings, elapsed, self._started)
        return await self._finish(self._start(advance, counting))

    async def upcoming(
        self, ids: Sequence[int], findings: LaneFindings, elapsed: float | None
    ) -> list[Advance]:
        """The next frame as it would be for each object alone, with its past."""
        await self._exchange.all_finished()
        advance = self._slice.advance(ids, findings, elapsed, self._started)
        carried = self._slice.carried_in(advance, self._finished)
        return [self._slice.alone(advance, carried, lane) for lane in range(len(ids))]

    def _start(self, advance: LaneAdvance, counting: Counting) -> StartedLanes:
        frame = StartedLanes(next(self._exchange.numbers), advance, self._slice.work(advance), counting)
        self._exchange.begin(frame.number, frame.work, self._first)
        return frame

    async def _finish(self, frame: StartedLanes) -> Lanes:
        number, advance, work = frame.number, frame.advance, frame.work
        carried = self._slice.carried_in(advance, self._finished)
        reports = await self._exchange.end(number, work, carried, self._first)
        answers = self._slice.beliefs(advance, work)
        if self._later:
            if answers[-1].min() > -math.inf:
                advance = self._slice.with_scene(advance, frame.counting(answers))
            self._exchange.begin(number, self._slice.work(advance), self._later)
            reports += await self._exchange.end(number, work, carried, self._later)
            answers = self._slice.beliefs(advance, work)
        if answers[-1].min() == -math.inf:
            fewer = self._slice.set_aside(advance, carried, answers[-1] == -math.inf)
            return await self._finish(self._start(fewer, frame.counting))
        sent = end_to_end(self._exchange.sent(number, work, reports), work)
        return self._slice.conclude(advance, carried, work, answers, sent)
