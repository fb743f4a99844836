"""Learning a network's links as well as its tables."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
from rich.console import RenderableType

from lampi.errors import InputError
from lampi.experiments.learn import Learned
from lampi.experiments.report import table
from lampi.experiments.subjects import are_frames, dataset, model_of
from lampi.learning import structure
from lampi.learning.columns import held_with_nodes
from lampi.learning.dataset import Dataset
from lampi.learning.link_rules import LinkRules
from lampi.learning.options import LearningOptions
from lampi.learning.strengths import Strength, strengths
from lampi.learning.training import train
from lampi.model.editing import Arc, links_of
from lampi.model.model import Model
from lampi.network import Network
from lampi.tables.cases import Cases
from lampi.tables.reading import read_cases
from lampi.tables.weights import weighted

_WEAKEST_SHOWN = 0.25


@attrs.frozen(eq=False, repr=False)
class LearnedStructure(Learned):
    strengths: Mapping[Arc, Strength] = attrs.field(factory=dict)
    """After a bootstrap, by (parent, child), strongest first."""

    def parts(self) -> Iterator[RenderableType | str]:
        own = set(self.network.links)
        rows = [
            [*link, "yes" if link in own else "no", f"{strength.joined:.2f}", f"{strength.this_way:.2f}"]
            for link, strength in self.strengths.items()
            if link in own or strength.joined >= _WEAKEST_SHOWN
        ]
        if rows:
            yield table(["parent", "child", "in the network", "joined", "this way"], rows, text_columns=3)
            yield ""
        yield from super().parts()


def learn_structure(
    data: Any,
    method: str = "chow-liu",
    root: str | None = None,
    *,
    nodes: Any = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    tiers: Iterable[Iterable[str]] = (),
    max_parents: int | None = None,
    bootstrap: int = 0,
    weights: Any = None,
    **options: Any,
) -> LearnedStructure:
    """Learn links and tables: by a "search" of all graphs, or as a "chow-liu" tree, a "tan" or "naive"
    classifier of `root`, or a Rebane-Pearl "polytree".

    `nodes` is a network or scenario whose nodes are joined anew. Without it each column is a node, and the
    first is the root. A search keeps to the `required` and `forbidden` (parent, child) pairs, to
    `max_parents`, and to `tiers`: no link leads from one list of names to an earlier one. With `bootstrap`,
    the links are found again in that many resamples, for the result's `strengths`. See docs/structure.md.
    """
    if nodes is None and are_frames(data):
        nodes = data.scenario
    if nodes is None:
        own, data = held_with_nodes(data, weights=weights)
        model = Model(own)
    else:
        model = structure.unlinked(model_of(nodes))
    chosen = LearningOptions.of(model, options)
    joiner = structure.Joiner(
        method, root, LinkRules(required, forbidden, tiers, max_parents), chosen.restarts
    )
    found: Dataset | Cases
    if not are_frames(data):
        found = cases = read_cases(weighted(data, model, weights), model)
    elif weights is None:
        cases = (found := dataset(nodes, data, model)).cases(model, unlabelled=True)
    else:
        raise InputError("`weights` is for a table of cases")
    model, cases = joiner.binned(model, cases, chosen.rebin)
    joined = joiner.joined(model, cases, chosen.seed)
    sure = strengths(
        lambda some, seed: links_of(joiner.joined(model, some, seed)),
        cases,
        links_of(joined),
        bootstrap,
        chosen.seed,
    )
    fit = train(joined, found, attrs.evolve(chosen, rebin=False))
    return LearnedStructure(Network.of(fit.model), fit, strengths=sure)
