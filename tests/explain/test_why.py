import json
import math

import numpy as np
import pytest
from recordings import record_evidence

import lampi
from inference.enumeration import joint, marginal, random_evidence, random_network


def log_odds(belief, split):
    states = list(split.belief)
    with np.errstate(divide="ignore"):
        return np.log(belief[states.index(split.state)]) - np.log(belief[states.index(split.against)])


def exact(network, evidence, split):
    return log_odds(marginal(network, joint(network, evidence), split.node), split)


def total(split):
    return split.prior + sum(term.log_odds for term in split.contributions)


def weighable(network):
    return [name for name, node in network.model.split.nodes.items() if len(node.states) > 1]


def descendants(network, name):
    return {name}.union(*(descendants(network, child) for child in network.model.children[name]))


def test_the_terms_of_the_lamp_are_those_worked_out_by_hand(lamp):
    why = lamp.why(3)
    before = lamp[2].beliefs["Lamp"]["on"]
    predicted = 0.4 + (before - 0.4) * math.exp(-0.04 / 0.1)
    assert why.prior == pytest.approx(math.log(0.4 / 0.6))
    assert {term.source: term.log_odds for term in why.contributions} == pytest.approx(
        {
            "previous frame": math.log(predicted / (1 - predicted)) - why.prior,
            "Light": math.log((0.95 * 0.02 + 0.05 * 0.8) / (0.1 * 0.02 + 0.9 * 0.8)),
            "Switch": 0,
        }
    )
    [(name, measured)] = why.measurements()
    assert (name, measured.value, measured.state, measured.plugins) == ("Level", 10, "dim", ("glow",))
    assert measured.regions == {"glow.where": lampi.Region(0.25, 0.25, 0.75, 0.5)}
    assert (why.rule.number, why.passed_over[0].checks[0].holds) == (2, False)


@pytest.mark.parametrize("shape", ["tree", "multitree", "polytree"])
@pytest.mark.parametrize("seed", range(4))
def test_at_each_node_of_a_tree_the_terms_add_up_to_the_exact_posterior(tmp_path, shape, seed):
    network = random_network(seed, shape)
    evidence = random_evidence(network, seed)
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [evidence])) as trace:
        for name in weighable(network):
            why = trace.why(0, name)
            assert why.adds_up and total(why) == pytest.approx(exact(network, evidence, why), abs=1e-10)
            for term in why.contributions if shape == "tree" and name not in evidence else ():
                rest = {
                    it: value for it, value in evidence.items() if it not in descendants(network, term.source)
                }
                assert term.log_odds == pytest.approx(why.posterior - exact(network, rest, why), abs=1e-10)


@pytest.mark.parametrize("links", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_the_carried_term_is_what_the_past_adds(tmp_path, links, seed):
    still = random_network(seed, "polytree" if seed % 2 else "tree")
    linked = weighable(still)[:links]
    network = lampi.Network(
        it.replace(link=lampi.Link(0.3)) if it.name in linked else it for it in still.nodes.values()
    )
    cases = [
        {name: it for name, it in random_evidence(still, at, 0.5).items() if isinstance(it, list)}
        for at in range(3)
    ]
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, cases)) as trace:
        for name in weighable(network):
            why, change = trace.why(2, name), trace.why_changed(2, name, since=0)
            then, now = (log_odds(list(trace[frame].beliefs[name].values()), why) for frame in (0, 2))
            assert (total(why), total(change)) == pytest.approx((now, now - then), abs=1e-10)
            if name in linked:
                carried = why.contributions[0]
                assert carried.source == "previous frame" and abs(carried.log_odds) > 1e-9
                assert carried.log_odds == pytest.approx(now - exact(still, cases[2], why), abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_with_loops_each_finding_is_withdrawn(tmp_path, seed):
    network = random_network(seed, "loops")
    evidence = random_evidence(network, seed)
    name = next(
        name for name in weighable(network) if len(network.nodes[name].parents) > 1 and name not in evidence
    )
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [evidence])) as trace:
        why = trace.why(0, name)
    assert not why.adds_up and why.contributions and "do not add up" in why.with_bars()
    assert why.prior == pytest.approx(exact(network, {}, why))
    for term in why.contributions:
        rest = {it: value for it, value in evidence.items() if it != term.source}
        assert term.log_odds == pytest.approx(
            exact(network, evidence, why) - exact(network, rest, why), abs=1e-10
        )


