"""The frames of a sequence through long-lived node tasks.

Frames overlap. A message that needs no earlier belief is sent as soon as its frame is started. Linked nodes
wait until the frame before has finished, since only then is it known which of its candidates won.
"""

import itertools
from collections.abc import Sequence

import anyio
import attrs
import numpy as np

from lampi.inference.evidence import Findings
from lampi.inference.memo import per_model
from lampi.inference.record import Propagation, Slot
from lampi.inference.timeslice import Advance, time_slice
from lampi.loops.blocking import OwnLoop
from lampi.loops.nursery import Nursery, open_nursery
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tasks.messages import Carried, Message
from lampi.tasks.roles import roles_of
from lampi.tasks.team import Team, in_logical_time


@attrs.frozen(eq=False)
class StartedFrame:
    number: int
    advance: Advance
    work: Floats


class FrameStream:
    """Start up to `in_flight` frames, and finish them in the same order.

    If the sequence is being resumed, `after` is the frame before the first.
    """

    def __init__(
        self, model: Model, nursery: Nursery, in_flight: int = 1, after: Propagation | None = None
    ) -> None:
        self._slice, self._carried = time_slice(model), after.carried_out if after else None
        self._team = Team(roles_of(self._slice.plan, self._slice.carried_tables), nursery, in_flight)
        self._numbers = itertools.count()
        self._silent = after.silent if after else None
        self._unfinished = 0
        self._finished = anyio.Event()
        self.sent: list[Message] = []
        """The messages of the frame that was finished last, in logical time."""

    def start(self, candidates: Sequence[Findings], elapsed: float | None) -> StartedFrame:
        """`elapsed` is the number of seconds since the frame before, or None to start afresh."""
        frame = self._start(self._next(candidates, elapsed))
        self._silent, self._unfinished = self._slice.silent_after(frame.advance), self._unfinished + 1
        return frame

    async def finish(self, frame: StartedFrame) -> Propagation:
        propagation = await self._finish(frame)
        self._carried, self._unfinished = propagation.carried_out, self._unfinished - 1
        self._finished.set()
        return propagation

    async def preview(self, candidates: Sequence[Findings], elapsed: float | None) -> Propagation:
        """What the next frame would give with these findings. Nothing is carried on from it."""
        while self._unfinished:
            self._finished = anyio.Event()
            await self._finished.wait()
        return await self._finish(self._start(self._next(candidates, elapsed)))

    def _next(self, candidates: Sequence[Findings], elapsed: float | None) -> Advance:
        return (
            Advance(candidates) if self._silent is None else Advance.after(self._silent, candidates, elapsed)
        )

    def _start(self, advance: Advance) -> StartedFrame:
        frame = StartedFrame(next(self._numbers), advance, self._slice.work(advance))
        self._team.start(frame.number, frame.work, *self._slice.conditions(len(advance.believed)))
        return frame

    async def _finish(self, frame: StartedFrame) -> Propagation:
        advance = frame.advance.following(self._carried)
        carried = self._carry(frame, advance.carried)
        self.sent = carried + in_logical_time(await self._team.finish(frame.number, frame.work))
        sent = np.concatenate([message.values for message in self.sent] or [frame.work[:0]])
        return self._slice.conclude(advance, frame.work, sent) or await self._finish(
            self._start(self._slice.set_aside(advance))
        )

    def _carry(self, frame: StartedFrame, carried: Floats | None) -> list[Message]:
        self._slice.carry(frame.work, carried)
        messages: list[Message] = []
        for task, table, rows in self._slice.carried_to:
            name = self._team.roles[task].name
            messages.append(Carried(name, name, frame.number, 0, table, frame.work[rows]))
            self._team.send(task, messages[-1])
        return messages


def one_frame(model: Model, findings: Findings) -> tuple[Propagation, tuple[Slot, ...]]:
    """A lone frame through the tasks, and where each message that they sent lies in its `messages`."""

    async def exchange() -> tuple[Propagation, list[Message]]:
        async with open_nursery() as nursery:
            stream = FrameStream(model, nursery)
            return await stream.finish(stream.start([findings], None)), stream.sent

    with OwnLoop() as loop:
        propagation, sent = loop.call(exchange)
    frame, start, slots = time_slice(model), 0, []
    groups = map(tuple, frame.groups)
    for message in sent:
        over = next(groups) if isinstance(message, Carried) else frame.plan.scope(message.table)
        size = len(message.values)
        slots.append(Slot(message.sender, message.receiver, message.kind, over, start, size, message.tick))
        start += size
    return propagation, tuple(slots)


@per_model
def slots(model: Model) -> tuple[Slot, ...]:
    """Every frame sends the same messages, so a trace lists once those of a frame with no findings."""
    return one_frame(model, {})[1]
