"""A search among all acyclic graphs for the one with the best score.

Hill climbing by single links gets stuck, because a link that first pointed the wrong way attracts others
that make up for it. So this search also slides nodes through the order of the graph, as the sparsest
permutation algorithms do. A link that is turned on the way gives both its ends the parents of either, which
loses nothing, and each end then drops those that it does not need.
"""

import functools
import random
from collections.abc import Sequence

import numpy as np

from lampi.learning.family_scores import HOPELESS, TIE, FamilyScores, members
from lampi.learning.progress import tracked

Graph = list[int]
"""The parents of each node, as bits."""

_PATIENCE = 2  # rounds of slides that gain nothing
_TIES_TAKEN = 0.7  # wandering among equally good graphs opens new slides
_MOST_ROUNDS = 200
_MOST_RESTARTS = 8
_LITTLE_WORK = 3_000_000  # a few milliseconds


class Search:
    """`allowed` and `required` give the parents that each node may and must have, and `most` how many."""

    def __init__(self, scores: FamilyScores, allowed: Graph, required: Graph, most: int, seed: int) -> None:
        self._scores, self._allowed, self._required, self._most = scores, allowed, required, most
        self._random = random.Random(seed)
        self._offers: dict[tuple[int, int], list[tuple[float, int, int]]] = {}
        self._pruned = functools.cache(self._prune)
        self._turned = functools.cache(self._turn)
        self._known: dict[tuple[int, int], float] = {}
        self._parents: Graph = []

    def run(self, restarts: int | None) -> Graph:
        """The best of several climbs. By default they go on for as long as little has been counted."""
        found = [self.climb(self._required)]
        while len(found) < (restarts or _MOST_RESTARTS) and (restarts or self._scores.work < _LITTLE_WORK):
            found.append(self.climb(self._required, shuffled=True))
        return max(found, key=self._score)

    def climb(self, start: Graph, shuffled: bool = False) -> Graph:
        """If `shuffled`, the first links follow a random order of the nodes."""
        self._parents = [self._pruned(*family) for family in enumerate(start)]
        if shuffled:
            self._grow(self._some_order())
        thorough = False  # patience is wasted on a graph that is still growing
        for _ in tracked(iter(range(_MOST_ROUNDS)), "Searching for links"):
            if not self._grow():
                if thorough:
                    break
                thorough = True
            idle = 0
            while idle < (_PATIENCE if thorough else 1):
                idle = 0 if self._slide_all() > 10 * TIE else idle + 1
        return self._parents

    def _score(self, graph: Graph) -> int:
        """In units of a tie, and without families that were required despite their size."""
        scores = map(self._known.__getitem__, enumerate(graph))
        return round(sum(score for score in scores if score != HOPELESS) / TIE)

    def _prune(self, child: int, parents: int) -> int:
        best, score = self._scores.best_subset(child, parents, self._required[child], self._most)
        self._known[child, best] = score
        return best

    def _find_offers(self) -> list[tuple[float, int, int]]:
        """Each further parent that would raise a node's score, as (gain, parent, child)."""
        families = [(child, own) for child, own in enumerate(self._parents) if own.bit_count() < self._most]
        new = [
            (c, own, members(self._allowed[c] & ~own)) for c, own in families if (c, own) not in self._offers
        ]
        for (child, own, others), gains in zip(new, self._scores.gains(new), strict=True):
            good = np.flatnonzero(gains > 10 * TIE).tolist()
            self._offers[child, own] = [(gains.item(at), others[at], child) for at in good]
        return [offer for family in families for offer in self._offers[family]]

    def _grow(self, order: Sequence[int] = ()) -> bool:
        """Give each node at most one more parent, taking the best offers first."""
        grown, place = set(), {node: at for at, node in enumerate(order)}
        for _, parent, child in sorted(self._find_offers(), reverse=True):
            fits = place[parent] < place[child] if order else True
            if fits and child not in grown and not self._at_or_above(parent) >> child & 1:
                self._parents[child] = self._pruned(child, self._parents[child] | 1 << parent)
                grown.add(child)
        return bool(grown)

    def _at_or_above(self, node: int) -> int:
        found = fresh = 1 << node
        while fresh:
            before = found
            for each in members(fresh):
                found |= self._parents[each]
            fresh = found & ~before
        return found

    def _slide_all(self) -> float:
        order = self._some_order()
        ways = [(node, self._random.random() < 0.5) for node in order]
        return sum(self._slide(order, node, way) for node, up in ways for way in (up, not up))

    def _some_order(self) -> list[int]:
        """A random order with each node soon after its parents."""
        waiting = self._random.sample(range(len(self._parents)), len(self._parents))
        order, placed = [], 0
        while waiting:
            if unplaced := self._parents[waiting[-1]] & ~placed:
                waiting.append(self._random.choice(members(unplaced)))
            elif not placed >> (node := waiting.pop()) & 1:
                order.append(node)
                placed |= 1 << node
        return order

    def _slide(self, order: list[int], node: int, up: bool) -> float:
        """Move a node past its parents or children, until a turn lowers the score. Give the gain."""
        parents, at = self._parents.copy(), order.index(node)
        total, best, best_place = 0.0, 0.0, at
        for place in range(at - 1, -1, -1) if up else range(at + 1, len(order)):
            parent, child = (order[place], node) if up else (node, order[place])
            if parents[child] >> parent & 1:
                gain, parents[parent], parents[child] = self._turned(
                    parent, child, parents[parent], parents[child]
                )
                total += gain
                if total > best + TIE or (abs(total - best) < 1e-6 and self._random.random() < _TIES_TAKEN):
                    best, best_place, self._parents = total, place, parents.copy()
                if gain < -TIE:
                    break
        order.insert(best_place, order.pop(at))
        return best

    def _turn(self, parent: int, child: int, theirs: int, own: int) -> tuple[float, int, int]:
        """Reverse a link whose ends have these parents. Return the gain, and the new parents of each end."""
        gain, after = 0.0, []
        if self._required[child] >> parent & 1:
            return HOPELESS, theirs, own
        for node, before in ((parent, theirs), (child, own)):
            allowed = self._allowed[node] & ~(1 << parent)
            pools = theirs | own, before  # the table for the first may be too sparse to judge by
            choices = [self._pruned(node, (pool | 1 << child) & allowed) for pool in pools]
            score, best = max((self._known[node, parents], parents) for parents in choices)
            if score == HOPELESS:
                return HOPELESS, theirs, own
            gain += score - self._known[node, before]
            after.append(best)
        return gain, after[0], after[1]
