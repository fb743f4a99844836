"""One frame of a network, with the earlier states of its linked nodes as extra roots (Figure 8b)."""

import functools
import itertools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from lampi.errors import InputError, TooLarge
from lampi.inference import kernel
from lampi.inference.arrays import Codes, Ints
from lampi.inference.candidates import best_candidates
from lampi.inference.evidence import Findings, conflict
from lampi.inference.factors import Factors, bounds, ints, logarithm
from lampi.inference.limits import MOST_CARRIED
from lampi.inference.memo import per_model
from lampi.inference.plan import Plan, Shape, make_plan
from lampi.inference.record import Propagation
from lampi.model.model import Model
from lampi.model.table import Floats


@attrs.frozen(eq=False)
class Advance:
    """What it takes to go on to a frame: the findings of each candidate, and what links it to the last."""

    candidates: Sequence[Findings]
    elapsed: float | None = None
    """Seconds since the frame before; None if the frame starts afresh."""
    carried: Floats | None = None
    impossible: str | None = None
    """Names the findings that were set aside because they cannot all hold."""

    def following(self, carried: Floats | None) -> "Advance":
        """The same after a frame that left this belief, or after none."""
        if self.elapsed is None or carried is None:
            return Advance(self.candidates, None, None, self.impossible)
        return Advance(self.candidates, self.elapsed, carried, self.impossible)


def earlier(name: str) -> str:
    return f"{name}[-1]"


def linked_groups(model: Model) -> list[list[str]]:
    """The linked nodes of each tree. Evidence makes them dependent, so they carry one joint belief."""
    nodes, children = model.nodes, model.children
    tree_of: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for linked in (node.name for node in nodes.values() if node.link):
        reached = [linked]
        while reached:
            if (name := reached.pop()) not in tree_of:
                tree_of[name] = linked
                reached += (*nodes[name].parents, *children[name])
        groups.setdefault(tree_of[linked], []).append(linked)
    for group in groups.values():
        if (size := math.prod(len(nodes[name].states) for name in group)) > MOST_CARRIED:
            raise TooLarge(
                f"the linked nodes {group} lie in one tree and would carry a joint belief of {size:,} "
                f"entries; the limit is {MOST_CARRIED:,}, so link fewer of them"
            )
    return list(groups.values())


def _factors(model: Model) -> Factors:
    """The network with each linked node's earlier state as one more parent, which its table ignores.

    The earlier states come last, so that no tree of messages is rooted at one.
    """
    nodes = model.nodes
    families = {name: (*node.parents, name) for name, node in nodes.items()}
    tables = {name: node.table for name, node in nodes.items()}
    for name, node in nodes.items():
        if node.link:
            past = earlier(name)
            if past in nodes:
                raise InputError(f"the name {past!r} is needed for the link of {name!r}; rename that node")
            families[name], families[past] = (*node.parents, past, name), (past,)
            tables[name] = node.table[..., None, :].repeat(len(node.states), axis=-2)
            tables[past] = np.ones(len(node.states))
    order = [*model.order, *list(families)[len(nodes) :]]
    return Factors.build(list(families), list(families.values()), list(tables.values()), order)


