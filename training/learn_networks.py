"""Learn the tables of the two shipped networks, in place.

    python training/learn_networks.py LABELLED_FOLDER [SCENARIO ...]

The Lumen tree is counted from real stills, with the learned extractor's out-of-fold outputs. What real stills
cannot teach, pockets and everything that moves, is counted from simulated flights. Of the old files,
only what is stated carries over: the structure, the rules, the numbers of bins and the stated tables.
"""

import csv
import functools
import operator
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import attrs
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.learned import Opinion, opinion
from lampi_colon.scenarios import NETWORKS
from lampi_colon.simulator.flights import fly_through, stills

HERE = Path(__file__).parent
LEARNING_SEEDS = range(100, 124)
KEPT = {"Colon", "Colour", "Texture", "Frozen", "Stillness"}  # stated, or counted by train_likeness.py

with (HERE / "out_of_fold.csv").open(encoding="utf-8") as file:
    OUT_OF_FOLD = {name: list(map(float, numbers)) for name, *numbers in list(csv.reader(file))[1:]}


@lampi.extractor(name="learned")
def out_of_fold(frame: lampi.Frame, tissue: Tissue) -> Opinion:
    """The recorded opinion of a network that was trained without this frame's label."""
    numbers = OUT_OF_FOLD[frame.source]
    return opinion(tissue, numbers[:4], numbers[4:6], numbers[6:])


def real_stills(scenario: lampi.Scenario, folder: str | Path) -> lampi.Observations:
    plugins = [out_of_fold] if "Learned" in scenario.network.nodes else []
    return lampi.observe(attrs.evolve(scenario, plugins=plugins), folder, HERE / "train.csv", stills=True)


def flight(seed: int) -> list[lampi.Frame]:
    return list(fly_through(seed, frames=300, fps=10))


def thinned(frames: list[lampi.Frame], seed: int) -> Iterator[lampi.Frame]:
    """Frames kept at uneven gaps and timed at 25 per second, like a folder of frames taken from a video."""
    rng = np.random.default_rng(seed)
    kept = (frame for frame in frames if rng.random() < 0.22)
    return (attrs.evolve(frame, index=index, time=index / 25) for index, frame in enumerate(kept))


def joined(parts: Iterable[lampi.Observations]) -> lampi.Observations:
    return functools.reduce(operator.add, parts)


def unlearned(node: lampi.Node) -> lampi.Node:
    """The node with nothing that was counted or fitted."""
    stated = node.tables[0]
    return node.replace(
        table=lampi.Table(stated.estimate, sample_size=stated.sample_size) if stated.sample_size else None,
        bins=node.bins and len(node.bins),
        states=() if node.bins else node.states,
        link=node.link and lampi.Link(persistence=1),
        renewal=None,
    )


def learned(scenario: lampi.Scenario, folder: str | Path) -> lampi.Network:
    real, whole, gappy = real_stills(scenario, folder), [], []
    for seed in LEARNING_SEEDS:
        frames = flight(seed)
        whole.append(lampi.observe(scenario, iter(frames)))
        gappy.append(lampi.observe(scenario, thinned(frames, seed)))
    # The learned extractor was trained on seed 1, so it would look too good on those stills.
    mixed = real + lampi.observe(scenario, stills(seed=2, frames=2000), stills=True)
    lessons = [
        (real, ["Lumen:tree"]),
        (mixed, ["Diverticulum:tree", "Lost:tree"]),
        (joined(whole + gappy), ["Lumen:link"]),
        (joined(whole), ["Diverticulum:link", "Lost:link", "Closing:tree", "Approaching:tree"]),
    ]
    nodes = {name: node if name in KEPT else unlearned(node) for name, node in scenario.network.nodes.items()}
    network = lampi.Network.of(scenario.model.replace(nodes=nodes))
    for observations, parts in lessons:
        known = {f"{name}:tree" for name in network.nodes}
        known |= {f"{name}:link" for name, node in network.nodes.items() if node.link}
        if present := [part for part in parts if part in known]:
            network = lampi.learn(network, observations, only=present, rebin=True).network
    return network


if __name__ == "__main__":
    for name in sys.argv[2:] or ("colonoscopy-1994", "colonoscopy"):
        learned(lampi.scenario(name), sys.argv[1]).save(NETWORKS / f"{name}.toml")
