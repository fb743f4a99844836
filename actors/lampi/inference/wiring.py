"""A plan cut into private parts: what each cluster's task holds, waits for and sends."""

import weakref
from typing import NamedTuple

import attrs
import numpy as np

from lampi.inference.arrays import Packed
from lampi.inference.plan import Plan

NOBODY = -1


class Route(NamedTuple):
    """A table that a task sends: where it lies for the task and in the record, and who receives it."""

    table: int
    private: slice
    recorded: slice
    receiver: int


Step = tuple[int, list[Route]]
"""A step of the program, and what it sends."""


@attrs.define
class Post:
    """One cluster's part."""

    places: dict[int, slice] = attrs.Factory(dict)
    space: int = 0
    expects: int = 0
    """The tables that it receives for each case, or the signal to start."""
    steps: list[Step] = attrs.Factory(list)
    """The inward step, which needs all but the parent's reply, and then any outward one."""
    due: dict[int, list[Step]] = attrs.Factory(dict)
    """The steps to take when so many tables are still to come."""


@attrs.frozen(eq=False)
class Wiring:
    program: Packed
    """The plan's, but each task's tables lie in a work array of its own."""
    posts: list[Post]
    given: list[tuple[int, slice, int]]
    """Each table that comes with a case, its place in the record, and its cluster."""
    starters: list[int]
    """The clusters whose first step needs nothing but constants."""


_WIRINGS: "weakref.WeakKeyDictionary[Plan, Wiring]" = weakref.WeakKeyDictionary()


def wire(plan: Plan) -> Wiring:
    if plan not in _WIRINGS:
        _WIRINGS[plan] = _wire(plan)
    return _WIRINGS[plan]


def _wire(plan: Plan) -> Wiring:
    sizes, members, tables, operands, steps, ends, roots = plan.program
    declared, listed, recipes = tables.tolist(), operands.tolist(), steps.tolist()
    parents, homes = plan.tree.parents.tolist(), plan.tree.homes.tolist()
    posts = [Post() for _ in parents]
    own_tables, own_operands = list(declared), np.zeros_like(operands)
    given, starters = [], []
    for cluster, (post, outward) in enumerate(zip(posts, plan.outward.tolist(), strict=True)):
        for step in (cluster, outward) if outward >= 0 else (cluster,):
            _, first, inputs, outputs, _ = recipes[step]
            routes = []
            for at in range(first, first + inputs + outputs):
                table = listed[at]
                start, end, offset, size, constant = declared[table]
                recorded = slice(offset, offset + size)
                if not constant and table not in post.places:
                    post.places[table], post.space = slice(post.space, post.space + size), post.space + size
                    if at >= first + inputs:
                        sender, is_reply = divmod(table - len(homes), 3)
                        receiver = NOBODY if sender < 0 else sender if is_reply else parents[sender]
                        routes.append(Route(table, post.places[table], recorded, receiver))
                    else:
                        post.expects += 1
                        if table < len(homes):
                            given.append((table, recorded, cluster))
                own_operands[at] = len(own_tables)
                own_tables.append(
                    (start, end, offset if constant else post.places[table].start, size, constant)
                )
            post.steps.append((step, routes))
        awaits_reply = outward >= 0 and parents[cluster] >= 0
        post.due = {1: post.steps[:1], 0: post.steps[1:]} if awaits_reply else {0: post.steps}
        if post.expects == awaits_reply:
            post.expects += 1
            starters.append(cluster)
    program = (sizes, members, np.array(own_tables, tables.dtype), own_operands, steps, ends, roots)
    return Wiring(program, posts, sorted(given, key=lambda each: each[0]), starters)
