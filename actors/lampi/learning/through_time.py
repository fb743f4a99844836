"""EM through time (Baum and Welch): rates and tables from sequences with few labels, or none."""

from collections.abc import Collection

import attrs
import numpy as np

from lampi.inference.moves import linked_family
from lampi.inference.sequence import SolvedSequence
from lampi.inference.temporal import solved
from lampi.learning.chain_counts import add_chain_counts
from lampi.learning.densities import possible
from lampi.learning.options import LearningOptions
from lampi.learning.progress import tracked
from lampi.learning.transitions import Tally, with_rates
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.witnesses import without_discounts
from lampi.tables.cases import Cases, Ints

_MOST_ITERATIONS = 100
_LEAST_GAIN = 1e-5  # in log likelihood per frame


def follow_and_count(
    tree: Model,
    cases: Cases,
    elapsed: Floats,
    links: Collection[str],
    tables: Collection[str],
    options: LearningOptions,
) -> Model:
    """Learn the rates of the nodes in `links` and the tables of those in `tables`, in one tree.

    It starts from the tree as it is, and the labels are among the findings, so each state keeps its meaning.
    """
    steps, length_of = elapsed > 0, np.full(len(elapsed), -1)
    tallies = {name: Tally(tree.nodes[name], elapsed[steps]) for name in links}
    length_of[steps] = next(iter(tallies.values())).length_of  # all have the same steps
    moves = {name: tally.counts for name, tally in tallies.items()}
    learned = [node for name, node in tree.nodes.items() if name in links or name in tables]
    before = -np.inf
    for _ in tracked(range(min(options.iterations, _MOST_ITERATIONS)), "EM through time"):
        sequence, _ = solved(without_discounts(tree), cases, elapsed)
        if (now := sequence.log_evidence.mean()) - before < max(options.tolerance, _LEAST_GAIN):
            break
        before, counts = now, {node.name: np.zeros(node.table.shape) for node in learned}
        for each in moves.values():
            each[:] = 0
        done = add_chain_counts(sequence, counts, moves, length_of)
        if rest := [node for node in learned if node.name not in done]:
            _add_counts(sequence, rest, counts, moves, length_of)
        nodes = dict(tree.nodes)
        for name in counts.keys() & tables:
            found = (counts[name] * possible(nodes[name])).round(6)
            nodes[name] = nodes[name].replace(table=attrs.evolve(nodes[name].tables[0], counts=found))
        nodes |= {name: with_rates(nodes[name], tally.rates()) for name, tally in tallies.items()}
        tree = tree.replace(nodes=nodes)
    return tree


def _add_counts(
    sequence: SolvedSequence,
    nodes: list[Node],
    counts: dict[str, Floats],
    moves: dict[str, Floats],
    length_of: Ints,
) -> None:
    """As `add_chain_counts`, but for any nodes, from the joint belief about each family in each frame."""
    families = [linked_family(node) if node.link else (*node.parents, node.name) for node in nodes]
    for frames, beliefs in sequence.posteriors(families, smoothed=True):
        for node, belief in zip(nodes, beliefs, strict=True):
            total = belief.sum(axis=1).reshape(*node.table.shape[:-1], -1, len(node.states))
            counts[node.name] += total.sum(axis=-2)  # over the state before, if the node is linked
            if node.name in moves:
                rows, moved = moves[node.name].reshape(-1, len(belief)), length_of[frames] >= 0
                np.add.at(rows, length_of[frames][moved], belief.T[moved])
