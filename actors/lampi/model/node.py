"""A discrete variable, its table, and where its evidence comes from."""

import contextlib
import copy
import functools
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from lampi.errors import InputError, InvalidNetwork, unknown
from lampi.model import node_table
from lampi.model.bins import Bins
from lampi.model.classifier_scores import Scores
from lampi.model.feature import spelled
from lampi.model.link import Link, check_renewal, doubted
from lampi.model.table import Floats, Table
from lampi.model.values import Likelihood, Uncertain, plain_value

Finding = int | Floats
"""Evidence on one node: the position of its state, or a likelihood for each state."""

MOST_STATES = 10_000
_TRUTHS = {True: ("yes", "true", "1"), False: ("no", "false", "0")}


@attrs.frozen(init=False)
class Node:
    """A variable with named states, kept in the order given.

    `table` is P(node | parents): rows of probabilities, or a `Table`. The first parent changes slowest;
    rows may be nested by parent or listed flat. With no table the node is uniform until it is learned.

    A shared leaf of the paper's multitree has one table for each parent, given as a mapping from
    parent to table (or `shared=True`, to learn them), and each parent's tree is solved alone.

    `feature` names the plugin output that instantiates the node. Numbers go through `bins`: a list of
    edges, or a count of bins whose edges are to be learned. `nothing` names the state, placed after
    those of the bins, that stands for a plugin's None. With bins, `states` may be left out.

    `scores` names a classifier's scores, which together are one finding about the node's only parent. Such
    a node takes its states from that parent, and has no table of its own (docs/scores.md).

    `renewal` is the number of seconds that the evidence at or below this node takes to be new again. It
    counts on a child of a node that is linked in time, and on such a node itself (docs/time.md).
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    tables: tuple[Table, ...]
    """One table, or one per parent if shared. A network gives empty tables to a node that has none."""
    shared: bool
    feature: str | None
    bins: Bins | int | None
    nothing: str | None
    scores: Scores | None
    link: Link | None
    renewal: float | None
    description: str
    parent_states: tuple[tuple[str, ...], ...] = attrs.field(default=(), eq=False, repr=False)
    """Known only to a node that is taken from a `Network`, and used only to print its table."""

    def __init__(
        self,
        name: str,
        states: Iterable[object] = (),
        parents: str | Iterable[str] = (),
        table: Table | ArrayLike | Mapping[str, Table | ArrayLike] | None = None,
        *,
        shared: bool = False,
        feature: str | None = None,
        bins: Bins | int | Iterable[float] | None = None,
        nothing: str | None = None,
        scores: Scores | Iterable[str] | None = None,
        link: Link | None = None,
        renewal: float | None = None,
        description: str = "",
    ) -> None:
        if not (isinstance(name, str) and name):
            raise InvalidNetwork(f"a node's name must be some text, got {name!r}")
        try:
            parents = (parents,) if isinstance(parents, str) else tuple(parents)
            given: list[Any] = [] if table is None else [table]
            if isinstance(table, Mapping):
                parents, shared = parents or tuple(table), True
                if set(table) != set(parents):
                    raise InvalidNetwork(f"expected a table for each of {list(parents)}, got {list(table)}")
                given = [table[parent] for parent in parents]
            elif shared and given and len(parents) > 1:
                raise InvalidNetwork("a shared leaf takes a table for each parent, by the parent's name")
            tables = tuple(each if isinstance(each, Table) else Table(each) for each in given)
            if not (bins is None or isinstance(bins, Bins | int)):
                bins = Bins(bins)
            self.__attrs_init__(
                name,
                _states(states, bins, nothing),
                parents,
                tables,
                shared and len(parents) > 1,
                spelled(feature),
                bins,
                nothing,
                scores if scores is None or isinstance(scores, Scores) else Scores(scores),
                link,
                renewal,
                description,
            )
            self._check()
        except (TypeError, ValueError) as error:
            raise InvalidNetwork(f"node {name!r}: {error}") from None

    def _check(self) -> None:
        if self.scores and (len(self.parents) != 1 or self.bins or self.nothing or self.link):
            raise InvalidNetwork("a node with scores has one parent, and no bins, `nothing` or link in time")
        if self.scores and self.states:
            self.scores.check(len(self.states))
        if not (self.states or self.scores) or "" in self.states:
            raise InvalidNetwork("it needs states, each with a name")
        for kind, names in (("state", self.states), ("parent", self.parents)):
            if len(set(names)) < len(names):
                twice = next(name for name in names if names.count(name) > 1)
                raise InvalidNetwork(f"the {kind} {twice!r} is listed twice")
        if self.bins is not None:
            count = len(self.bins) if isinstance(self.bins, Bins) else self.bins
            if count < 1 or count + (self.nothing is not None) != len(self.states):
                raise InvalidNetwork(f"{count} bins do not match the states {list(self.states)}")
            if self.nothing not in (None, self.states[-1]):
                raise InvalidNetwork(f"the state {self.nothing!r} must come after those of the bins")
        if self.shared and self.link:
            raise InvalidNetwork("a shared leaf cannot be linked in time")
        check_renewal(self.renewal)

    @property
    def table(self) -> Floats:
        """P(node | parents), with an axis for each parent and then the node's own."""
        if len(self.tables) != 1:
            raise InputError(f"node {self.name!r} has {len(self.tables)} tables; see its `tables`")
        return self.tables[0].probabilities

    @property
    def reads(self) -> str:
        """The name of its raw value in a result: its feature, or else its column in a table."""
        return self.feature or self.name

    @property
    def is_named_by_bins(self) -> bool:
        """Whether its states have the names that its bins give, and not the user's own."""
        return self.bins is not None and self.states == _states((), self.bins, self.nothing)

    @functools.cached_property
    def usual_belief(self) -> Floats:
        """The node's table, averaged over its parents' states. A link's trust is measured from here."""
        usual = self.table.reshape(-1, len(self.states)).mean(axis=0)
        return np.where(usual > 0, usual, 1 / len(usual))  # a state that no sequence starts in may come later

    def doubted(self, beliefs: Floats, trust: float) -> Floats:
        return doubted(beliefs, self.usual_belief, trust, np.ones((len(self.states), 1)))

    def replace(self, **changes: Any) -> "Node":
        """A copy with some of the constructor's arguments changed."""
        fields, tables = {name: getattr(self, name) for name in _ARGUMENTS}, self.tables
        if tables:
            fields["table"] = dict(zip(self.parents, tables, strict=True)) if self.shared else tables[0]
        return Node(**fields | changes)

    def among(self, nodes: Mapping[str, "Node"]) -> "Node":
        """A copy that knows its parents' states."""
        twin = copy.copy(self)
        object.__setattr__(twin, "parent_states", tuple(nodes[parent].states for parent in self.parents))
        return twin

    def __str__(self) -> str:
        return "\n\n".join(node_table.as_text(*table) for table in self._with_axes()) or repr(self)

    def _repr_html_(self) -> str | None:
        return "".join(node_table.as_html(*table) for table in self._with_axes()) or None

    def _with_axes(self) -> Iterator[tuple[list[node_table.Axis], Floats]]:
        """Each table with its axes. Outside a network, a parent's states are known only by their places."""
        for at, table in enumerate(self.tables):
            own = slice(at, at + 1) if self.shared else slice(None)
            names, shape = self.parents[own], table.shape[:-1]
            states = self.parent_states[own] or [[f"#{row + 1}" for row in range(size)] for size in shape]
            if len(states) != len(names):  # its rows are listed flat
                names = ("row",) * len(states)
            yield [*zip(names, states, strict=True), (self.name, self.states)], table.probabilities

    def index(self, state: object) -> int:
        """The position of a state. The number 2 is the state named "2"; True is "yes" or "true"."""
        name = str(state)
        if name in self.states:
            return self.states.index(name)
        for at, known in enumerate(self.states):
            if isinstance(state, bool | np.bool_):
                if known.casefold() in _TRUTHS[bool(state)]:
                    return at
            elif isinstance(state, numbers.Real):
                with contextlib.suppress(ValueError):
                    if float(known) == state:
                        return at
        raise unknown("state", state, self.states, f"node {self.name!r}")

    def finding(self, value: Any) -> Finding | None:
        """Read a state, a number for the bins, scores or a likelihood. None and NaN are missing."""
        value = plain_value(value)
        if isinstance(value, str):
            return self.index(value)
        if value is None:
            return None
        if self.scores:
            rows = self.score_vector(value)[None]
            self.check_ready(rows)
            return None if np.isnan(rows).all() else self.scores.likelihoods(rows, len(self.states))[0]
        if isinstance(value, numbers.Real):
            if math.isnan(value):
                return None
            return self.index(value) if self.bins is None else self.known_bins().index(float(value))
        if isinstance(value, Uncertain):
            return np.array(self.known_bins().likelihood(value) + [0.0] * (self.nothing is not None))
        if not isinstance(value, Likelihood | Iterable):  # a date, an interval or the like
            return self.index(value)
        return self._likelihood(value)

    def measured(self, value: Any) -> Finding | None:
        """Read a plugin's value, where None means that it looked and found nothing."""
        if value is None and self.nothing is not None:
            return self.index(self.nothing)
        return self.finding(value)

    def has_value(self, values: Mapping[str, Any]) -> bool:
        return self.reads in values or bool(self.scores and self.scores.names[0] in values)

    def value_in(self, values: Mapping[str, Any]) -> Any:
        """Its raw value among a frame's. Scores that came as the columns of a table are given by name."""
        if self.scores and self.reads not in values and self.has_value(values):
            return {name: values.get(name) for name in self.scores.names}
        return values.get(self.reads)

    def score_vector(self, value: Any) -> Floats:
        assert self.scores is not None
        try:
            return self.scores.vector(value)
        except InputError as error:
            raise InputError(f"node {self.name!r}: {error}") from None

    def check_ready(self, measured: Floats) -> None:
        """Refuse measurements that the node must first learn to read."""
        if self.bins is not None:
            self.known_bins()
        if self.scores and not self.scores.can_read(measured, len(self.states)):
            raise InputError(
                f"the scores of node {self.name!r} are not one probability per state, so they need weights; "
                "run `lampi learn`"
            )

    def known_bins(self) -> Bins:
        """Its bins, which must have their edges by now."""
        if not isinstance(self.bins, Bins):
            more = ", or `lampi label` if you have no labels" if self.feature else ""
            raise InputError(
                f"node {self.name!r} has no bin edges yet; give them, or run `lampi learn`{more}"
            )
        return self.bins

    def _likelihood(self, value: Any) -> Floats | None:
        try:
            if not isinstance(value, Likelihood):
                given = map(plain_value, value.values() if isinstance(value, Mapping) else value)
                if hasattr(value, "__len__") and len(value) and all(w is None or w != w for w in given):
                    return None
            weights = (value if isinstance(value, Likelihood) else Likelihood(value)).weights
        except InputError as error:
            raise InputError(f"node {self.name!r}: {error}") from None
        except (TypeError, ValueError):
            raise InputError(f"node {self.name!r} takes a state or a likelihood, got {value!r}") from None
        if isinstance(weights, dict):
            vector = np.zeros(len(self.states))
            vector[[self.index(state) for state in weights]] = list(weights.values())
            return vector
        if len(weights) != len(self.states):
            raise InputError(
                f"node {self.name!r} has {len(self.states)} states, but its likelihood has {len(weights)}"
            )
        return np.array(weights)


_ARGUMENTS = [name for name in attrs.fields_dict(Node) if name not in ("tables", "parent_states")]


def _states(given: Iterable[object], bins: Bins | int | None, nothing: str | None) -> tuple[str, ...]:
    if isinstance(given, str):
        raise InvalidNetwork(f"states must be a list of names, got {given!r}")
    states = tuple(map(str, given))
    if max(len(states), bins if isinstance(bins, int) else 0) > MOST_STATES:
        raise InvalidNetwork(f"a node may have at most {MOST_STATES:,} states")
    if not states and bins is not None:
        states = bins.names if isinstance(bins, Bins) else tuple(f"bin {at + 1}" for at in range(bins))
    return states if nothing is None or nothing in states else (*states, nothing)
