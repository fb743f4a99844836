"""Hidden nodes, missing cells and likelihoods: EM, and the paper's Algorithm 2."""

import math
from collections.abc import Iterator, Mapping

import attrs
import numpy as np

from lampi.inference.expectation import expected_counts
from lampi.inference.factors import Factors
from lampi.inference.gaps import can_list, listed_counts
from lampi.learning.densities import Histogram, observed_sums, possible
from lampi.learning.options import LearningOptions
from lampi.learning.progress import tracked
from lampi.model.graph import connected
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints, Mask

RESTARTS = 5
_TRIAL_ITERATIONS = 25
_CASES_AT_ONCE = 65_536
_TINY = 1e-300

Arrays = dict[str, Floats]


def bearing(model: Model, cases: Cases) -> dict[str, Mask]:
    """For each node, mark the cases with evidence on it or below it. The rest say nothing about its table."""
    found: dict[str, Mask] = {}
    for name in reversed(model.order):
        found[name] = cases.informed(name)
        for child in model.children[name]:
            found[name] |= found[child]
    return found


def inferred_nodes(model: Model, cases: Cases) -> dict[str, Mask]:
    """The nodes that have no state in some cases that bear on them, with those cases."""
    if all(name in cases.codes and cases.codes[name].min(initial=0) >= 0 for name in model.nodes):
        return {}
    unknown = {name: bears & (cases.code(name) < 0) for name, bears in bearing(model, cases).items()}
    return {name: rows for name, rows in unknown.items() if rows.any()}


