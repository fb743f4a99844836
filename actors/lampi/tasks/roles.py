"""Cutting a plan into a role for each task: what it hears, what it computes and whom it tells."""

import itertools
import weakref
from collections.abc import Iterable

import attrs
import numpy as np

from lampi.inference.arrays import Ints, Packed
from lampi.inference.factors import ints
from lampi.inference.plan import Plan


@attrs.frozen
class Neighbour:
    name: str
    task: int
    table: int
    """The plan's number for the message to this neighbour."""
    rows: slice
    """Where that message lies in the sender's work array."""


@attrs.frozen
class Turn:
    """One step of the kernel, and the neighbours whose messages it computes."""

    step: int
    unheard: int
    """How many messages are still to come when it is due. The inward turn does not wait for its reply."""
    parents: list[Neighbour] = attrs.Factory(list)
    children: list[Neighbour] = attrs.Factory(list)
    cliques: list[Neighbour] = attrs.Factory(list)


@attrs.frozen
class Role:
    """One cluster's part in a plan. Slices are rows of the task's own work array, which has `size` rows."""

    task: int
    name: str
    program: Packed
    size: int
    evidence: slice
    hears: dict[int, slice]
    """Where each message that it waits for goes, by the plan's number for the message."""
    beliefs: slice
    inward: Turn
    outward: Turn | None
    evidence_in_plan: slice | Ints
    beliefs_in_plan: slice | Ints
    """The rows of the plan's work array that its evidence comes from, and that its beliefs go to."""


_ROLES: "weakref.WeakKeyDictionary[Plan, dict[int, Role]]" = weakref.WeakKeyDictionary()


def roles_of(plan: Plan, carried: Iterable[int] = ()) -> dict[int, Role]:
    """The role of each cluster. The `carried` tables come as messages from the frame before."""
    if plan not in _ROLES:
        _ROLES[plan] = _cast(plan, set(carried))
    return _ROLES[plan]


def _cast(plan: Plan, carried: set[int]) -> dict[int, Role]:
    program, parents, own = plan.program, plan.tree.parents.tolist(), len(plan.tree.homes)
    # A message is an operand of two tasks, each with its own copy. So every operand gets a table record.
    tables = np.concatenate([program.tables, program.tables[program.operands]])
    packed: Packed = (*program._replace(tables=tables, operands=np.arange(len(program.tables), len(tables))),)
    names = [plan.title(cluster) for cluster in range(len(parents))]

    def role(cluster: int) -> Role:
        steps = [step for step in (cluster, int(plan.outward[cluster])) if step >= 0]
        inputs, outputs = zip(*map(plan.operands, steps), strict=True)
        heard = dict.fromkeys(table for table in itertools.chain(*inputs) if not plan.is_constant(table))
        given = [table for table in heard if table < own and table not in carried]
        is_root = parents[cluster] < 0
        kept = [table for table in itertools.chain(*outputs) if table < own]
        kept += [plan.table(cluster)] * is_root  # a root's inward message is its total
        rows = _laid_out(plan, [*given, *kept, *heard, *itertools.chain(*outputs)])
        for step, reads, writes in zip(steps, inputs, outputs, strict=True):
            for at, table in enumerate(reads + writes, len(program.tables) + program.steps[step]["first"]):
                if table in rows:
                    tables[at]["offset"] = rows[table].start

        def turn(step: int, written: list[int], unheard: int) -> Turn:
            made = Turn(step, unheard)
            for table in (table for table in written if table >= own):
                asker, is_reply = divmod(table - own, 3)
                if (receiver := asker if is_reply else parents[cluster]) < 0:
                    continue
                # Both λ and π are about the parent's states.
                is_child = plan.scope(table) == (names[cluster],)
                side = (
                    made.cliques if not plan.is_node(cluster) else made.children if is_child else made.parents
                )
                side.append(Neighbour(names[receiver], receiver, table, rows[table]))
            return made

        evidence, beliefs = (ints(itertools.chain(*map(plan.entries, each))) for each in (given, kept))
        return Role(
            task=cluster,
            name=names[cluster],
            program=packed,
            size=max(place.stop for place in rows.values()),
            evidence=slice(0, len(evidence)),
            hears={table: rows[table] for table in heard if table not in given},
            beliefs=slice(len(evidence), len(evidence) + len(beliefs)),
            inward=turn(steps[0], outputs[0], int(len(steps) > 1 and not is_root)),
            outward=turn(steps[1], outputs[1], 0) if len(steps) > 1 else None,
            evidence_in_plan=_as_slice(evidence),
            beliefs_in_plan=_as_slice(beliefs),
        )

    # A node's earlier state needs no task, since it would only pass on the carried belief.
    earlier = {home for table in carried if plan.is_node(home := int(plan.tree.homes[table]))}
    return {cluster: role(cluster) for cluster in range(len(parents)) if cluster not in earlier}


def _laid_out(plan: Plan, tables: list[int]) -> dict[int, slice]:
    """Rows for each of these tables, end to end."""
    rows, end = {}, 0
    for table in dict.fromkeys(tables):
        rows[table] = slice(end, end := end + len(plan.entries(table)))
    return rows


def _as_slice(rows: Ints) -> slice | Ints:
    """Successive rows as a slice, which numpy reads several times faster."""
    return slice(rows[0].item(), rows[-1].item() + 1) if len(rows) and (np.diff(rows) == 1).all() else rows
