"""The links that a search finds for some cases, which may have gaps, and the smoothing that suits them."""

import numpy as np

from lampi.inference.arrays import Codes, Ints
from lampi.learning.family_scores import FamilyScores, family_counts, members
from lampi.learning.link_rules import LinkRules
from lampi.learning.search import Graph, Search
from lampi.model.model import Model
from lampi.model.table import Floats, Table
from lampi.tables.cases import Cases

_ROUNDS_OF_FILLING = 6
_SWEEPS = 3
_SMOOTHINGS = np.array([1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01])


def searched(
    model: Model, cases: Cases, rules: LinkRules, seed: int, restarts: int | None
) -> dict[str, tuple[list[str], Table]]:
    """Each node's parents, and an empty table for them.

    With gaps this is stochastic structural EM. It takes turns to draw the missing cells from the network
    so far, and to search again on the filled cases.
    """
    names, limits, random = list(model.nodes), rules.as_bits(model), np.random.default_rng(seed)
    sizes = np.array([len(node.states) for node in model.nodes.values()])
    codes, weights = np.array([cases.code(name) for name in names], np.int16), cases.weights
    gaps = {at: np.flatnonzero(codes[at] < 0) for at in np.flatnonzero(codes.min(axis=1) < 0).tolist()}
    for at, rows in gaps.items():
        codes[at, rows] = random.choice(np.delete(codes[at], rows), len(rows))
    graph = Search(FamilyScores(codes, sizes, weights), *limits, seed).run(restarts)
    for _ in range(_ROUNDS_OF_FILLING if gaps else 0):
        for _ in range(_SWEEPS):
            _fill(codes, sizes, weights, graph, gaps, random)
        graph = Search(FamilyScores(codes, sizes, weights), *limits, seed).climb(graph)
    found = {}
    for family in _families(graph):
        counts = family_counts(codes, sizes, weights, family)
        table = Table(counts=np.zeros_like(counts), smoothing=_best_smoothing(counts))
        found[names[family[-1]]] = [names[parent] for parent in family[:-1]], table
    return found


def _families(graph: Graph) -> list[list[int]]:
    return [[*members(parents), child] for child, parents in enumerate(graph)]


def _fill(
    codes: Codes,
    sizes: Ints,
    weights: Floats | None,
    graph: Graph,
    gaps: dict[int, Ints],
    random: np.random.Generator,
) -> None:
    """Draw each missing cell anew, given the rest of its case: one sweep of Gibbs sampling."""
    holding: dict[int, list[tuple[list[int], Floats]]] = {column: [] for column in gaps}
    for family in _families(graph):
        counts = family_counts(codes, sizes, weights, family)
        counts += _best_smoothing(counts)
        for column in holding.keys() & family:
            holding[column].append((family, np.log(counts / counts.sum(axis=-1, keepdims=True))))
    for column, rows in gaps.items():
        logs = random.gumbel(size=(len(rows), sizes[column]))  # the largest is then a fair draw
        for family, table in holding[column]:
            others = tuple(codes[member, rows] for member in family if member != column)
            logs += np.moveaxis(table, family.index(column), -1)[others]
        codes[column, rows] = logs.argmax(axis=1)


def _best_smoothing(counts: Floats) -> float:
    """The pseudo-count that best predicts each case from all the others. It leans toward 1 with few cases."""
    states, seen = counts.shape[-1], np.flatnonzero(counts)
    cells, rows, added = counts.take(seen), counts.sum(axis=-1).take(seen // states), _SMOOTHINGS[:, None]
    left_out = np.minimum(cells, 1)
    predicted = (cells - left_out + added) / (rows - left_out + states * added)
    return float(_SMOOTHINGS[(np.log(predicted) @ cells + 2 * np.log(_SMOOTHINGS)).argmax()])
