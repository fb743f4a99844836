"""Asking a network with loops about one node of a lone frame. It loads numba, which trees do without."""

from collections.abc import Iterable, Iterator

from lampi.explain.messages import log
from lampi.inference.evidence import Findings
from lampi.inference.limits import MEMORY
from lampi.inference.queries import Case, Queries
from lampi.inference.solving import solve
from lampi.model.model import Model
from lampi.model.table import Floats


def log_joints(model: Model, name: str, cases: Iterable[Findings]) -> Iterator[Floats]:
    """For each set of findings, log P(findings, state) for every state of the node."""
    queries = Queries(model)
    wanted = queries.targets((name,))[1]
    for findings in cases:
        case = Case.of(model, findings)
        plan = queries.plan(case.hard, case.soft, (name,), wanted, "one", MEMORY)
        answer = solve(plan, queries.factors, case.codes, case.given).ravel()
        yield log(answer[:-1]) + answer[-1] + case.log_scale
