"""Finding conflicts in the evidence with Jensen's measure, log(P(a) P(b) / P(a, b)).

The measure is above 0 when findings occur together less often than they would if they were independent.
Earlier frames are left out, because a confident prediction would make any findings look independent.
"""

import itertools
import math

import attrs
import numpy as np

from lampi.explain.whatif import EditableFrame

CONFLICT = math.log(2)
"""Findings conflict when they are less than half as probable together as if they were independent."""
_SUSPECTS = 5


@attrs.frozen
class Conflict:
    first: str
    second: str
    log_ratio: float


def overall_conflict(frame: EditableFrame) -> float:
    """The measure over all of a frame's findings."""
    expected = frame.propagate({}, past=False).beliefs
    apart = 0.0
    for name, finding in frame.result.findings.items():
        for node in frame.layout.reached_by(name):
            belief = expected[frame.layout.spans[node]]
            probability = float(belief @ finding if isinstance(finding, np.ndarray) else belief[finding])
            apart += math.log(max(probability, math.ulp(0)))
    return apart - frame.propagate(frame.result.findings, past=False).log_evidence


def conflicting_pairs(frame: EditableFrame) -> list[Conflict]:
    """The pairs in conflict, worst first. Only pairs with one of the five worst-fitting findings count."""
    findings = frame.result.findings

    def log_chance(*names: str) -> float:
        return frame.propagate({name: findings[name] for name in names}, past=False).log_evidence

    alone = {name: each for name in findings if (each := log_chance(name)) > -math.inf}
    misfit = {name: alone[name] + log_chance(*(it for it in alone if it != name)) for name in alone}
    suspects = set(sorted(alone, key=lambda name: -misfit[name])[:_SUSPECTS])
    pairs = (pair for pair in itertools.combinations(alone, 2) if suspects.intersection(pair))
    found = (Conflict(a, b, alone[a] + alone[b] - log_chance(a, b)) for a, b in pairs)
    return sorted((it for it in found if it.log_ratio > CONFLICT), key=lambda it: -it.log_ratio)
