"""Interventions, the most probable states of some nodes, sampling given evidence, and edits to the graph."""

import itertools
import json

import numpy as np
import pytest

import lampi
from inference.enumeration import joint, marginal, random_evidence, random_network
from lampi import ImpossibleEvidence, InputError, Network, Node, TooLarge
from lampi.inference import partial_explanation

SHAPES = ["loops", "loops", "polytree", "multitree"]
NO_YES = ["no", "yes"]
TRIAL = Network(
    [
        Node("Ill", NO_YES, table=[0.5, 0.5]),
        Node("Drug", NO_YES, "Ill", [[0.9, 0.1], [0.1, 0.9]]),
        Node("Well", NO_YES, ["Ill", "Drug"], [[0.2, 0.8], [0.1, 0.9], [0.8, 0.2], [0.6, 0.4]]),
    ]
)


def problem(seed):
    network = random_network(seed, SHAPES[seed % 4], zeros=0.2 * (seed % 3 == 0))
    evidence = random_evidence(network, seed)
    return network, evidence, joint(network, evidence)


@pytest.mark.parametrize("seed", range(6))
def test_an_intervention_is_the_product_without_that_nodes_table(seed):
    network = random_network(seed)
    name, node = list(network.nodes.items())[seed]
    flat = network.with_table(name, np.full(node.table.shape, 1 / len(node.states)))
    truncated, after = joint(flat, {name: node.states[-1]}), network.do({name: node.states[-1]}).query()
    for other in network.nodes:
        np.testing.assert_allclose(after[other], marginal(network, truncated, other), atol=1e-12)


def test_giving_a_drug_is_not_seeing_it_taken(lampi_command, tmp_path):
    assert TRIAL.query({"Drug": "yes"})["Well"]["yes"] == pytest.approx(0.45)
    assert TRIAL.do({"Drug": True}).query()["Well"]["yes"] == pytest.approx(0.65)
    assert TRIAL.do({"Drug": [1, 1]}).query()["Well"]["yes"] == pytest.approx(0.575)
    with pytest.raises(InputError, match="no state is given"):
        TRIAL.do({"Drug": None})
    TRIAL.save(path := tmp_path / "trial.bif")

    def answer(*arguments):
        return json.loads(lampi_command("query", path, *arguments, "--json")[1])

    assert answer("--do", "Drug=yes")["beliefs"]["Well"]["yes"] == pytest.approx(0.65)
    assert answer("--most-probable", "-t", "Ill", "Well=no")["most_probable"] == {"Ill": "yes"}
    assert answer("--blanket", "Ill") == {"markov_blanket": ["Drug", "Well"]}
    assert answer("--separated", "Ill", "-t", "Drug", "--do", "Drug=no") == {"d_separated": True}
    assert lampi_command("query", path, "Well=no", "--sample", 9, "-o", tmp_path / "cases.csv")[0] == 0
    assert [line[-3:] for line in (tmp_path / "cases.csv").read_text().splitlines()[1:]] == [",no"] * 9
    assert lampi_command("query", path, "--sample", 9, "-o", path, "--overwrite")[0] == 2


@pytest.mark.parametrize("listed", [0, 2**12])
def test_the_most_probable_states_of_some_nodes(listed, monkeypatch):
    monkeypatch.setattr(partial_explanation, "_MOST_LISTED", listed)
    for seed in range(60):
        network, evidence, table = problem(seed)
        names = list(network.model.split.nodes)[: 1 + seed % 8]
        if not table.any():
            with pytest.raises(ImpossibleEvidence):
                network.most_probable(evidence, names)
            continue
        found, wanted = network.most_probable(evidence, names), marginal(network, table, *names) * table.sum()
        place = tuple(network.model.split.nodes[name].index(found[name]) for name in names)
        assert list(found) == names and wanted[place] == pytest.approx(wanted.max(), rel=1e-10)
        assert found.log_probability == pytest.approx(np.log(wanted.max()), abs=1e-10)


def test_many_targets_need_no_joint_table_and_nothing_underflows():
    like = [[0.9, 0.1], [0.1, 0.9]]
    chain = Network(
        Node(f"N{at}", NO_YES, [f"N{at - 1}"][:at], like if at else [0.4, 0.6]) for at in range(2001)
    )
    found = chain.most_probable(None, [f"N{at}" for at in range(0, 2001, 2)])
    assert set(found.values()) == {"yes"}
    assert found.log_probability == pytest.approx(np.log(0.6) + 1000 * np.log(0.82))
    star = Network([Node("Root", NO_YES), *(Node(f"N{at}", NO_YES, "Root", like) for at in range(40))])
    with pytest.raises(TooLarge, match="ask for fewer nodes"):
        star.most_probable(None, list(star.nodes)[1:])


