"""A model's answer as evidence.

A trained model gives P(class | picture), which holds the classes' shares of its training set. The network
has a prior of its own, so those shares are divided out, which leaves a likelihood.
"""

from collections.abc import Sequence

import lampi

SUREST = 1e-6  # a probability that was rounded to 0 must not veto a state


def likelihood(states: Sequence[str], posterior: Sequence[float], prior: Sequence[float]) -> lampi.Likelihood:
    weights = [max(chance, SUREST) / share for chance, share in zip(posterior, prior, strict=True)]
    total = sum(weights)
    return lampi.Likelihood({state: weight / total for state, weight in zip(states, weights, strict=True)})
