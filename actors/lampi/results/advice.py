"""Applying a network's rules to the beliefs about a frame."""

from typing import Any

import attrs

from lampi.inference.record import Propagation
from lampi.model.model import Model
from lampi.model.rules import Rule, Values
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result

_NO_RULE = Rule()


def verdict(model: Model, layout: BeliefLayout, propagation: Propagation, values: Values) -> dict[str, Any]:
    """The fields of a `Result` that follow from a propagation. The first rule that holds decides."""
    beliefs = layout.named(propagation.beliefs)
    holding = ((at, rule) for at, rule in enumerate(model.rules) if rule.holds(beliefs, values))
    position, rule = next(holding, (None, _NO_RULE))
    return {
        "propagation": propagation,
        "beliefs": beliefs,
        "rule": position,
        "interpretation": rule.interpretation,
        "advice": rule.advice,
    }


def rejudged(model: Model, layout: BeliefLayout, result: Result, propagation: Propagation) -> Result:
    """The result with the beliefs of another propagation, and the advice that the rules give for those."""
    return attrs.evolve(result, **verdict(model, layout, propagation, result.values))
