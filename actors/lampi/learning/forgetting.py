"""What a network must forget before cross-validation, because learning a fold would otherwise inherit it."""

from collections.abc import Collection

import attrs
import numpy as np

from lampi.learning.binning import with_bins, with_learned_bins
from lampi.learning.hidden import inferred_nodes
from lampi.learning.options import LearningOptions
from lampi.model.bins import Bins
from lampi.model.model import Model
from lampi.tables.cases import Cases


def edges_learned_from(model: Model, cases: Cases, options: LearningOptions) -> set[str]:
    """Name the nodes whose bin edges are exactly those that these cases give.

    A network does not record where its edges came from, so they are learned again and compared.
    """
    again = with_learned_bins(model, cases, options.chosen(model)[0], True, options.same_bins).nodes
    return {
        name
        for name, node in model.nodes.items()
        if again[name] is not node and again[name].bins == node.bins
    }


def forgotten(model: Model, cases: Cases, tables: Collection[str], edges: Collection[str]) -> Model:
    """Drop these nodes' `edges`, and the counts in those `tables` that EM would start a hidden node from."""
    nodes, cases = dict(model.nodes), cases.binned(model.nodes)
    hidden = [name for name in inferred_nodes(model, cases) if not cases.informed(name).any()]
    for name in {family for each in hidden for family in (each, *model.children[each]) if family in tables}:
        if (table := nodes[name].tables[0]).counts is not None:
            nodes[name] = nodes[name].replace(table=attrs.evolve(table, counts=np.zeros(table.shape)))
    for name in nodes.keys() & edges:
        if isinstance(bins := nodes[name].bins, Bins):
            nodes[name] = with_bins(nodes[name], len(bins))
    return model.replace(nodes=nodes)
