"""The waits of a fresh install: each command with nothing compiled, after those before it, and once more.

Give the names of some commands to time only those.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lampi
from timing import duration, print_table

COMMANDS = {
    "run": "run colonoscopy --end 1",
    "query": "query net.toml N0=yes --target N29",
    "learn": "learn colonoscopy -o learned.toml",
    "learn-cases": "learn net.toml --cases gaps.csv -o filled.toml",
    "tracking": "run tracking --end 1",
    "search": "learn --cases cases.csv --structure search -o found.toml",
}


def write_inputs(folder: Path) -> None:
    """A network of 30 nodes with loops, its cases, and the same with a tenth of the cells missing."""
    random, nodes = np.random.default_rng(0), []
    for at in range(30):
        parents = [f"N{parent}" for parent in random.permutation(at)[:2]]
        table = random.dirichlet([1, 1], [2] * len(parents))
        nodes.append(lampi.Node(f"N{at}", ["yes", "no"], parents, table))
    network = lampi.Network(nodes)
    network.save(folder / "net.toml")
    cases = network.sample(2000).to_pandas()
    cases.to_csv(folder / "cases.csv", index=False)
    cases.mask(random.random(cases.shape) < 0.1).to_csv(folder / "gaps.csv", index=False)


def wait(command: str, folder: Path, cache: str) -> str:
    """No call finds measurements that an earlier one has kept."""
    caches = {"NUMBA_CACHE_DIR": str(folder / cache), "LAMPI_CACHE": tempfile.mkdtemp(dir=folder)}
    arguments, began = [sys.executable, "-m", "lampi", *command.split()], time.perf_counter()
    subprocess.run(arguments, cwd=folder, env=os.environ | caches, check=True, capture_output=True)
    return duration(time.perf_counter() - began)


def rows(names: list[str], folder: Path) -> Iterator[list[str]]:
    for name in names:
        command = COMMANDS[name]
        yield [f"`lampi {command}`", *(wait(command, folder, cache) for cache in (name, "all", "all"))]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        header = ["command", "nothing compiled", "after those above", "again"]
        print_table(header, rows(sys.argv[1:] or list(COMMANDS), Path(scratch)))
