"""Bin edges learned from measurements."""

import functools
import itertools
import math
from collections.abc import Collection, Mapping

import numpy as np

from lampi.model.bins import Bins
from lampi.model.graph import above
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

BINS = 5
"""The number of bins that a measurement gets by default."""
_MOST_TRIAL_EDGES = 4096
_THINNEST = 0.2  # the smallest bin, as a fraction of an equal share of the cases


def with_learned_bins(
    model: Model, cases: Cases, tables: Collection[str], again: bool, same_bins: Mapping[str, tuple[str, ...]]
) -> Model:
    """Give edges to the nodes that lack them and, if `again`, to all whose `tables` are being learned."""
    nodes = dict(model.nodes)
    for group in dict.fromkeys(same_bins.get(name, (name,)) for name in nodes):
        node, taught = nodes[group[0]], [name for name in group if name in tables]
        if node.bins is None or not (isinstance(node.bins, int) or (again and len(taught) == len(group))):
            continue
        count = node.bins if isinstance(node.bins, int) else len(node.bins)
        if edges := _pooled_edges(model, cases, [name for name in taught if name in cases.numbers], count):
            nodes |= {name: with_bins(nodes[name], Bins(edges)) for name in group}
    return model.replace(nodes=nodes)


def with_bins(node: Node, bins: Bins | int) -> Node:
    """Give a node other bins. Its states keep their names only if the user chose them."""
    return node.replace(bins=bins, states=() if node.is_named_by_bins else node.states)


def rounded(values: Floats) -> Floats:
    """Drop the last digits, so that 0.1 + 0.2 and 0.3 are one value."""
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(mantissas.round(10), exponents))


def _pooled_edges(model: Model, cases: Cases, names: list[str], count: int) -> list[float]:
    """Learn one set of edges for these nodes, each guided by its nearest labelled ancestor."""
    values, times, classes, groups, first_class = [], [], [], [], 0
    for name in names:
        guide = next((each for each in above(model, name) if (cases.code(each) >= 0).any()), None)
        size = len(model.nodes[guide].states) if guide else 1
        codes = cases.code(guide).astype(int) if guide else np.zeros(cases.count, int)
        usable = np.isfinite(cases.numbers[name])
        values.append(cases.numbers[name][usable])
        times.append(cases.times[usable])
        classes.append(first_class + 1 + codes[usable])  # each group's first class is "unlabelled"
        groups.append(slice(first_class + 1, first_class + 1 + size))
        first_class += size + 1
    if not sum(map(len, values)):
        return []
    return learned_edges(
        np.concatenate(values), np.concatenate(times), count, np.concatenate(classes), groups
    )


def learned_edges(
    values: Floats, times: Floats, count: int, classes: Ints, groups: list[slice]
) -> list[float]:
    """Cut where the classes separate best while that is beyond chance, and then halve the fullest bin.

    Each value counts `times`. A slice of `groups` has the classes of one parent; a shared leaf has several.
    """
    distinct, position = np.unique(rounded(values), return_inverse=True)
    step = math.ceil(len(distinct) / _MOST_TRIAL_EDGES)
    tallies = np.zeros((groups[-1].stop, math.ceil(len(distinct) / step) + 1))
    np.add.at(tallies.reshape(-1), classes * tallies.shape[1] + position // step + 1, times)
    before, least = tallies.cumsum(axis=1), _THINNEST * times.sum() / count
    best_cut = functools.cache(functools.partial(_best_cut, before, groups, least))
    cuts = [0, before.shape[1] - 1]
    while len(cuts) <= count and len(cuts) < before.shape[1]:
        spans = [(low, high) for low, high in itertools.pairwise(cuts) if high - low > 1]
        cuts = sorted([*cuts, max(best_cut(*span) for span in spans)[-1]])
    inner = [_between(distinct[cut * step - 1], distinct[cut * step]) for cut in cuts[1:-1]]
    low, high = float(distinct[0]), float(distinct[-1])
    margin = max((high - low) / 100, abs(high) * 1e-9) if high > low else max(abs(low), 1.0)
    edges = [_between(low - margin, low), *inner, _between(high, high + margin)]
    while len(edges) <= count:  # fewer distinct values than bins
        widest = int(np.diff(edges).argmax())
        edges.insert(widest + 1, (edges[widest] + edges[widest + 1]) / 2)
    return edges


def _best_cut(
    before: Floats, groups: list[slice], least: float, low: int, high: int
) -> tuple[bool, float, int]:
    """Return whether the cut separates the classes, its gain or else its cases, and its place.

    `before` has a row for each class, with its cases before each place.
    """
    whole = before[:, high, None] - before[:, low, None]
    left = before[:, low + 1 : high] - before[:, low, None]
    sizes, cases = left.sum(axis=0), whole.sum()
    gain = sum(_fit(left[g]) + _fit(whole[g] - left[g]) - _fit(whole[g]) for g in groups)
    gain = np.where(np.minimum(sizes, cases - sizes) >= least, gain, 0)
    freedom = sum(np.count_nonzero(whole[group]) - 1 for group in groups)
    if gain.max() > (1 + max(freedom, 0) / 2) * math.log(max(cases, 2)):  # the cost of describing the cut
        return True, float(gain.max()), low + 1 + int(gain.argmax())
    return False, float(cases), low + 1 + int(np.abs(sizes - cases / 2).argmin())


def _fit(counts: Floats) -> Floats:
    """The log likelihood of each column of counts under its own proportions."""
    shares = counts / np.maximum(counts.sum(axis=0), 1e-300)
    return np.asarray((counts * np.log(np.where(counts > 0, shares, 1))).sum(axis=0))


def _between(low: float, high: float) -> float:
    """A short number near the middle of the gap, so that the network file stays readable."""
    middle = low / 2 + high / 2
    shortened = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(
        (edge for edge in shortened if low < edge and abs(edge - middle) <= (high - low) / 4), float(high)
    )
