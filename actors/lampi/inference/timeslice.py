"""One frame of a network, with the earlier states of its linked nodes as extra roots (Figure 8b)."""

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from lampi.errors import InputError, TooLarge
from lampi.inference import kernel
from lampi.inference.arrays import Codes, Ints
from lampi.inference.candidates import best_candidates
from lampi.inference.discounts import Discounts
from lampi.inference.doubts import Doubts
from lampi.inference.evidence import Findings, conflict
from lampi.inference.factors import Factors, bounds, ints, logarithm
from lampi.inference.limits import MOST_CARRIED
from lampi.inference.memo import per_model
from lampi.inference.plan import make_plan
from lampi.inference.record import Propagation
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.model.witnesses import discounted_witnesses
from lampi.one_off import one_off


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
    afresh: tuple[str, ...] = ()
    """The linked nodes that follow their tables although the frame has a past."""

    @property
    def believed(self) -> Sequence[Findings]:
        """The findings that enter the network."""
        return [{}] if self.impossible else self.candidates

    def following(self, carried: Floats | None) -> "Advance":
        """The same after a frame that left this belief, or after none."""
        if self.elapsed is None or carried is None:
            return Advance(self.candidates, impossible=self.impossible)
        return Advance(self.candidates, self.elapsed, carried, self.waited, self.impossible, self.afresh)

    @classmethod
    def after(
        cls, silent: Sequence[float], candidates: Sequence[Findings], elapsed: float | None
    ) -> "Advance":
        """`silent` is that of the frame before."""
        return cls(
            candidates, elapsed, None, () if elapsed is None else tuple(each + elapsed for each in silent)
        )

    @classmethod
    def next(
        cls, last: Propagation | None, candidates: Sequence[Findings], elapsed: float | None
    ) -> "Advance":
        """The frame after `last`, which has been solved."""
        return (
            cls.after(last.silent, candidates, elapsed).following(last.carried_out)
            if last
            else cls(candidates)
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

    Its work array starts with a likelihood for every node, then the belief carried in, any discounts on
    several linked nodes together and the linked nodes' transitions, then the beliefs and the one carried out.
    """

    @one_off()
    def __init__(self, model: Model) -> None:
        self.model, plain = model, model.split
        self.nodes, self.groups = list(plain.nodes.values()), linked_groups(plain)
        self.linked = [node for node in self.nodes if node.link]
        several = list(dict.fromkeys(it.about for it in discounted_witnesses(plain) if len(it.about) > 1))
        factors = sliced_factors(plain, blank_links=True)
        number = factors.number
        factors, before = factors.with_scopes([[number[earlier(n)] for n in g] for g in self.groups])
        factors, now = factors.with_scopes([[number[n] for n in g] for g in self.groups])
        self.factors, joint = factors.with_scopes([[number[name] for name in about] for about in several])
        each, free = factors.alone(range(len(self.nodes))), np.full(len(number), -1)
        families = ints(number[node.name] for node in self.linked)
        given, wanted = np.concatenate([each, before, joint, families]), np.concatenate([each, now])
        self.plan = make_plan(
            self.factors, free, given, wanted, shape="nodes", everything=True, condition=False
        )
        entries = (self.plan.entries(len(number) + at) for at in range(len(given)))
        rows = (slice(it.start, it.stop) for it in entries)
        self.rows = {node.name: next(rows) for node in self.nodes}
        """Where each node's findings lie in the work array, and its belief among the answers."""
        self.starts = bounds(len(node.states) for node in self.nodes).tolist()
        self.width = self.starts[-1]
        self.carried_rows = [next(rows) for _ in self.groups]
        likelihoods = {(name,): it for name, it in self.rows.items()} | {it: next(rows) for it in several}
        self.discounts = Discounts(plain, likelihoods)
        self.transition_rows = {node.name: next(rows) for node in self.linked}

        sizes = [it.stop - it.start for it in self.carried_rows]
        self._carried_starts, self._carried_sizes = bounds(sizes)[:-1], ints(sizes)
        self.uniform = -np.log(np.array(sizes, float)).repeat(sizes)
        self.carried = slice(self.width, self.width + len(self.uniform))
        out = int(self.plan.program.wanted[len(self.nodes)])
        self._carried_out = slice(out, out + len(self.uniform))
        self.carried_tables = [len(number) + len(self.nodes) + at for at in range(len(self.groups))]
        self.carried_to = list(map(self._receiver_of, self.carried_tables))
        """For each group: the cluster that takes its carried belief, as which table, and from which rows."""
        self.subject = self.rows[plain.subject]
        self.doubts = Doubts(self.linked, self.rows)
        self.transitions = functools.lru_cache(16)(self._transitions)
        self.free = functools.lru_cache(64)(lambda lanes: np.full((len(number), lanes), -1, np.int16))

    def _receiver_of(self, table: int) -> tuple[int, int, slice]:
        home, entries = int(self.plan.tree.homes[table]), self.plan.entries(table)
        if self.plan.is_node(home):  # the earlier state, whose message to the linked node it is
            home, table = int(self.plan.tree.parents[home]), self.plan.table(home)
        return home, table, slice(entries.start, entries.stop)

    def clusters_with(self, rows: Ints) -> list[int]:
        """The clusters that take the findings in these rows of the work array."""
        nodes = np.searchsorted(self.starts, rows, "right") - 1
        return np.unique(self.plan.tree.homes[len(self.factors.names) + nodes]).tolist()

    def _transitions(self, elapsed: float | None) -> dict[str, Floats]:
        """Each linked node's transition over these seconds, as a column. With None, it follows its table."""
        check_elapsed(elapsed)
        found = {}
        for node in self.linked:
            if node.link and elapsed is not None:
                table = node.link.transition(node.table, elapsed)
            else:
                table = node.table[..., None, :].repeat(len(node.states), axis=-2)
            found[node.name] = logarithm(table).reshape(-1, 1)
        return found

    def conditions(self, lanes: int) -> tuple[Codes, Floats, int]:
        """What the node tasks need besides the work array: the sliced states, the tables, the arithmetic."""
        return self.free(lanes), self.factors.logs, kernel.LOG

    def work(self, advance: Advance) -> Floats:
        """A work array with each candidate's findings in a column, their discounts and the transitions."""
        return self.timed(self.found(advance.believed), advance)

    def found(self, candidates: Sequence[Findings]) -> Floats:
        """A work array with the findings alone."""
        work = np.zeros((self.plan.space, len(candidates)))
        for lane, findings in enumerate(candidates):
            logs = [0.0] * self.width  # a list, since each step of numpy would take longer than all of this
            for name, finding in self.model.for_copies(findings).items():
                rows = self.rows[name]
                if isinstance(finding, np.ndarray):
                    logs[rows] = logarithm(finding).tolist()
                else:
                    logs[rows] = [-math.inf] * (rows.stop - rows.start)
                    logs[rows.start + finding] = 0.0
            work[: self.width, lane] = logs
        return work

    def timed(self, work: Floats, advance: Advance) -> Floats:
        """Add the discounts and the transitions to the findings."""
        if advance.waited:
            self.discounts.apply(work, np.array(advance.waited)[:, None])
        moved = self.transitions(advance.elapsed)
        for name, rows in self.transition_rows.items():
            work[rows] = (self.transitions(None) if name in advance.afresh else moved)[name]
        return work

    def silent_after(self, advance: Advance) -> tuple[float, ...]:
        """A witness has spoken if it has a finding for any candidate."""
        return self.discounts.silent_after(advance.waited, map(self.model.for_copies, advance.candidates))

    def carry(self, work: Floats, carried: Floats | None) -> None:
        if carried is not None and len(carried) != len(self.uniform):
            raise InputError("the carried belief comes from a network with other links in time")
        given = self.uniform if carried is None else carried
        work[self.carried] = given if given.ndim > 1 else given[:, None]

    def swept(self, advance: Advance) -> Floats:
        work = self.work(advance)
        self.carry(work, advance.carried)
        return self.sweep(work)

    def sweep(self, work: Floats) -> Floats:
        """Solve a work array by the compiled engine."""
        observed, tables, arithmetic = self.conditions(work.shape[1])
        kernel.run(self.plan.packed, 0, len(self.plan.program.steps), arithmetic, tables, work, observed)
        return work

    def answers(self, work: Floats) -> Floats:
        """The beliefs in a solved work array, before any doubt. The last row is log P(evidence)."""
        answers = np.empty((self.plan.answers, work.shape[1]))
        kernel.read(self.plan.packed, kernel.LOG, work, answers, 0)
        return answers

    def believed(self, advance: Advance, work: Floats) -> Floats:
        """The answers, with the doubt of the links that have a past."""
        answers = self.answers(work)
        if advance.elapsed is not None:
            self.doubts.apply(answers, advance.afresh)
        return answers

    def carried_out(self, work: Floats) -> Floats:
        """What a solved work array, or one column of it, hands on to the next frame."""
        carried = work[self._carried_out]
        if not self.groups:
            return carried.copy()
        totals = np.logaddexp.reduceat(carried, self._carried_starts)
        return carried - totals.repeat(self._carried_sizes, axis=0)

    def solve(self, advance: Advance) -> Propagation:
        """One frame by the compiled engine, with the very beliefs that the node tasks give."""
        work = self.swept(advance)
        concluded = self.conclude(advance, work, work[:0], self.silent_after(advance))
        return concluded or self.solve(self.set_aside(advance))

    def conclude(
        self, advance: Advance, work: Floats, messages: Floats, silent: tuple[float, ...]
    ) -> Propagation | None:
        """What a solved frame says of its best candidate; None if every candidate is impossible."""
        answers = self.believed(advance, work)
        chosen, scores = 0, tuple[float, ...]()
        if work.shape[1] > 1:
            belief = np.where(answers[-1] > -np.inf, answers[self.subject.start], 0)
            chosen = best_candidates(belief, answers[-1], np.zeros(len(belief), int)).item()
            scores = tuple(belief.tolist())
        if (log_evidence := answers.item(-1, chosen)) == -math.inf:
            return None
        return Propagation(
            beliefs=answers[: self.width, chosen].copy(),
            messages=messages[:, chosen].copy(),
            carried_in=advance.carried,
            carried_out=self.carried_out(work[:, chosen]),
            log_evidence=-math.inf if advance.impossible else log_evidence,
            impossible=advance.impossible,
            chosen=chosen,
            scores=scores,
            waited=advance.waited,
            silent=silent,
            afresh=advance.afresh,
        )

    def set_aside(self, advance: Advance) -> Advance:
        """An impossible frame with its findings left out, so that its beliefs are the prediction alone."""

        def possible(some: Findings) -> bool:
            work = self.swept(attrs.evolve(advance, candidates=[some]))
            return bool(work[self.plan.program.totals].sum() > -math.inf)

        return attrs.evolve(advance, impossible=conflict(self.model, advance.candidates[0], possible))


time_slice = per_model(TimeSlice)