@pytest.mark.parametrize("seed", range(16))
def test_samples_given_evidence_follow_the_posterior(seed):
    network, evidence, table = problem(seed)
    if not table.any():
        with pytest.raises(ImpossibleEvidence):
            network.sample(1, evidence=evidence)
        return
    drawn = network.sample(40_000, evidence=evidence).codes
    counts = np.bincount(np.ravel_multi_index(list(drawn.values()), table.shape), minlength=table.size)
    assert not counts[table.ravel() == 0].any()
    for pair in itertools.combinations(drawn, 2):
        seen = marginal(network, counts.reshape(table.shape), *pair)
        np.testing.assert_allclose(seen, marginal(network, table, *pair), atol=0.012)


def test_evidence_too_rare_for_rejection_is_sampled():
    leaves = [Node(f"N{at}", NO_YES, "Root", [[0.9, 0.1], [0.1, 0.9]]) for at in range(1001)]
    evidence = {leaf.name: NO_YES[at % 2] for at, leaf in enumerate(leaves)}
    roots = Network([Node("Root", NO_YES), *leaves]).sample(4000, evidence=evidence)["Root"]
    assert (roots == "no").mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_d_separation_and_blankets_agree_with_pyagrum(seed):
    gum = pytest.importorskip("pyagrum")
    network, random, peer = random_network(seed, count=12), np.random.default_rng(seed), gum.BayesNet()
    for name in network.nodes:
        peer.add(name, 2)
    peer.addArcs(network.links)
    answers = []
    for _ in range(200):
        one, other, third, *rest = random.permutation(list(network.nodes)).tolist()
        given = rest[: random.integers(6)]
        answers.append(network.d_separated(one, [other, third], given))
        assert answers[-1] == all(peer.isIndependent(one, each, given) for each in (other, third))
    assert any(answers) and not all(answers)
    for name in network.nodes:
        theirs = {peer.variable(at).name() for at in gum.MarkovBlanket(peer, name).nodes()}
        assert set(network.markov_blanket(name)) == theirs - {name}


def test_edits_change_the_distribution_as_little_as_they_can():
    for seed in range(8):
        network = random_network(seed, "polytree", zeros=0.2)
        (parent, child), before = network.links[0], joint(network, {})
        turned = network.with_link_reversed(parent, child, inherit=True)
        assert (child, parent) in turned.links
        np.testing.assert_allclose(joint(turned, {}), before, atol=1e-12)
        assert len(network.with_link_reversed(parent, child).links) == len(network.links)
        cut = network.without_link(parent, child)
        assert set(network.links) - set(cut.links) == {(parent, child)}
        family = (*cut.nodes[child].parents, child)
        np.testing.assert_allclose(cut.joint(family), marginal(network, before, *family), atol=1e-12)
        np.testing.assert_allclose(joint(cut.with_link(parent, child), {}), joint(cut, {}), atol=1e-12)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: TRIAL.with_link("Well", "Ill"), "cycle"),
        (lambda: TRIAL.with_link("Ill", "Well"), "already a link"),
        (lambda: TRIAL.with_link_reversed("Ill", "Well"), "cycle"),
        (lambda: TRIAL.without_link("Well", "Ill"), "no link from 'Well' to 'Ill'"),
        (lambda: TRIAL.with_table("Drug", [0.5, 0.5]), "expected 2 row"),
        (lambda: TRIAL.d_separated("Ill", "Wel"), "did you mean 'Well'"),
        (lambda: TRIAL.d_separated("Ill", "Well", "Ill"), "two of the three"),
    ],
)
def test_wrong_edits_and_questions_are_refused(edit, message):
    with pytest.raises(InputError, match=message):
        edit()


def test_a_node_prints_as_its_table():
    assert str(TRIAL.nodes["Well"]).splitlines()[:4] == [
        "P(Well | Ill, Drug)",
        "Ill  Drug      no     yes",
        "no   no    0.2000  0.8000",
        "no   yes   0.1000  0.9000",
    ]
    assert "#2" in str(Node("B", NO_YES, ["A", "C"], [[1, 0]] * 4))
    assert "<th>&lt;b&gt;</th>" in lampi.Network([Node("A", ["<b>"])]).nodes["A"]._repr_html_()
