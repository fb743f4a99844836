"""Algorithm 3: test the independence that each subtree assumes, and mend what fails."""

import itertools
from collections.abc import Collection, Iterator, Mapping

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.learning import scores
from lampi.learning.dataset import Dataset
from lampi.learning.dependence import Correlation, Thresholds, Variable, correlation, patrick_fisher
from lampi.learning.forgetting import edges_learned_from, forgotten
from lampi.learning.options import LearningOptions
from lampi.learning.parameters import learn_tables
from lampi.learning.prediction import beliefs, folds_of
from lampi.learning.progress import tracked
from lampi.learning.remedies import Pair, Remedy, remedies
from lampi.learning.training import teaching_rows, train
from lampi.model.graph import above, tree_of
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.sharing import own_name
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints

NEGLIGIBLE = 0.005
"""A difference below this fraction of the best log loss is a tie, however small its standard error."""


@attrs.frozen
class ScoredRemedy:
    """One remedy, cross-validated."""

    kind: str
    description: str
    parameters: int
    log_loss: float
    error: float
    """The standard error of the difference between its log loss and the best remedy's."""
    brier: float
    balanced_error: float


@attrs.frozen
class Decision:
    pair: Pair
    distances: tuple[float, ...]
    """The Patrick-Fisher distance of each node of the pair."""
    scored: str
    trials: tuple[ScoredRemedy, ...]
    chosen: ScoredRemedy


@attrs.frozen
class Subtree:
    parent: str
    correlations: list[Correlation] = attrs.field(factory=list)
    decisions: list[Decision] = attrs.field(factory=list)
    unscored: bool = False
    """True if neither the parent nor a node above it has labels to judge remedies by."""


@attrs.frozen
class Proposals:
    """What the user knows about some pairs: the name or node of their common cause, or their function."""

    created: Mapping[frozenset[str], Node | str]
    functions: Mapping[frozenset[str], Node]

    def check(self, model: Model) -> None:
        for pair, new in (*self.created.items(), *self.functions.items()):
            parents = [model.nodes[name].parents for name in pair]
            if len(pair) != 2 or set(parents[0]).isdisjoint(parents[1]):
                raise InputError(f"a remedy is for two children of one node, got {sorted(pair)}")
            if (name := new if isinstance(new, str) else new.name) in model.nodes:
                raise InputError(f"the network already has a node {name!r}")


