import itertools
import math

import numpy as np
import pytest
from recordings import LAMP, NETWORK, record, record_evidence

import lampi
from inference.enumeration import joint, marginal, random_evidence, random_network


def entropy(probabilities):
    return -sum(p * math.log2(p) for p in probabilities.ravel() if p)


def test_an_altered_finding_gives_what_a_run_with_that_finding_gives(tmp_path, lamp):
    with lampi.open_trace(record(tmp_path / "t.db", levels=[200, 200, 200, 120])) as other:
        assert lamp.what_if(3, {"Level": 120}).beliefs == other[3].beliefs
    assert (lamp[3].advice, lamp.what_if(3, {"Level": None}).advice) == ("sleep", "read")


def test_a_rule_sees_the_altered_measurement(tmp_path):
    rules = [
        lampi.Rule("glow.level > 180", advice="squint"),
        lampi.Rule("glow.level is missing", advice="wait"),
    ]
    with lampi.open_trace(
        record(tmp_path / "t.db", lampi.Scenario(NETWORK, LAMP.plugins, rules=rules))
    ) as trace:
        advice = [trace.what_if(0, {"Level": level}).advice for level in (190, 170, "dim", None)]
    assert advice == ["squint", None, None, "wait"]


@pytest.mark.parametrize("seed", range(3))
def test_the_smallest_flip_has_the_fewest_changes_that_enumeration_finds(tmp_path, seed):
    trust = np.random.default_rng(seed).uniform(0.6, 0.9, 6)
    clues = [lampi.Node(f"C{at}", ["y", "n"], "Root", [[p, 1 - p], [1 - p, p]]) for at, p in enumerate(trust)]
    network = lampi.Network([lampi.Node("Root", ["a", "b"], table=[0.5, 0.5]), *clues])
    evidence = {clue.name: "y" for clue in clues}

    def flipped(changes):
        return marginal(network, joint(network, evidence | changes), "Root")[1] > 0.5

    subsets = (names for size in range(7) for names in itertools.combinations(evidence, size))
    fewest = next(names for names in subsets if flipped(dict.fromkeys(names, "n")))
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [evidence])) as trace:
        flips = trace.sensitivity(0).flips
    assert len(flips[0].changes) == len(fewest) > 1
    assert all(flipped(dict(flip.changes)) and flip.decision == "Root is b" for flip in flips)


def test_a_flip_moves_a_measurement_no_further_than_it_must(tmp_path):
    rules = [lampi.Rule("glow.level > 10", advice="look")]
    scenario = lampi.Scenario(NETWORK, LAMP.plugins, rules=rules)
    with lampi.open_trace(record(tmp_path / "t.db", scenario, [10])) as trace:
        assert trace.sensitivity(0).flips[0].changes == {"Level": "middling"}
        assert trace.what_if(0, {"Level": "bright"}).advice == "look"


def test_conflict_is_jensens_measure(tmp_path):
    cases = [{"Level": "bright", "Switch": "up"}, {"Level": "bright", "Switch": "down"}]
    network = lampi.Network(node.replace(feature=None) for node in NETWORK.nodes.values())
    apart = math.prod(joint(network, {name: state}).sum() for name, state in cases[1].items())
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, cases)) as trace:
        assert [trace.in_conflict(frame) for frame in (0, 1)] == [False, True]
        found = trace.sensitivity(1)
    assert found.conflict == pytest.approx(math.log(apart / joint(network, cases[1]).sum()))
    assert found.conflicts[0].log_ratio == pytest.approx(found.conflict)
    assert "Level (bright) and Switch (down) are 4 times rarer" in str(found)


@pytest.mark.parametrize("seed", range(3))
def test_the_worth_of_a_missing_finding_is_its_mutual_information(tmp_path, seed):
    network = random_network(seed, "loops")
    evidence = random_evidence(network, seed)
    name = next(name for name, node in network.nodes.items() if len(node.states) > 1 and name not in evidence)
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [evidence])) as trace:
        worths = trace.sensitivity(0, name).worth
    assert {worth.node for worth in worths} == network.nodes.keys() - evidence.keys() - {name}
    for worth in worths:
        both = marginal(network, joint(network, evidence), name, worth.node)
        assert worth.bits == pytest.approx(
            entropy(both.sum(0)) + entropy(both.sum(1)) - entropy(both), abs=1e-10
        )
        changed = both.argmax(0) != both.sum(1).argmax()
        assert worth.chance_of_flip == pytest.approx(both.sum(0) @ changed)


def test_smoothing_and_the_most_probable_sequence_equal_enumeration(tmp_path):
    levels, prior, stay = [200, 10, 200, 120, 10], np.array([0.4, 0.6]), math.exp(-0.04 / 0.1)
    network = lampi.Network([NETWORK.nodes["Lamp"], NETWORK.nodes["Level"].replace(parents="Lamp")])
    seen = network.nodes["Level"].table[:, [2, 0, 2, 1, 0]]
    moves = stay * np.eye(2) + (1 - stay) * prior
    paths = list(itertools.product((0, 1), repeat=len(levels)))
    weights = np.array([prior[p[0]] * moves[p[:-1], p[1:]].prod() * seen[p, range(5)].prod() for p in paths])
    with lampi.open_trace(record(tmp_path / "t.db", lampi.Scenario(network, LAMP.plugins), levels)) as trace:
        off = [result.beliefs["Lamp"]["off"] for result in trace.smoothed()]
        sequence = [states["Lamp"] for states in trace.most_probable_sequence().values()]
    assert off == pytest.approx(weights @ paths / weights.sum())
    assert sequence == [("on", "off")[state] for state in paths[weights.argmax()]]


def test_a_finding_on_one_copy_of_a_shared_leaf_is_explained_and_edited_by_itself(tmp_path, lampi_command):
    roots = [lampi.Node(name, ["y", "n"], table=[0.4, 0.6]) for name in "AB"]
    tables = {"A": [[0.9, 0.1], [0.2, 0.8]], "B": [[0.3, 0.7], [0.6, 0.4]]}
    lampi.Network([*roots, lampi.Node("Leaf", ["y", "n"], table=tables)]).save(tmp_path / "n.toml")
    assert lampi_command("query", tmp_path / "n.toml", "Leaf@A=y", "--trace", tmp_path / "t.db")[0] == 0
    with lampi.open_trace(tmp_path / "t.db") as trace:
        assert [(name, it.state) for name, it in trace.why(0).measurements()] == [("Leaf@A", "y")]
        assert list(trace.sensitivity(0).flips[0].changes) == ["Leaf@A"]
        beliefs = trace.what_if(0, {"Leaf@B": "y"}).beliefs
        assert (beliefs["A"]["y"], beliefs["B"]["y"]) == pytest.approx((0.36 / 0.48, 0.12 / 0.48))
        assert trace.diff(trace).same
