"""Learn the tables of the two shipped networks, in place.

    python training/learn_networks.py LABELLED_FOLDER [SCENARIO ...]

The Lumen tree is counted from real stills, with the learned extractor's out-of-fold outputs. What real stills
cannot teach, pockets and everything that moves, is counted from simulated flights.
"""

import csv
import functools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import attrs
import numpy as np

import lampi
from lampi_colon.field import Tissue
from lampi_colon.learned import Opinion, opinion
from lampi_colon.scenarios import NETWORKS
from lampi_colon.simulator.flights import fly_through, stills

Flight = Callable[[int], Iterator[lampi.Frame]]

HERE = Path(__file__).parent
LEARNING_SEEDS = range(100, 124)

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


def whole_flight(seed: int) -> Iterator[lampi.Frame]:
    return fly_through(seed, frames=300, fps=10)


def flights(
    scenario: lampi.Scenario, seeds: Iterable[int], flight: Flight = whole_flight
) -> lampi.Observations:
    return functools.reduce(operator.add, (lampi.observe(scenario, flight(seed)) for seed in seeds))


def thinned_flight(seed: int) -> Iterator[lampi.Frame]:
    """Frames kept at uneven gaps and timed at 25 per second, like a folder of frames taken from a video."""
    rng = np.random.default_rng(seed)
    kept = (frame for frame in whole_flight(seed) if rng.random() < 0.22)
    return (attrs.evolve(frame, index=index, time=index / 25) for index, frame in enumerate(kept))


def learned(scenario: lampi.Scenario, folder: str | Path) -> lampi.Network:
    real, moving = real_stills(scenario, folder), flights(scenario, LEARNING_SEEDS)
    # The learned extractor was trained on seed 1, so it would look too good on those stills.
    mixed = real + lampi.observe(scenario, stills(seed=2, frames=2000), stills=True)
    lessons = [
        (real, ["Lumen:tree"]),
        (mixed, ["Diverticulum:tree", "Lost:tree"]),
        (moving + flights(scenario, LEARNING_SEEDS, thinned_flight), ["Lumen:link"]),
        (moving, ["Diverticulum:link", "Lost:link", "Closing:tree", "Approaching:tree"]),
    ]
    network = scenario.network
    for frames, parts in lessons:
        known = {f"{name}:tree" for name in network.nodes}
        known |= {f"{name}:link" for name, node in network.nodes.items() if node.link}
        if present := [part for part in parts if part in known]:
            network = lampi.learn(network, frames, only=present, rebin=True).network
    return network


if __name__ == "__main__":
    for name in sys.argv[2:] or ("colonoscopy-1994", "colonoscopy"):
        learned(lampi.scenario(name), sys.argv[1]).save(NETWORKS / f"{name}.toml")