def test_certainty_is_a_string_in_json_and_impossible_findings_are_set_aside(tmp_path, lampi_command):
    network = lampi.Network(
        [lampi.Node("A", ["0", "1"], table=[0.3, 0.7]), lampi.Node("B", ["0", "1"], "A", np.eye(2))]
    )
    path = record_evidence(tmp_path / "t.db", network, [{"B": "1"}, {"A": "0", "B": "1"}])
    certain, impossible = (
        json.loads(
            lampi_command("trace", "why", path, "--frame", frame, "--json")[1], parse_constant=pytest.fail
        )
        for frame in (0, 1)
    )
    assert (certain["posterior"], certain["contributions"][0]["log_odds"]) == ("-inf", "-inf")
    assert (
        impossible["posterior"] == pytest.approx(math.log(3 / 7))
        and "cannot all hold" in impossible["sentences"][-1]
    )


def test_odds_too_long_for_a_probability_stay_finite(tmp_path):
    clues = [lampi.Node(f"C{at}", ["y", "n"], "Root", [[0.9, 0.1], [0.1, 0.9]]) for at in range(400)]
    network = lampi.Network([lampi.Node("Root", ["a", "b"], table=[0.5, 0.5]), *clues])
    with lampi.open_trace(
        record_evidence(tmp_path / "t.db", network, [{it.name: "y" for it in clues}])
    ) as trace:
        why = trace.why(0)
    assert why.posterior == pytest.approx(400 * math.log(9)) and "386 others" in why.with_bars()


def test_a_deep_tree_with_several_links_needs_no_recursion(tmp_path):
    chain = [lampi.Node("N0", ["a", "b"], table=[0.5, 0.5], link=lampi.Link(1))]
    chain += [
        lampi.Node(f"N{at}", ["a", "b"], f"N{at - 1}", [[1, 0], [0.001, 0.999]]) for at in range(1, 600)
    ]
    chain[1] = chain[1].replace(link=lampi.Link(1))
    with lampi.open_trace(
        record_evidence(tmp_path / "t.db", lampi.Network(chain), [{"N599": "a"}] * 2)
    ) as trace:
        assert trace.why(1).contributions[1].log_odds == pytest.approx(-math.log(1 - 0.999**599))


def test_other_states_can_be_weighed(lamp):
    assert lamp.why(0, "Lamp", "off").posterior == pytest.approx(-lamp.why(0).posterior)
    observed = lamp.why(0, "Level")  # the first two states are both ruled out
    assert (observed.state, observed.posterior) == ("bright", math.inf)
    with pytest.raises(lampi.InputError, match="both"):
        lamp.why(0, "Level", "dim", "middling")


def test_the_printed_answer(lamp):
    assert lamp.why(3).with_bars() + "\n" == WHY


WHY = """\
frame 3 · 0.12 s · dark, sleep

Lamp is most probably off (78%).
+ Level was dim (10), a level seen 12 times as often when Lamp is off (72% against 5.9%).
- From 0 to 0.08 s Level was bright (200), a level seen 7.8 times as often when Lamp is on (76% against 9.8%);
  3 frames count 5.2 to 1.
+ Before any measurement, the odds are 1.5 to 1 for off.

Lamp: log-odds of on against off
prior            -0.41           ▐█│
previous frame   +1.65             │█████▌
Light            -2.50     ████████│
 ╭ about Light: yes against no
 │ π from Lamp      +1.15             │━━━━
 │ Level            -3.69 ━━━━━━━━━━━━│             10 in dim ■ glow.level
 ╰ sum              -2.53     ━━━━━━━━│             P(yes) = 0.073
Switch            0.00             │
────────────────────────────────────────────────
posterior        -1.26         ████│             P(on) = 0.221
Thin bars in a box add up to that box's own node, not to the bar above it.

■ glow.where  x 0.25..0.75, y 0.25..0.50
■ target  x 0.25..0.75, y 0.25..0.50

Rule 2 gave dark, sleep, as no earlier rule held
  ✗ P(Lamp=on) > 0.5 (it is 0.221), so not rule 1 (lit)
"""
