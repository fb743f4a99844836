"""Deciding, frame by frame, which extractors to leave uncalled."""

import math
from collections.abc import Mapping

import attrs

from lampi.errors import InputError
from lampi.model.feature import Feature
from lampi.model.model import TARGET, Model
from lampi.model.objects import SCORES
from lampi.sensing.pace import Pace
from lampi.sensing.wiring import Wiring

_ROUNDING = 1e-6  # seconds


@attrs.frozen
class Paced:
    """An extractor that is not called on every frame, and all that depends on its answer."""

    pace: Pace
    extractors: frozenset[str]
    """Itself, and those that depend on its output."""
    features: frozenset[str]
    nodes: tuple[str, ...]
    gives_candidates: bool
    needs_an_answer: bool
    """Whether a rule, or a node that no link in time serves, would lose its evidence in a skipped frame."""

    @property
    def stands(self) -> bool:
        """Whether its last answer is repeated while it is skipped."""
        return self.needs_an_answer and not self.pace.on_demand


def paced_in(model: Model, wiring: Wiring) -> dict[str, Paced]:
    """By name, in the order in which they run."""
    found = {}
    linked = model.joined_to([name for name, node in model.nodes.items() if node.link])
    tested = {test.feature for rule in model.rules for test in rule.when}
    for plugin in (it for it in wiring.extractors if it.pace.skips):
        name, extractors = plugin.name, wiring.depending_on([plugin.name])
        features = frozenset(str(it) for it in model.features if _depends(it, extractors, wiring))
        nodes = tuple(node.name for node in model.nodes.values() if node.feature in features)
        gives_candidates = not extractors.isdisjoint(wiring.choosers)
        is_tracked = gives_candidates and bool(model.objects)  # its objects go on without it
        needs_an_answer = not (is_tracked or (linked.issuperset(nodes) and features.isdisjoint(tested)))
        found[name] = Paced(plugin.pace, extractors, features, nodes, gives_candidates, needs_an_answer)
        if found[name].stands and name in wiring.per_object and name not in wiring.choosers:
            raise InputError(
                f"{name} answers for each candidate, so its last answer cannot stand while it is skipped; "
                "let only nodes under a link in time read it, or call it on demand"
            )
    on_demand = {name for it in found.values() if it.pace.on_demand for name in it.extractors}
    if model.objects and on_demand and on_demand.issuperset(model.tracking.detectors):
        raise InputError(
            "objects cannot be followed by a detector that is called only on demand, since the network "
            f"does not know when they move; give {next(iter(model.tracking.detectors))} `every` instead"
        )
    return found


def _depends(feature: Feature, extractors: frozenset[str], wiring: Wiring) -> bool:
    """Whether its value needs this frame's output of one of the extractors."""
    if feature.looks_back:
        return False
    sources = [*feature.arguments, *(wiring.targets if feature.plugin == TARGET else ())]
    is_own = feature.plugin in extractors or feature.path.removeprefix(f"{SCORES}.") in extractors
    return is_own or any(_depends(it, extractors, wiring) for it in sources)


class Pacing:
    """Follows the frames of one source. Only a `live` one has budgets, so that a recording never varies."""

    def __init__(self, paced: Mapping[str, Paced], stills: bool, live: bool = False) -> None:
        self.paced, self._stills, self._live = paced, stills, live
        self.skipped: dict[str, str] = {}
        """Those that are skipped in this frame, each with the reason."""
        self.undecided: list[str] = []
        """Those that wait for `weigh`, in the order in which they run."""
        self._time = 0.0
        self._called_at: dict[str, float] = {}
        self._costs: dict[str, float] = {}

    @property
    def notes(self) -> list[str]:
        idle = (name for name, it in self.paced.items() if it.pace.budget and not self._live)
        return [f"the budget of {name} was not applied, because the source is not live" for name in idle]

    def begin(self, time: float, is_cut: bool) -> None:
        """Go on to a frame, and skip those that were called too lately."""
        self._time, self.skipped = time, {}
        if is_cut:
            self._called_at.clear()
        self.undecided = [
            name
            for name, it in self.paced.items()
            if it.pace.on_demand and (self._stills or self._waited(name) < it.pace.longest_skip)
        ]
        for name, it in self.paced.items():
            waited, cost = self._waited(name), self._costs.get(name, 0.0)
            if waited < it.pace.every:
                self._skip(name, f"it is called only every {it.pace.every:g} s")
            elif self._live and it.pace.budget and waited * it.pace.budget < cost:
                self._skip(
                    name, f"a call takes {cost:.2g} s, and it may take {_percent(it.pace.budget)} of the time"
                )

    def weigh(self, name: str, chance: float) -> bool:
        """Whether it is worth calling, if its answer has this chance of changing the decision."""
        self.undecided.remove(name)
        if chance < (least := self.paced[name].pace.on_demand):
            odds = f"a chance of {_percent(chance)}" if chance >= 0.0001 else "next to no chance"
            self._skip(
                name, f"its answer had {odds} of changing the decision, and a call needs {_percent(least)}"
            )
        return name not in self.skipped

    def end(self, seconds: Mapping[str, float]) -> None:
        """`seconds` says how long the calls of this frame took."""
        for name in self.paced.keys() - self.skipped.keys():
            self._called_at[name] = self._time
            # A first call may have to load or compile, so it says nothing of the later ones.
            self._costs[name] = seconds.get(name, 0.0) if name in self._costs else 0.0

    def _waited(self, name: str) -> float:
        return self._time - self._called_at.get(name, -math.inf) + _ROUNDING

    def _skip(self, name: str, reason: str) -> None:
        self.skipped.setdefault(name, reason)
        for other in () if self.paced[name].stands else self.paced:
            if other in self.paced[name].extractors:
                self.skipped.setdefault(other, f"it needs {name}")
        self.undecided = [it for it in self.undecided if it not in self.skipped]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
