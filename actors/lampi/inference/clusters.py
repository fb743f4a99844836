"""Trees of clusters: cliques for any network, or the nodes themselves where there is no loop."""

import math
from collections.abc import Iterator

import attrs
import numpy as np

from lampi.errors import TooLarge
from lampi.inference import elimination, splitting
from lampi.inference.arrays import Flags, Ints, Scopes
from lampi.inference.factors import Factors, ints, pack, unpack
from lampi.minimum_fill import eliminate
from lampi.model.table import Floats

MOST_WORK = 2.0**34
"""Entries of cliques to visit for one case: about two minutes."""
ALTERNATIVES = 'observe more nodes, ask for fewer targets, or estimate by "weighting" or "gibbs" sampling'

_ENTRIES_PER_LINK = 300  # the kernel visits this many in the time that the search spends on one link
_MOST_TRIES = 64
_MOST_SEARCH = 2**28
_HOPELESS = 2**10 * MOST_WORK


@attrs.frozen(eq=False)
class Tree:
    """A forest of clusters, children first. A root's parent is -1."""

    clusters: Scopes
    parents: Ints
    homes: Ints
    """The cluster of each table."""
    work: float
    """The number of entries in all clusters."""
    owners: tuple[int, ...] = ()
    """The variable of each of the last clusters, which are nodes; any before them are cliques."""


def clique_tree(factors: Factors, tables: Ints, fixed: Flags) -> Tree:
    """A junction tree for these scopes, without the fixed variables (Lauritzen and Spiegelhalter).

    It keeps searching for a smaller tree as long as the search costs less than solving the best one so far.
    """
    sizes, scopes = factors.sizes, factors.scopes
    best, least, spent = (sizes, sizes), math.inf, 0
    for weights, bias in _heuristics(factors):
        buckets, work = eliminate(sizes, scopes, tables, fixed, weights, bias, min(least, _HOPELESS))
        if work < least:
            best, least = buckets, work
        spent += _ENTRIES_PER_LINK * len(buckets[1])
        if spent >= min(least, _MOST_SEARCH) or least > _HOPELESS:
            break
    if least > MOST_WORK:
        raise too_much_work(least)
    return Tree(*elimination.join(sizes, scopes, tables, fixed, best), least)


def split_tree(factors: Factors, tables: Ints, inputs: int, tree: Tree, many: bool) -> Tree:
    """A tree that the compiled engine runs faster. With `many` cases a message, even small cliques split."""
    if not many and tree.work < 4 * splitting.LARGE:
        return tree
    forest, smallest = (tree.clusters, tree.parents, tree.homes), 4 if many else splitting.LARGE
    return Tree(*splitting.split(factors.sizes, factors.scopes, tables, inputs, smallest, *forest), tree.work)


def too_much_work(entries: float) -> TooLarge:
    return TooLarge(
        f"exact inference would visit at least {entries:.2g} entries of cliques, "
        f"and the limit is {MOST_WORK:.2g}; {ALTERNATIVES}"
    )


def _heuristics(factors: Factors) -> Iterator[tuple[Ints, Floats]]:
    """Weighted and plain minimum fill, and then both with noise, the same on every run."""
    sizes, even = factors.sizes, factors.ones
    yield sizes, even
    weights = sizes, np.ones_like(sizes)
    yield weights[1], even
    random = np.random.default_rng(0)
    for attempt in range(2, _MOST_TRIES):
        yield weights[attempt % 2], random.uniform(1, 2, len(sizes))


def node_tree(factors: Factors, tables: Ints, fixed: Flags) -> Tree:
    """A cluster for each node, whose messages are λ and π (Kim and Pearl); cliques where there are loops."""
    count, scopes = len(factors.names), unpack(factors.scopes)
    joined = {variable for table in tables[tables >= 2 * count] for variable in _several(scopes[table])}
    neighbours: dict[int, list[int]] = {variable: [] for variable in tables[tables < count].tolist()}
    for variable, others in neighbours.items():
        for parent in scopes[variable][:-1]:
            others.append(parent)
            neighbours[parent].append(variable)

    above: dict[int, int] = {}
    nodes: list[int] = []
    for root in factors.order.tolist():
        if root in neighbours and root not in above:
            above[root], part = -1, [root]
            for variable in part:
                fresh = [other for other in neighbours[variable] if other not in above]
                above.update(dict.fromkeys(fresh, variable))
                part += fresh
            if sum(len(neighbours[each]) for each in part) < 2 * len(part) and joined.isdisjoint(part):
                nodes += reversed(part)

    owners, single = [scopes[table][-1] for table in tables.tolist()], set(nodes)
    looped = np.array([owner not in single for owner in owners], dtype=bool)
    cliques = clique_tree(factors, tables[looped], fixed)
    number = {variable: at for at, variable in enumerate(nodes, len(cliques.parents))}
    homes = ints(number.get(owner, -1) for owner in owners)
    homes[looped] = cliques.homes
    return Tree(
        pack(unpack(cliques.clusters) + [scopes[variable] for variable in nodes]),
        np.append(cliques.parents, ints(number.get(above[variable], -1) for variable in nodes)),
        homes,
        cliques.work + float(np.diff(factors.offsets)[nodes].sum()),
        tuple(nodes),
    )


def _several(scope: list[int]) -> list[int]:
    return scope if len(scope) > 1 else []
