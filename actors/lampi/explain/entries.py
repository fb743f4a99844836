"""The entries of a network's tables: the slope of a belief by each, and the changes that flip a decision."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from lampi.explain.tipping import Boundary
from lampi.inference.arrays import Flags, Ints
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.results.layout import BeliefLayout, name_under
from lampi.results.result import Result

_MOST_FLIPS = 3
_MOST_SEARCHED = 12
_EDGE = 1e-6  # an entry is not taken nearer than this to 0 or 1
_NO_SLOPE, _ROUNDING = 1e-10, 1e-9
_Place = tuple[str, int]
"""A node, and a position in its flattened table."""


@attrs.frozen
class Entry:
    """P(node = state | given)."""

    node: str
    state: str
    given: dict[str, str]
    probability: float
    slope: float
    """The derivative of the belief by this entry."""
    cases: float | None
    """How many were counted in this entry; None if the table was set by hand."""
    row_cases: float | None
    stated_cases: float
    """How many cases a stated estimate counts for, on top of those."""

    @property
    def name(self) -> str:
        given = ", ".join(f"{parent}={state}" for parent, state in self.given.items())
        event = f"{name_under(next(iter(self.given), None), self.node)}={self.state}"
        return f"P({event} | {given})" if given else f"P({event})"


@attrs.frozen
class EntryFlip:
    """A change that flips the decision. `to` is rounded to the far side of the point where it does."""

    entry: Entry
    to: float
    belief: float
    """Found by solving again with that change."""
    decision: str


class Entries:
    """Its arrays have a row for each state of the node in question, and a column for each entry."""

    def __init__(self, layout: BeliefLayout, name: str, state: int, frames: Sequence[Result]) -> None:
        from lampi.explain.replay import replay_of  # loads numba

        self.replay = replay_of(layout, name, frames)
        self._layout, self._state, self._is_lone = layout, state, len(frames) == 1
        derivatives, belief = self.replay.derivatives(), self.replay.belief
        self._values, self._rests, self._uses, self._rest_uses, self._slopes = {}, {}, {}, {}, {}
        for node in self.replay.model.nodes.values():
            if len(node.states) > 1 and not node.scores:
                uses = derivatives[node.name].reshape(len(belief), -1, len(node.states))
                value, rest = node.table.ravel(), _others(node.table).ravel()
                own, others = uses.reshape(len(belief), -1), _others(uses).reshape(len(belief), -1)
                rises = own / value - others / rest
                self._values[node.name], self._rests[node.name] = value, rest
                self._uses[node.name], self._rest_uses[node.name] = own, others
                self._slopes[node.name] = belief[state] * (belief @ (rises[state] - rises))

    def steepest(self) -> list[_Place]:
        places = []
        for name, slopes in self._slopes.items():
            width = len(self._layout.nodes[name].states)
            merit = np.where(self._named(name), np.abs(slopes), -1)
            best = merit.reshape(-1, width).argmax(axis=1) + np.arange(0, len(slopes), width)
            places += [(name, at) for at in best[np.abs(slopes[best]) > _NO_SLOPE].tolist()]
        return sorted(places, key=lambda place: -abs(self._slopes[place[0]][place[1]]))

    def _named(self, name: str) -> Flags:
        """A row of two is one number. It goes by the state that was seen, or that the findings favour.

        If they favour neither, it goes by the first.
        """
        lifts = self.replay.belief @ self._uses[name] / self._values[name]
        if len(self._layout.nodes[name].states) > 2:
            return np.ones(len(lifts), bool)
        is_second = lifts[1::2] > lifts[::2] * (1 + _ROUNDING)
        return np.column_stack([~is_second, is_second]).ravel()

    def entry(self, place: _Place) -> Entry:
        node = self._layout.nodes[place[0]]
        *row, own = index = tuple(map(int, np.unravel_index(place[1], node.table.shape)))
        counts = (table := node.tables[0]).counts
        return Entry(
            node.name,
            node.states[own],
            {it: self._layout.nodes[it].states[at] for it, at in zip(node.parents, row, strict=True)},
            node.table.item(index),
            self._slopes[node.name].item(place[1]),
            None if counts is None else counts.item(index),
            None if counts is None else float(counts[tuple(row)].sum()),
            table.sample_size,
        )

    def flips(self, limits: Sequence[Boundary]) -> list[EntryFlip]:
        """Each candidate is tried by solving again, so none is listed that does not flip the decision."""
        found: dict[_Place, EntryFlip] = {}
        guesses = [it[1:] for it in sorted(self._candidates(limits))[:_MOST_SEARCHED]]
        if not self._is_lone:  # the guesses are estimates, which may miss an entry
            guesses += [(it, end) for it in self.steepest()[:_MOST_SEARCHED] for end in (_EDGE, 1 - _EDGE)]
        for place, guess in guesses:
            if self._is_lone and len(found) == _MOST_FLIPS:
                break
            if place not in found and (flip := self._flip(place, guess, limits)):
                found[place] = flip
        return sorted(found.values(), key=lambda it: abs(it.to - it.entry.probability))[:_MOST_FLIPS]

    def _candidates(self, limits: Sequence[Boundary]) -> Iterator[tuple[float, _Place, float]]:
        """For each row, the size, place and new value of the smallest change that may flip the decision."""
        for name, values in self._values.items():
            guesses = np.array([self._crossing(name, end, limits) for end in (_EDGE, 1 - _EDGE)])
            width = len(self._layout.nodes[name].states)
            distances = np.where(self._named(name), np.abs(guesses - values), np.inf).reshape(2, -1, width)
            for row in np.flatnonzero(np.isfinite(distances).any(axis=(0, 2))).tolist():
                side, own = divmod(int(distances[:, row].argmin()), width)
                at = row * width + own
                yield distances.item(side, row, own), (name, at), guesses.item(side, at)

    def _crossing(self, name: str, end: float, limits: Sequence[Boundary]) -> Floats:
        """For every entry at once, where the decision flips on the way to `end`; infinity if it does not."""
        normals, count = np.array([it.normal for it in limits]), len(self._values[name])

        def flips(entries: Ints, values: Floats) -> Flags:
            return np.asarray((normals @ self._foreseen(name, entries, values)).max(axis=0) > 0)

        found = np.full(count, np.inf)
        reached = np.flatnonzero(flips(np.arange(count), np.full(count, end)))
        near, far = self._values[name][reached], np.full(len(reached), end)
        for _ in range(40 if len(reached) else 0):
            is_past = flips(reached, middle := (near + far) / 2)
            near, far = np.where(is_past, near, middle), np.where(is_past, middle, far)
        found[reached] = far
        return found

    def _foreseen(self, name: str, entries: Ints, values: Floats) -> Floats:
        """The belief, up to a factor, if each of these entries in turn had a new value.

        A lone frame uses a row at most once, which makes this exact. Over several frames it is an estimate.
        """
        own, others = self._uses[name][:, entries], self._rest_uses[name][:, entries]
        grown = values / self._values[name][entries]
        shrunk = (1 - values).clip(1e-300) / self._rests[name][entries]
        if self._is_lone:
            factors = (1 - own - others).clip(0) + own * grown + others * shrunk
        else:
            logs = own * np.log(grown) + others * np.log(shrunk)
            factors = np.exp(logs - logs.max(axis=0))
        weights: Floats = self.replay.belief[:, None] * factors
        return weights

    def _flip(self, place: _Place, guess: float, limits: Sequence[Boundary]) -> EntryFlip | None:
        start = self._values[place[0]].item(place[1])
        end = 1 - _EDGE if guess > start else _EDGE

        def margin(value: float) -> float:
            belief = self._solved(place, value)
            return max(float(it.normal @ belief) for it in limits)

        if not self._is_lone:
            from scipy.optimize import brentq

            beyond = next(
                (it for it in dict.fromkeys([guess, (guess + end) / 2, end]) if margin(it) > 0), None
            )
            if beyond is None or margin(start) > 0:
                return None
            guess = brentq(margin, start, beyond, xtol=1e-8, rtol=1e-6)
        to = _rounded_past(guess, start)
        belief = self._solved(place, to)
        crossed = max(limits, key=lambda it: float(it.normal @ belief))
        if crossed.normal @ belief <= 0:
            return None
        return EntryFlip(self.entry(place), to, belief.item(self._state), crossed.beyond)

    def _solved(self, place: _Place, value: float) -> Floats:
        table = np.array(self.replay.model.nodes[place[0]].table)
        row, own = divmod(place[1], table.shape[-1])
        entries = table.reshape(-1, table.shape[-1])[row]
        entries *= (1 - value) / self._rests[place[0]][place[1]]
        entries[own] = value
        nodes = self.replay.model.nodes
        return self.replay.belief_in(Model({**nodes, place[0]: nodes[place[0]].replace(table=table)}))


def _others(rows: Floats) -> Floats:
    """For each entry, the sum of the others in its row. Subtraction would lose tiny ones."""
    padded = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(1, 1)])
    sums: Floats = padded.cumsum(-1)[..., :-2] + padded[..., ::-1].cumsum(-1)[..., -3::-1]
    return sums


def _rounded_past(value: float, start: float) -> float:
    """Away from `start`, keeping three digits of the value and of its complement, and two of the change."""
    least = min(value, 1 - value, 10 * abs(value - start) or 1)
    digits = 2 - math.floor(math.log10(least))
    steps = value * 10**digits
    return round(
        (math.floor(steps + 1e-3) + 1 if value > start else math.ceil(steps - 1e-3) - 1) / 10**digits, digits
    )
