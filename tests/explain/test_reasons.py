import math
import textwrap
from pathlib import Path

import attrs
import numpy as np
import pytest
from random_links import linked_network, sequence_of
from recordings import record_evidence

import lampi
from inference.enumeration import joint, marginal, random_evidence, random_network
from lampi import Link, Node
from lampi.explain import history, past
from lampi.explain.weights import weigh


def log_odds(belief, why):
    states = list(why.belief)
    return math.log(belief[states.index(why.leading)] / belief[states.index(why.rival)])


def total(why, *kinds):
    return sum(it.log_odds for it in why.reasons if it.kind in kinds or not kinds)


def zone(**link):
    return lampi.Network(
        [
            Node("Zone", ["busy", "empty"], table=[0.5, 0.5], description="The zone.", **link),
            Node(
                "Seen",
                parents="Zone",
                bins=[0, 0.5, 1],
                nothing="nobody",
                table=[[0.19, 0.8, 0.01], [0.3, 0.1, 0.6]],
                description="The detector. It runs on every frame.",
            ),
        ]
    )


@pytest.mark.parametrize("shape", ["tree", "polytree", "loops"])
@pytest.mark.parametrize("seed", range(5))
def test_the_frequencies_are_those_of_enumeration_and_the_reasons_add_up(shape, seed):
    network = random_network(seed, shape)
    evidence = random_evidence(network, seed)
    for name in (it for it, node in network.nodes.items() if len(node.states) > 1 and it not in evidence):
        why = network.why(evidence, name)
        assert total(why) == pytest.approx(log_odds(marginal(network, joint(network, evidence), name), why))
        for reason in (it for it in why.reasons if it.kind == "finding"):
            given = {it: evidence[it] for it in reason.given}
            chances = [
                joint(network, {**given, name: state, reason.source: evidence[reason.source]}).sum()
                / joint(network, {**given, name: state}).sum()
                for state in (why.leading, why.rival)
            ]
            assert reason.log_ratio == pytest.approx(math.log(chances[0] / chances[1]), abs=1e-9)
            assert reason.chances in (None, pytest.approx(chances))


def test_descriptions_make_the_sentence():
    assert zone().why({"Seen": "nobody"}).sentences == (
        "The zone is most probably empty (98%).",
        "The detector found nobody, which happens 60 times as often when the zone is empty (60% against 1%).",
    )


@pytest.mark.parametrize(
    ("description", "when"),
    [
        ("The object is really there.", "when the object is not really there"),
        ("A thing that is moving stops.", "when Present is no"),
        ("", "when Present is no"),
    ],
)
def test_only_a_simple_statement_is_negated(description, when):
    root = Node("Present", ["yes", "no"], table=[0.5, 0.5], description=description)
    leaf = Node("DPM", ["box", "none"], "Present", [[0.9, 0.1], [0.2, 0.8]], nothing="none")
    said = lampi.Network([root, leaf]).why({"DPM": "none"}).sentences[1]
    assert said == f"DPM found nothing, which happens 8 times as often {when} (80% against 10%)."


def test_a_case_is_explained_as_its_trace_is(tmp_path, lampi_command):
    with lampi.open_trace(record_evidence(tmp_path / "t.db", zone(), [{"Seen": "nobody"}])) as trace:
        assert trace.why(0).sentences == zone().why({"Seen": "nobody"}, "Zone").sentences
    zone().save(tmp_path / "zone.toml")
    assert (
        "detector was 0.7, a level seen 8 times"
        in lampi_command("query", tmp_path / "zone.toml", "Seen=0.7", "--why")[1]
    )
    with pytest.raises(lampi.ImpossibleEvidence):
        lampi.Network([Node("A", ["ab", "c"], table=[1, 0])]).why({"A": "c"})


def test_stretches_name_their_times_and_weigh_what_a_run_from_there_gains(tmp_path):
    network = zone(link=Link(5))
    cases = [{"Seen": "0..0.5"}] * 2 + [{"Seen": "nobody"}] * 3 + [{}] * 2
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, cases)) as trace:
        why = trace.why(6)
    [reason] = why.main_reasons
    assert reason.sentence.startswith("From 0.3 to 0.4 s the detector found nobody, which happens 60 times")
    from_there = network.filter(cases[3:], 0.1, "Zone")["Zone"][-1]
    assert (reason.frames, reason.log_odds) == ((3, 4), pytest.approx(log_odds(from_there, why)))


