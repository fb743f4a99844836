"""One frame of a network, with the earlier states of its linked nodes as extra roots (Figure 8b)."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from lampi.errors import InputError, TooLarge
from lampi.inference import kernel
from lampi.inference.arrays import Ints
from lampi.inference.evidence import Findings, conflict, copies_of
from lampi.inference.factors import Factors, bounds, ints, logarithm
from lampi.inference.limits import MOST_CARRIED
from lampi.inference.plan import Plan, Shape, make_plan
from lampi.inference.record import Propagation
from lampi.inference.slots import name_messages
from lampi.model.model import Model
from lampi.model.table import Floats


def earlier(name: str) -> str:
    return f"{name}[-1]"


def linked_groups(model: Model) -> list[list[str]]:
    """The linked nodes of each tree. Evidence makes them dependent, so they carry one joint belief."""
    nodes, children = model.split.nodes, model.split.children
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
    nodes = model.split.nodes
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
    order = [*model.split.order, *list(families)[len(nodes) :]]
    return Factors.build(list(families), list(families.values()), list(tables.values()), order)


class TimeSlice:
    """The fixed plan of every frame. All its tables hold logarithms, so that nothing can underflow.

    Its work array starts with a likelihood for every node, then the belief carried in, then the nodes'
    beliefs and the belief carried out.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.nodes = model, list(model.split.nodes.values())
        self.groups = linked_groups(model)
        factors = _factors(model)
        number = factors.number
        factors, self.before = factors.with_scopes([[number[earlier(n)] for n in g] for g in self.groups])
        self.factors, self.now = factors.with_scopes([[number[n] for n in g] for g in self.groups])
        self.each = factors.alone(range(len(self.nodes)))
        self.plan = self.plan_for([self.each, self.before], [self.each, self.now], shape="nodes")

        self.starts = bounds(len(node.states) for node in self.nodes).tolist()
        self.width = self.starts[-1]
        sizes = [math.prod(len(model.nodes[name].states) for name in group) for group in self.groups]
        self.carried_starts, self._carried_sizes = bounds(sizes)[:-1], ints(sizes)
        self.uniform = -np.log(np.array(sizes, float)).repeat(sizes)
        self.carried = slice(self.width, self.width + len(self.uniform))
        carried = dict(enumerate(self.groups, len(number) + len(self.nodes)))
        self.messages = name_messages(self.plan, carried, factors.names[len(self.nodes) :])
        self.slots = tuple(self.messages.values())
        self._recorded = ints(itertools.chain.from_iterable(map(self.plan.entries, self.messages)))
        self._numbers = {name: [number[copy] for copy in copies] for name, copies in model.copies.items()}
        self._numbers |= {name: [number[name]] for name in model.split.nodes}
        self._subject = self.starts[self._numbers[model.subject][0]]
        self.constants = functools.lru_cache(16)(self._constants)
        self.free = functools.lru_cache(16)(lambda lanes: np.full((len(number), lanes), -1, np.int16))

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

    def work(self, candidates: Sequence[Findings], plan: Plan | None = None) -> Floats:
        """A work array with the findings of each candidate in a column."""
        work, starts = np.zeros(((plan or self.plan).space, len(candidates))), self.starts
        for lane, findings in enumerate(candidates):
            if not findings.keys() <= self.model.copies.keys():
                copies_of(self.model, findings)  # refuses a name that is unknown, or given twice
            column = work[:, lane]
            for name, finding in findings.items():
                for at in self._numbers[name]:
                    if isinstance(finding, np.ndarray):
                        column[starts[at] : starts[at + 1]] = logarithm(finding)
                    else:
                        column[starts[at] : starts[at + 1]] = -math.inf
                        column[starts[at] + finding] = 0.0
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

    def conclude(self, work: Floats, carried_in: Floats | None) -> Propagation | None:
        """What a finished pass says of its best candidate; None if every one is impossible."""
        answers = np.empty((self.plan.answers, work.shape[1]))
        kernel.read(self.plan.packed, kernel.LOG, work, answers, 0)
        chosen, scores = 0, tuple[float, ...]()
        if work.shape[1] > 1:
            beliefs = np.where(answers[-1] > -np.inf, answers[self._subject], -1)
            chosen, scores = int(beliefs.argmax()), tuple(beliefs.clip(min=0).tolist())
        if (log_evidence := answers.item(-1, chosen)) == -math.inf:
            return None
        column, out = work[:, chosen], self.carried.stop + self.width
        carried_out = self.normalised(column[out : out + len(self.uniform)])
        beliefs, messages = answers[: self.width, chosen].copy(), column[self._recorded]
        return Propagation(beliefs, messages, carried_in, carried_out, log_evidence, None, chosen, scores)

    def conflict(self, findings: Findings, elapsed: float | None, carried: Floats | None) -> str:
        def possible(some: Findings) -> bool:
            work = self.work([some])
            self.carry(work, carried)
            return self.sweep(self.plan, work, elapsed) > -math.inf

        return conflict(self.model, findings, possible)
