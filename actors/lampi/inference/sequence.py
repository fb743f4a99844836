"""Filtering, smoothing and the most probable path for a whole table of frames at once.

Given the linked nodes, frames are independent. So the witnesses are solved for all frames side by side, a
chain carries the linked nodes' joint state through time, and then the other nodes are solved side by side.
"""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from lampi.inference import kernel
from lampi.inference.chain import Chain
from lampi.inference.log_plan import LogPlan, Scope, log_indicators
from lampi.inference.moves import Moves, Steps, frame_plan, frame_tables
from lampi.inference.testimony import Testimony
from lampi.inference.timeslice import earlier, linked_groups
from lampi.inference.wide_chain import MOST_DENSE_STATES, WideChain
from lampi.model.graph import trees
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.model.witnesses import Witness, discount, share, witnesses_of
from lampi.tables.cases import Cases, Ints, Mask


class FrameTable:
    """The findings and times of some frames, with what each witness of a split network makes of them.

    `elapsed` is the number of seconds since the frame before, and NaN where a sequence starts. If some
    findings were set aside, `measured` still has them, since a witness that was not believed did speak.
    """

    def __init__(self, model: Model, cases: Cases, elapsed: Floats, measured: Cases | None = None) -> None:
        self.cases, self.elapsed, self.steps = cases, elapsed, Steps.of(elapsed)
        self._measured = cases if measured is None else measured
        unlinked = [tree for tree in trees(model) if not any(model.nodes[name].link for name in tree)]
        self.witnesses = [*witnesses_of(model), *(Witness(tree[0], tuple(tree), (), 0) for tree in unlinked)]
        self.testimony = functools.cache(functools.partial(Testimony.of, model, self.witnesses, cases))
        self.waited = functools.cache(self._waited)

    def alone(self, smoothed: bool) -> Mask:
        """The frames whose beliefs owe nothing to other frames."""
        starts = np.isnan(self.elapsed)
        return starts & np.append(starts[1:], True) if smoothed else starts

    def spoke(self, witness: int) -> Mask:
        """The frames in which a witness has a finding."""
        return functools.reduce(np.logical_or, map(self._measured.informed, self.witnesses[witness].nodes))

    def _waited(self, witness: int) -> Floats:
        """In each frame, the seconds since the witness last spoke in this sequence, or else infinity."""
        starts, spoke = np.isnan(self.elapsed), self.spoke(witness)
        if spoke.all():
            return np.where(starts, math.inf, self.elapsed)
        frames, clock = np.arange(len(starts)), np.nan_to_num(self.elapsed).cumsum()
        last = np.append(-1, np.maximum.accumulate(np.where(spoke, frames, -1))[:-1])
        return np.where(last < np.maximum.accumulate(frames * starts), math.inf, clock - clock[last])


