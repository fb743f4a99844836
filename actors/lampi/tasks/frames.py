"""The frames of a sequence through long-lived node tasks.

Frames overlap. A message that needs no earlier belief is sent as soon as its frame is started. Linked nodes
wait until the frame before has finished, since only then is it known which of its candidates won.
"""

from collections.abc import Sequence

import attrs

from lampi.inference.evidence import Findings
from lampi.inference.memo import per_model
from lampi.inference.record import Propagation, Slot
from lampi.inference.timeslice import Advance, time_slice
from lampi.loops.blocking import OwnLoop
from lampi.loops.nursery import Nursery, open_nursery
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tasks.exchange import Exchange, end_to_end
from lampi.tasks.messages import Carried, Message


@attrs.frozen(eq=False)
class StartedFrame:
    number: int
    advance: Advance
    work: Floats
    silent: tuple[float, ...]


class FrameStream:
    """Start up to `in_flight` frames, and finish them in the same order.

    If the sequence is being resumed, `after` is the frame before the first.
    """

    def __init__(
        self, model: Model, nursery: Nursery, in_flight: int = 1, after: Propagation | None = None
    ) -> None:
        self._slice, self._carried = time_slice(model), after.carried_out if after else None
        self._exchange = Exchange(self._slice, nursery, in_flight)
        self.solve = self._exchange.solve
        self._silent = after.silent if after else None
        self.sent: list[Message] = []
        """The messages of the frame that was finished last, in logical time."""

    def start(self, candidates: Sequence[Findings], elapsed: float | None) -> StartedFrame:
        """`elapsed` is the number of seconds since the frame before, or None to start afresh."""
        frame = self._start(self._next(candidates, elapsed))
        self._silent = frame.silent
        self._exchange.count_unfinished(1)
        return frame

    async def finish(self, frame: StartedFrame) -> Propagation:
        propagation = await self._finish(frame)
        self._carried = propagation.carried_out
        self._exchange.count_unfinished(-1)
        return propagation

    async def preview(self, candidates: Sequence[Findings], elapsed: float | None) -> Propagation:
        """What the next frame would give with these findings. Nothing is carried on from it."""
        await self._exchange.all_finished()
        return await self._finish(self._start(self._next(candidates, elapsed)))

    async def upcoming(self, candidates: Sequence[Findings], elapsed: float | None) -> list[Advance]:
        """The next frame as it would be for each candidate alone, with its past."""
        await self._exchange.all_finished()
        return [self._next([each], elapsed).following(self._carried) for each in candidates]

    def _next(self, candidates: Sequence[Findings], elapsed: float | None) -> Advance:
        return (
            Advance(candidates) if self._silent is None else Advance.after(self._silent, candidates, elapsed)
        )

    def _start(self, advance: Advance) -> StartedFrame:
        work, silent = self._slice.work(advance), self._slice.silent_after(advance)
        frame = StartedFrame(next(self._exchange.numbers), advance, work, silent)
        self._exchange.begin(frame.number, frame.work, self._exchange.roles)
        return frame

    async def _finish(self, frame: StartedFrame) -> Propagation:
        advance = frame.advance.following(self._carried)
        reports = await self._exchange.end(frame.number, frame.work, advance.carried, self._exchange.roles)
        self.sent = self._exchange.sent(frame.number, frame.work, reports)
        concluded = self._slice.conclude(advance, frame.work, end_to_end(self.sent, frame.work), frame.silent)
        return concluded or await self._finish(self._start(self._slice.set_aside(advance)))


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
