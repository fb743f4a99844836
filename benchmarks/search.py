"""The search for links beside pyAgrum's greedy hill climbing, from a CSV file of sampled cases.

    python benchmarks/search.py [CASES [NETWORK...]]

pyAgrum gets one thread, since two were no faster, and the better and the quicker of BDeu and BIC.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import pyagrum

import lampi
from inference_cases import public_networks
from timing import duration, print_table, race

NETWORKS = "asia sachs child insurance alarm water hailfinder hepar2 win95pts barley mildew"


def climbed(path: Path, bic: bool) -> tuple[float, list[tuple[str, str]]]:
    start = time.perf_counter()
    learner = pyagrum.BNLearner(str(path))
    learner.useGreedyHillClimbing()
    if bic:
        learner.useScoreBIC()
        learner.useSmoothingPrior(1)
    found = learner.learnBN()
    return time.perf_counter() - start, [tuple(map(learner.nameFromId, arc)) for arc in found.arcs()]


def row(name: str, count: int, path: Path) -> list[object]:
    truth = lampi.load(public_networks()[name])
    truth.sample(count, seed=1).save(path, overwrite=True)
    unseen = truth.sample(20_000, seed=2)

    def held_out(links: list[tuple[str, str]]) -> float:
        """Both tools' links get the same states and the same smoothing."""
        parents = {node: [parent for parent, child in links if child == node] for node in truth.nodes}
        blank = lampi.Network(n.replace(parents=parents[n.name], table=None) for n in truth.nodes.values())
        return blank.fit(path).query_batch(unseen, ()).log_evidence.mean()

    def wrong(links: list[tuple[str, str]]) -> int:
        return len(set(map(frozenset, links)) ^ set(map(frozenset, truth.links)))

    ours = lampi.learn_structure(path, "search").network.links
    seconds = race({"lampi": lambda: lampi.learn_structure(path, "search")})["lampi"]
    times, theirs = zip(*(climbed(path, bic) for bic in (False, True)), strict=True)
    gain = held_out(ours) - max(map(held_out, theirs))
    speeds = duration(seconds), duration(min(times)), f"{min(times) / seconds:.1f}x"
    return [name, *speeds, f"{gain:+.3f}", wrong(ours), min(map(wrong, theirs))]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pyagrum.setNumberOfThreads(1)
    cases, names = int(sys.argv[1]) if sys.argv[1:] else 20_000, sys.argv[2:] or NETWORKS.split()
    header = ["network", "lampi", "pyAgrum", "ratio", "held-out log likelihood, less pyAgrum's"]
    with tempfile.TemporaryDirectory() as scratch:
        rows = (row(name, cases, Path(scratch, "cases.csv")) for name in names)
        print_table([*header, "wrong links", "pyAgrum's"], rows)
