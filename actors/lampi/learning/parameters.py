"""Tables from cases (equations 13-17), and counts merged across runs."""

from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.learning.binning import with_learned_bins
from lampi.learning.classifier_weights import with_learned_weights
from lampi.learning.densities import density, observed_sums, possible
from lampi.learning.hidden import blocks, inferred_nodes
from lampi.learning.options import LearningOptions
from lampi.learning.progress import tracked
from lampi.learning.standing import Standing
from lampi.learning.transitions import LinkEvidence
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.sharing import rejoined
from lampi.model.table import Floats, Table
from lampi.tables.cases import Cases

IMPLICIT_SAMPLE_SIZE = 10.0
"""How many cases a row of stated probabilities is worth, when counts are added and it has no sample size."""
_NEGLIGIBLE = 1e-9
_MOST_LISTED = 4


class UnseenInCases(UserWarning):
    """The cases leave part of a network to its smoothing or to its earlier tables."""


@attrs.frozen(eq=False)
class Fit:
    """A learned network, and what the cases could not teach."""

    model: Model
    cases: int
    counted: Mapping[str, int]
    """For each table that was learned, the cases that gave the states of its node and all its parents."""
    inferred: Mapping[str, int]
    """For the same tables, the further cases in which some of those states had to be inferred."""
    kept: tuple[str, ...]
    """Tables that no case bears on, which stay as they were."""
    hidden: tuple[str, ...]
    histories: tuple[list[float], ...]
    """EM's penalised log likelihood at each iteration, for each group of tables learned together."""
    links: Mapping[str, LinkEvidence] = attrs.field(factory=dict)
    """The nodes whose rates of change were learned, and from what."""
    standings: Mapping[str, Standing] = attrs.field(factory=dict)
    """The nodes that most frames have no label for."""

    def followed_by(self, later: "Fit") -> "Fit":
        """One report of this and of a `later` fit, which learned other nodes of the same network."""
        return Fit(
            later.model,
            self.cases + later.cases,
            {**self.counted, **later.counted},
            {**self.inferred, **later.inferred},
            self.kept + later.kept,
            self.hidden + later.hidden,
            self.histories + later.histories,
            {**self.links, **later.links},
            {**self.standings, **later.standings},
        )

    def unseen(self, name: str) -> list[str]:
        """The states of a node, and the combinations of its parents' states, that were never counted."""
        nodes = self.model.nodes
        node, counts = nodes[name], nodes[name].tables[0].counts
        if counts is None:  # it has scores
            return []
        seen = counts > _NEGLIGIBLE
        absent = np.flatnonzero(~seen.reshape(-1, len(node.states)).any(axis=0))
        found = [f"{name}={node.states[state]}" for state in absent]
        for row in np.argwhere(~seen.any(axis=-1)) if node.parents else ():
            given = (f"{p}={nodes[p].states[state]}" for p, state in zip(node.parents, row, strict=True))
            found.append(f"{name} given {' and '.join(given)}")
        return found

    def gaps(self) -> list[str]:
        """Describe what was not learned, in sentences."""
        unseen = [gap for name in self.counted for gap in self.unseen(name)]
        found = {"never seen, so left to smoothing": unseen, "in no case, so left as it was": self.kept}
        return [f"{what}: {listed(names)}" for what, names in found.items() if names]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return "; ".join(names[:_MOST_LISTED]) + more


