import numpy as np
import pytest

import lampi
from inference.enumeration import random_network
from lampi.inference import gaps
from lampi.inference.expectation import expected_counts
from lampi.inference.factors import Factors
from lampi.tables.reading import read_cases


def both_ways(monkeypatch, work):
    for fewest in (0, 10**9):
        monkeypatch.setattr(gaps, "_FEWEST_ENTRIES", fewest)
        yield work()


@pytest.mark.parametrize("seed", range(4))
def test_listing_a_cases_gaps_gives_the_counts_that_a_plan_does(seed, monkeypatch):
    random, model = np.random.default_rng(seed), random_network(seed, count=10, zeros=0.15).model
    frame = random_network(seed, count=10).sample(300).to_pandas()
    frame = frame.apply(lambda column: random.choice(model.nodes[column.name].states, 300))
    cases = read_cases(frame.mask(random.random(frame.shape) < random.random((300, 1))), model)
    weights = random.random(300)
    monkeypatch.setattr(gaps, "_FEWEST_ENTRIES", 0)
    scores = gaps.listed_counts(Factors.of(model), cases, weights[None])[1]
    assert np.isnan(scores).any() and np.isfinite(scores).any() and np.isneginf(scores).any()
    listed, planned = both_ways(monkeypatch, lambda: expected_counts(model, cases, weights=weights))
    assert listed[1] == pytest.approx(planned[1])
    for one, other in zip(listed[0], planned[0], strict=True):
        np.testing.assert_allclose(one, other, atol=1e-10)


@pytest.mark.filterwarnings("ignore::lampi.learning.parameters.UnseenInCases")
def test_it_learns_the_same_tables_from_measurements(monkeypatch):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    cases = {"A": a, "B": a + b, "C": (b > 0) * 1.0, "D": (a > b) * 1.0}
    cases = {name: np.where(random.random(400) < 0.3, np.nan, column) for name, column in cases.items()}
    links = [("A", "B"), ("B", "C"), ("A", "D"), ("C", "D")]
    listed, planned = both_ways(monkeypatch, lambda: lampi.Network.from_links(links, cases))
    for name in cases:
        np.testing.assert_allclose(listed.nodes[name].table, planned.nodes[name].table, atol=1e-6)
