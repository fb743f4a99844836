"""The E step of learning: how often each row and state of each table is expected to have occurred."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from lampi.inference.batches import Batch
from lampi.inference.factors import flatten
from lampi.inference.gaps import listed_counts
from lampi.inference.memo import per_model
from lampi.inference.queries import Queries
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases

_queries = per_model(Queries)


def expected_counts(
    model: Model, cases: Cases, tables: Sequence[Floats] | None = None, weights: Floats | None = None
) -> tuple[list[Floats], float]:
    """The counts of each family of a split network, and the log likelihood of the possible cases.

    `tables` stand in for the model's own, so that iterations share one plan. `weights` has one per case.
    """
    queries = _queries(model)
    factors = queries.factors if tables is None else attrs.evolve(queries.factors, values=flatten(tables))
    times = np.ones(cases.count) if weights is None else weights
    counts, scores = listed_counts(factors, cases, times[None])
    possible, left = np.isfinite(scores), np.isnan(scores)
    log_likelihood = float(scores[possible] @ times[possible])
    if not left.all():
        cases, weights = cases.rows(left), times[left]
    for rows, answers in Batch(
        queries, factors, cases, "families", np.arange(len(factors.names)), summed=True
    ).pieces():
        answers[-1, answers[-1] == -math.inf] = 0
        total = answers.sum(axis=1) if weights is None else np.einsum("ij,j", answers, weights[rows])
        counts += total[:-1]
        log_likelihood += total.item(-1)
    starts = factors.offsets.tolist()
    nodes = enumerate(model.nodes.values())
    return [
        counts[starts[at] : starts[at + 1]].reshape(node.table.shape) for at, node in nodes
    ], log_likelihood