class SolvedSequence:
    """`model` may differ in its links and renewal times from the one that `table` was made for."""

    def __init__(self, model: Model, table: FrameTable, maximise: bool = False) -> None:
        self.model, self.table, self._groups = model, table, linked_groups(model)
        self._linked = [model.nodes[name] for group in self._groups for name in group]
        self._renewals = {witness.name: witness.renewal for witness in witnesses_of(model)}
        self._testimony = table.testimony(kernel.MAX if maximise else kernel.LOG)
        self._chains = [self._chain(group, maximise) for group in self._groups]
        self._reduce = np.maximum.reduce if maximise else np.logaddexp.reduce

    def _chain(self, group: list[str], maximise: bool) -> Chain:
        looks, look_of = self._sum(group, self._testimony.logs), self._testimony.pattern
        if self._discounted(group):
            looks = looks[look_of] + self._discount(group, slice(None))
            look_of = np.arange(len(look_of), dtype=np.int32)
        moves = Moves(self.model, group, self.table.cases, self.table.steps)
        kind = WideChain if len(group) > 1 and moves.size > MOST_DENSE_STATES else Chain
        return kind(moves, self._shape(group), looks, look_of, maximise)

    def _shape(self, names: Sequence[str]) -> list[int]:
        return [len(self.model.nodes[name].states) for name in names]

    def _over(self, group: list[str], witness: Witness, logs: Floats) -> Floats:
        """A table about some of a group's nodes, with a column for each joint state of all of them."""
        if len(witness.about) == len(group):
            return logs
        states = np.indices(self._shape(group)).reshape(len(group), -1)[list(map(group.index, witness.about))]
        return logs[:, np.ravel_multi_index(tuple(states), self._shape(witness.about))]

    def _sum(self, group: list[str], logs: list[Floats]) -> Floats:
        heard = zip(self.table.witnesses, logs, strict=True)
        terms = (self._over(group, it, own) for it, own in heard if it.about and it.about[0] in group)
        return functools.reduce(np.add, terms)

    def _discounted(self, group: list[str]) -> list[int]:
        return [
            at
            for at, witness in enumerate(self.table.witnesses)
            if witness.about and witness.about[0] in group and self._renewals[witness.name]
            if any(name in self.table.cases for name in witness.nodes)
        ]

    def _discount(self, group: list[str], frames: slice) -> Floats:
        testimony = self.table.testimony(kernel.LOG)
        pattern = testimony.pattern[frames]
        total = np.zeros((len(pattern), math.prod(self._shape(group))))
        for at in self._discounted(group):
            witness = self.table.witnesses[at]
            shares = share(self.table.waited(at)[frames], self._renewals[witness.name])
            total += discount(
                self._over(group, witness, testimony.logs[at]).take(pattern, 0), shares[:, None]
            )
        return total

    @functools.cached_property
    def _unlinked(self) -> Floats:
        """For each pattern of findings, their log probability in the trees that have no link in time."""
        heard = zip(self.table.witnesses, self._testimony.logs, strict=True)
        return sum((self._reduce(logs, axis=1) for it, logs in heard if not it.about), np.zeros(1))

    def _per_frame(self, values: Floats) -> Floats:
        return values[self._testimony.pattern] if len(values) > 1 else values.repeat(self.table.cases.count)

    @property
    def is_possible(self) -> bool:
        unlinked = np.isfinite(self._unlinked).all() or np.isfinite(self._per_frame(self._unlinked)).all()
        return bool(unlinked and all(chain.is_possible for chain in self._chains))

    @property
    def log_evidence(self) -> Floats:
        """Of each frame's findings, given the frames before."""
        return sum((chain.log_evidence for chain in self._chains), self._per_frame(self._unlinked))

    def carried_belief(self, name: str, smoothed: bool) -> Floats:
        """The belief about a linked node, before its link's trust is applied."""
        chain, position = self._place(name)
        return chain.marginal(position, smoothed)

    def beliefs(self, names: Sequence[str], smoothed: bool) -> dict[str, Floats]:
        """For each node, a row per frame."""
        others = [name for name in names if not self.model.nodes[name].link]
        found = {name: np.empty((self.table.cases.count, *self._shape([name]))) for name in others}
        for frames, tables in self.posteriors([[name] for name in others], smoothed) if others else ():
            for name, table in zip(others, tables, strict=True):
                found[name][frames] = table.T
        for name in names:
            if link := (node := self.model.nodes[name]).link:
                found[name] = self.carried_belief(name, smoothed)
                if (trust := link.smoothed_trust if smoothed else link.trust) < 1:
                    alone = self.table.alone(smoothed)[:, None]
                    found[name] = np.where(alone, found[name], node.doubted(found[name], trust))
        return found

    def posteriors(self, scopes: Sequence[Scope], smoothed: bool) -> Iterator[tuple[slice, list[Floats]]]:
        """Block by block, the joint belief about each scope, which may name linked nodes' earlier states."""

        def ends(frames: slice) -> Iterator[Floats]:
            for group, chain in zip(self._groups, self._chains, strict=True):
                yield chain.log_before(frames)
                yield self._discount(group, frames).T + (chain.log_later(frames) if smoothed else 0)

        plan, cases = self._plan(self.table.cases, scopes), self.table.cases
        for frames, tables in plan.blocks(
            lambda frames: [*frame_tables(cases, self.table.steps, self._linked, frames), *ends(frames)],
            cases.count,
            kernel.LOG,
        ):
            weights = [np.exp(logs - logs.max(axis=0)) for logs in tables]
            yield frames, [each / each.sum(axis=0) for each in weights]

    def path(self, name: str) -> Ints:
        """A node's state in each frame, on the path that is most probable."""
        if not self.model.nodes[name].link:
            return self._other_paths[name]
        chain, position = self._place(name)
        return np.unravel_index(chain.path[1:], chain.shape)[position] if chain.shape[1:] else chain.path[1:]

    @property
    def path_log_probabilities(self) -> Floats:
        return sum(
            (chain.path_log_probabilities() for chain in self._chains), self._per_frame(self._unlinked)
        )

    @functools.cached_property
    def _other_paths(self) -> dict[str, Ints]:
        """Each node's best state given the linked nodes' paths. Ties are settled one node at a time."""
        table = self.table
        names = [name for name, node in self.model.nodes.items() if not node.link]
        states = {name: self.model.nodes[name].states for name in names}
        codes = {name: table.cases.code(name).astype(np.int16) for name in names}
        chosen = Cases.side_by_side(table.cases.count, [table.cases, Cases(table.cases.count, states, codes)])
        names = [name for name in names if codes[name].min(initial=0) < 0]
        rows = np.arange(chosen.count if names else 0)
        while len(rows):
            tied = np.zeros(len(rows), bool)
            for name, logs in zip(names, self._maxima(chosen, rows, names), strict=True):
                codes[name][rows[~tied]] = logs.argmax(axis=1)[~tied]
                tied |= (logs >= logs.max(axis=1, keepdims=True) - 1e-9).sum(axis=1) > 1
            rows = rows[tied]
        return codes

    def _maxima(self, cases: Cases, rows: Ints, names: list[str]) -> list[Floats]:
        cases, steps = cases.rows(rows), Steps(self.table.steps.lengths, self.table.steps.length_of[rows])

        def given(some: slice) -> Iterator[Floats]:
            yield from frame_tables(cases, steps, self._linked, some)
            for chain in self._chains:
                yield from (
                    log_indicators(chain.path[rows[some] + now], math.prod(chain.shape)) for now in (0, 1)
                )

        return self._plan(cases, [[name] for name in names]).solve(given, len(rows), kernel.MAX)

    def _plan(self, cases: Cases, wanted: Sequence[Scope]) -> LogPlan:
        """After `frame_tables`, it takes two tables per group: about the frame before, and about this one."""
        ends = [scope for group in self._groups for scope in (list(map(earlier, group)), group)]
        return frame_plan(self.model, cases, self._linked, ends, wanted)

    def _place(self, name: str) -> tuple[Chain, int]:
        pairs = zip(self._groups, self._chains, strict=True)
        return next((chain, group.index(name)) for group, chain in pairs if name in group)
