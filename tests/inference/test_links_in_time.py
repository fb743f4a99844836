import itertools

import anyio
import attrs
import numpy as np
import pytest
from enumeration import random_evidence, random_network

import lampi
from lampi import Link, Network, Node
from lampi.inference import scans, temporal
from lampi.inference.evidence import read_findings
from lampi.loops.nursery import open_nursery
from lampi.tasks.frames import FrameStream

BACKENDS = ["trio", "asyncio"]
TIMES = [0, 0.3, 0.35, 1.5, 1.5, 2]


def linked_network(seed, shape, links):
    random = np.random.default_rng(seed)
    nodes = dict(random_network(seed, shape, count=6).nodes)
    for at in random.permutation(6)[:links]:
        node = nodes[f"N{at}"]
        rates = random.random((*node.table.shape, len(node.states)))
        nodes[node.name] = node.replace(link=Link(rates=rates) if at % 2 else Link(persistence=0.7))
    return Network(nodes)


def sequence(network, seed):
    """The two frames at one time differ only in soft findings, so that they can both hold."""
    frames = [random_evidence(network, 10 * seed + at) for at in range(len(TIMES))]
    frames[4] = {name: value for name, value in frames[4].items() if not isinstance(value, str)}
    return frames


def unrolled(network, frames):
    nodes, evidence = [], {}
    for at, frame in enumerate(frames):
        for name, node in network.model.split.nodes.items():
            parents, table = [f"{parent} {at}" for parent in node.parents], node.table
            if at and node.link:
                parents, table = (
                    [*parents, f"{name} {at - 1}"],
                    node.link.transition(table, TIMES[at] - TIMES[at - 1]),
                )
            nodes.append(Node(f"{name} {at}", node.states, parents, table))
            evidence[f"{name} {at}"] = frame.get(name.partition("@")[0])
    return Network(nodes), evidence


def streamed(model, frames, backend="trio", in_flight=4, carried=None):
    async def run():
        async with open_nursery() as nursery:
            stream, started, finished = FrameStream(model, nursery, in_flight, carried), [], []
            for candidates, elapsed in frames:
                if len(started) == in_flight:
                    finished.append(await stream.finish(started.pop(0)))
                started.append(stream.start(candidates, elapsed))
            return finished + [await stream.finish(frame) for frame in started]

    return anyio.run(run, backend=backend)


def coin(link):
    return Network(
        [
            Node("Coin", ["heads", "tails"], table=[0.5, 0.5], link=link),
            Node("Glance", ["heads", "tails"], "Coin", [[0.9, 0.1], [0.1, 0.9]]),
            Node("Look", ["heads", "tails"], "Coin", [[1, 0], [0, 1]]),
        ]
    )


@pytest.mark.parametrize(("links", "most_dense"), [(0, 64), (1, 64), (3, 64), (3, 1)])
@pytest.mark.parametrize("shape", ["tree", "multitree", "polytree", "loops"])
def test_sequences_equal_the_unrolled_network(shape, links, most_dense, monkeypatch):
    monkeypatch.setattr("lampi.inference.sequence.MOST_DENSE_STATES", most_dense)
    for seed in range(3):
        network = linked_network(seed, shape, links)
        frames = sequence(network, seed)
        whole, evidence = unrolled(network, frames)
        hindsight = whole.query(evidence)
        filtered, smoothed = list(network.filter(frames, TIMES)), network.smooth(frames, TIMES)
        assert sum(each.log_evidence for each in filtered) == pytest.approx(hindsight.log_evidence, abs=1e-10)
        for at in range(len(frames)):
            so_far = Network.query(*unrolled(network, frames[: at + 1]))
            for name in filtered[at]:
                np.testing.assert_allclose(filtered[at][name], so_far[f"{name} {at}"], rtol=0, atol=1e-12)
                np.testing.assert_allclose(smoothed[at][name], hindsight[f"{name} {at}"], rtol=0, atol=1e-12)
        best, expected = network.most_probable_sequence(frames, TIMES), whole.most_probable(evidence)
        assert {
            f"{name} {at}": state for at, each in enumerate(best) for name, state in each.items()
        } == expected
        assert sum(each.log_probability for each in best) == pytest.approx(expected.log_probability)


