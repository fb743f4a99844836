"""Questions about a network's graph."""

from collections.abc import Iterable
from typing import TypeVar

from lampi.model.editing import links_of
from lampi.model.model import Model

Name = TypeVar("Name", str, int)


def below(model: Model, name: str) -> set[str]:
    """The node and all its descendants."""
    found = {name}
    for other in model.order:
        if not found.isdisjoint(model.nodes[other].parents):
            found.add(other)
    return found


def above(model: Model, name: str) -> list[str]:
    """The node's ancestors, nearest first."""
    found = [name]
    for child in found:
        found += [parent for parent in model.nodes[child].parents if parent not in found]
    return found[1:]


def connected(names: Iterable[Name], links: Iterable[tuple[Name, Name]]) -> list[list[Name]]:
    """The names in groups that the links join, each in the order given."""
    group = {name: [name] for name in names}
    for one, other in links:
        small, large = sorted((group[one], group[other]), key=len)
        if small is not large:
            large += small
            group.update(dict.fromkeys(small, large))
    ordered: dict[int, list[Name]] = {}
    for name, members in group.items():
        ordered.setdefault(id(members), []).append(name)
    return list(ordered.values())


def trees(model: Model) -> list[list[str]]:
    """The parts of the network that no link joins, such as the trees of a multitree."""
    return connected(model.nodes, links_of(model))


def tree_of(model: Model, name: str) -> Model:
    """The part that holds this node, as a network of its own."""
    return Model(model.nodes[each] for each in next(tree for tree in trees(model) if name in tree))


def with_ancestors(model: Model, names: Iterable[str]) -> Model:
    """These nodes and all above them. The others cannot bear on a question about these."""
    kept = set(names)
    for name in reversed(model.order):
        if name in kept:
            kept.update(model.nodes[name].parents)
    return Model(node for name, node in model.nodes.items() if name in kept)
