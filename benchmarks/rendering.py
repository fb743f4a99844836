"""Time a frame of the simulated colon."""

from collections.abc import Iterator

from lampi_colon.simulator.flights import fly_through
from timing import duration, print_table, race

FRAMES = 40


def rows() -> Iterator[list[str]]:
    work = {
        "simulated colon with labels, 320x256": lambda: list(fly_through(1, FRAMES)),
        "simulated colon with labels, 720x576": lambda: list(fly_through(1, FRAMES, size=(720, 576))),
    }
    for name, seconds in race(work, rounds=3).items():
        yield [name, duration(seconds / FRAMES)]


if __name__ == "__main__":
    print_table(["work", "per frame"], rows())
