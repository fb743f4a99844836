"""Traces: what recording costs, and how quickly a 100,000-frame trace answers.

python benchmarks/traces.py            about a minute, and 1 GB of scratch space
python benchmarks/traces.py report     the reports of two runs of an hour; about ten minutes, and 1 GB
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

import attrs
import cv2
import numpy as np

import lampi
from lampi_colon.simulator.flights import fly_through
from lampi_tracking.crowd import crowd
from timing import duration, print_table, race

FRAMES = 400
LONG = 100_000
HOUR = 108_000
LAMPI = [sys.executable, "-m", "lampi"]
ANSWERS = {b"\x1b[c": b"\x1b[?62c", b"\x1b[5n": b"\x1b[0n"}  # of a terminal without graphics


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
            shown += (fresh := os.read(ours, 2**16))
            for question in (question for question in ANSWERS if question in fresh):
                os.write(ours, ANSWERS[question])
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


def record_crowd(path, count=HOUR, seed=0):
    """The simulated crowd. Every frame has the first one's picture, since drawing them is slow."""
    picture = cv2.resize(next(crowd()).image, (320, 180))
    frames = (attrs.evolve(it, image=picture, has_picture=True) for it in crowd(seed, count, pictures=False))
    lampi.scenario("tracking").run(frames, trace=path).finish()


def record_door(path):
    """A door that changes about once a second, and a sensor that is wrong in a tenth of the frames."""
    nodes = [
        lampi.Node("Door", ["open", "shut"], table=[0.5, 0.5], link=lampi.Link(persistence=1, renewal=0)),
        lampi.Node("Sensor", ["open", "shut"], "Door", [[0.9, 0.1], [0.1, 0.9]]),
    ]
    rules = [lampi.Rule("P(Door=open) > 0.5", "open", "alert", after=0.1), lampi.Rule([], "shut")]
    changes, errors = np.random.default_rng(0).random((2, HOUR)) < [[1 / 30], [0.1]]
    picture = cv2.resize(next(fly_through(frames=1)).image, (320, 256))
    with lampi.Scenario(lampi.Network(nodes, rules=rules)).start(trace=path) as live:
        for at, state in enumerate((changes.cumsum() + errors) % 2):
            live.step(picture, time=at / 30, evidence={"Sensor": nodes[1].states[state]})


def reports(folder):
    for name, record in (("a door", record_door), ("`tracking`, 8 walkers", record_crowd)):
        record(path := folder / f"{record.__name__}.db")
        for part, options in (("the hour", []), ("one minute", ["--start", "30:00", "--end", "31:00"])):
            page, start = folder / "report.html", time.perf_counter()
            subprocess.run([*LAMPI, "trace", "export", path, "-o", page, *options], check=True)
            yield name, part, duration(time.perf_counter() - start), f"{page.stat().st_size / 1e6:.2f} MB"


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
        if sys.argv[1:] == ["report"]:
            print_table([f"report of {HOUR:,} frames", "of", "time", "size"], reports(Path(scratch)))
        else:
            main(Path(scratch, "run.db"))
