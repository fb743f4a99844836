"""Random networks with links in time."""

import numpy as np

import lampi
from inference.enumeration import random_evidence, random_network


def linked_network(seed, shape, links):
    """A random network with discounts and doubt. `links` is a number of linked nodes, or "root"."""
    still = random_network(seed + 10, shape, count=6)
    names = [name for name in still.model.order if len(still.nodes[name].states) > 1]
    nodes = dict(still.nodes)
    for at, name in enumerate(names[:1] if links == "root" else names[1 : 1 + links]):
        shape = (*nodes[name].table.shape, len(nodes[name].states))
        pace = (
            {"rates": 3 * np.random.default_rng(seed).random(shape)}
            if (seed + at) % 2
            else {"persistence": 0.6}
        )
        nodes[name] = nodes[name].replace(link=lampi.Link(**pace, renewal=0.25, trust=0.8))
    return lampi.Network(nodes)


def sequence_of(network, count):
    """Soft findings, which rule out no state."""
    cases = (random_evidence(network, at, soft=0.5) for at in range(count))
    return [{name: it for name, it in case.items() if isinstance(it, list)} for case in cases]
