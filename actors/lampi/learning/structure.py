"""Joining nodes: as a Chow-Liu tree, a tree-augmented classifier, a Rebane-Pearl polytree, or by search."""

import itertools
from collections.abc import Callable, Iterable

import attrs
import numpy as np

from lampi.errors import InputError, TooLarge, unknown
from lampi.learning.binning import with_learned_bins
from lampi.learning.link_rules import LinkRules
from lampi.learning.progress import tracked
from lampi.learning.searched import searched
from lampi.model.editing import with_parents
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases

Parents = dict[str, list[str]]

SEARCH = "search"
MOST_STATES_IN_ALL = 8192
_CHANCE = 0.001
_WORDS_AT_ONCE = 32


class Pairs:
    """The table of counts of every pair of columns, from a row of bits for each state."""

    def __init__(self, model: Model, cases: Cases) -> None:
        self.names = list(model.nodes)
        self.sizes = np.array([len(node.states) for node in model.nodes.values()])
        self.starts = self.sizes.cumsum() - self.sizes
        width = int(self.sizes.sum())
        if width > MOST_STATES_IN_ALL:
            raise TooLarge(f"the columns have {width:,} states in all; the limit is {MOST_STATES_IN_ALL:,}")
        marks = np.zeros((width, -(-cases.count // 64)), np.uint64)
        states = (
            (name, state)
            for name, size in zip(self.names, self.sizes.tolist(), strict=True)
            for state in range(size)
        )
        for row, (name, state) in zip(marks, states, strict=True):
            bits = np.packbits(cases.code(name) == state)
            row.view(np.uint8)[: len(bits)] = bits
        self.counts = np.zeros((width, width))
        if cases.weights is not None:
            for first in tracked(range(0, marks.shape[1], _WORDS_AT_ONCE), "Counting pairs"):
                weights = cases.weights[64 * first :][: 64 * _WORDS_AT_ONCE]
                words = marks[:, first : first + _WORDS_AT_ONCE].view(np.uint8)
                bits = np.unpackbits(words, axis=1, count=len(weights))
                self.counts += (bits * weights) @ bits.T
            return
        for at in tracked(range(width), "Counting pairs"):
            self.counts[at, at:] = self.counts[at:, at] = np.bitwise_count(marks[at] & marks[at:]).sum(axis=1)

    def information(self) -> Floats:
        """For each pair, the mutual information times the number of cases that have both."""

        def entropy(counts: Floats) -> Floats:
            return np.asarray(counts * np.log(np.where(counts > 0, counts, 1)))

        def by_column(cells: Floats, axis: int) -> Floats:
            return np.add.reduceat(cells, self.starts, axis)

        margins = by_column(self.counts, 1)
        one_side = by_column(entropy(margins), 0)
        both = by_column(by_column(entropy(self.counts), 0), 1)
        return both - one_side - one_side.T + entropy(by_column(margins, 0))

    def beyond_chance(self) -> np.typing.NDArray[np.bool_]:
        """The pairs that a G test finds dependent."""
        from scipy.special import chdtrc

        freedom = np.maximum(np.add.reduceat(self.counts.diagonal() > 0, self.starts, dtype=int) - 1, 1)
        return np.asarray(chdtrc(np.outer(freedom, freedom), 2 * self.information().clip(min=0)) < _CHANCE)


def _spanning_tree(weights: Floats, root: int) -> list[tuple[int, int]]:
    """The heaviest tree, as (parent, child) from the root outwards (Prim's algorithm)."""
    best, nearest = weights[root].copy(), np.full(len(weights), root)
    outside, links = np.arange(len(weights)) != root, []
    while outside.any():
        child = int(np.where(outside, best, -np.inf).argmax())
        links.append((int(nearest[child]), child))
        outside[child] = False
        nearest[weights[child] > best] = child
        best = np.maximum(best, weights[child])
    return links


def _parents(names: list[str], links: Iterable[tuple[int, int]]) -> Parents:
    parents: Parents = {name: [] for name in names}
    for parent, child in links:
        parents[names[child]].append(names[parent])
    return parents


def chow_liu(model: Model, cases: Cases, root: str) -> Parents:
    """The tree under which the cases are most probable."""
    pairs = Pairs(model, cases)
    return _parents(pairs.names, _spanning_tree(pairs.information(), pairs.names.index(root)))


def naive(model: Model, cases: Cases, root: str) -> Parents:
    return {name: [] if name == root else [root] for name in model.nodes}


def tree_augmented(model: Model, cases: Cases, root: str) -> Parents:
    """`root` is a parent of every other node, and those form the best tree given it."""
    if len(model.nodes) < 2:
        return {root: []}
    others = Model(node for name, node in model.nodes.items() if name != root)
    classes = (cases.rows(cases.code(root) == state) for state in range(len(model.nodes[root].states)))
    weights = np.sum([Pairs(others, cases).information() for cases in classes], axis=0)
    tree = _parents(list(others.nodes), _spanning_tree(weights, 0))
    return {root: []} | {name: [root, *parents] for name, parents in tree.items()}


def polytree(model: Model, cases: Cases, root: str) -> Parents:
    """The Chow-Liu tree, with links turned toward a node wherever two of its neighbours are independent.

    Links that this leaves open lead away from those meetings, and otherwise away from `root`. Links that
    are no more than chance are dropped.
    """
    pairs = Pairs(model, cases)
    information, dependent = pairs.information(), pairs.beyond_chance()
    tree = _spanning_tree(information, pairs.names.index(root))
    neighbours: list[list[int]] = [[] for _ in pairs.names]
    for one, other in tree:
        if dependent[one, other]:
            neighbours[one].append(other)
            neighbours[other].append(one)
    meetings = [
        (evidence, one, middle, other)
        for middle, around in enumerate(neighbours)
        for one, other in itertools.combinations(around, 2)
        if not dependent[one, other]
        and (evidence := _dependence_given(model, cases, *(pairs.names[at] for at in (one, other, middle))))
    ]
    directed: dict[frozenset[int], tuple[int, int]] = {}
    for _, one, middle, other in sorted(meetings, reverse=True):
        for parent in (one, other):
            directed.setdefault(frozenset((parent, middle)), (parent, middle))
    reached = [child for _, child in directed.values()]
    waiting = [*reversed([pairs.names.index(root), *(child for _, child in tree)]), *reached]
    while waiting:
        parent = waiting.pop()
        for child in neighbours[parent]:
            if frozenset((parent, child)) not in directed:
                directed[frozenset((parent, child))] = parent, child
                waiting.append(child)
    return _parents(pairs.names, directed.values())


def _dependence_given(model: Model, cases: Cases, one: str, other: str, given: str) -> float:
    """The information between two columns given a third, or 0 if it is no more than chance.

    Two ends of a weak chain can look independent too, but they do not become dependent given its middle.
    """
    from scipy.special import chdtrc

    pair, cases = Model(model.nodes[name] for name in (one, other)), cases.columns((one, other, given))
    states = range(len(model.nodes[given].states))
    tables = [Pairs(pair, cases.rows(cases.code(given) == state)) for state in states]
    information = max(sum(float(table.information()[0, 1]) for table in tables), 0)
    freedom = len(states) * max(np.prod(tables[0].sizes - 1), 1)
    return information if chdtrc(freedom, 2 * information) < _CHANCE else 0.0


METHODS: dict[str, Callable[[Model, Cases, str], Parents]] = {
    "chow-liu": chow_liu,
    "tan": tree_augmented,
    "polytree": polytree,
    "naive": naive,
}


def unlinked(model: Model) -> Model:
    """The same nodes with no parents and no tables."""
    bare = {"parents": (), "table": None, "shared": False, "link": None}
    linked = (
        node for node in model.nodes.values() if node.parents or node.link or not node.tables[0].is_blank
    )
    return model.with_nodes([node.replace(**bare) for node in linked])


@attrs.frozen
class Joiner:
    """A way to join the nodes of an unlinked network. The rules and restarts are those of a search."""

    method: str
    root: str | None
    rules: LinkRules
    restarts: int | None

    def __attrs_post_init__(self) -> None:
        if self.method not in (*METHODS, SEARCH):
            raise unknown("structure", self.method, (*METHODS, SEARCH))
        if self.method != SEARCH and self.rules != LinkRules():
            raise InputError(
                'required and forbidden links, tiers and max_parents need the structure "search"'
            )

    def binned(self, model: Model, cases: Cases, rebin: bool) -> tuple[Model, Cases]:
        """Learn the bins that are lacking. The root guides them, but a search has none unless it is named."""
        root = model.nodes[self.root or model.subject].name
        if cases.numbers:
            guided = self.root or self.method != SEARCH
            star = with_parents(model, naive(model, cases, root)) if guided else model
            model = unlinked(with_learned_bins(star, cases, model.nodes, rebin, {}))
            cases = cases.binned(model.nodes)
        for name in model.nodes:
            if cases.code(name).max(initial=-1) < 0:
                raise InputError(
                    f"structure is learned from observed states, but no case has one for {name!r}"
                )
        return model, cases

    def joined(self, model: Model, cases: Cases, seed: int) -> Model:
        """The network with its links, but no counts yet."""
        root = self.root or model.subject
        if self.method == SEARCH:
            found = searched(model, cases, self.rules, seed, self.restarts).items()
            nodes = [model.nodes[name].replace(parents=own, table=table) for name, (own, table) in found]
            joined = model.with_nodes(nodes)
        else:
            joined = with_parents(model, METHODS[self.method](model, cases, root))
        return joined if root == joined.subject else joined.replace(subject=root)
