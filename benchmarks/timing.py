"""Timing that survives a noisy machine: rivals take turns, and the median turn counts."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping


def race(rivals: Mapping[str, Callable[[], object]], rounds: int = 5, turn: float = 0.05) -> dict[str, float]:
    """Median seconds per call, after one call to warm up. A turn repeats the call for `turn` seconds."""
    for call in rivals.values():
        call()
    turns: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, call in rivals.items():
            calls, start = 0, time.perf_counter()
            while not calls or time.perf_counter() - start < turn:
                call()
                calls += 1
            turns[name].append((time.perf_counter() - start) / calls)
    return {name: statistics.median(seconds) for name, seconds in turns.items()}


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    """A Markdown table, printed a row at a time as the rows are measured."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