def learn_tables(model: Model, cases: Cases | Iterable[Cases], options: LearningOptions) -> Fit:
    """Count the observed states as the cases stream by. Keep the cases with gaps, and infer those last."""
    chosen, weighed = options.chosen(model)[0], dict[str, int]()
    scored = {name: scores for name in chosen if (scores := model.nodes[name].scores)}
    chosen -= scored.keys()
    # Weights are not counts, so more cases cannot be added to them.
    if to_weigh := {name for name, scores in scored.items() if scores.weights is None or not options.add}:
        cases = cases if isinstance(cases, Cases) else Cases.joined(cases)
        model, weighed = with_learned_weights(model, cases, to_weigh)
    if options.rebin or any(isinstance(node.bins, int) for node in model.nodes.values()):
        cases = cases if isinstance(cases, Cases) else Cases.joined(cases)
        model = with_learned_bins(model, cases, chosen, options.rebin, options.same_bins)
    parts = [cases.binned(model.nodes)] if isinstance(cases, Cases) else cases
    ways = {name: density(node, options.density) for name, node in model.nodes.items() if name in chosen}
    sums = {name: np.zeros((*model.nodes[name].tables[0].shape, way.size)) for name, way in ways.items()}
    total, with_gaps, seen = 0, [], set[str]()
    for part in tracked(parts, "Counting batches of cases"):
        total += part.count
        seen |= {name for name in model.nodes.keys() - seen if part.informed(name).any()}
        for name, way in ways.items():
            way.survey(part)
            sums[name] += observed_sums(model.nodes[name], way, part)
        if inferred := inferred_nodes(model, part):
            with_gaps.append(part.rows(np.any(list(inferred.values()), axis=0)))
    if not seen:
        raise InputError("there is nothing to learn from: no case gives a value for any node")

    empty = {name: _before_counting(model.nodes[name], options) for name in ways}
    observed = {name: round(each[..., 0].sum()) for name, each in sums.items()}
    hidden: list[str] = []
    histories = []
    if with_gaps:
        known = {name: _weights(_plus(table, sums[name][..., 0])) for name, table in empty.items()}
        for block in blocks(model, Cases.joined(with_gaps), ways, known, seen):
            inferred_sums, history = block.learn(options)
            hidden += block.hidden
            histories += [history] if history else []
            for name, more in inferred_sums.items():
                sums[name] += more

    counts = {name: _tidy(way.counts(sums[name])) for name, way in ways.items()}
    tables = {name: _plus(empty[name], more) for name, more in counts.items() if more.any()}
    counted = {name: observed[name] for name in tables} | weighed
    guessed = {name: round(counts[name].sum()) - observed[name] for name in tables}
    guessed |= dict.fromkeys(weighed, 0)
    kept = tuple(name for name in (*ways, *sorted(to_weigh)) if name not in counted)
    return Fit(_with_tables(model, tables), total, counted, guessed, kept, tuple(hidden), tuple(histories))


def _with_tables(model: Model, tables: Mapping[str, Table]) -> Model:
    return model.with_nodes([model.nodes[name].replace(table=table) for name, table in tables.items()])


def _before_counting(node: Node, options: LearningOptions) -> Table:
    """Return the table that counting starts from. Its estimate is kept only if it carries weight."""
    table = node.tables[0]
    weight = table.sample_size
    if table.estimate is not None and options.sample_size is not None and possible(node).all():
        weight = options.sample_size
    elif options.add and table.counts is None:
        weight = weight or IMPLICIT_SAMPLE_SIZE
    return Table(
        table.estimate if weight else None,
        table.counts if options.add and table.counts is not None else np.zeros(table.shape),
        weight,
        table.smoothing if options.smoothing is None else options.smoothing,
    )


def _weights(table: Table) -> Floats:
    return table.pseudo_counts if table.counts is None else table.pseudo_counts + table.counts


def _tidy(counts: Floats) -> Floats:
    """Round fractional counts to six decimals, which removes the rounding errors of summed probabilities."""
    return np.abs(counts.round(6))


def _plus(table: Table, counts: Floats) -> Table:
    return attrs.evolve(table, counts=counts if table.counts is None else table.counts + counts)


def merge(models: Sequence[Model]) -> Model:
    """One network with the counts of all. They must have the same nodes, states, parents and bins."""
    first, *others = (model.split for model in models)
    tables = {name: node.tables[0] for name, node in first.nodes.items()}
    for other in others:
        for name in sorted(tables.keys() ^ other.nodes.keys()):
            raise InputError(f"counts cannot merge: only one of the networks has the node {name!r}")
        for name, node in other.nodes.items():
            for part in ("bins", "states", "parents"):
                if getattr(node, part) != getattr(first.nodes[name], part):
                    raise InputError(f"counts cannot merge: the {part} of node {name!r} differ")
            if node.tables[0].counts is not None:
                tables[name] = _plus(tables[name], node.tables[0].counts)
    return rejoined(_with_tables(first, tables), models[0])