@pytest.mark.parametrize(("backend", "in_flight"), list(itertools.product(BACKENDS, [1, 4])))
@pytest.mark.parametrize(("shape", "links"), [("multitree", 0), ("multitree", 1), ("tree", 3), ("loops", 2)])
def test_overlapping_frames_give_the_very_numbers_of_one_at_a_time(shape, links, backend, in_flight):
    network = linked_network(1, shape, links)
    frames = [
        (read_findings(network.model, random_evidence(network, at)), None if at % 7 == 0 else 0.01 * at)
        for at in range(20)
    ]
    lone = [([findings], elapsed) for findings, elapsed in frames]
    found, one_at_a_time = (
        streamed(network.model, lone, backend, in_flight),
        streamed(network.model, lone, "trio", 1),
    )
    for got, alone, compiled in zip(
        found, one_at_a_time, temporal.filtered(network.model, frames), strict=True
    ):
        np.testing.assert_array_equal(got.messages, alone.messages)
        for field in ("beliefs", "carried_in", "carried_out", "log_evidence"):
            np.testing.assert_array_equal(getattr(got, field), getattr(compiled, field))


@pytest.mark.parametrize("links", [1, 3])
@pytest.mark.parametrize("shape", ["tree", "multitree", "polytree", "loops"])
def test_with_discounts_a_table_a_stream_and_a_run_agree_and_why_adds_up(shape, links, tmp_path):
    for seed in range(3):
        nodes = linked_network(seed, shape, links).nodes.values()
        network = Network(
            [it.replace(link=it.link and attrs.evolve(it.link, renewal=0.6, trust=0.8)) for it in nodes]
        )
        frames = sequence(network, seed)
        table, path = network.filter(frames, TIMES, list(network.model.split.nodes)), tmp_path / f"{seed}.db"
        with lampi.Scenario(network).start(trace=path) as session:
            for frame, time in zip(frames, TIMES, strict=True):
                session.step(np.zeros((8, 8), np.uint8), time, frame)
        with lampi.open_trace(path) as trace:
            for at, streamed_frame in enumerate(network.filter(frames, TIMES)):
                for name, belief in table[at].items():
                    np.testing.assert_allclose(streamed_frame[name], belief, atol=1e-12)
                    assert trace[at].beliefs[name] == pytest.approx(dict(belief), abs=1e-12)
                    if len(belief) > 1 and min(belief.values()) > 0 and (why := trace.why(at, name)).adds_up:
                        total = why.prior + sum(term.log_odds for term in why.contributions)
                        assert total == pytest.approx(
                            np.log(belief[why.state] / belief[why.against]), abs=1e-9
                        )


def test_a_long_table_equals_the_textbook_recursions(monkeypatch):
    monkeypatch.setattr(scans, "_FRAMES_WORTH_COMPILING", 0)
    random, count = np.random.default_rng(0), 3000
    looks, start = random.dirichlet(np.ones(4) / 3, 3), np.array([0.2, 0.3, 0.5])
    link, seen = Link(rates=random.random((3, 3))), random.integers(4, size=count)
    network = Network([Node("X", range(3), table=start, link=link), Node("Seen", range(4), "X", looks)])
    move, emitted = np.log(link.transition(start, 0.1)), np.log(looks[:, seen].T)
    forward, best, backward = [np.log(start) + emitted[0]], [np.log(start) + emitted[0]], [np.zeros(3)]
    for now, later in zip(emitted[1:], emitted[:0:-1], strict=True):
        forward.append(np.logaddexp.reduce(forward[-1][:, None] + move) + now)
        best.append((best[-1][:, None] + move).max(axis=0) + now)
        backward.append(np.logaddexp.reduce(move + later + backward[-1], axis=1))
    total = np.logaddexp.reduce(forward[-1])
    smoothed = network.smooth({"Seen": seen}, 0.1, "X")
    np.testing.assert_allclose(smoothed["X"], np.exp(np.add(forward, backward[::-1]) - total), atol=1e-8)
    assert smoothed.log_evidence.sum() == pytest.approx(total)
    path = network.most_probable_sequence({"Seen": seen}, 0.1, "X")["X"].astype(int)
    weight = np.log(start[path[0]]) + move[path[:-1], path[1:]].sum() + emitted[range(count), path].sum()
    assert weight == pytest.approx(best[-1].max())