class TimeSlice:
    """The fixed plan of every frame. All its tables hold logarithms, so that nothing can underflow.

    Its work array starts with a likelihood for every node, then the belief carried in, then the nodes'
    beliefs and the belief carried out.
    """

    def __init__(self, model: Model) -> None:
        self.model, plain = model, model.split
        self.nodes, self.groups = list(plain.nodes.values()), linked_groups(plain)
        factors = _factors(plain)
        number = factors.number
        factors, self.before = factors.with_scopes([[number[earlier(n)] for n in g] for g in self.groups])
        self.factors, self.now = factors.with_scopes([[number[n] for n in g] for g in self.groups])
        self.each = factors.alone(range(len(self.nodes)))
        self.plan = self.plan_for([self.each, self.before], [self.each, self.now], shape="nodes")

        self.starts = bounds(len(node.states) for node in self.nodes).tolist()
        self.width = self.starts[-1]
        sizes = [math.prod(len(plain.nodes[name].states) for name in group) for group in self.groups]
        self.carried_starts, self._carried_sizes = bounds(sizes)[:-1], ints(sizes)
        self.uniform = -np.log(np.array(sizes, float)).repeat(sizes)
        self.carried = slice(self.width, self.width + len(self.uniform))
        self.carried_tables = [len(number) + len(self.nodes) + at for at in range(len(self.groups))]
        self.carried_to = list(map(self._receiver_of, self.carried_tables))
        """For each group: the cluster that takes its carried belief, as which table, and from which rows."""
        self._rows = dict(zip(plain.nodes, itertools.pairwise(self.starts), strict=True))
        self._subject = self._rows[plain.subject][0]
        self.constants = functools.lru_cache(16)(self._constants)
        self.free = functools.lru_cache(16)(lambda lanes: np.full((len(number), lanes), -1, np.int16))

    def _receiver_of(self, table: int) -> tuple[int, int, slice]:
        home, entries = int(self.plan.tree.homes[table]), self.plan.entries(table)
        if self.plan.is_node(home):  # the earlier state, whose message to the linked node it is
            home, table = int(self.plan.tree.parents[home]), self.plan.table(home)
        return home, table, slice(entries.start, entries.stop)

    def clusters_with(self, rows: Ints) -> list[int]:
        """The clusters that take the findings in these rows of the work array."""
        nodes = np.searchsorted(self.starts, rows, "right") - 1
        return np.unique(self.plan.tree.homes[len(self.factors.names) + nodes]).tolist()

    def plan_for(self, given: Sequence[Ints], wanted: Sequence[Ints], shape: Shape = "one") -> Plan:
        rows = np.full(len(self.factors.names), -1)
        scopes = (np.concatenate([*each, ints(())]) for each in (given, wanted))
        return make_plan(self.factors, rows, *scopes, shape=shape, everything=True, condition=False)

    def _constants(self, elapsed: float | None) -> Floats:
        """The tables, with the transitions over this many seconds. With None, nodes follow their tables."""
        if elapsed is None or not self.groups:
            return self.factors.logs
        if not 0 <= elapsed < math.inf:
            raise InputError(f"the time between frames must be finite and not negative, got {elapsed}")
        logs, offsets = self.factors.logs.copy(), self.factors.offsets
        for at, node in enumerate(self.nodes):
            if node.link:
                transition = node.link.transition(node.table, elapsed)
                logs[offsets[at] : offsets[at + 1]] = logarithm(transition).ravel()
        return logs

    def conditions(self, elapsed: float | None, candidates: int) -> tuple[Codes, Floats, int]:
        """What the node tasks need besides the findings: the sliced states, the tables and the arithmetic."""
        return self.free(candidates), self.constants(elapsed), kernel.LOG

    def work(self, candidates: Sequence[Findings], plan: Plan | None = None) -> Floats:
        """A work array with the findings of each candidate in a column."""
        work = np.zeros(((plan or self.plan).space, len(candidates)))
        for column, findings in zip(work.T, candidates, strict=True):
            for name, finding in self.model.for_copies(findings).items():
                start, end = self._rows[name]
                if isinstance(finding, np.ndarray):
                    column[start:end] = logarithm(finding)
                else:
                    column[start:end] = -math.inf
                    column[start + finding] = 0.0
        return work

    def carry(self, work: Floats, carried: Floats | None) -> None:
        if carried is not None and len(carried) != len(self.uniform):
            raise InputError("the carried belief comes from a network with other links in time")
        work[self.carried] = (self.uniform if carried is None else carried)[:, None]

    def sweep(self, plan: Plan, work: Floats, elapsed: float | None, arithmetic: int = kernel.LOG) -> float:
        """Take all the steps, and give the first candidate's log P(evidence)."""
        steps, states = len(plan.program.steps), self.free(work.shape[1])
        kernel.run(plan.packed, 0, steps, arithmetic, self.constants(elapsed), work, states)
        return float(work[plan.program.totals, 0].sum())

    def normalised(self, carried: Floats) -> Floats:
        if not self.groups:
            return np.empty(0)
        return carried - np.logaddexp.reduceat(carried, self.carried_starts).repeat(self._carried_sizes)

    def solve(self, advance: Advance) -> Propagation:
        """One frame by the compiled engine, with the very beliefs that the node tasks give."""
        work = self.work(advance.candidates)
        self.carry(work, advance.carried)
        self.sweep(self.plan, work, advance.elapsed)
        return self.conclude(advance, work, work[:0]) or self.solve(self.set_aside(advance))

    def conclude(self, advance: Advance, work: Floats, messages: Floats) -> Propagation | None:
        """What a solved frame says of its best candidate; None if every candidate is impossible."""
        answers = np.empty((self.plan.answers, work.shape[1]))
        kernel.read(self.plan.packed, kernel.LOG, work, answers, 0)
        chosen, scores = 0, tuple[float, ...]()
        if work.shape[1] > 1:
            belief = np.where(answers[-1] > -np.inf, answers[self._subject], 0)
            chosen = best_candidates(belief, answers[-1], np.zeros(len(belief), int)).item()
            scores = tuple(belief.tolist())
        if (log_evidence := answers.item(-1, chosen)) == -math.inf:
            return None
        out = self.carried.stop + self.width
        return Propagation(
            beliefs=answers[: self.width, chosen].copy(),
            messages=messages[:, chosen].copy(),
            carried_in=advance.carried,
            carried_out=self.normalised(work[out : out + len(self.uniform), chosen]),
            log_evidence=-math.inf if advance.impossible else log_evidence,
            impossible=advance.impossible,
            chosen=chosen,
            scores=scores,
        )

    def set_aside(self, advance: Advance) -> Advance:
        """An impossible frame without its findings, so that its beliefs are the prediction alone."""
        named = self.conflict(advance.candidates[0], advance.elapsed, advance.carried)
        return Advance([{}], advance.elapsed, advance.carried, named)

    def conflict(self, findings: Findings, elapsed: float | None, carried: Floats | None) -> str:
        def possible(some: Findings) -> bool:
            work = self.work([some])
            self.carry(work, carried)
            return self.sweep(self.plan, work, elapsed) > -math.inf

        return conflict(self.model, findings, possible)


time_slice = per_model(TimeSlice)
