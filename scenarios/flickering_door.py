"""Write two tables of a simulated detector's scores, for docs/tutorial-scores.md.

    python scenarios/flickering_door.py

A door opens and shuts about every ten seconds. The detector flickers, and some of its mistakes last a while.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

FRAMES_PER_SECOND = 10


def recording(name: str, seconds: int, seed: int) -> Iterator[tuple[str, float, str, float]]:
    random, is_open, lasting_error = np.random.default_rng(seed), False, 0.0
    for frame in range(seconds * FRAMES_PER_SECOND):
        is_open ^= random.random() < 0.1 / FRAMES_PER_SECOND
        lasting_error = 0.85 * lasting_error + 0.3 * random.normal()
        log_odds = 3 * ((1 if is_open else -1) + lasting_error + 0.9 * random.normal())
        yield (
            name,
            frame / FRAMES_PER_SECOND,
            "open" if is_open else "shut",
            round(1 / (1 + np.exp(-log_odds)), 3),
        )


def write(path: str, names: list[str], seconds: int, first_seed: int) -> None:
    if Path(path).exists():
        raise SystemExit(f"{path} exists already; move it away first")
    with Path(path).open("x", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["sequence", "time", "Door", "score"])
        for seed, name in enumerate(names, first_seed):
            table.writerows(recording(name, seconds, seed))


if __name__ == "__main__":
    write("labelled.csv", ["mon", "tue", "wed", "thu", "fri"], seconds=120, first_seed=0)
    write("today.csv", ["sat"], seconds=60, first_seed=5)
