"""Solving the frames behind a belief again: with other tables, and for the belief's exact derivatives.

The derivative of log P(state, findings) by the logarithm of a table's entry is the number of times that the
entry is expected to have been used, given both. So one pass for each state gives those of all the entries.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from lampi.explain.looped import log_joints
from lampi.explain.messages import believed_findings, has_loops, scaled
from lampi.inference.batches import Batch
from lampi.inference.evidence import Findings
from lampi.inference.moves import linked_family, transitions
from lampi.inference.queries import Queries
from lampi.inference.sequence import FrameTable, SolvedSequence
from lampi.inference.temporal import as_table
from lampi.model.graph import tree_of
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.witnesses import share
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.tables.cases import Cases

Uses = dict[str, Floats]
"""By node, a number for each entry of its table."""

_NEARLY_NEVER = 1e-40  # in place of 0, which has no logarithm


def replay_of(layout: BeliefLayout, name: str, frames: Sequence[Result]) -> "Replay | LoopedReplay":
    tree = tree_of(layout.model.split, name).nodes.values()
    model = Model(it if it.scores else it.replace(table=it.table.clip(_NEARLY_NEVER)) for it in tree)
    if len(frames) == 1 and has_loops(list(tree)):
        return LoopedReplay(model, name, believed_findings(layout, frames[0]))
    return Replay(layout, model, name, frames)


class LoopedReplay:
    """A `Replay` of one frame of a network with loops, by the engine for queries, which is far quicker."""

    def __init__(self, model: Model, name: str, findings: Findings) -> None:
        self.model, self.node = model, model.nodes[name]
        self._findings = {it: finding for it, finding in findings.items() if it in model.nodes}
        self.belief = self.belief_in(model)

    def belief_in(self, model: Model) -> Floats:
        return scaled(next(log_joints(model, self.node.name, [self._findings])))

    def derivatives(self) -> Uses:
        possible, queries = np.flatnonzero(self.belief), Queries(self.model)
        rows = (({**self._findings, self.node.name: state}, None) for state in possible.tolist())
        cases, families = as_table(self.model, rows)[0], np.arange(len(self.model.nodes))
        uses = np.zeros((len(self.belief), len(queries.factors.values)))
        for some, answers in Batch(queries, queries.factors, cases, "families", families).pieces():
            uses[possible[some]] = answers[:-1].T
        return dict(zip(self.model.nodes, np.hsplit(uses, queries.factors.offsets[1:-1]), strict=True))


class Replay:
    """The belief about one node in the last of some frames, as if a run had started in the first."""

    def __init__(self, layout: BeliefLayout, model: Model, name: str, frames: Sequence[Result]) -> None:
        self.model, self.node = model, model.nodes[name]
        self._cases, self._elapsed = as_table(
            layout.model.split, ((believed_findings(layout, it), it.elapsed) for it in frames)
        )
        self._cases, self._elapsed[0] = self._cases.columns(model.nodes), np.nan
        self._measured = self._cases
        if any(it.propagation.impossible for it in frames):
            self._measured, _ = as_table(layout.model, ((it.findings, None) for it in frames))
        self._table = FrameTable(self.model, self._cases, self._elapsed, self._measured)
        self._solved = SolvedSequence(self.model, self._table)
        self.belief = self._solved.beliefs([name], smoothed=False)[name][-1]

    def belief_in(self, model: Model) -> Floats:
        """The belief if all the frames had been solved with this model's tables."""
        solved = SolvedSequence(model, FrameTable(model, self._cases, self._elapsed, self._measured))
        return solved.beliefs([self.node.name], smoothed=False)[self.node.name][-1]

    def derivatives(self) -> Uses:
        """Of the logarithm of each state's belief, by that of each entry, up to a term common to all states.

        The states are the first axis.
        """
        node, states = self.node, range(len(self.node.states))
        witness = next((it for it in self._table.witnesses if node.name in it.nodes), None)
        if witness and witness.renewal and not node.link:
            return self._through(witness.about)
        each = [self._uses({node.name: state}) for state in states]
        uses = {name: np.array([it[name] for it in each]) for name in self.model.nodes}
        if node.link and len(self._elapsed) > 1:  # the usual belief, to which doubt leads, is its table too
            rows = node.table.reshape(-1, len(states))
            usual = np.einsum("...s,xs->x...s", node.table / rows.sum(axis=0), np.eye(len(states)))
            uses = {name: it * node.link.trust for name, it in uses.items()}
            uses[node.name] += (1 - node.link.trust) * usual
        return uses

    def _through(self, linked: tuple[str, ...]) -> Uses:
        """Fixing a node in a discounted witness would be discounted too, so fix the linked nodes."""
        name, sizes = self.node.name, [len(self.model.nodes[it].states) for it in linked]
        *_, (_, [joint]) = self._solved.posteriors([[*linked, name]], smoothed=False)
        joint = joint[:, -1].reshape(*sizes, -1)
        uses = {it.name: np.zeros((joint.shape[-1], *it.table.shape)) for it in self.model.nodes.values()}
        for states in itertools.product(*map(range, sizes)):
            fixed = dict(zip(linked, states, strict=True))
            whole, lone = self._uses(fixed), self._uses(fixed, lone=True)
            for state in np.flatnonzero(joint[states]).tolist():
                weight = joint[states][state] / joint[..., state].sum()
                for other, more in self._uses({**fixed, name: state}, lone=True).items():
                    uses[other][state] += weight * (whole[other] + more - lone[other])
        return uses

    def _uses(self, fixed: Mapping[str, int], lone: bool = False) -> Uses:
        """The expected uses if some nodes are `fixed` in the last frame. With `lone`, it is the only one."""
        nodes = self.model.nodes
        uses = {name: np.zeros(node.table.shape) for name, node in nodes.items()}
        cases = self._cases.rows(slice(-1 if lone else 0, None))
        codes = {name: np.array(cases.code(name)) for name in fixed}
        for name, state in fixed.items():
            if codes[name][-1] not in (-1, state):
                return uses
            codes[name][-1] = state
        cases = Cases.side_by_side(
            cases.count, [cases, Cases(cases.count, {n: nodes[n].states for n in fixed}, codes)]
        )
        measured = None if lone else self._measured
        table = FrameTable(self.model, cases, self._elapsed[: cases.count], measured)
        if not (solved := SolvedSequence(self.model, table)).is_possible:
            return uses
        shares = {name: np.ones(cases.count) for name in nodes}
        for at, witness in enumerate(table.witnesses):
            if witness.renewal and witness.nodes != witness.about:
                shares |= dict.fromkeys(witness.nodes, share(table.waited(at), witness.renewal))
        families = [linked_family(it) if it.link else (*it.parents, it.name) for it in nodes.values()]
        for frames, beliefs in solved.posteriors(families, smoothed=True):
            for node, belief in zip(nodes.values(), beliefs, strict=True):
                if node.link:
                    uses[node.name] += _draws(node, belief, table.elapsed[frames])
                else:
                    uses[node.name] += (belief @ shares[node.name][frames]).reshape(node.table.shape)
        return uses


def _draws(node: Node, steps: Floats, elapsed: Floats) -> Floats:
    """The expected draws of a linked node from its table, given the belief about its steps."""
    assert node.link
    moves = transitions(node, elapsed)
    redrawn = (
        np.zeros(len(elapsed)) if node.link.rates is not None else -np.expm1(-elapsed / node.link.memory)
    )
    weights = np.divide(steps.T.reshape(moves.shape), moves, out=np.zeros(moves.shape), where=moves > 0)
    draws: Floats = (
        np.tensordot(np.where(np.isnan(elapsed), 1, redrawn), weights.sum(axis=-2), 1) * node.table
    )
    return draws