class Refiner:
    """Mends a network, and learns it from all the cases after each change. `protected` nodes always stay."""

    def __init__(
        self,
        model: Model,
        data: Dataset,
        options: LearningOptions,
        limits: Thresholds,
        folds: int,
        proposals: Proposals,
        protected: Collection[str],
    ) -> None:
        self._original, self._data, self._limits, self._folds = model, data, limits, folds
        self._proposals, self._protected = proposals, protected
        self._chosen, _ = options.chosen(model)
        self._model = train(model, data, options).model
        self._options = attrs.evolve(options, only=(), rebin=False, same_bins={})
        self._rows = teaching_rows(model, data, options)
        self._learned_edges = edges_learned_from(self._model, self._cases(self._model), options)
        self._learned_edges |= {new.name for new in proposals.functions.values() if isinstance(new.bins, int)}

    def run(self) -> tuple[Model, list[Subtree]]:
        subtrees = [
            self._refine(parent)
            for parent in tracked(self._model.order, "Testing subtrees")
            if parent in self._chosen and parent in self._model.nodes and len(self._siblings(parent)) > 1
        ]
        return self._model, subtrees

    def _siblings(self, parent: str) -> list[str]:
        return [name for name in self._model.children[parent] if self._model.nodes[name].parents == (parent,)]

    def _cases(self, model: Model) -> Cases:
        return self._data.cases(model, self._options.unlabelled).columns(model.nodes).rows(self._rows)

    def _refine(self, parent: str) -> Subtree:
        """Mend the most dependent pair first, and after each change test the new set of siblings."""
        scored = self._scored(parent)
        subtree, tested = Subtree(parent, unscored=scored is None), dict[Pair, list[Correlation]]()
        while True:
            pairs = list(itertools.combinations(self._siblings(parent), 2))
            for pair, found in self._test(parent, [pair for pair in pairs if pair not in tested], len(pairs)):
                tested[pair] = found
                subtree.correlations.extend(found)
            decided = {frozenset(decision.pair) for decision in subtree.decisions}
            doubts = {
                pair: self._doubt(pair, tested[pair]) for pair in pairs if frozenset(pair) not in decided
            }
            if scored is None or not any(doubts.values()):
                return subtree
            subtree.decisions.append(self._decide(max(doubts, key=doubts.__getitem__), scored))

    def _doubt(self, pair: Pair, found: list[Correlation]) -> float:
        if any(self._proposed(pair)):
            return np.inf
        return max((each.strength for each in found if each.dependent), default=0.0)

    def _proposed(self, pair: Pair) -> tuple[Node | str | None, Node | None]:
        """A proposal is used once, even if its leaves are shared by two trees."""
        key = frozenset(map(own_name, pair))
        created, function = self._proposals.created.get(key), self._proposals.functions.get(key)
        return (
            None if getattr(created, "name", created) in self._model.nodes else created,
            None if function and function.name in self._model.nodes else function,
        )

    def _scored(self, parent: str) -> str | None:
        """The highest labelled node whose belief this subtree's evidence reaches."""
        known, found = self._data.evidence_nodes(self._original), None
        for name in (parent, *above(self._model, parent)):
            if len(np.unique((codes := self._data.truth.code(name))[codes >= 0])) > 1:
                found = name
            if name in known or len(self._model.nodes[name].parents) > 1:
                break
        return found

    def _test(self, parent: str, pairs: list[Pair], tests: int) -> Iterator[tuple[Pair, list[Correlation]]]:
        cases, states = self._cases(self._model).binned(self._model.nodes), self._model.nodes[parent].states
        variables = {name: self._variable(name, cases) for name in {parent}.union(*pairs)}
        groups = {state: np.flatnonzero(variables[parent].codes == at) for at, state in enumerate(states)}
        limits = attrs.evolve(self._limits, chance=self._limits.chance / max(tests * len(states), 1))
        for pair in tracked(pairs, "Testing pairs"):
            both = variables[pair[0]], variables[pair[1]]
            yield pair, [correlation(pair, state, *both, rows, limits) for state, rows in groups.items()]

    def _variable(self, name: str, cases: Cases) -> Variable:
        """A hidden node is drawn from its posterior. Its best state would make its children correlate."""
        codes: Ints = cases.code(name)
        if name in cases.likelihoods:
            weights = cases.likelihoods[name]
            weights = np.where(codes[:, None] < 0, weights, codes[:, None] == np.arange(weights.shape[1]))
            codes = np.where(cases.informed(name), weights.argmax(axis=1), -1)
            return Variable(codes, weights @ np.arange(weights.shape[1]) / weights.sum(axis=1))
        if codes.max() < 0 and self._model.children[name]:
            posterior = beliefs(self._model, cases, name)
            random = np.random.default_rng([self._options.seed, list(self._model.nodes).index(name)])
            drawn = (posterior.cumsum(axis=1)[:, :-1] < random.random((cases.count, 1))).sum(axis=1)
            informed = np.any([cases.informed(each) for each in tree_of(self._model, name).nodes], axis=0)
            codes = np.where(informed, drawn, -1)
        return Variable(codes, cases.numbers.get(name, codes.astype(float)))

    def _decide(self, pair: Pair, scored: str) -> Decision:
        """Keep the simplest remedy that is within one standard error of the best."""
        distances = {name: patrick_fisher(self._model.nodes[name].table) for name in pair}
        weaker, stronger = sorted(pair, key=distances.__getitem__)
        tried = list(remedies(self._model, (weaker, stronger), self._protected, *self._proposed(pair)))
        frames = self._data.frame[self._rows]
        truth = self._data.truth.code(scored)[self._rows]
        known, folds = truth >= 0, folds_of(self._data, scored, self._folds)[frames]
        truth = truth[known]
        held = [self._held_out(remedy, scored, folds)[known] for remedy in tracked(tried, "Trying remedies")]
        losses = [scores.log_losses(each, truth) for each in held]
        best = min(losses, key=np.mean)
        related = frames if self._data.group is None else self._data.group[frames]
        unit = scores.units(related[known], len(truth))
        trials = [
            _trial(remedy, belief, truth, float(loss.mean()), scores.standard_error(loss - best, unit))
            for remedy, belief, loss in zip(tried, held, losses, strict=True)
        ]
        least = float(best.mean())
        good = [each for each in trials if each.log_loss <= least + max(each.error, NEGLIGIBLE * least)]
        chosen = min(good, key=lambda trial: trial.parameters)
        if chosen.kind == "elimination":  # of the sibling that tells less, if that is good enough
            chosen = next(trial for trial in good if trial.kind == "elimination")
        if chosen.kind != "none":
            mended = tried[trials.index(chosen)].model
            self._model = self._learned(mended, self._cases(mended))
        return Decision(pair, tuple(distances.values()), scored, tuple(trials), chosen)

    def _taught(self, model: Model) -> list[str]:
        """Nodes that were not chosen keep their tables, unless a remedy has given them another parent."""
        before = self._original.nodes
        return [
            name
            for name, node in model.nodes.items()
            if name in self._chosen or name not in before or node.parents != before[name].parents
        ]

    def _learned(self, model: Model, cases: Cases) -> Model:
        return learn_tables(model, cases, attrs.evolve(self._options, only=self._taught(model))).model

    def _held_out(self, remedy: Remedy, scored: str, folds: Ints) -> Floats:
        model = tree_of(remedy.model, scored)
        functions = {node.name for node in self._proposals.functions.values()}
        names = (self._data.evidence_nodes(self._original, [scored]) | functions) & model.nodes.keys()
        cases, evidence = self._cases(model), self._data.measured.columns(names).rows(self._rows)
        model = forgotten(model, cases, self._taught(model), self._learned_edges)
        found = np.empty((cases.count, len(model.nodes[scored].states)))
        for fold in np.unique(folds):
            held = folds == fold
            learned = self._learned(model, cases.rows(~held))
            found[held] = beliefs(learned, evidence.rows(held).binned(learned.nodes), scored)
        return found


def _trial(remedy: Remedy, belief: Floats, truth: Ints, log_loss: float, error: float) -> ScoredRemedy:
    brier, balanced_error = (
        float(scores.brier_scores(belief, truth).mean()),
        scores.balanced_error(belief, truth),
    )
    return ScoredRemedy(
        remedy.kind, remedy.description, remedy.parameters, log_loss, error, brier, balanced_error
    )
