"""Queries and tables of cases through the node tasks, with many cases in each message."""

from typing import Any

import anyio.from_thread
import numpy as np

from lampi.inference import kernel
from lampi.inference.arrays import Codes
from lampi.inference.plan import Plan
from lampi.inference.solving import states_of
from lampi.loops.blocking import OwnLoop
from lampi.loops.nursery import open_nursery
from lampi.model.table import Floats
from lampi.tasks.roles import roles_of
from lampi.tasks.team import Team

_NUMBERS_AT_ONCE = 2**20
_MOST_LANES = 4096


async def exchange(
    plan: Plan, arithmetic: int, constants: Floats, codes: Codes, given: Floats, answers: Floats
) -> int:
    """What `kernel.sweep` does, but by tasks. To them, each block of cases is one frame."""
    lanes = max(1, min(_MOST_LANES, _NUMBERS_AT_ONCE // plan.footprint))
    doubtful = 0
    async with open_nursery() as nursery:
        team = Team(roles_of(plan), nursery)
        for first in range(0, answers.shape[1], lanes):
            observed = states_of(plan, codes[:, first : first + lanes])
            work = np.empty((plan.space, observed.shape[1]))
            team.start(first, given[:, first : first + lanes], observed, constants, arithmetic)
            await team.finish(first, work)
            doubtful += kernel.read(plan.packed, arithmetic, work, answers, first)
    return doubtful


def in_own_loop(*arguments: Any) -> int:
    """The engine for callers who are not async."""
    with OwnLoop() as loop:
        return loop.call(exchange, *arguments)


def in_callers_loop(*arguments: Any) -> int:
    """The engine for a worker thread: the tasks run in the loop that waits for that thread."""
    return anyio.from_thread.run(exchange, *arguments)
