"""The frames that a belief was carried through, and what each of them did to the linked nodes."""

import collections
import math
from collections.abc import Sequence

import attrs
import numpy as np

from lampi.explain.frequencies import LoneFrame
from lampi.explain.messages import TreeTerms, believed_findings, has_loops, has_past, log
from lampi.explain.weights import shares_in
from lampi.model.node import Node
from lampi.model.table import Floats
from lampi.model.witnesses import Witness, discount, discounted_witnesses, witnesses_of
from lampi.results.result import Result
from lampi.store.reader import TraceReader

MOST_FRAMES = 2048
_MOST_STATES = 32


def earlier_frames(
    trace: TraceReader, result: Result, part: Sequence[Node], count: int, after: float = -math.inf
) -> list[Result]:
    """Up to `count` frames before this one, in order, and none from before its sequence began."""
    found, last = collections.deque([result]), result.frame
    while len(found) <= count and (before := trace.neighbour(last, backwards=True)) is not None:
        last = before - min(count, 64)
        for each in reversed(list(trace.results(last, before))):
            if len(found) > count or each.frame <= after or not has_past(found[0], part):
                return list(found)[:-1]
            found.appendleft(each)
    return list(found)[:-1]


@attrs.frozen(eq=False)
class History:
    """Logarithms, over the joint states of the linked nodes of one tree."""

    witnesses: list[Witness]
    usual: Floats
    """The belief in a frame with no past and no findings."""
    moves: Floats
    """By earlier frame, state before and state in it. Findings above the linked nodes are included."""
    looks: Floats
    """By earlier frame, witness and state: the likelihood, raised to the share that was new."""
    onward: Floats
    """By state in the last of those frames and state of the node now: P(that and the present findings)."""


def history_of(trace: TraceReader, lone: LoneFrame, frames: Sequence[Result], now: Result) -> History | None:
    """None if the linked nodes have too many joint states to follow."""
    plain, names = trace.model.split, {node.name for node in lone.part}
    linked = [node for node in plain.nodes.values() if node.link and node.name in names]
    witnesses = [it for it in witnesses_of(plain) if it.name in names]
    timed = discounted_witnesses(plain)
    by_name = (shares_in(timed, result) for result in (*frames, now))
    shares = np.array([[each.get(it.name, 1.0) for it in witnesses] for each in by_name])[..., None]
    if len(linked) == 1 and not linked[0].parents and not has_loops(lone.part):
        return _from_messages(trace, lone, linked[0], witnesses, [*frames, now], shares)
    if math.prod(len(node.states) for node in linked) > _MOST_STATES:
        return None
    return _from_findings(trace, lone, linked, witnesses, [*frames, now], shares)


def _from_messages(
    trace: TraceReader,
    lone: LoneFrame,
    root: Node,
    witnesses: list[Witness],
    frames: Sequence[Result],
    shares: Floats,
) -> History:
    """In a tree whose root alone is linked, the witnesses' λ messages were recorded."""
    assert root.link
    slots = [slot for slot in trace.slots if slot.receiver == root.name]
    heard = (TreeTerms.of(trace.layout, slots, result).heard(root.name) for result in frames)
    looks = _raised(np.array([[each[it.name] for it in witnesses] for each in heard]), shares)
    moves = log(root.link.transition(root.table, np.array([it.elapsed or 0 for it in frames])))
    if not has_past(frames[0], lone.part):
        moves[0] = log(root.table)
    below = log(np.eye(len(root.states)))
    if root.name != lone.name:
        findings, states = believed_findings(trace.layout, frames[-1]), range(len(root.states))
        given = ({**findings, root.name: state} for state in states)
        below = np.array([lone.joints(each, [list(each)])[0] for each in given])
        below -= np.nan_to_num(np.logaddexp.reduce(below, 1, keepdims=True))
    onward = np.logaddexp.reduce((moves[-1] + looks[-1].sum(axis=0))[..., None] + below, 1)
    return History(witnesses, log(lone.layout.nodes[root.name].table), moves[:-1], looks[:-1], onward)


def _from_findings(
    trace: TraceReader,
    lone: LoneFrame,
    linked: list[Node],
    witnesses: list[Witness],
    frames: Sequence[Result],
    shares: Floats,
) -> History:
    from lampi.inference import kernel, temporal  # these load numba
    from lampi.inference.moves import Moves, Steps
    from lampi.inference.testimony import Testimony
    from lampi.inference.timeslice import time_slice

    *frames, now = frames
    plain, group = trace.model.split, [node.name for node in linked]
    rows = [(believed_findings(trace.layout, it), it.elapsed) for it in frames]
    rows[0] = rows[0][0], rows[0][1] if has_past(frames[0], lone.part) else None
    cases, elapsed = temporal.as_table(plain, rows)
    blocks = Moves(plain, group, cases, Steps.of(elapsed)).blocks(kernel.LOG)
    moves = np.concatenate([block.matrices[block.matrix_of] for block in blocks])
    testimony, looks = Testimony.of(plain, witnesses, cases, kernel.LOG), []
    for witness, logs in zip(witnesses, testimony.logs, strict=True):
        shape = [len(node.states) if node.name in witness.about else 1 for node in linked]
        spread = logs.reshape(-1, *shape) + np.zeros([len(node.states) for node in linked])
        looks.append(spread.reshape(len(logs), -1)[testimony.pattern])

    frame, size, onward = time_slice(plain), moves.shape[-1], []
    start = frame.carried_rows[frame.groups.index(group)].start - frame.carried.start
    for certain in log(np.eye(size)):
        carried = np.array(now.propagation.carried_in)
        carried[start : start + size] = certain
        like = attrs.evolve(now.propagation, carried_in=carried)
        solved = temporal.propagate(plain, believed_findings(trace.layout, now), now.elapsed, like)
        logs = undoubted(plain.nodes[lone.name], solved.beliefs[trace.layout.spans[lone.name]])
        onward.append(logs + solved.log_evidence)
    usual = temporal.propagate(lone.layout.model, {}).carried_out[start : start + size]
    return History(witnesses, usual, moves, _raised(np.stack(looks, 1), shares[:-1]), np.array(onward))


def _raised(logs: Floats, shares: Floats) -> Floats:
    return logs + discount(logs, shares)


def undoubted(node: Node, belief: Floats) -> Floats:
    """The logarithms of the belief that a frame with a past had before its link's trust was applied."""
    trust = node.link.trust if node.link else 1
    logs = (log(belief) - (1 - trust) * np.log(node.usual_belief)) / trust
    return logs - np.logaddexp.reduce(logs)