@attrs.frozen(eq=False)
class Block:
    """Tables that must be learned together because they share nodes whose states are inferred."""

    model: Model
    """The nodes of those tables. Their other parents are included as roots."""
    cases: Cases
    """The cases in which the state of one of these nodes is inferred."""
    ways: Mapping[str, Histogram]
    """How each table to be learned is counted."""
    known: Mapping[str, Floats]
    """Each of those tables' pseudo-counts, earlier counts and observed counts."""
    hidden: tuple[str, ...]
    """The nodes on which no case has any evidence."""

    def learn(self, options: LearningOptions) -> tuple[Arrays, list[float]]:
        """Return what the inferred states add to each table's sums, and EM's score at each iteration."""
        random = np.random.default_rng(options.seed)
        unnamed = [name for name in self.hidden if not self._told_apart(name)]
        history: list[float] = []
        if options.hidden == "em":
            restarts = (options.restarts or (RESTARTS if unnamed else 1)) if self.hidden else 1
            drawn = [unnamed] + [unnamed or list(self.hidden)] * (restarts - 1)
            tables, history = self._best_run([self._start(names, random) for names in drawn], options)
            sums = self._expected_sums(tables)
        else:
            sums = self._case_by_case(self._start(unnamed, random), options.hidden == "most-probable")
        for name in unnamed:
            self._order_states(name, sums)
        return sums, history

    def _families(self, *names: str) -> set[str]:
        """The nodes whose tables have an axis for one of these."""
        return {family for name in names for family in (name, *self.model.children[name])}

    def _told_apart(self, name: str) -> bool:
        """Whether the tables already give a hidden node's states a meaning, which learning should keep."""
        tables = (self.model.nodes[family].table for family in self._families(name))
        return any(np.ptp(table.reshape(-1, table.shape[-1]), axis=0).any() for table in tables)

    def _start(self, drawn: list[str], random: np.random.Generator) -> Arrays:
        tables = {name: node.table for name, node in self.model.nodes.items()}
        touched, redrawn = self._families(*self.hidden), self._families(*drawn)
        for name, known in self.known.items():
            allowed = possible(self.model.nodes[name])
            if name in redrawn:
                tables[name] = _rows(random.gamma(1.0, size=known.shape) * allowed)
            elif name in touched:
                tables[name] = _rows(tables[name] + 0.01 * allowed)  # EM never leaves a zero
            else:
                tables[name] = _rows(known + 0.01 * allowed)
        return tables

    def _best_run(self, starts: list[Arrays], options: LearningOptions) -> tuple[Arrays, list[float]]:
        """Give each start a few iterations, and carry on with the one that leads."""
        patterns, which = _distinct(self.model, self.cases)
        weights, total = np.bincount(which, self.cases.times).astype(float), self.cases.times.sum()
        # The E step counts observed families again, so what is known from these same cases is taken out.
        priors = {
            name: (known - observed_sums(self.model.nodes[name], Histogram(), self.cases)[..., 0]).clip(min=0)
            for name, known in self.known.items()
        }

        def run(tables: Arrays, history: list[float], iterations: int) -> tuple[Arrays, list[float]]:
            for _ in tracked(range(len(history), min(iterations, options.iterations)), "EM iterations"):
                if len(history) > 1 and history[-1] - history[-2] <= options.tolerance * total:
                    break
                counts, score = expected_counts(self.model, patterns, list(tables.values()), weights)
                for name, expected in zip(self.model.nodes, counts, strict=True):
                    if name in priors:
                        score += float(np.vdot(priors[name], np.log(np.maximum(tables[name], _TINY))))
                        tables[name] = _rows(priors[name] + expected)
                history.append(score)
            return tables, history

        trials = [run(tables, [], _TRIAL_ITERATIONS) for tables in tracked(starts, "Starting EM")]
        return run(*max(trials, key=lambda trial: trial[1][-1]), options.iterations)

    def _statistics(self, cases: Cases) -> Arrays:
        """Give each case's statistics per table: zero if it was already counted, or says nothing about it."""
        bears, found = bearing(self.model, cases), {}
        for name, way in self.ways.items():
            gaps = [cases.code(member) < 0 for member in (name, *self.model.nodes[name].parents)]
            counted = (bears[name] & np.any(gaps, axis=0)) * cases.times
            found[name] = np.column_stack([np.ones(cases.count), *way.extras(cases)]) * counted[:, None]
        return found

    def _expected_sums(self, tables: Arrays) -> Arrays:
        """Sum the statistics under the posterior, in one more E step.

        Where a case's gaps cannot be listed, each family gets a uniform child, which changes no belief. With
        the case's statistics as that child's likelihood, its expected counts are the sums wanted.
        """
        nodes = [node.replace(table=tables[name]) for name, node in self.model.nodes.items()]
        factors = Factors.of(Model(nodes))
        for name, way in self.ways.items():
            nodes.append(Node(f"\0{name}", range(way.size + 1), (*self.model.nodes[name].parents, name)))
        model = Model(nodes)
        sums = {name: np.zeros((*self.known[name].shape, way.size)) for name, way in self.ways.items()}
        for first in range(0, self.cases.count, _CASES_AT_ONCE):
            part, found = self._by_pattern(self.cases.rows(slice(first, first + _CASES_AT_ONCE)))
            if not (left := self._add_listed(factors, part, found, sums)).any():
                continue
            part, likelihoods, scales = part.rows(left), {}, {}
            for name, statistics in ((name, each[left]) for name, each in found.items()):
                lowest = statistics.min(axis=0, initial=0)
                totals = (statistics - lowest).sum(axis=1)
                scales[name] = lowest, totals.max() + 1
                likelihoods[f"\0{name}"] = np.column_stack([statistics - lowest, totals.max() + 1 - totals])
            counts, _ = expected_counts(
                model, attrs.evolve(part, likelihoods={**part.likelihoods, **likelihoods})
            )
            for (name, (lowest, total)), tally in zip(scales.items(), counts[len(tables) :], strict=True):
                sums[name] += tally[..., :-1] * total + tally.sum(axis=-1, keepdims=True) * lowest
        return sums

    def _by_pattern(self, cases: Cases) -> tuple[Cases, Arrays]:
        """The different cases, and the statistics of all those like each, since they share a posterior."""
        patterns, which = _distinct(self.model, cases)
        found = self._statistics(cases).items()
        return patterns, {
            name: np.array([np.bincount(which, it) for it in own.T], float).T for name, own in found
        }

    def _add_listed(self, factors: Factors, cases: Cases, statistics: Arrays, sums: Arrays) -> Mask:
        """Add the statistics of the cases whose gaps can be listed, and mark the other cases."""
        if not can_list(factors, cases):
            return np.ones(cases.count, bool)
        starts = factors.offsets.tolist()
        for kind in range(max(way.size for way in self.ways.values())):
            having = {factors.number[name]: name for name, way in self.ways.items() if kind < way.size}
            weights = np.zeros((len(factors.names), cases.count))
            weights[list(having)] = [statistics[name][:, kind] for name in having.values()]
            counts, scores = listed_counts(factors, cases, weights)
            for at, name in having.items():
                sums[name][..., kind] += counts[starts[at] : starts[at + 1]].reshape(self.known[name].shape)
        return np.isnan(scores)

    def _case_by_case(self, tables: Arrays, most_probable: bool) -> Arrays:
        """Algorithm 2: propagate a case, then count its most probable states, or fractions of each."""
        statistics = self._statistics(self.cases)
        sums = {name: np.zeros((*self.known[name].shape, way.size)) for name, way in self.ways.items()}
        starts = dict(self.known)
        for name in self._families(*self.hidden) & starts.keys():
            # Without a start that tells them apart, a hidden node's states would tie for ever.
            if not self.model.nodes[name].tables[0].sample_size:
                starts[name] = starts[name] + tables[name] * tables[name].shape[-1]
        for row in tracked(range(self.cases.count), "Counting case by case"):
            tables |= {name: _rows(starts[name] + sums[name][..., 0]) for name in sums}
            case = self.cases.rows(slice(row, row + 1))
            found = dict(
                zip(tables, expected_counts(self.model, case, list(tables.values()))[0], strict=True)
            )
            best = {name: p.reshape(-1, p.shape[-1]).sum(axis=0).argmax() for name, p in found.items()}
            for name, total in sums.items():
                if most_probable:
                    cell = tuple(best[member] for member in (*self.model.nodes[name].parents, name))
                    total[cell] += statistics[name][row] * found[name].any()
                else:
                    total += found[name][..., None] * statistics[name][row]
        return sums

    def _order_states(self, name: str, sums: Arrays) -> None:
        """Let the first state of a hidden node be the one that goes with its parent's first state."""
        if self._families(name) - sums.keys():
            return
        own = sums[name][..., 0]
        rows = _rows(own).reshape(-1, own.shape[-1])
        order = np.argsort(-rows[0] if len(rows) == 1 else rows[-1] - rows[0], kind="stable")
        for family in self._families(name):
            axis = (*self.model.nodes[family].parents, family).index(name)
            sums[family] = sums[family].take(order, axis)


