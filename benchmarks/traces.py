"""Traces: what recording costs, and how quickly a 100,000-frame trace answers.

python benchmarks/traces.py            about a minute, and 1 GB of scratch space
"""

import itertools
import os
import pty
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing
from pathlib import Path

import cv2

import lampi
from lampi_colon.simulator.flights import fly_through
from timing import duration, print_table, race

FRAMES = 400
LONG = 100_000
LAMPI = [sys.executable, "-m", "lampi"]


def recording(name, images, path):
    scenario = lampi.scenario(name)
    seconds = race(
        {
            "off": lambda: scenario.run(images).finish(),
            "on": lambda: scenario.run(images, trace=path, overwrite=True).finish(),
        },
        rounds=5,
    )
    added, size = seconds["on"] / seconds["off"] - 1, path.stat().st_size / FRAMES / 1000
    return (
        f"`{name}`",
        *(duration(each / FRAMES) for each in seconds.values()),
        f"{added:.0%}",
        f"{size:.1f} kB",
    )


def lengthen(path):
    """Repeat a real run's rows until there are LONG frames."""
    with closing(sqlite3.connect(path)) as database, database:
        for start, table in itertools.product(range(FRAMES, LONG, FRAMES), ("frames", "details", "events")):
            _, *columns = (row[1] for row in database.execute(f"PRAGMA table_info({table})"))
            copy = f"INSERT INTO {table} SELECT frame + ?, {', '.join(columns)} FROM {table} WHERE frame < ?"
            database.execute(copy, (start, FRAMES))


def in_terminal(arguments, until):
    """Seconds from starting the process, in a 120x40 terminal, until it has shown this text."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    start, shown = time.perf_counter(), b""
    with subprocess.Popen(
        [*LAMPI, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        while until.encode() not in shown:
            shown += os.read(ours, 2**16)
        seconds = time.perf_counter() - start
        process.kill()
    os.close(ours)
    return seconds


def answers(path):
    frames = random.Random(0).sample(range(1, LONG), 5)
    for name, command, options, until in (
        ("`lampi trace why`", ["trace", "why"], [], "Rule"),
        ("`lampi trace why --changed`", ["trace", "why"], ["--changed"], "Rule"),
        ("`lampi trace what-if`", ["trace", "what-if"], [], "Missing findings"),
        ("`lampi trace numbers`", ["trace", "numbers"], [], "smallest change"),
        ("`lampi inspect`, to its first full screen", ["inspect"], [], "▲"),
    ):
        times = [in_terminal([*command, path, "--frame", frame, *options], until) for frame in frames]
        yield name, duration(statistics.median(times)), duration(max(times))
    times = [in_terminal(["trace", "show", path], "Next") for _ in range(3)]
    yield "`lampi trace show`", duration(statistics.median(times)), duration(max(times))


def main(path):
    images = [cv2.resize(frame.image, (720, 576)) for frame in fly_through(seed=2000, frames=FRAMES)]
    print_table(
        ["720x576, decoded", "per frame, no trace", "with a trace", "added", "stored per frame"],
        (recording(name, images, path) for name in ("colonoscopy-1994", "colonoscopy")),
    )
    lengthen(path)
    print_table(
        [f"{LONG:,} frames of `colonoscopy`, process start included", "median", "slowest"], answers(path)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "run.db"))
