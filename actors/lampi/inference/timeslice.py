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
from lampi.inference.discounts import Discounts
from lampi.inference.evidence import Findings, conflict
from lampi.inference.factors import Factors, bounds, ints, logarithm
from lampi.inference.limits import MOST_CARRIED
from lampi.inference.memo import per_model
from lampi.inference.plan import make_plan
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
    waited: tuple[float, ...] = ()
    """For each witness with a renewal time, the seconds since its last finding. Empty if none has had one."""
    impossible: str | None = None
    """Names the findings that were set aside because they cannot all hold."""

    @property
    def believed(self) -> Sequence[Findings]:
        """The findings that enter the network."""
        return [{}] if self.impossible else self.candidates

    def following(self, carried: Floats | None) -> "Advance":
        """The same after a frame that left this belief, or after none."""
        if self.elapsed is None or carried is None:
            return Advance(self.candidates, impossible=self.impossible)
        return Advance(self.candidates, self.elapsed, carried, self.waited, self.impossible)

    @classmethod
    def after(
        cls, silent: Sequence[float], candidates: Sequence[Findings], elapsed: float | None
    ) -> "Advance":
        """`silent` is that of the frame before."""
        return cls(
            candidates, elapsed, None, () if elapsed is None else tuple(each + elapsed for each in silent)
        )


def check_elapsed(elapsed: float | None) -> None:
    if elapsed is not None and not 0 <= elapsed < math.inf:
        raise InputError(f"the time between frames must be finite and not negative, got {elapsed}")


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


