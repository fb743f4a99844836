"""The most probable states of some nodes, with the others summed out (marginal MAP)."""

import itertools
import math

import attrs
import numpy as np

from lampi.errors import TooLarge
from lampi.inference import elimination, kernel, solving
from lampi.inference.answers import Assignment
from lampi.inference.arrays import Ints
from lampi.inference.evidence import Evidence, read_findings
from lampi.inference.factors import Factors, ints, logarithm, pack, unpack
from lampi.inference.plan import make_plan
from lampi.inference.queries import Case, Names, Queries
from lampi.model.graph import connected
from lampi.model.table import Floats

_MOST_LISTED = 2**12  # combinations of states, up to which it is quickest to work out every one


def most_probable_of(
    queries: Queries, targets: Names, evidence: Evidence | None, memory: float
) -> Assignment:
    layout = queries.targets(targets)[0]
    names, nodes = tuple(layout.places), layout.nodes
    if 0 < len(nodes) <= 32 and math.prod(len(node.states) for node in nodes) <= _MOST_LISTED:
        joint = queries.joint(names, evidence, memory)
        table = np.asarray(joint)
        states = [int(state) for state in np.unravel_index(table.argmax(), table.shape)]
        return Assignment(nodes, states, math.log(table.max()) + joint.log_evidence)
    findings, numbers = read_findings(queries.model, evidence), queries.numbers(names)
    case = Case.of(queries.model, findings)
    found, value = _sum_then_maximise(queries, numbers, case, memory)
    if not value > -math.inf:
        raise queries.impossible(findings)
    return Assignment(nodes, found[numbers].tolist(), value + case.log_scale)


def _sum_then_maximise(queries: Queries, targets: Ints, case: Case, memory: float) -> tuple[Ints, float]:
    """The other variables fall into islands, each of which sums to one table over the targets on its shore.

    Every island gets its own copies of those targets, so that one plan sums them all apart.
    """
    factors, (rows, given) = queries.factors, queries.inputs(case.hard, case.soft)
    sizes, scopes, count = factors.sizes.tolist(), unpack(factors.scopes), len(rows)
    needed, asked = rows >= 0, set(targets.tolist())
    needed[targets] = True
    tables = elimination.ancestry(factors.scopes, factors.order, needed, given, ints(())).tolist()
    summed = set(np.flatnonzero(needed & (rows < 0)).tolist()) - asked
    within = {table: [variable for variable in scopes[table] if variable in summed] for table in tables}
    islands = connected(sorted(summed), itertools.chain(*map(itertools.pairwise, within.values())))
    island_of = {variable: at for at, island in enumerate(islands) for variable in island}
    shores: list[dict[int, int]] = [{} for _ in islands]  # from each target to its copy
    for table in filter(within.get, tables):
        shore = shores[island_of[within[table][0]]]
        for variable in scopes[table]:
            if variable in asked and rows[variable] < 0 and variable not in shore:
                shore[variable] = len(sizes)
                sizes.append(sizes[variable])
        scopes[table] = list(map(shore.get, scopes[table], scopes[table]))
    shores = list(filter(None, shores))
    if (needs := 8 * sum(math.prod(sizes[target] for target in shore) for shore in shores)) > memory:
        raise TooLarge(
            f"summing out the other nodes would leave tables of {needs:,} bytes, and the budget is "
            f"{memory:,.0f}; ask for fewer nodes, or for all of them"
        )
    soft = dict(
        zip(
            given.tolist(),
            np.split(logarithm(case.given), np.cumsum(factors.sizes[given - count])),
            strict=False,
        )
    )

    def part(is_summed: bool, more: list[list[int]]) -> tuple[Factors, Ints, Ints, list[Floats]]:
        """The tables that are summed, or the others: their factors, `more` scopes, and likelihoods."""
        own = [table for table in tables if bool(within[table]) == is_summed]
        order, likely = [table for table in own if table < count], [table for table in own if table >= count]
        found = attrs.evolve(factors, sizes=ints(sizes), scopes=pack(scopes + more), order=ints(order))
        return found, np.arange(len(more)) + len(scopes), ints(likely), [soft[table] for table in likely]

    rows = np.append(rows, np.full(len(sizes) - count, -1))
    inner, wanted, given, logs = part(True, [list(shore.values()) for shore in shores])
    sums: list[Floats] = []
    value = 0.0
    if summed:
        plan = make_plan(inner, rows, given, wanted, everything=True, memory=memory, condition=False)
        work, ends = np.empty((plan.space, 1)), plan.program.wanted
        work[: ends[0]] = np.concatenate([np.empty((0, 1)), *logs])
        states = solving.states_of(plan, case.codes)
        kernel.run(plan.packed, 0, len(plan.program.steps), kernel.LOG, factors.logs, work, states)
        sums = np.split(work, ends)[1:-1]
        # An island with no shore leaves only its total. The others' totals are in their tables already.
        value = float(work[plan.program.totals].sum())
        if value == -math.inf:
            return rows, value
        value -= sum(np.logaddexp.reduce(table, axis=None) for table in sums)
    outer, coasts, given, logs = part(False, [list(shore) for shore in shores])
    plan = make_plan(outer, rows, np.append(given, coasts), ints(()), everything=True, memory=memory)
    best, highest = solving.maximise(
        plan, factors.logs, case.codes, np.concatenate([np.empty((0, 1)), *logs, *sums])
    )
    return best, value + highest
