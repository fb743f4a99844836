"""A product of functions that are not conditional tables, rewritten as a Bayesian network."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from lampi.errors import InvalidNetwork, TooLarge
from lampi.formats.draft import normalised
from lampi.model.model import MOST_PARENTS, MOST_TABLE_ENTRIES
from lampi.model.table import Floats

Factor = tuple[tuple[int, ...], Floats]
"""Variables, and an array with an axis for each."""


def conditionals(sizes: Sequence[int], factors: Sequence[Factor]) -> Iterator[Factor]:
    """Tables, each for its last variable, whose product is that of the factors, normalised.

    Variables are summed out one by one, and each takes as parents the neighbours that it has then.
    """
    order = _families(sizes, [scope for scope, _ in factors])
    ranks = {family[-1]: rank for rank, family in enumerate(order)}
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def file(scope: tuple[int, ...], logs: Floats) -> None:
        if logs.max() == -np.inf:
            raise InvalidNetwork("its functions give every combination of states the value 0")
        buckets[min((ranks[each] for each in scope), default=-1)].append((scope, logs))

    with np.errstate(divide="ignore"):
        for scope, values in factors:
            normalised(values.reshape(-1))  # refuses entries that are negative or not finite
            file(scope, np.log(values))
    for family, bucket in zip(order, buckets, strict=False):
        logs = np.zeros([sizes[each] for each in family])
        for scope, term in bucket:
            axes = np.argsort([family.index(each) for each in scope])
            logs += term.transpose(axes).reshape([sizes[each] if each in scope else 1 for each in family])
        bucket.clear()
        peaks = np.nan_to_num(logs.max(axis=-1, keepdims=True), neginf=0)
        weights = np.exp(logs - peaks)
        with np.errstate(divide="ignore"):
            file(family[:-1], np.log(weights.sum(axis=-1)) + peaks[..., 0])
        yield family, normalised(weights)


def _families(sizes: Sequence[int], scopes: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    """In the order of elimination, each variable's remaining neighbours and then the variable itself."""
    from lampi.minimum_fill import eliminate  # it loads numba, which no other network file needs

    count = len(sizes)
    scopes = [*scopes, *((variable,) for variable in range(count))]  # a variable may be in no function
    packed = np.cumsum([0, *map(len, scopes)]), np.fromiter(itertools.chain(*scopes), np.int64)
    tables, fixed = np.arange(len(scopes)), np.zeros(count, bool)
    weights, bias, limit = np.ones(count, np.int64), np.ones(count), float(MOST_TABLE_ENTRIES)
    (starts, members), entries = eliminate(
        np.array(sizes, np.int64), packed, tables, fixed, weights, bias, limit
    )
    buckets = [members[start:end].tolist() for start, end in itertools.pairwise(starts)]
    if entries > MOST_TABLE_ENTRIES or any(len(bucket) > MOST_PARENTS + 1 for bucket in buckets):
        raise TooLarge(
            "its functions are not conditional tables, and an equal Bayesian network needs more than "
            f"{MOST_TABLE_ENTRIES:,} table entries"
        )
    return [(*sorted(neighbours), variable) for variable, *neighbours in buckets]
