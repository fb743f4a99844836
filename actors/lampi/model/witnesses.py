"""The separate sources of evidence on nodes that are linked in time, and how much each counts in a frame.

Successive frames share their mistakes, so a measurement that was made a moment ago says little that is
new. Each witness needs some time to renew itself. If it speaks again sooner, its likelihood is raised to a
power: the time since it last spoke, divided by that renewal time. A second of video then counts for the
same at any frame rate.
"""

import math

import attrs
import numpy as np

from lampi.model.graph import connected
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats

LONGEST_DEFAULT_RENEWAL = 1.0


@attrs.frozen
class Witness:
    """A branch that hangs from linked nodes, or the finding on a linked node itself."""

    name: str
    """The node at the top of the branch, or the linked node."""
    nodes: tuple[str, ...]
    about: tuple[str, ...]
    """The linked nodes that it hangs from."""
    renewal: float
    """Seconds; with 0, every frame counts in full."""


def witnesses_of(model: Model) -> list[Witness]:
    """Those of a split network. A branch that also holds a parent of a linked node is not a witness."""
    nodes, found = model.nodes, []
    for branch in [*([name] for name, node in nodes.items() if node.link), *branches(model)]:
        if nodes[branch[0]].link:
            top, about = nodes[branch[0]], tuple(branch)
        else:
            parents = {parent for name in branch for parent in nodes[name].parents}
            about = tuple(name for name, node in nodes.items() if node.link and name in parents)
            if not about or any(nodes[child].link for name in branch for child in model.children[name]):
                continue
            top = next(nodes[name] for name in branch if not set(about).isdisjoint(nodes[name].parents))
        measured = any(nodes[name].feature or nodes[name].scores for name in branch)
        found.append(Witness(top.name, tuple(branch), about, _renewal(top, nodes[about[0]], measured)))
    return found


def discounted_witnesses(model: Model) -> list[Witness]:
    """Those with a renewal time, in the order in which a frame records how long each has waited."""
    return [witness for witness in witnesses_of(model) if witness.renewal]


def branches(model: Model) -> list[list[str]]:
    """The parts that a network falls into when its linked nodes are taken out."""
    free = {name: node for name, node in model.nodes.items() if not node.link}
    return connected(free, ((p, name) for name, node in free.items() for p in node.parents if p in free))


def _renewal(top: Node, linked: Node, measured: bool) -> float:
    """The default is shorter where the node changes quickly, or evidence would fade before it counted."""
    assert linked.link is not None
    for stated in (top.renewal, linked.link.renewal):
        if stated is not None:
            return stated
    return min(linked.link.memory / 2, LONGEST_DEFAULT_RENEWAL) if measured else 0.0


def share(waited: Floats | float, renewal: Floats | float) -> Floats:
    """The power of a witness's likelihood. `waited` is infinite if it has not spoken since the last cut."""
    return np.minimum(waited / renewal, 1.0)


def discount(logs: Floats, shares: Floats | float) -> Floats:
    """What to add to a likelihood's logarithms to raise it to these powers. A state ruled out stays so."""
    return (shares - 1) * np.where(logs > -math.inf, logs, 0)


def without_discounts(model: Model) -> Model:
    """The network in which every frame counts in full."""
    if not discounted_witnesses(model.split):
        return model
    nodes = (node.replace(renewal=None) for node in model.nodes.values())
    return model.replace(
        nodes=[node.replace(link=node.link and attrs.evolve(node.link, renewal=0)) for node in nodes]
    )
