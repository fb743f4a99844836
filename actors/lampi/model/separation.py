"""Which nodes the graph alone shows to be independent."""

from collections.abc import Iterable

from lampi.errors import InputError, unknown
from lampi.model.model import Model

Names = str | Iterable[str]


class Separation:
    """A shared leaf is one node for each of its parents here, as it is in queries."""

    def __init__(self, model: Model) -> None:
        self._parents = {name: node.parents for name, node in model.split.nodes.items()}
        self._children = model.split.children
        self._place = {name: at for at, name in enumerate(self._parents)}
        self._copies = {name: (name,) for name in self._parents} | dict(model.copies)

    def markov_blanket(self, name: str) -> list[str]:
        own, found = self._read(name), set[str]()
        for node in own:
            children = self._children[node]
            found.update(self._parents[node], children, *map(self._parents.__getitem__, children))
        return sorted(found.difference(own), key=self._place.__getitem__)

    def d_separated(self, one: Names, other: Names, given: Names | None) -> bool:
        """Shachter's Bayes ball, which rises from children and falls from parents along every open trail."""
        rising, goals, seen = self._read(one), set(self._read(other)), set(self._read(given))
        if not (goals.isdisjoint(seen) and goals.isdisjoint(rising) and seen.isdisjoint(rising)):
            twice = goals.intersection(rising) | (seen & {*goals, *rising})
            raise InputError(f"node {min(twice)!r} is named in two of the three groups")
        parents, children = self._parents, self._children
        risen, fallen = seen.copy(), set()  # a given node stops a ball that rises
        while rising:
            falling = []
            for node in rising:
                if node not in risen:
                    if node in goals:
                        return False
                    risen.add(node)
                    rising += parents[node]
                    falling.append(node)
            rising = []
            for node in falling:
                if node not in fallen:
                    if node in goals:
                        return False
                    fallen.add(node)
                    if node in seen:
                        rising += parents[node]
                    else:
                        falling += children[node]
        return True

    def _read(self, names: Names | None) -> list[str]:
        try:
            if isinstance(names, str):
                return list(self._copies[names])
            return [copy for name in (() if names is None else names) for copy in self._copies[name]]
        except KeyError as error:
            raise unknown("node", error.args[0], self._copies) from None
