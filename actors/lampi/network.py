"""The public face of a network. Whatever loads numba is imported when it is first needed."""

import functools
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lampi.errors import unknown
from lampi.files import StrPath
from lampi.formats import drawing
from lampi.formats.files import read_model, write_model
from lampi.inference.answers import Assignment, Estimate, FramePosterior, Joint, Posterior, Posteriors
from lampi.inference.evidence import Evidence, Times, stated
from lampi.inference.limits import MEMORY
from lampi.inference.sequence_answers import SequenceBeliefs, StateSequence
from lampi.model import editing
from lampi.model.model import Model, Nodes
from lampi.model.node import Node
from lampi.model.rules import Rule
from lampi.model.separation import Names, Separation
from lampi.model.tracking import Tracking

if TYPE_CHECKING:
    from lampi.inference.queries import Queries
    from lampi.inference.solving import Engine
    from lampi.tables.cases import Cases
    from lampi.tasks.live import LiveNetwork
    from lampi.views.printable import PrintableNumbers, PrintableWhy

Targets = Names | None
EngineName = Literal["compiled", "actors"]


class Network:
    """A Bayesian network. It never changes: learning gives a new one, and threads may share it.

    Evidence maps nodes to a state's name, a number for the node's bins, a likelihood (a list in state order
    or a mapping), or None for missing. Answers are exact, except those of `estimate`. `memory` is the budget
    in bytes for one case's messages, past which cutset conditioning takes over.

    The arguments after `nodes` turn beliefs into a scenario's results; see `docs/network-file.md`.
    """

    def __init__(
        self,
        nodes: Iterable[Node] | Mapping[str, Node],
        *,
        name: str = "",
        description: str = "",
        rules: Iterable[Rule] = (),
        target: str | Iterable[str] = (),
        view: str | None = None,
        subject: str = "",
        cut: str | Iterable[str] = (),
        objects: str | Iterable[str] | None = None,
        tracking: Tracking | None = None,
    ) -> None:
        self._model = Model(
            nodes, name, description, rules, target, view, subject, cut, objects, tracking or Tracking()
        )

    @classmethod
    def of(cls, model: Model) -> "Network":
        network = cls.__new__(cls)
        network._model = model
        return network

    @classmethod
    def from_links(
        cls, links: Iterable[editing.Arc], cases: Any, *, nodes: Names = (), **options: Any
    ) -> "Network":
        """A network of these (parent, child) pairs, with states, bins and tables learned from the cases.

        `nodes` names more columns, which get no links. The options are those of `fit`.
        """
        from lampi.learning.columns import linked_network_for
        from lampi.learning.training import fit

        return cls.of(fit(*linked_network_for(cases, links, nodes), **options))

    @property
    def model(self) -> Model:
        return self._model

    @functools.cached_property
    def nodes(self) -> Nodes:
        """Each prints as its table."""
        return editing.NodesToShow(self._model.nodes)

    @property
    def name(self) -> str:
        return self._model.name

    @property
    def links(self) -> list[editing.Arc]:
        """Each link, as (parent, child)."""
        return editing.links_of(self._model)

    def replace(self, **changes: Any) -> "Network":
        """A copy with some of the constructor's arguments changed."""
        return Network.of(self._model.replace(**changes))

    def with_link(self, parent: str, child: str) -> "Network":
        """A copy with one more link, which changes no belief until the child is given another table."""
        return Network.of(editing.with_link(self._model, parent, child))

    def without_link(self, parent: str, child: str) -> "Network":
        """A copy in which the child's table is averaged over that parent."""
        from lampi.inference.rewiring import without_link

        return Network.of(without_link(self._queries, parent, child))

    def with_link_reversed(self, parent: str, child: str, *, inherit: bool = False) -> "Network":
        """A copy with the link turned. If its ends `inherit` each other's parents, no belief changes."""
        from lampi.inference.rewiring import with_link_reversed

        return Network.of(with_link_reversed(self._queries, parent, child, inherit))

    def with_table(self, name: str, table: Any) -> "Network":
        """A copy in which a node has this table, in any form that `Node` takes."""
        return Network.of(self._model.with_nodes([self._model.nodes[name].replace(table=table)]))

    def do(self, settings: Evidence) -> "Network":
        """The network after an intervention: each node is cut from its parents, and set to its state."""
        return Network.of(editing.intervened(self._model, stated(settings)))

    def d_separated(self, one: Names, other: Names, given: Names | None = None) -> bool:
        """Whether the links alone make two nodes, or groups of nodes, independent once `given` is known."""
        return self._separation.d_separated(one, other, given)

    def markov_blanket(self, name: str) -> list[str]:
        """The node's parents, children and children's other parents. Given those, the rest tell nothing."""
        return self._separation.markov_blanket(name)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the format or drawing that the extension names. Only its like is replaced, unless asked."""
        (drawing.write if drawing.is_drawing(path) else write_model)(self._model, path, overwrite)

    def query(
        self,
        evidence: Evidence | None = None,
        targets: Targets = None,
        engine: EngineName = "compiled",
        *,
        memory: float = MEMORY,
    ) -> Posterior:
        """The belief about each target, by default every node. Raises `ImpossibleEvidence`."""
        return self._queries.marginals(evidence, _names(targets), _engine(engine), memory)

    async def aquery(
        self,
        evidence: Evidence | None = None,
        targets: Targets = None,
        engine: EngineName = "compiled",
        *,
        memory: float = MEMORY,
    ) -> Posterior:
        """`query` for trio or asyncio. It plans on a thread, and the actors run in the caller's loop."""
        import anyio.to_thread

        return await anyio.to_thread.run_sync(
            lambda: self._queries.marginals(evidence, _names(targets), _engine(engine, awaited=True), memory)
        )

    def query_batch(
        self, cases: Any, targets: Targets = None, engine: EngineName = "compiled", *, memory: float = MEMORY
    ) -> Posteriors:
        """For each target, a (cases, states) array. An impossible case is marked, and stops no other.

        `cases` is a mapping of columns, a list of mappings, a data frame, or a CSV or Parquet file's path.
        """
        from lampi.inference.batches import posteriors
        from lampi.tables.reading import read_findings_of_cases

        table = read_findings_of_cases(cases, self._model)
        return posteriors(self._queries, table, _names(targets), _engine(engine), memory)

    def joint(
        self, nodes: str | Iterable[str], evidence: Evidence | None = None, *, memory: float = MEMORY
    ) -> Joint:
        """The joint distribution of a few nodes."""
        return self._queries.joint(_names(nodes) or (), evidence, memory)

    def log_evidence(self, evidence: Evidence | None, *, memory: float = MEMORY) -> float:
        """The natural logarithm of P(evidence). Raises `ImpossibleEvidence`."""
        return self.query(evidence, (), memory=memory).log_evidence

    def most_probable(
        self, evidence: Evidence | None = None, targets: Targets = None, *, memory: float = MEMORY
    ) -> Assignment:
        """The states most probable together: of all nodes, or of the targets with the rest summed out."""
        if (names := _names(targets)) is None:
            return self._queries.most_probable(evidence, memory)
        from lampi.inference.partial_explanation import most_probable_of

        return most_probable_of(self._queries, names, evidence, memory)

    def why(
        self,
        evidence: Evidence | None = None,
        node: str | None = None,
        state: str | None = None,
        against: str | None = None,
    ) -> "PrintableWhy":
        """The reasons for a belief, by default the subject's, as `Trace.why` gives them. Print the answer."""
        from lampi.explain.case import why_of_case
        from lampi.views.printable import PrintableWhyOfCase

        return PrintableWhyOfCase.of(why_of_case(self._model, evidence, node, state, against))

    def numbers(
        self, evidence: Evidence | None = None, node: str | None = None, *, count: int = 8
    ) -> "PrintableNumbers":
        """The table entries that a belief is most sensitive to, and the smallest change that flips it."""
        from lampi.explain.case import numbers_of_case
        from lampi.views.printable import PrintableNumbers

        return PrintableNumbers.of(numbers_of_case(self._model, evidence, node, count))

    def estimate(
        self,
        evidence: Evidence | None = None,
        targets: Targets = None,
        method: Literal["weighting", "gibbs"] = "weighting",
        *,
        samples: int = 100_000,
        seed: int | None = 0,
    ) -> Estimate:
        """Approximate beliefs with their `standard_error`, by likelihood weighting or Gibbs sampling."""
        from lampi.inference.simulation import estimate

        return estimate(self._queries, evidence, _names(targets), method, samples, seed)

    def sample(self, n: int, seed: int | None = 0, *, evidence: Evidence | None = None) -> "Cases":
        """Independent cases, drawn exactly from the joint distribution given any evidence."""
        from lampi.inference.simulation import sample

        return sample(self._queries, n, seed, evidence)

    def live(self, evidence: Evidence | None = None) -> AbstractAsyncContextManager["LiveNetwork"]:
        """Node tasks that stay alive in an `async with` block, and resend only what a change affects."""
        from lampi.tasks.live import open_live

        return open_live(self._queries, evidence)

    def filter(self, frames: Any, times: Times = None, targets: Targets = None) -> Any:
        """Each frame's beliefs given the frames so far.

        `frames` is a table of cases, or holds each frame's evidence. `times` is the time of each frame, the
        seconds between frames, or the name of a column. With no `times`, the frames are a table with a `time`
        column, the results of a run, or a trace.

        For a table, or with `targets`, the answer is like that of `smooth`. Otherwise it is an iterator,
        which takes each frame as it comes, in constant memory.
        """
        from lampi.inference import temporal, timed

        if targets is not None or timed.is_whole(frames):
            return self._beliefs(frames, times, targets, smoothed=False)
        layout = self._queries.targets(None)[0]
        return (
            FramePosterior(layout, np.append(step.beliefs, step.log_evidence), step.impossible)
            for step in temporal.filtered(self._model, timed.timed(self._model, frames, times))
        )

    def smooth(self, frames: Any, times: Times = None, targets: Targets = None) -> SequenceBeliefs:
        """Each frame's beliefs given all the frames: by frame number, or as an array by a node's name."""
        return self._beliefs(frames, times, targets, smoothed=True)

    def _beliefs(self, frames: Any, times: Times, targets: Targets, smoothed: bool) -> SequenceBeliefs:
        from lampi.inference import temporal, timed

        layout = self._queries.targets(_names(targets))[0]
        sequence, impossible = temporal.solved(self._model, *timed.timed_table(self._model, frames, times))
        return SequenceBeliefs(sequence, layout, smoothed, impossible)

    def most_probable_sequence(
        self, frames: Any, times: Times = None, targets: Targets = None
    ) -> StateSequence:
        """The states of all nodes in all frames that are most probable together (Viterbi's algorithm)."""
        from lampi.inference import temporal, timed

        layout = self._queries.targets(_names(targets))[0]
        table = timed.timed_table(self._model, frames, times)
        return StateSequence(temporal.solved(self._model, *table, maximise=True)[0], layout)

    def fit(self, cases: Any, **options: Any) -> "Network":
        """A network with its tables learned afresh from the cases; see `docs/learning.md`."""
        from lampi.learning.training import fit

        return Network.of(fit(self._model, cases, **options))

    def update(self, cases: Any, **options: Any) -> "Network":
        """A network with the cases added to its counts."""
        from lampi.learning.training import fit

        return Network.of(fit(self._model, cases, **options | {"add": True}))

    @functools.cached_property
    def _queries(self) -> "Queries":
        from lampi.inference.queries import Queries

        return Queries(self._model)

    @functools.cached_property
    def _separation(self) -> Separation:
        return Separation(self._model)

    def __eq__(self, other: object) -> bool:
        return self._model == other._model if isinstance(other, Network) else NotImplemented

    def __hash__(self) -> int:
        return hash(frozenset(self._model.nodes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Network.of, (self._model,)  # without the plans

    def __repr__(self) -> str:
        return f"<Network{f' {self.name!r}' if self.name else ''} of {len(self.nodes):,} nodes>"

    def __str__(self) -> str:
        return drawing.outline(self._model)

    def _repr_svg_(self) -> str | None:
        return drawing.svg(self._model) if len(self.nodes) <= drawing.MOST_DRAWN else None


def load(path: StrPath) -> Network:
    """Read lampi's TOML, or BIF, XMLBIF, Hugin NET, GeNIe XDSL or UAI, as the extension says."""
    return Network.of(read_model(path))


def _names(targets: Targets) -> tuple[str, ...] | None:
    return None if targets is None else (targets,) if isinstance(targets, str) else tuple(targets)


@functools.cache
def _engine(name: str, awaited: bool = False) -> "Engine":
    if name == "compiled":
        from lampi.inference.solving import sweep

        return sweep
    if name == "actors":
        from lampi.tasks import cases

        return cases.in_callers_loop if awaited else cases.in_own_loop
    raise unknown("engine", name, ("compiled", "actors"))