@pytest.mark.parametrize(("shape", "links"), [("tree", "root"), ("polytree", 1), ("tree", 2), ("loops", 2)])
@pytest.mark.parametrize("seed", range(2))
def test_the_past_is_all_shared_out(tmp_path, monkeypatch, shape, links, seed):
    monkeypatch.setattr(past, "_NEGLIGIBLE", 0)
    network = linked_network(seed, shape, links)
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, sequence_of(network, 5))) as trace:
        for name in (it for it, node in network.nodes.items() if len(node.states) > 1):
            why, change = trace.why(4, name), trace.why_changed(4, name, since=2)
            beliefs = [list(trace[frame].beliefs[name].values()) for frame in (2, 4)]
            assert total(why) == pytest.approx(log_odds(beliefs[1], why))
            assert abs(total(why, "earlier")) < 1e-7
            assert total(change) == pytest.approx(log_odds(beliefs[1], change) - log_odds(beliefs[0], change))


def test_two_witnesses_share_a_frame_in_proportion_to_their_log_ratios(tmp_path):
    clues = [
        Node(name, ["ab", "c"], "Root", [[p, 1 - p], [0.1, 0.9]]) for name, p in (("A", 0.9), ("B", 0.3))
    ]
    network = lampi.Network([Node("Root", ["x", "y"], table=[0.5, 0.5], link=Link(1)), *clues])
    with lampi.open_trace(record_evidence(tmp_path / "t.db", network, [{"A": "ab", "B": "ab"}, {}])) as trace:
        first, second = trace.why(1).reasons
    assert (first.source, first.log_odds / second.log_odds) == ("A", pytest.approx(math.log(9) / math.log(3)))


def test_a_long_memory_is_followed_only_so_far(tmp_path, monkeypatch):
    monkeypatch.setattr(past, "MOST_FRAMES", 64)
    cases = [{"Seen": "nobody"}] + [{}] * 70
    with lampi.open_trace(record_evidence(tmp_path / "t.db", zone(link=Link(1000)), cases)) as trace:
        assert [it.kind for it in trace.why(70).main_reasons] == ["earlier"]
        assert [it.frames for it in trace.why(64).main_reasons] == [(0,)]
        assert len(history.earlier_frames(trace, trace[70], trace.model.nodes.values(), 100)) == 70


def test_a_state_that_no_sequence_starts_in(tmp_path):
    machine = Node("Machine", ["sound", "worn"], table=[1, 0], link=Link(rates=[[0, 0.5], [0, 0]]))
    noise = Node("Noise", ["low", "high"], "Machine", [[0.9, 0.1], [0.2, 0.8]])
    with lampi.open_trace(
        record_evidence(tmp_path / "t.db", lampi.Network([machine, noise]), [{"Noise": "high"}] * 4)
    ) as trace:
        assert trace.why(0).sentences[0] == "Machine is certainly sound."
        why = trace.why(3)
        assert total(why) == pytest.approx(log_odds(list(why.belief.values()), why))
        assert np.abs([it.log_odds for it in why.reasons]).max() < 10


def test_the_main_reasons_of_the_sample_fit_in_eight_lines():

    with lampi.open_trace(Path(__file__).parents[2] / "traces" / "sample.db") as trace:
        for frame in trace.frames[::5]:
            why = trace.why(frame)
            assert len(why.sentences[0]) <= 78
            assert sum(len(textwrap.wrap(it.sentence, 76)) for it in why.main_reasons) <= 7
            assert abs(total(why, "earlier")) < 0.3


def test_a_node_that_starts_afresh_has_no_past(tmp_path):
    with lampi.open_trace(
        record_evidence(tmp_path / "t.db", zone(link=Link(5)), [{"Seen": 0.7}] * 3)
    ) as trace:
        last, nodes = trace[2], trace.model.nodes.values()
        fresh = attrs.evolve(last, propagation=attrs.evolve(last.propagation, afresh=("Zone",)))
        assert [len(history.earlier_frames(trace, it, nodes, 9)) for it in (last, fresh)] == [2, 0]
        assert "carried" not in [it.kind for it in weigh(trace.layout, trace.slots, fresh).contributions]


def test_more_of_the_same_is_told_with_its_stretch(tmp_path):
    table = {"time": [0, 0.1, 0.2], "Seen": [0.1, 0.3, 0.2]}
    lampi.Scenario(zone(link=Link(1e6))).run(table, trace=tmp_path / "t.db").finish()
    with lampi.open_trace(tmp_path / "t.db") as trace:
        assert trace.why(2).sentences[1] == (
            "From 0 to 0.2 s the detector was 0.1 to 0.3 (now 0.2), a level seen 1.6 times as often when the "
            "zone is empty (30% against 19%); 3 frames count 3.9 to 1."
        )
