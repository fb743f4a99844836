"""The actor engine: a task for each cluster, which sends each message as soon as its inputs are in.

A task keeps what it has received in an array of its own, one for each case in flight, and the kernel
multiplies in the plan's order. So the numbers do not depend on the order in which tasks are woken.
"""

import concurrent.futures
import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

import anyio
import numpy as np

from lampi.errors import LampiError
from lampi.inference import kernel
from lampi.inference.arrays import Codes
from lampi.inference.inbox import Inbox
from lampi.inference.plan import Plan
from lampi.inference.solving import states_of
from lampi.inference.wiring import NOBODY, wire
from lampi.model.table import Floats

_START = -1
_NUMBERS_A_PASS = 2**20
_MOST_LANES = 4096


class Pass:
    """Some cases on their way through the tasks together, and the record of what was sent about them."""

    __slots__ = ("arithmetic", "constants", "done", "record", "states", "unread")
    lasting = False

    def __init__(
        self, arithmetic: int, constants: Floats, states: Codes, record: Floats, done: Callable[[], object]
    ) -> None:
        self.arithmetic, self.constants, self.states, self.record = arithmetic, constants, states, record
        self.done = done
        self.unread = 0
        """Tables sent, or still to be given, that no task has dealt with. At 0, `done` is called."""

    def is_news(self, table: int, values: Floats, before: Floats) -> bool:
        """Whether a lasting pass, whose tasks keep their inputs, should send a table again."""
        return True


class Actors:
    """The running tasks of a plan."""

    def __init__(self, plan: Plan, in_flight: int) -> None:
        self.wiring, self.running = wire(plan), True
        self._inboxes: list[Inbox[tuple[Pass, int, Floats]]] = [
            Inbox(in_flight * post.expects) for post in self.wiring.posts
        ]

    def check_running(self) -> None:
        if not self.running:
            raise LampiError("the node tasks have stopped; use them inside their `async with` block")

    def start(self, case: Pass, held: int = 0) -> None:
        """Give each task its evidence, from the record. The last `held` tables wait for `give`."""
        given, starters = self.wiring.given, self.wiring.starters
        case.unread = held + len(starters)
        for cluster in starters:
            self._inboxes[cluster].send((case, _START, case.record))
        self.give(case, given[: len(given) - held])
        if not case.unread:
            case.done()

    def give(self, case: Pass, given: Iterable[tuple[int, slice, int]]) -> None:
        for table, place, cluster in given:
            case.unread += 1
            self._inboxes[cluster].send((case, table, case.record[place]))

    async def serve(self, cluster: int) -> None:
        """A cluster's task. Its desk for a case counts down the tables that are still to come."""
        post, inbox, inboxes = self.wiring.posts[cluster], self._inboxes[cluster], self._inboxes
        program, places, run = self.wiring.program, post.places, kernel.run
        desks: dict[Pass, tuple[Floats, Iterator[int]]] = {}
        while True:
            if not (arrived := inbox.take()):
                await inbox.arrival()
                arrived = inbox.take()
            for case, table, values in arrived:
                if case not in desks:
                    desks[case] = (
                        np.empty((post.space, values.shape[1])),
                        itertools.count(post.expects - 1, -1),
                    )
                desk, countdown = desks[case]
                if table != _START:
                    desk[places[table]] = values
                missing = next(countdown)
                for step, routes in post.steps if missing < 0 else post.due.get(missing, ()):
                    run(program, step, step + 1, case.arithmetic, case.constants, desk, case.states)
                    for table, private, recorded, receiver in routes:
                        values = desk[private]
                        if (
                            missing >= 0
                            or receiver == NOBODY
                            or case.is_news(table, values, case.record[recorded])
                        ):
                            case.record[recorded] = values
                            if receiver != NOBODY:
                                case.unread += 1
                                inboxes[receiver].send((case, table, values))
                if not (missing or case.lasting):
                    del desks[case]
                case.unread -= 1
                if not case.unread:
                    case.done()


@contextlib.asynccontextmanager
async def open_actors(plan: Plan, in_flight: int = 1) -> AsyncIterator[Actors]:
    """The tasks run until the block is left. An error in the block comes out as it is, not in a group."""
    actors = Actors(plan, in_flight)
    try:
        async with anyio.create_task_group() as tasks:
            for cluster in range(len(actors.wiring.posts)):
                tasks.start_soon(actors.serve, cluster, name=plan.title(cluster))
            yield actors
            tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        error = group.exceptions[0]
    else:
        return
    finally:
        actors.running = False
    raise error


async def exchange(
    plan: Plan, arithmetic: int, constants: Floats, codes: Codes, given: Floats, answers: Floats
) -> int:
    """What `kernel.sweep` does, by tasks, with many cases in each message."""
    lanes = max(1, min(_MOST_LANES, _NUMBERS_A_PASS // plan.footprint))
    doubtful = 0
    async with open_actors(plan) as actors:
        for first in range(0, answers.shape[1], lanes):
            states, done = states_of(plan, codes[:, first : first + lanes]), anyio.Event()
            record = np.empty((plan.space, states.shape[1]))
            record[: len(given)] = given[:, first : first + lanes]
            actors.start(Pass(arithmetic, constants, states, record, done.set))
            await done.wait()
            doubtful += kernel.read(plan.packed, arithmetic, record, answers, first)
    return doubtful


def in_own_loop(*arguments: object) -> int:
    """The engine for plain calls. Its loop has a thread of its own, as the caller's may be running one."""
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(lambda: anyio.run(exchange, *arguments, backend="trio")).result()  # type: ignore[arg-type]


def in_callers_loop(*arguments: object) -> int:
    """The engine for a worker thread: the tasks run in the loop that waits for that thread."""
    return anyio.from_thread.run(exchange, *arguments)  # type: ignore[arg-type]
