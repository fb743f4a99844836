"""Removing and reversing links, so that the network's distribution changes as little as it can."""

from collections.abc import Mapping, Sequence

import numpy as np

from lampi.errors import UnknownName
from lampi.inference.limits import MEMORY
from lampi.inference.queries import Queries
from lampi.model.editing import unshared
from lampi.model.model import Model
from lampi.model.table import Floats


def without_link(queries: Queries, parent: str, child: str) -> Model:
    return _rewired(queries, {child: _other_parents(queries.model, parent, child)})


def with_link_reversed(queries: Queries, parent: str, child: str, inherit: bool) -> Model:
    """If each end inherits the other's parents, the distribution stays the same (Shachter's arc reversal)."""
    own, theirs = _other_parents(queries.model, parent, child), queries.model.nodes[parent].parents
    if inherit:
        own, theirs = tuple(dict.fromkeys(own + theirs)), tuple(dict.fromkeys(theirs + own))
    return _rewired(queries, {child: own, parent: (*theirs, child)})


def _other_parents(model: Model, parent: str, child: str) -> tuple[str, ...]:
    parents = model.nodes[child].parents
    if model.nodes[parent].name not in parents:
        raise UnknownName(f"there is no link from {parent!r} to {child!r}, whose parents are {list(parents)}")
    return tuple(name for name in parents if name != parent)


def _rewired(queries: Queries, parents: Mapping[str, Sequence[str]]) -> Model:
    """Give each of these nodes its distribution under the old network, given its new parents."""
    nodes = [unshared(queries.model, name) for name in parents]
    blank = all(node.tables[0].is_blank for node in nodes)
    changed = (
        node.replace(parents=own, table=None if blank else _conditional(queries, node.name, own))
        for node, own in zip(nodes, parents.values(), strict=True)
    )
    return queries.model.with_nodes(list(changed))


def _conditional(queries: Queries, name: str, parents: Sequence[str]) -> Floats:
    """A row whose parents' states cannot occur together gets the node's own distribution."""
    joint = np.asarray(queries.joint((*parents, name), None, MEMORY))
    overall = joint.reshape(-1, joint.shape[-1]).sum(axis=0)
    joint = np.where(joint.any(axis=-1, keepdims=True), joint, overall)
    return joint / joint.sum(axis=-1, keepdims=True)