def blocks(
    model: Model, cases: Cases, ways: Mapping[str, Histogram], known: Mapping[str, Floats], seen: set[str]
) -> Iterator[Block]:
    """Divide the problem at the nodes that are never inferred. `seen` names the nodes with any evidence."""
    inferred = inferred_nodes(model, cases)
    links = [(name, child) for name in inferred for child in model.children[name]]
    touched = inferred.keys() | {child for _, child in links}
    for names in connected((name for name in model.nodes if name in touched), links):
        if learned := [name for name in names if name in ways]:
            nodes = {name: model.nodes[name].replace(link=None) for name in names}
            parents = [parent for node in nodes.values() for parent in node.parents if parent not in nodes]
            nodes |= {name: Node(name, model.nodes[name].states) for name in parents}
            rows = np.any([inferred[name] for name in names if name in inferred], axis=0)
            yield Block(
                Model(nodes),
                cases.columns(nodes).rows(rows),
                {name: ways[name] for name in learned},
                {name: known[name] for name in learned},
                tuple(name for name in names if name in inferred and name not in seen),
            )


def _distinct(model: Model, cases: Cases) -> tuple[Cases, Ints]:
    """The different cases, and the position of each case among them."""
    sizes = [len(model.nodes[name].states) + 1 for name in cases.codes]
    if cases.likelihoods or math.prod(sizes) >= 2**62:
        return cases, np.arange(cases.count)
    keys = np.ravel_multi_index([codes.astype(np.intp) + 1 for codes in cases.codes.values()], sizes)
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return cases.rows(first), which


def _rows(weights: Floats) -> Floats:
    totals = weights.sum(axis=-1, keepdims=True)
    return np.asarray(weights / totals) if totals.all() else _rows(weights + (totals == 0))