def sliced_factors(model: Model, blank_links: bool = False) -> Factors:
    """The network with each linked node's earlier state as one more parent, which its table ignores.

    The earlier states come last, so that no tree of messages is rooted at one. With `blank_links`, the
    linked nodes' tables are all ones, for a caller who gives each frame its own.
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
            if blank_links:
                tables[name] = np.ones_like(tables[name])
            tables[past] = np.ones(len(node.states))
    order = [*model.order, *list(families)[len(nodes) :]]
    return Factors.build(list(families), list(families.values()), list(tables.values()), order)


class TimeSlice:
    """The fixed plan of every frame. All its tables hold logarithms, so that nothing can underflow.

    Its work array starts with a likelihood for every node, then the belief carried in and any discounts
    on several linked nodes together, then the nodes' beliefs and the belief carried out.
    """

    def __init__(self, model: Model) -> None:
        self.model, plain = model, model.split
        self.nodes, self.groups = list(plain.nodes.values()), linked_groups(plain)
        factors = sliced_factors(plain)
        number = factors.number
        factors, before = factors.with_scopes([[number[earlier(n)] for n in g] for g in self.groups])
        factors, now = factors.with_scopes([[number[n] for n in g] for g in self.groups])
        self.starts = bounds(len(node.states) for node in self.nodes).tolist()
        self.width = self.starts[-1]
        self._rows = {
            name: slice(*ends)
            for name, ends in zip(plain.nodes, itertools.pairwise(self.starts), strict=True)
        }
        self._discounts = Discounts(plain, self._rows)
        several = list(dict.fromkeys(it.about for it in self._discounts.witnesses if len(it.about) > 1))
        self.factors, joint = factors.with_scopes([[number[name] for name in about] for about in several])
        each, free = factors.alone(range(len(self.nodes))), np.full(len(number), -1)
        given, wanted = np.concatenate([each, before, joint]), np.concatenate([each, now])
        self.plan = make_plan(
            self.factors, free, given, wanted, shape="nodes", everything=True, condition=False
        )

        sizes = [math.prod(len(plain.nodes[name].states) for name in group) for group in self.groups]
        self.carried_starts, self._carried_sizes = bounds(sizes)[:-1], ints(sizes)
        self.uniform = -np.log(np.array(sizes, float)).repeat(sizes)
        self.carried = slice(self.width, self.width + len(self.uniform))
        self.carried_tables = [len(number) + len(self.nodes) + at for at in range(len(self.groups))]
        self.carried_to = list(map(self._receiver_of, self.carried_tables))
        """For each group: the cluster that takes its carried belief, as which table, and from which rows."""
        self._discount_rows: dict[tuple[str, ...], slice] = {
            (name,): rows for name, rows in self._rows.items()
        }
        for table, about in enumerate(several, len(number) + len(self.nodes) + len(self.groups)):
            self._discount_rows[about] = slice(self.plan.entries(table).start, self.plan.entries(table).stop)
        self._subject = self._rows[plain.subject].start
        self._doubted = [(node, node.link.trust) for node in self.nodes if node.link and node.link.trust < 1]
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

    def _constants(self, elapsed: float | None) -> Floats:
        """The tables, with the transitions over this many seconds. With None, nodes follow their tables."""
        if elapsed is None or not self.groups:
            return self.factors.logs
        check_elapsed(elapsed)
        logs, offsets = self.factors.logs.copy(), self.factors.offsets
        for at, node in enumerate(self.nodes):
            if node.link:
                transition = node.link.transition(node.table, elapsed)
                logs[offsets[at] : offsets[at + 1]] = logarithm(transition).ravel()
        return logs

    def conditions(self, elapsed: float | None, candidates: int) -> tuple[Codes, Floats, int]:
        """What the node tasks need besides the findings: the sliced states, the tables and the arithmetic."""
        return self.free(candidates), self.constants(elapsed), kernel.LOG

    def work(self, candidates: Sequence[Findings], waited: Sequence[float] = ()) -> Floats:
        """A work array with the findings of each candidate in a column, and the discounts on them."""
        work = np.zeros((self.plan.space, len(candidates)))
        for column, findings in zip(work.T, candidates, strict=True):
            for name, finding in self.model.for_copies(findings).items():
                rows = self._rows[name]
                if isinstance(finding, np.ndarray):
                    column[rows] = logarithm(finding)
                else:
                    column[rows] = -math.inf
                    column[rows.start + finding] = 0.0
        for about, logs in self._discounts.tables(work, waited):
            work[self._discount_rows[about]] += logs
        return work

    def silent_after(self, advance: Advance) -> tuple[float, ...]:
        """A witness has spoken if it has a finding for any candidate."""
        return self._discounts.silent_after(advance.waited, map(self.model.for_copies, advance.candidates))

    def carry(self, work: Floats, carried: Floats | None) -> None:
        if carried is not None and len(carried) != len(self.uniform):
            raise InputError("the carried belief comes from a network with other links in time")
        work[self.carried] = (self.uniform if carried is None else carried)[:, None]

    def _sweep(self, advance: Advance) -> Floats:
        work = self.work(advance.believed, advance.waited)
        self.carry(work, advance.carried)
        observed, tables, arithmetic = self.conditions(advance.elapsed, work.shape[1])
        kernel.run(self.plan.packed, 0, len(self.plan.program.steps), arithmetic, tables, work, observed)
        return work

    def normalised(self, carried: Floats) -> Floats:
        if not self.groups:
            return np.empty(0)
        return carried - np.logaddexp.reduceat(carried, self.carried_starts).repeat(self._carried_sizes)

    def solve(self, advance: Advance) -> Propagation:
        """One frame by the compiled engine, with the very beliefs that the node tasks give."""
        work = self._sweep(advance)
        return self.conclude(advance, work, work[:0]) or self.solve(self.set_aside(advance))

    def conclude(self, advance: Advance, work: Floats, messages: Floats) -> Propagation | None:
        """What a solved frame says of its best candidate; None if every candidate is impossible."""
        answers = np.empty((self.plan.answers, work.shape[1]))
        kernel.read(self.plan.packed, kernel.LOG, work, answers, 0)
        for node, trust in self._doubted if advance.elapsed is not None else ():
            rows = self._rows[node.name]
            answers[rows] = node.doubted(answers[rows].T, trust).T
        chosen, scores = 0, tuple[float, ...]()
        if work.shape[1] > 1:
            belief = np.where(answers[-1] > -np.inf, answers[self._subject], 0)
            chosen = best_candidates(belief, answers[-1], np.zeros(len(belief), int)).item()
            scores = tuple(belief.tolist())
        if (log_evidence := answers.item(-1, chosen)) == -math.inf:
            return None
        out = int(self.plan.program.wanted[len(self.nodes)])
        return Propagation(
            beliefs=answers[: self.width, chosen].copy(),
            messages=messages[:, chosen].copy(),
            carried_in=advance.carried,
            carried_out=self.normalised(work[out : out + len(self.uniform), chosen]),
            log_evidence=-math.inf if advance.impossible else log_evidence,
            impossible=advance.impossible,
            chosen=chosen,
            scores=scores,
            waited=advance.waited,
            silent=self.silent_after(advance),
        )

    def set_aside(self, advance: Advance) -> Advance:
        """An impossible frame with its findings left out, so that its beliefs are the prediction alone."""

        def possible(some: Findings) -> bool:
            work = self._sweep(attrs.evolve(advance, candidates=[some]))
            return bool(work[self.plan.program.totals].sum() > -math.inf)

        return attrs.evolve(advance, impossible=conflict(self.model, advance.candidates[0], possible))


time_slice = per_model(TimeSlice)
