"""Asking a network with loops about a lone frame. It loads numba, which trees do without."""

from collections.abc import Iterable, Iterator

import numpy as np

from lampi.explain.messages import log
from lampi.inference.evidence import Findings
from lampi.inference.limits import MEMORY
from lampi.inference.queries import Case, Names, Queries
from lampi.inference.record import Propagation
from lampi.inference.solving import solve
from lampi.model.model import Model
from lampi.model.table import Floats


def log_joints(model: Model, name: str, cases: Iterable[Findings]) -> Iterator[Floats]:
    """For each set of findings, log P(findings, state) for every state of the node."""
    queries = Queries(model)
    for findings in cases:
        belief, log_evidence = _answer(queries, findings, (name,))
        yield log(belief) + log_evidence


def lone_propagation(model: Model, findings: Findings) -> Propagation:
    """A query slices the findings out, so its cliques are far smaller than those of a run's fixed plan."""
    queries = Queries(model)
    beliefs, log_evidence = _answer(queries, findings, None)
    if log_evidence == -np.inf:
        raise queries.impossible(findings)
    return Propagation(beliefs, np.empty(0), None, np.empty(0), log_evidence)


def _answer(queries: Queries, findings: Findings, targets: Names | None) -> tuple[Floats, float]:
    case = Case.of(queries.model, findings)
    plan = queries.plan(case.hard, case.soft, targets, queries.targets(targets)[1], "one", MEMORY)
    answer = solve(plan, queries.factors, case.codes, case.given).ravel()
    return answer[:-1], answer.item(-1) + case.log_scale