def test_an_impossible_frame_gives_way_to_the_prediction():
    model = coin(Link(rates=[[0, 0], [1, 0]])).model
    frames = [([{"Look": 0}], None), ([{"Look": 1, "Glance": 0}], 1.0), ([{"Glance": 1}], 1.0)]
    _, impossible, after = streamed(model, frames)
    assert "Look = tails" in impossible.impossible and "Glance" not in impossible.impossible
    assert impossible.log_evidence == -np.inf
    assert list(impossible.beliefs[:2]) == list(after.beliefs[:2]) == [1, 0]
    assert after.impossible is None
    smoothed = Network.of(model).smooth([{"Look": "heads"}, {"Look": "tails"}, {}], 1)
    assert [bool(each.impossible) for each in smoothed] == [False, True, False]
    assert [each["Coin"]["heads"] for each in smoothed] == [1, 1, 1]


def test_the_best_candidate_is_carried():
    model = coin(Link(persistence=5)).model
    candidates = [{"Glance": 1}, {"Look": 0, "Coin": 1}, {"Glance": 0}]
    first, second = streamed(model, [(candidates, None), ([{}], 1.0)])
    assert first.chosen == 2 and first.scores == pytest.approx((0.1, 0, 0.9))
    assert second.beliefs[0] == pytest.approx(0.5 + 0.4 * np.exp(-1 / 5))


def test_a_stream_resumes_from_a_carried_belief():
    model = coin(Link(persistence=5)).model
    frames = [([{"Glance": at % 3 % 2}], 0.5) for at in range(6)]
    whole = streamed(model, frames)
    assert list(streamed(model, frames[3:], carried=whole[2])[-1].beliefs) == list(whole[-1].beliefs)


def test_a_carried_belief_does_not_underflow():
    frames = [{"Glance": "heads"}] * 500 + [{"Glance": "tails"}] * 500
    *_, last = coin(Link(rates=[[0, 0], [0, 0]])).filter(frames, 0.04)
    assert last["Coin"]["heads"] == pytest.approx(0.5, abs=1e-10)


def test_an_error_in_the_block_stops_the_tasks_and_comes_out_plain():
    async def run():
        async with coin(None).live() as live:
            await live.observe("Glanse", "heads")

    with pytest.raises(lampi.UnknownName, match="Glance"):
        anyio.run(run, backend="trio")


def test_too_many_linked_nodes_in_one_tree_are_refused():
    link = Link(persistence=1)
    leaves = [Node(f"Leaf{at}", range(4), "Root", link=link) for at in range(7)]
    with pytest.raises(lampi.TooLarge, match=r"16,384.*4,096"):
        Network([Node("Root", [0, 1]), *leaves]).smooth([{}], 1)


@pytest.mark.parametrize("times", [[0, 2, 1], [0, 1], float("nan"), None])
def test_bad_times_are_refused(times):
    with pytest.raises(lampi.InputError, match="time"):
        coin(Link(persistence=1)).smooth([{}] * 3, times)


def test_the_results_of_a_run_can_be_smoothed():
    network, glances = coin(Link(persistence=5)), ["tails", "heads", "heads"]
    with lampi.Scenario(network).start() as live:
        picture = np.zeros((8, 8, 3), np.uint8)
        results = [live.step(picture, time=at, evidence={"Glance": each}) for at, each in enumerate(glances)]
    smoothed = network.smooth(results)
    assert smoothed == network.smooth([{"Glance": each} for each in glances], 1)
    assert smoothed[0]["Coin"]["heads"] > results[0].beliefs["Coin"]["heads"]
