"""The way back from `Model.split`, in which a shared leaf is one copy for each of its parents.

Learning works on that ordinary network. The public functions split a network once, and rejoin it once.
"""

from collections.abc import Mapping

from lampi.model.model import Model
from lampi.model.node import Node


def nodes_and_copies(model: Model) -> Mapping[str, Node]:
    """Return every node that evidence may name."""
    return model.nodes if model.split is model else {**model.split.nodes, **model.nodes}


def own_name(name: str) -> str:
    """Return the name of a shared leaf, given that of one of its copies."""
    return name.partition("@")[0] or name


def rejoined(split: Model, original: Model) -> Model:
    """Give `original` the nodes of its changed split form. A shared leaf gets the parents of its copies."""
    if original.split is original:
        return split
    owners = {copy: name for name, copies in original.copies.items() for copy in copies}
    groups: dict[str, list[Node]] = {}
    for name, node in split.nodes.items():
        groups.setdefault(owners.get(name, name), []).append(node)
    nodes = []
    for name, (first, *others) in groups.items():
        tables = {copy.parents[0]: copy.tables[0] for copy in (first, *others)} if others else first.tables[0]
        nodes.append(first.replace(name=name, table=tables, parents=() if others else first.parents))
    return original.replace(nodes=nodes)
