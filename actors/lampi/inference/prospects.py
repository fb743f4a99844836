"""The chance that a measurement which has not been made would change a frame's decision.

The frame is solved with a lane for each answer that the measurement might give.
"""

import itertools
import math
from collections.abc import Collection, Sequence

import numpy as np

from lampi.inference.arrays import Flags
from lampi.inference.evidence import Findings
from lampi.inference.queries import Queries
from lampi.inference.simulation import sample
from lampi.inference.timeslice import Advance, TimeSlice, time_slice
from lampi.model.model import Model
from lampi.model.rules import Rule, Values
from lampi.model.table import Floats

MOST_ANSWERS = 128


class Prospects:
    """The measurement would give findings to the `nodes`, and values to the `features`.

    Lane 0 has no answer. Then come the answers as a frame would count them, which may be at a discount,
    and then the same answers in full, which say how probable each is.
    """

    def __init__(self, model: Model, nodes: Sequence[str], features: Collection[str]) -> None:
        self._model, self._frame, self._features = model, time_slice(model), features
        self._nodes = nodes
        answers, self._log_drawn = _answers(model, nodes)
        self._answers = self._frame.found([{}, *answers])

    def work(self, advance: Advance) -> Floats:
        """The work array for a frame with one candidate, ready to be solved by either engine."""
        frame, answers = self._frame, self._answers
        if given := [name for name in self._nodes if name in advance.candidates[0]]:  # from outside
            answers = answers.copy()
            for copy in self._model.for_copies(dict.fromkeys(given)):
                answers[frame.rows[copy]] = 0
        counted = frame.timed(frame.found(advance.candidates) + answers, advance)
        work = np.hstack([counted, counted[:, :1] + answers[:, 1:]])
        frame.carry(work, advance.carried)
        return work

    def chance(self, advance: Advance, work: Floats, rules: Sequence[Rule], values: Values) -> float:
        """Read the solved `work`. With no rules, the decision is the subject's most probable state."""
        solved, count = self._frame.believed(advance, work), self._answers.shape[1]
        logs = solved[-1, count:] - self._log_drawn
        if logs.max() == -math.inf:  # the other findings are impossible, whatever the answer
            return 0.0
        weights = np.exp(logs - logs.max())
        if rules:
            differs = self._changed(solved[:, :count], rules, values)
        else:
            states = solved[self._frame.subject, :count].argmax(axis=0)
            differs = states != states[0]
        return float(weights[differs[1:]].sum() / weights.sum())

    def _changed(self, beliefs: Floats, rules: Sequence[Rule], values: Values) -> Flags:
        """The lanes in which the rules may come to say something else than in lane 0."""
        lanes, sayings = beliefs.shape[1], [(rule.interpretation, rule.advice) for rule in rules]
        differs, undecided, said = np.zeros(lanes, bool), np.ones(lanes, bool), np.full(lanes, -1)
        for rule, saying in zip(rules, sayings, strict=True):
            holds = undecided.copy()
            for test in rule.when:
                if test.belief:
                    node, state = test.belief
                    row = self._frame.rows[node].start + self._model.split.nodes[node].index(state)
                    holds &= test.beliefs_pass(beliefs[row])
                elif test.feature not in self._features:
                    holds &= test.holds({}, values)
            if any(test.feature in self._features for test in rule.when):
                differs |= holds  # only the answer itself can tell
            elif rule.is_timed:  # it may not be in force, so the later rules count too
                differs |= undecided & (holds != holds[0])
            else:
                said[holds] = sayings.index(saying)
                undecided &= ~holds
        return differs | (said != said[0])


def _answers(model: Model, nodes: Sequence[str]) -> tuple[list[Findings], Floats | float]:
    """Every combination of the nodes' states. If those are too many, some, with the log chance of each."""
    states = [range(len(model.nodes[name].states)) for name in nodes]
    if math.prod(map(len, states)) <= MOST_ANSWERS:
        return [dict(zip(nodes, each, strict=True)) for each in itertools.product(*states)], 0.0
    # With even priors, the answers that point to a rare state are drawn too.
    even = model.replace(
        nodes=[
            node if node.parents else node.replace(table=np.full(len(node.states), 1 / len(node.states)))
            for node in model.nodes.values()
        ]
    )
    codes = sample(Queries(even), MOST_ANSWERS, seed=0).codes
    drawn: list[Findings] = [
        {name: codes[model.copies[name][0]].item(at) for name in nodes} for at in range(MOST_ANSWERS)
    ]
    frame = TimeSlice(even)
    return drawn, frame.answers(frame.swept(Advance(drawn)))[-1]
