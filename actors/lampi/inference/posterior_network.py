"""The distribution given some evidence, as a network with no evidence, from which cases can be drawn."""

import itertools
import math

import numpy as np

from lampi.errors import TooLarge
from lampi.inference import elimination
from lampi.inference.clusters import clique_tree
from lampi.inference.evidence import Findings
from lampi.inference.factors import Factors, bounds, flatten, ints, pack, unpack
from lampi.inference.limits import MEMORY
from lampi.inference.plan import make_plan
from lampi.inference.queries import Case, Queries
from lampi.inference.solving import solve
from lampi.model.table import Floats


def posterior_network(queries: Queries, findings: Findings) -> Factors:
    """Only the findings' ancestors change. In each of their cliques, from the roots of the junction tree out,
    a variable that is new takes those before it as its parents.
    """
    factors, case = queries.factors, Case.of(queries.model, findings)
    sizes, (rows, given) = factors.sizes.tolist(), queries.inputs(case.hard, case.soft)
    fixed = rows >= 0
    tree = clique_tree(
        factors, elimination.ancestry(factors.scopes, factors.order, fixed.copy(), given, ints(())), fixed
    )
    placed: dict[int, None] = dict.fromkeys(np.flatnonzero(fixed).tolist())
    cliques, old = [], []
    for clique in filter(None, reversed(unpack(tree.clusters))):
        cliques.append(sorted(clique, key=lambda variable: variable not in placed))
        old.append(len(placed.keys() & clique))
        placed |= dict.fromkeys(cliques[-1])
    ends = bounds(math.prod(sizes[variable] for variable in clique) for clique in cliques).tolist()
    if 8 * ends[-1] > MEMORY:
        raise TooLarge(
            f"sampling given this evidence would take {8 * ends[-1]:,} bytes of tables, and the limit is "
            f"{MEMORY:,}; give other findings, or estimate the beliefs that you need"
        )
    extended, wanted = factors.with_scopes(cliques)
    joints = solve(make_plan(extended, rows, given, wanted), factors, case.codes, case.given).ravel()
    if joints[-1] == -math.inf:
        raise queries.impossible(findings)

    families, starts = unpack(factors.scopes)[: len(sizes)], factors.offsets.tolist()
    tables: list[Floats] = [factors.values[start:end] for start, end in itertools.pairwise(starts)]
    for variable in np.flatnonzero(fixed).tolist():
        families[variable], tables[variable] = [variable], np.zeros(sizes[variable])
        tables[variable][case.codes[rows[variable], 0]] = 1
    for clique, known, start, end in zip(cliques, old, ends, ends[1:], strict=False):
        joint = joints[start:end]
        for length in range(len(clique), known, -1):
            variable = clique[length - 1]
            table = joint.reshape(-1, sizes[variable])
            joint = table.sum(axis=1, keepdims=True)
            families[variable], tables[variable] = clique[:length], table / np.where(joint > 0, joint, 1)
    order = ints(placed | dict.fromkeys(factors.order.tolist()))
    offsets = bounds(table.size for table in tables)
    return Factors(factors.names, factors.sizes, pack(families), offsets, flatten(tables), order)
