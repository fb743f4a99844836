import itertools

import numpy as np
import pytest
from enumeration import assert_exact, joint, marginal, random_evidence, random_network, random_table

import lampi
from lampi.inference import batches
from lampi.inference.expectation import expected_counts
from lampi.tables.reading import read_cases

SHAPES = ["tree", "multitree", "polytree", "loops"]
ENGINES = ["compiled", "actors"]


def problems(shape, count=25):
    for seed in range(count):
        network = random_network(seed, shape, zeros=0.3 * (seed % 2))
        yield network, random_evidence(network, seed, soft=0.2 * (seed % 3 > 0))


def possible_problems(shape, count=25):
    return [
        (network, evidence) for network, evidence in problems(shape, count) if joint(network, evidence).any()
    ]


def random_cases(network, count, seed):
    random = np.random.default_rng(seed)
    whole, gapped, soft = list(network.nodes.values())[:3]
    return [
        {
            whole.name: str(random.choice(whole.states)),
            gapped.name: random.choice([*gapped.states, None]),
            soft.name: list(2 * random.random(len(soft.states))),
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("shape", SHAPES)
def test_marginals_equal_enumeration(shape, engine):
    for network, evidence in problems(shape):
        for targets in (None, ["N3", "N1"], []):
            if joint(network, evidence).any():
                assert_exact(network, evidence, network.query(evidence, targets, engine))
            else:
                with pytest.raises(lampi.ImpossibleEvidence):
                    network.query(evidence, targets, engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_cliques_larger_than_a_block(engine):
    sizes = np.array([3, 4, 2, 5, 3, 4, 2, 3, 3])
    for seed in range(6):
        random, nodes = np.random.default_rng(seed), []
        for at, size in enumerate(sizes):
            parents = random.permutation(at)[:6]
            table = random_table(random, (*sizes[parents], size), zeros=0.2)
            nodes.append(lampi.Node(f"N{at}", range(size), [f"N{parent}" for parent in parents], table))
        for scale in (1, 1e-290):  # the second is solved in logarithms
            evidence = {"N8": [0.2, 0.5, 0.1], "N2": "1", "Rare": "yes"}
            rare = lampi.Node("Rare", ["yes", "no"], table=[scale, 1 - scale])
            network = lampi.Network([*nodes, rare])
            assert_exact(network, evidence, network.query(evidence, engine=engine))


@pytest.mark.parametrize("shape", SHAPES)
def test_joint_and_most_probable_explanation(shape):
    for network, evidence in possible_problems(shape):
        table = joint(network, evidence)
        found = network.joint(["N6", "N0", "N3"], evidence)
        np.testing.assert_allclose(found, marginal(network, table, "N6", "N0", "N3"), atol=1e-12)
        assert list(found.values()) == list(np.asarray(found).ravel())
        best = network.most_probable(evidence)
        entry = table[tuple(node.index(best[name]) for name, node in network.model.split.nodes.items())]
        assert entry == pytest.approx(table.max()) == np.exp(best.log_probability)


def test_tied_explanations_are_not_mixed():
    network = lampi.Network([lampi.Node("A", ["a", "c"]), lampi.Node("B", [0, 1], "A", [[0, 1], [1, 0]])])
    assert network.most_probable() in ({"A": "a", "B": "1"}, {"A": "c", "B": "0"})


@pytest.mark.parametrize("engine", ENGINES)
def test_cutset_conditioning_is_exact(engine):
    conditioned = 0
    for seed in range(12):
        network = random_network(seed, count=11, zeros=0.2 * (seed % 2))
        evidence = {"N10": list(range(1, 1 + len(network.nodes["N10"].states)))}
        try:
            assert_exact(network, evidence, network.query(evidence, engine=engine, memory=500))
        except lampi.TooLarge:
            continue
        best = network.most_probable(evidence, memory=500)
        assert np.exp(best.log_probability) == pytest.approx(joint(network, evidence).max())
        conditioned += all(plan.cutset for plan in list(network._queries._plans.values())[:1])
    assert conditioned >= 5


@pytest.mark.parametrize(("engine", "by_pattern"), list(itertools.product(ENGINES, [False, True])))
@pytest.mark.parametrize("shape", SHAPES)
def test_batches_equal_enumeration(shape, engine, by_pattern, monkeypatch):
    if by_pattern:
        monkeypatch.setattr(batches, "_WORK_PER_NODE", 0)
    for seed, count in enumerate([1, 5, 40, 300]):
        network = random_network(seed, shape, count=6, zeros=0.5 * (seed % 2))
        cases = random_cases(network, count, seed)
        found = network.query_batch(cases, engine=engine)
        for row in range(count)[:: -1 - count // 20]:
            table = joint(network, cases[row])
            assert found.impossible[row] == (not table.any())
            assert np.exp(found.log_evidence[row]) == pytest.approx(table.sum(), rel=1e-10)
            for name in found:
                expected = marginal(network, table, name) if table.any() else 0
                np.testing.assert_allclose(found[name][row], expected, rtol=0, atol=1e-12)


def test_an_empty_batch():
    network = random_network(0)
    assert network.query_batch({"N0": []}, "N1")["N1"].shape == (0, len(network.nodes["N1"].states))


@pytest.mark.parametrize("shape", SHAPES)
def test_expected_counts(shape):
    network = random_network(1, shape, count=6, zeros=0.5)
    cases, weights = random_cases(network, 30, 0), np.arange(30.0)
    counts, log_likelihood = expected_counts(
        network.model.split, read_cases(cases, network.model), weights=weights
    )
    tables = [(weight, joint(network, case)) for weight, case in zip(weights, cases, strict=True)]
    tables = [(weight, table) for weight, table in tables if table.any()]
    assert log_likelihood == pytest.approx(sum(weight * np.log(table.sum()) for weight, table in tables))
    for found, node in zip(counts, network.model.split.nodes.values(), strict=True):
        expected = sum(
            weight * marginal(network, table, *node.parents, node.name) for weight, table in tables
        )
        np.testing.assert_allclose(found, expected, atol=1e-10)
