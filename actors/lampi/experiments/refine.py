"""Refining a network's structure, with a report of every test and decision."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from rich.console import RenderableType

from lampi.errors import InputError
from lampi.experiments.report import Report, table
from lampi.experiments.subjects import are_frames, dataset, for_detectors, model_of, notes_on
from lampi.learning.binning import BINS
from lampi.learning.columns import nodes_for
from lampi.learning.dataset import timing_among
from lampi.learning.dependence import Thresholds
from lampi.learning.options import LearningOptions
from lampi.learning.prediction import grouping
from lampi.learning.refinement import Decision, Proposals, Refiner, Subtree
from lampi.learning.remedies import Pair
from lampi.learning.training import lessons_about_objects
from lampi.model.node import Node
from lampi.model.sharing import own_name, rejoined
from lampi.network import Network


@attrs.frozen(eq=False, repr=False)
class Refined(Report):
    """A new network. Printing this shows each test and decision, like the paper's Tables 2 to 4."""

    network: Network
    subtrees: list[Subtree]
    grouping: str
    """A sentence that says which cases were kept in one fold."""
    notes: tuple[str, ...] = ()

    @property
    def changes(self) -> list[Decision]:
        return [each for subtree in self.subtrees for each in subtree.decisions if each.chosen.kind != "none"]

    def as_record(self) -> dict[str, Any]:
        return {
            "subtrees": list(map(attrs.asdict, self.subtrees)),
            "grouping": self.grouping,
            "notes": self.notes,
        }

    def parts(self) -> Iterator[RenderableType | str]:
        for subtree in self.subtrees:
            yield f"Correlation between the children of {subtree.parent}, within each of its states\n"
            rows = (
                [_both(each.pair), each.state, "dependent" * each.dependent, f"{each.cases:,}"]
                + [f"{value:.3f}" for value in (each.rho, each.tau, each.v)]
                for each in subtree.correlations
                if each.strength
            )
            yield table(["pair", "state", "", "cases", "ρ", "τ", "V"], rows, text_columns=3)
            yield "\nNo labels at or above this node can judge a remedy.\n" if subtree.unscored else ""
            for decision in subtree.decisions:
                yield from _decision(decision)
        yield self.grouping
        changes = "; ".join(change.chosen.description for change in self.changes)
        yield f"Changes: {changes}." if changes else "The structure is unchanged."
        yield from (f"Note: {note}." for note in self.notes)


def _both(pair: Pair) -> str:
    return " & ".join(map(own_name, pair))


def _decision(decision: Decision) -> Iterator[RenderableType | str]:
    distances = (
        f"{own_name(name)} {d:.3f}" for name, d in zip(decision.pair, decision.distances, strict=True)
    )
    yield f"Remedies for {_both(decision.pair)}, cross-validated on {decision.scored}"
    yield f"Patrick-Fisher distance: {', '.join(distances)}\n"
    rows = (
        ["*" * (trial is decision.chosen), trial.description, trial.parameters]
        + [f"{value:.4f}" for value in (trial.log_loss, trial.error, trial.brier, trial.balanced_error)]
        for trial in decision.trials
    )
    yield table(["", "remedy", "parameters", "log loss", "±", "Brier", "bal. error"], rows, text_columns=2)
    yield f"\nKept: {decision.chosen.description}, the simplest within one standard error of the best.\n"


def refine(
    network: Any,
    data: Any,
    *,
    create: Mapping[Iterable[str], Node | str] | None = None,
    replace: Mapping[Iterable[str], Node | str] | None = None,
    rho: float = Thresholds().rho,
    tau: float = Thresholds().tau,
    folds: int = 5,
    **options: Any,
) -> Refined:
    """Test each subtree's independence assumptions, mend those that fail, and learn the tables.

    `create` gives, by pair of siblings, the node or just the name for their common cause; if the data have
    a column or labels of that name, it is learned from those. `replace` gives a known function of the pair
    to try in their place: a node, a column's name or a feature. The options are those of `lampi.learn`.
    """
    network = for_detectors(network, data)
    model, timing = model_of(network), timing_among(options)
    chosen = LearningOptions.of(model, options)
    if chosen.add:
        raise InputError("refining learns the tables afresh, so it cannot add to them")
    proposals = Proposals(
        {frozenset(pair): _cause(new, data) for pair, new in (create or {}).items()},
        {frozenset(pair): _function(pair, new, data) for pair, new in (replace or {}).items()},
    )
    proposals.check(model)
    supplied = [
        new for new in (*proposals.created.values(), *proposals.functions.values()) if isinstance(new, Node)
    ]
    extra = [node.replace(parents=(), table=None) for node in supplied]
    found = dataset(network, data, model.replace(nodes=[*model.nodes.values(), *extra]), **timing)
    found = lessons_about_objects(model.split, found, LearningOptions())
    for node in proposals.functions.values():
        if node.name not in found.measured.numbers and not found.measured.informed(node.name).any():
            raise InputError(f"no case has a value of {node.feature or node.name}; see `features` of observe")
    read_by_rules = [test.belief[0] for rule in model.rules for test in rule.when if test.belief]
    protected = model.for_copies(dict.fromkeys([model.subject, *read_by_rules]))
    refiner = Refiner(model.split, found, chosen, Thresholds(rho, tau), folds, proposals, protected)
    refined, subtrees = refiner.run()
    labelled = found.truth.code(model.split.subject)[found.truest(model.split.subject)] >= 0
    grouped = grouping(found, labelled if labelled.any() else np.ones_like(labelled))
    notes = notes_on(data, found, model)
    return Refined(Network.of(rejoined(refined, model)), subtrees, grouped, notes)


def _cause(given: Node | str, data: Any) -> Node | str:
    if isinstance(given, Node):
        return given
    cases = [frame.labels for frame in data] if are_frames(data) else data
    return next(iter(nodes_for(cases, [given])), given)


def _function(pair: Iterable[str], given: Node | str, data: Any) -> Node:
    if isinstance(given, Node):
        return given
    if are_frames(data):
        return Node("_".join(pair), feature=given, bins=BINS)
    for node in nodes_for(data, [given]):
        return node
    raise InputError(f"the cases have no column {given!r} to replace {' and '.join(pair)} by")
