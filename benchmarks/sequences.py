"""Smoothing and the most probable sequence beside hmmlearn, and on more general networks."""

import itertools

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM

import lampi
from lampi import Link, Network, Node
from timing import duration, print_table, race

STEPS, GAP = 500_000, 0.04
RANDOM = np.random.default_rng(0)


def rows(*shape):
    return RANDOM.dirichlet(np.ones(shape[-1]), shape[:-1])


def node(name, size, parents=(), linked=False):
    shape = (*(len(parent.states) for parent in parents), size)
    link = Link(rates=RANDOM.random((*shape, size)) / size) if linked else None
    return Node(name, [f"s{at}" for at in range(size)], [it.name for it in parents], rows(*shape), link=link)


def beside_hmmlearn(states):
    hidden = node("X", states, linked=True)
    seen = node("Seen", states, [hidden])
    network, times = Network([hidden, seen]), np.arange(STEPS) * GAP
    codes = RANDOM.integers(states, size=(STEPS, 1))
    table = pd.DataFrame({"Seen": pd.Categorical.from_codes(codes[:, 0], seen.states)})
    peers = [CategoricalHMM(states, implementation=kind) for kind in ("log", "scaling")]
    for peer in peers:
        peer.startprob_, peer.emissionprob_ = hidden.table, seen.table
        peer.transmat_ = hidden.link.transition(hidden.table, GAP)
    np.testing.assert_allclose(
        network.smooth(table, times, "X")["X"], peers[1].predict_proba(codes), atol=1e-8
    )
    for work, ours, theirs in (
        ("smooth", network.smooth, "predict_proba"),
        ("most probable", network.most_probable_sequence, "decode"),
    ):
        rivals = {it.implementation: lambda it=it, call=theirs: getattr(it, call)(codes) for it in peers}
        seconds = race({"lampi": lambda ours=ours: ours(table, times, ["X"])["X"], **rivals})
        own, best = seconds.pop("lampi"), min(seconds.values())
        yield states, work, duration(own), duration(best), f"{best / own:.1f}x"


def general_networks():
    root = node("X", 3, linked=True)
    middle = node("Middle", 2, [root])
    leaves = [node(f"Leaf{at}", 4, [[root, middle][at % 2]]) for at in range(8)]
    yield "a tree of 10 nodes", Network([root, middle, *leaves])
    cause = node("Cause", 2)
    root = node("X", 3, [cause], linked=True)
    other = node("Other", 2, [root], linked=True)
    leaves = [node(f"Leaf{at}", 3, parents) for at, parents in enumerate([[root, other], [cause], [other]])]
    yield "two linked nodes, a parent and a loop", Network([cause, root, other, *leaves])


def with_uneven_times(name, network, count=100_000):
    sample = network.sample(count).to_arrow().to_pandas()
    table, times = (
        sample[[it for it in sample if it.startswith("Leaf")]],
        RANDOM.exponential(GAP, count).cumsum(),
    )
    some = table[:2000].to_dict("records")
    seconds = race(
        {
            "filter": lambda: network.filter(table, times, "X")["X"],
            "smooth": lambda: network.smooth(table, times, "X")["X"],
            "most probable": lambda: network.most_probable_sequence(table, times, "X")["X"],
            "one at a time": lambda: list(network.filter(some, times)),
        },
        rounds=3,
    )
    counts = (count, count, count, len(some))
    return name, *(duration(it / steps) for it, steps in zip(seconds.values(), counts, strict=True))


def run_on_a_table(count=5000):
    _, network = next(general_networks())
    table = network.sample(count).to_arrow().to_pandas().assign(time=np.arange(count) * GAP)
    return race({"run": lambda: lampi.Scenario(network).run(table).finish()}, rounds=3)["run"] / count


if __name__ == "__main__":
    print_table(
        ["states", f"{STEPS:,} steps", "lampi", "hmmlearn", "ratio"],
        itertools.chain.from_iterable(map(beside_hmmlearn, (2, 3, 5, 10, 20))),
    )
    print_table(
        ["per step, uneven times", "`filter`", "`smooth`", "most probable", "`filter`, one frame at a time"],
        itertools.starmap(with_uneven_times, general_networks()),
    )
    print(f"A run on a table, through the node tasks of that tree: {duration(run_on_a_table())} per row")
