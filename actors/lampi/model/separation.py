"""Which nodes the graph alone shows to be independent."""

from collections.abc import Iterable

from lampi.errors import InputError, unknown
from lampi.model.model import Model


class Separation:
    """A shared leaf is one node for each of its parents here, as it is in queries."""

    def __init__(self, model: Model) -> None:
        self._parents = {name: frozenset(node.parents) for name, node in model.split.nodes.items()}
        self._children = model.split.children
        self._place = {name: at for at, name in enumerate(self._parents)}
        self._copies = {name: (name,) for name in self._parents} | dict(model.copies)

    def markov_blanket(self, name: str) -> list[str]:
        own, found = self._read(name), set[str]()
        for node in own:
            children = self._children[node]
            found.update(self._parents[node], children, *map(self._parents.__getitem__, children))
        return sorted(found - own, key=self._place.__getitem__)

    def d_separated(
        self, one: str | Iterable[str], other: str | Iterable[str], given: str | Iterable[str]
    ) -> bool:
        """Shachter's Bayes ball: follow every trail that the given nodes leave open."""
        rising, goals, seen = self._read(one), self._read(other), self._read(given)
        if twice := rising & goals or (rising | goals) & seen:
            raise InputError(f"node {min(twice)!r} is named in two of the three groups")
        falling: set[str] = set()
        sent_up: set[str] = set()
        sent_down = set(seen)  # a given node passes nothing on to its children
        while rising or falling:
            if not (goals.isdisjoint(rising) and goals.isdisjoint(falling)):
                return False
            up, down = ((rising - seen) | (falling & seen)) - sent_up, (rising | falling) - sent_down
            sent_up |= up
            sent_down |= down
            rising = set().union(*map(self._parents.__getitem__, up))
            falling = set().union(*map(self._children.__getitem__, down))
        return True

    def _read(self, names: str | Iterable[str]) -> set[str]:
        try:
            if isinstance(names, str):
                return set(self._copies[names])
            return {copy for name in names for copy in self._copies[name]}
        except KeyError as error:
            raise unknown("node", error.args[0], self._copies) from None
