"""A network as the numbered variables and flat arrays that kernels read."""

import functools
import itertools
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from lampi.inference.arrays import Ints, Scopes
from lampi.model.model import Model
from lampi.model.table import Floats


def ints(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def bounds(lengths: Iterable[int]) -> Ints:
    """Where each of some pieces starts when they lie end to end, and then where the last one ends."""
    return ints(itertools.accumulate(lengths, initial=0))


def pack(lists: Sequence[Sequence[int]]) -> Scopes:
    return bounds(map(len, lists)), ints(itertools.chain.from_iterable(lists))


def unpack(scopes: Scopes) -> list[list[int]]:
    members = scopes[1].tolist()
    return [members[start:end] for start, end in itertools.pairwise(scopes[0].tolist())]


def logarithm(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def flatten(tables: Iterable[Floats]) -> Floats:
    return np.concatenate([table.ravel() for table in tables])


@attrs.frozen(slots=False, eq=False)
class Factors:
    """Of n variables, scope v is the family of v, parents first, and scope n + v is v alone.

    `values` holds the table of each family from `offsets[v]`. `order` has parents before children.
    """

    names: tuple[str, ...]
    sizes: Ints
    scopes: Scopes
    offsets: Ints
    values: Floats
    order: Ints

    @classmethod
    def of(cls, model: Model) -> "Factors":
        """With each shared leaf as its copies."""
        nodes = list(model.split.nodes.values())
        names, families = [node.name for node in nodes], [(*node.parents, node.name) for node in nodes]
        return cls.build(names, families, [node.table for node in nodes], model.split.order)

    @classmethod
    def build(
        cls,
        names: Sequence[str],
        families: Sequence[Sequence[str]],
        tables: Sequence[Floats],
        order: Iterable[str],
    ) -> "Factors":
        number = {name: at for at, name in enumerate(names)}.__getitem__
        scopes = pack([[*map(number, family)] for family in families] + [[at] for at in range(len(names))])
        sizes, offsets = ints(table.shape[-1] for table in tables), bounds(table.size for table in tables)
        return cls(tuple(names), sizes, scopes, offsets, flatten(tables), ints(map(number, order)))

    @functools.cached_property
    def number(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @functools.cached_property
    def logs(self) -> Floats:
        return logarithm(self.values)

    @functools.cached_property
    def ones(self) -> Floats:
        """One for each variable."""
        return np.ones(len(self.sizes))

    def alone(self, variables: Iterable[int]) -> Ints:
        """The scope of each variable by itself."""
        return ints(map(len(self.names).__add__, variables))

    def with_scopes(self, groups: Sequence[Sequence[int]]) -> tuple["Factors", Ints]:
        """A copy that also has these scopes, and their numbers."""
        (starts, members), (more_starts, more) = self.scopes, pack(groups)
        scopes = np.append(starts, more_starts[1:] + starts[-1]), np.append(members, more)
        return attrs.evolve(self, scopes=scopes), np.arange(len(groups)) + len(starts) - 1
