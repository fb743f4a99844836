"""How sure each link is, by the bootstrap."""

import collections
import numbers
from collections.abc import Callable, Iterable

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.learning.progress import tracked
from lampi.model.editing import Arc
from lampi.tables.cases import Cases


@attrs.frozen
class Strength:
    """The share of resamples that join two nodes, and the share of those in which the link leads this way."""

    joined: float
    this_way: float


def strengths(
    find: Callable[[Cases, int], Iterable[Arc]], cases: Cases, own: Iterable[Arc], resamples: int, seed: int
) -> dict[Arc, Strength]:
    """The network's `own` links, and all others that some resample has, strongest first.

    `find` gives the links for some cases and a seed.
    """
    if not (isinstance(resamples, numbers.Integral) and resamples >= 0):
        raise InputError(f"bootstrap must be a whole number of resamples, at least 0, got {resamples!r}")
    random, times = np.random.default_rng(seed), collections.Counter[Arc]()
    for _ in tracked(range(resamples), "Resampling the cases"):
        times.update(find(_resampled(cases, random), int(random.integers(2**32))))
    found: dict[Arc, Strength] = {}
    for link in [*own, *(link for link, _ in times.most_common())] if resamples else ():
        if link[::-1] not in found:
            either = times[link] + times[link[::-1]]
            found[link] = Strength(either / resamples, times[link] / max(either, 1))
    return dict(sorted(found.items(), key=lambda item: -item[1].joined))


def _resampled(cases: Cases, random: np.random.Generator) -> Cases:
    if cases.weights is None:
        return cases.rows(random.integers(cases.count, size=cases.count))
    total = cases.weights.sum()
    drawn = random.multinomial(max(round(total), 1), cases.weights / total)
    return attrs.evolve(cases, weights=drawn.astype(float)).rows(drawn > 0)
