"""Pearl's process: what one node of the network does.

A node hears its own evidence, a λ from each child and a π from each parent. It can tell a neighbour
something as soon as it has heard from all the others. So messages first flow inward, to the root of the
plan, and then outward again, after which every node knows its belief. Where the network has loops, a clique
of nodes does the same with the cliques next to it.

Nothing makes a task finish one frame before it hears of the next. While the root is still at work on a
frame, the leaves may send their λ for later ones, which is the pipelining that Sucar and Gillies describe.
"""

from collections.abc import Mapping

import attrs
import numpy as np

from lampi.inference import kernel
from lampi.loops.nursery import ReceiveChannel, SendChannel, waiting_in
from lampi.model.table import Floats
from lampi.tasks.messages import Clique, FrameReport, Lambda, Message, OwnEvidence, Pi
from lampi.tasks.roles import Neighbour, Role, Turn


@attrs.define(on_setattr=attrs.setters.NO_OP)
class Memory:
    """What one task knows about one frame."""

    evidence: OwnEvidence
    work: Floats
    """All that it has heard and computed. Each has a fixed place, so the order of arrival cannot matter."""
    unheard: int
    sent: list[Message]
    tick: int = 0


@attrs.define
class NodeTask:
    """Each channel has room for all that can be sent over it, so no task waits to send and none deadlocks."""

    role: Role
    inbox: ReceiveChannel[OwnEvidence | Message]
    outboxes: Mapping[int, SendChannel[Message]]
    reports: SendChannel[FrameReport]
    memories: dict[int, Memory] = attrs.Factory(dict)

    async def run(self) -> None:
        while True:
            message = await self.inbox.receive()
            self.respond(memory := self.remember(message))
            # Taking all that has come saves waking once for each. Only a reply is known not to be there yet.
            if memory.unheard > self.role.inward.unheard or len(self.memories) > 1:
                for message in waiting_in(self.inbox):
                    self.respond(self.remember(message))

    def remember(self, message: OwnEvidence | Message) -> Memory:
        """File the node's evidence, a child's λ, a parent's π or the belief carried from the frame before."""
        if isinstance(message, OwnEvidence):
            work = np.empty((self.role.size, message.observed.shape[1]))
            work[self.role.evidence] = message.likelihoods
            memory = self.memories[message.frame] = Memory(message, work, len(self.role.hears), [])
        else:
            memory = self.memories[message.frame]
            memory.work[self.role.hears[message.table]] = message.values
            memory.unheard -= 1
            memory.tick = max(memory.tick, message.tick)
        return memory

    def respond(self, memory: Memory) -> None:
        if memory.unheard == self.role.inward.unheard:
            self.compute_and_send(self.role.inward, memory)
        if not memory.unheard:
            if self.role.outward:
                self.compute_and_send(self.role.outward, memory)
            self.report(memory)

    def compute_and_send(self, turn: Turn, memory: Memory) -> None:
        """Each message is the node's table times all that it has heard, except from the receiver."""
        _, _, observed, tables, arithmetic = memory.evidence
        kernel.run(self.role.program, turn.step, turn.step + 1, arithmetic, tables, memory.work, observed)
        for parent in turn.parents:
            self.send(Lambda, parent, memory)
        for child in turn.children:
            self.send(Pi, child, memory)
        for clique in turn.cliques:
            self.send(Clique, clique, memory)

    def send(self, kind: type[Message], to: Neighbour, memory: Memory) -> None:
        frame, values = memory.evidence.frame, memory.work[to.rows]
        message = kind(self.role.name, to.name, frame, memory.tick + 1, to.table, values)
        self.outboxes[to.task].send_nowait(message)
        memory.sent.append(message)

    def report(self, memory: Memory) -> None:
        """Hand over the belief and the messages that were sent, for the trace, and forget the frame."""
        frame = memory.evidence.frame
        self.reports.send_nowait(
            FrameReport(self.role.task, frame, memory.work[self.role.beliefs], memory.sent)
        )
        del self.memories[frame]
