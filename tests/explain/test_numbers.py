import json

import numpy as np
import pytest
from random_links import linked_network, sequence_of
from recordings import LAMP, NETWORK, record, record_evidence

import lampi
from inference.enumeration import joint, marginal, random_evidence, random_network
from lampi import Node


def with_entry(network, name, index, value):
    table = np.array(network.nodes[name].table)
    row = table[index[:-1]]
    row[index[-1]] = 0
    row += not row.any()
    row[index[-1]] = 0
    row *= (1 - value) / row.sum()
    row[index[-1]] = value
    return network.replace(nodes={**network.nodes, name: network.nodes[name].replace(table=table)})


def changed(network, entry, value):
    states = {**entry.given, entry.node: entry.state}
    return with_entry(network, entry.node, tuple(network.nodes[n].index(s) for n, s in states.items()), value)


def assert_slopes(network, found, belief):
    for entry in found.entries:
        low, high = max(entry.probability - 1e-7, 0), min(entry.probability + 1e-7, 1)
        rise = belief(changed(network, entry, high)) - belief(changed(network, entry, low))
        at = network.nodes[found.node].index(found.state)
        assert entry.slope == pytest.approx(rise[at] / (high - low), rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("zeros", [0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_slopes_and_the_smallest_flip_are_those_of_enumeration(seed, zeros):
    network = random_network(seed, count=6, zeros=zeros)
    case = {name: column[0] for name, column in network.sample(1, seed).items()}
    evidence = {
        name: case[name] if isinstance(it, str) else it for name, it in random_evidence(network, seed).items()
    }
    name = next(it for it, node in network.nodes.items() if len(node.states) > 1 and it not in evidence)
    found = network.numbers(evidence, name)

    def belief(other):
        return marginal(other, joint(other, evidence), name)

    assert found.entries
    assert_slopes(network, found, belief)
    leading = belief(network).argmax()
    for flip in found.flips:
        after = belief(changed(network, flip.entry, flip.to))
        assert after.argmax() != leading and after[leading] == pytest.approx(flip.belief)
    smaller = 0.9 * abs(found.flips[0].to - found.flips[0].entry.probability) if found.flips else 1
    for node in (it for it in network.nodes.values() if len(it.states) > 1):
        for index, value in np.ndenumerate(node.table):
            for to in np.clip([value - smaller, value + smaller], 1e-6, 1 - 1e-6):
                assert belief(with_entry(network, node.name, index, to)).argmax() == leading


@pytest.mark.parametrize(
    ("shape", "links", "seed"), [("tree", "root", 0), ("tree", "root", 1), ("loops", 2, 0)]
)
def test_with_links_in_time_the_answer_is_that_of_a_rerun(tmp_path, shape, links, seed):
    network = linked_network(seed, shape, links)
    cases = sequence_of(network, 5)
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, cases)) as trace:
        for name in [it for it in network.model.order if len(network.nodes[it].states) > 1][:3]:
            found = trace.numbers(4, name, count=4)

            def belief(other, name=name):
                return np.array(list(list(other.filter(cases, 0.1))[-1][name].values()))

            assert found.frames == 5 and found.entries
            assert_slopes(network, found, belief)
            for flip in found.flips[:1]:
                start, leading = flip.entry.probability, belief(network).argmax()
                assert belief(changed(network, flip.entry, flip.to)).argmax() != leading
                assert (
                    belief(changed(network, flip.entry, start + 0.85 * (flip.to - start))).argmax() == leading
                )


def test_the_change_flips_the_advice_of_a_real_run(lamp, lamp_path, tmp_path, lampi_command):
    found = lamp.numbers(3)
    [flip, *_] = found.flips
    assert (found.decision, found.threshold, flip.decision) == ("dark, sleep", 0.5, "lit, read")
    scenario = lampi.Scenario(changed(NETWORK, flip.entry, flip.to), LAMP.plugins)
    with lampi.open_trace(record(tmp_path / "t.db", scenario)) as rerun:
        assert (rerun[3].advice, rerun[3].beliefs["Lamp"]["on"]) == ("read", pytest.approx(flip.belief))
    assert (
        json.loads(lampi_command("trace", "numbers", lamp_path, "--frame", 3, "--json")[1])
        == found.as_record()
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_row_that_no_finding_bears_on_goes_by_its_first_state(seed):
    rows = np.random.default_rng(seed).dirichlet([1, 1], 3)
    network = lampi.Network([Node("A", ["a", "b"], table=rows[0]), Node("B", ["c", "d"], "A", rows[1:])])
    assert {(it.node, it.state) for it in network.numbers({}, "B").entries} == {("A", "a"), ("B", "c")}


def test_the_cases_behind_each_entry():
    clue = Node("Clue", ["y", "n"], "Root", lampi.Table(counts=[[7, 1], [2, 6]]))
    network = lampi.Network(
        [Node("Root", ["a", "b"], table=[0.5, 0.5]), clue], rules=[lampi.Rule("P(Root=a) > 0.9", "sure")]
    )
    found = network.numbers({"Clue": "y"})
    assert {it.name: (it.cases, it.row_cases) for it in found.entries} == {
        "P(Root=a)": (None, None),
        "P(Clue=y | Root=a)": (7, 8),
        "P(Clue=y | Root=b)": (2, 8),
    }
    assert "set by hand" in str(found) and "P(Clue=y | Root=b) 0.3 → 0.0888 gives sure (2 of 8)" in str(found)
