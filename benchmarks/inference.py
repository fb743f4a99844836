"""Trees, tables of cases, sampling, the stream of frames and a cold start, beside pyAgrum."""

import functools
import subprocess
import sys
from collections.abc import Callable, Iterator

import anyio
import numpy as np
import pandas
import pyagrum

import lampi
from inference_cases import (
    ask_lampi,
    fastest_peer,
    leaves,
    lumen_tree,
    public_networks,
    questions,
    random_tree,
    twin,
    with_random_tables,
)
from lampi.inference.evidence import read_findings
from lampi.loops.nursery import open_nursery
from lampi.tasks.frames import FrameStream
from timing import duration, print_table, race

CASES = 100_000
FRAMES = 500


def compared(
    work: str, ours: Callable[[], object], peer: Callable[[], object], ours_by: float = 1, peer_by: float = 1
) -> list[str]:
    """A row, with each side's time multiplied to make it the time of the work that is named."""
    seconds = race({"lampi": ours, "peer": peer}, rounds=7)
    own, other = seconds["lampi"] * ours_by, seconds["peer"] * peer_by
    return [work, duration(own), duration(other), f"{other / own:,.0f}x"]


def alone(work: str, ours: Callable[[], object], by: float = 1) -> list[str]:
    return [work, duration(race({"lampi": ours})["lampi"] * by), "", ""]


def lumen_rows() -> Iterator[list[str]]:
    """pyAgrum takes a table one case at a time, so its time is that of 100 cases, multiplied."""
    network = lumen_tree()
    asked = questions(network, [leaves(network)] * 100)
    peer, targets = fastest_peer(twin(network), asked), asked[0][1]
    yield compared("lumen tree, one case", lambda: ask_lampi(network, asked), peer, 0.01, 0.01)
    sample, random = network.sample(CASES), np.random.default_rng(0)
    columns = {name: sample[name] for name in leaves(network)}
    gapped = {name: np.where(random.random(CASES) < 0.1, None, column) for name, column in columns.items()}
    for label, cases, engine in [
        ("arrays of names", columns, "compiled"),
        ("a pandas frame", pandas.DataFrame(columns), "compiled"),
        ("lists of names", {name: list(column) for name, column in columns.items()}, "compiled"),
        ("a tenth of the cells missing", gapped, "compiled"),
        ("actor engine", columns, "actors"),
    ]:
        batch = functools.partial(network.query_batch, cases, targets, engine)
        yield compared(f"lumen tree, {CASES:,} cases, {label}", batch, peer, peer_by=CASES / 100)


def tree_rows() -> Iterator[list[str]]:
    for count in (100, 1000, 10_000, 100_000):
        network = random_tree(count)
        asked = questions(network, [leaves(network)] * 2)
        work, ours = f"random tree of {count:,} nodes", functools.partial(ask_lampi, network, asked)
        yield (
            alone(work, ours, 0.5)
            if count > 1000
            else compared(work, ours, fastest_peer(twin(network), asked), 0.5, 0.5)
        )


def frame_rows() -> Iterator[list[str]]:
    shape = {"Root": (2, None)} | {f"Part{at}": (2, "Root") for at in range(5)}
    root, *others = with_random_tables(
        shape | {f"Leaf{at}": (8, f"Part{at % 5}") for at in range(24)}
    ).nodes.values()
    network = lampi.Network([root.replace(link=lampi.Link(persistence=1)), *others])
    findings = read_findings(network.model, questions(network, [leaves(network)])[0][0])

    async def frames(in_flight: int) -> None:
        async with open_nursery() as nursery:
            stream = FrameStream(network.model, nursery, in_flight)
            for _ in range(FRAMES // in_flight):
                for frame in [stream.start([findings], 0.04) for _ in range(in_flight)]:
                    await stream.finish(frame)

    for in_flight in (1, 4):
        run = functools.partial(anyio.run, frames, in_flight, backend="trio")
        yield alone(f"a frame through 30 node tasks, {in_flight} in flight", run, 1 / FRAMES)


def alarm_rows() -> Iterator[list[str]]:
    network = lampi.load(public_networks()["alarm"])
    peer = twin(network)
    yield compared(
        f"sampling {CASES:,} cases of alarm",
        lambda: network.sample(CASES),
        lambda: pyagrum.BNDatabaseGenerator(peer).drawSamples(CASES),
    )
    command = [sys.executable, "-m", "lampi", "query", public_networks()["alarm"], "HR=HIGH"]
    yield alone(
        "a cold `lampi query` on alarm", lambda: subprocess.run(command, check=True, capture_output=True)
    )


if __name__ == "__main__":
    parts = (lumen_rows, tree_rows, frame_rows, alarm_rows)
    print_table(["work", "lampi", "pyAgrum", "ratio"], (row for part in parts for row in part()))
