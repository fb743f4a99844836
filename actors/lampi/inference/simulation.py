"""Sampling cases, and estimates by stochastic simulation for those who ask for them."""

import contextlib
import math
import numbers

import numpy as np

from lampi.errors import InputError, LampiError, TooLarge, unknown
from lampi.inference import samplers
from lampi.inference.answers import Estimate
from lampi.inference.evidence import Evidence, read_findings
from lampi.inference.factors import Factors, bounds, ints, logarithm, pack
from lampi.inference.limits import MOST_SAMPLED
from lampi.inference.posterior_network import posterior_network
from lampi.inference.queries import Names, Queries
from lampi.tables.cases import Cases

_POINTS_PER_PIECE = 2**18
_CHAINS = 32
_FEWEST_SAMPLES = 10 * _CHAINS
_FEWEST_EFFECTIVE = 10


def _arrays(factors: Factors) -> samplers.Arrays:
    return factors.sizes, *factors.scopes, factors.offsets, factors.values, factors.order


def _count(what: str, count: int, least: int) -> int:
    if not (isinstance(count, numbers.Real) and count >= least and float(count).is_integer()):
        raise InputError(f"{what} must be a whole number, at least {least}, got {count!r}")
    return int(count)


def _random(seed: int | None) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"the seed must be a whole number, at least 0, got {seed!r}") from None


def sample(queries: Queries, count: int, seed: int | None, evidence: Evidence | None = None) -> Cases:
    factors, random = queries.factors, _random(seed)
    count, variables = _count("the number of cases", count, 0), len(factors.names)
    if count * variables > MOST_SAMPLED:
        raise TooLarge(f"{count:,} cases of {variables:,} nodes pass the limit of {MOST_SAMPLED:,} cells")
    if findings := read_findings(queries.model, evidence):
        factors = posterior_network(queries, findings)
    codes, length = np.empty((variables, count), np.int16), max(64, _POINTS_PER_PIECE // variables)
    for first in range(0, count, length):
        samplers.forward(
            _arrays(factors), random.random((variables, min(length, count - first))), first, codes
        )
    states = {name: node.states for name, node in queries.model.split.nodes.items()}
    return Cases(count, states, dict(zip(factors.names, codes, strict=True)))


def estimate(
    queries: Queries,
    evidence: Evidence | None,
    targets: Names | None,
    method: str,
    samples: int,
    seed: int | None,
) -> Estimate:
    """By "weighting" (likelihood weighting) or "gibbs", whose errors come from the spread of its chains."""
    model, factors, random = queries.model, queries.factors, _random(seed)
    samples = _count("samples", samples, _FEWEST_SAMPLES)
    layout, findings = queries.targets(targets)[0], read_findings(model, evidence)
    places = bounds(factors.sizes)
    known, soft = np.full(len(factors.names), -1, np.int16), np.zeros(places[-1])
    for name, finding in model.for_copies(findings).items():
        variable = factors.number[name]
        if isinstance(finding, int):
            known[variable] = finding
        else:
            soft[places[variable] : places[variable + 1]] = logarithm(finding)

    if method == "weighting":
        sums = np.zeros((2, places[-1]))
        unit = samplers.weighting(_arrays(factors), known, soft, places, samples, random, sums)
        total, squares = sums[:, : places[1]].sum(axis=1)
        if enough := total > 0 and total**2 / squares >= _FEWEST_EFFECTIVE:
            means, log_evidence = sums[0] / total, unit + math.log(total / samples)
            errors = np.sqrt((sums[1] * (1 - 2 * means) + means**2 * squares).clip(min=0)) / total
    elif method == "gibbs":
        children = pack([queries.numbers(model.split.children[name]).tolist() for name in factors.names])
        sums, sweeps = np.zeros((_CHAINS, places[-1])), samples // _CHAINS
        counts = [
            samplers.gibbs(_arrays(factors), children, known, soft, places, sweeps, random, s) for s in sums
        ]
        chains = np.array([chain / count for chain, count in zip(sums, counts, strict=True) if count > 0])
        if enough := len(chains) >= _FEWEST_EFFECTIVE:
            means, log_evidence = chains.mean(axis=0), math.nan
            errors = chains.std(axis=0, ddof=1) / math.sqrt(len(chains))
    else:
        raise unknown("method", method, ("weighting", "gibbs"))
    if not enough:
        with contextlib.suppress(TooLarge):
            queries.marginals(evidence, ())  # names the findings if they are impossible
        raise LampiError(
            f"too few of {samples:,} samples fit the evidence to estimate from; take more, or another method"
        )
    entries = ints(
        entry for at in queries.numbers(layout.places) for entry in range(places[at], places[at + 1])
    )
    return Estimate(layout, np.append(means[entries], log_evidence), errors[entries])
