import itertools

import anyio
import numpy as np
import pytest
import trio
from enumeration import assert_exact, joint, marginal, random_evidence, random_network

import lampi
from lampi import Link, Network, Node
from lampi.inference.evidence import read_findings
from lampi.loops.nursery import open_nursery
from lampi.tasks.frames import FrameStream, one_frame
from lampi.tasks.messages import Carried, Lambda, Pi
from lampi.tasks.node import NodeTask

NOISY = [[0.9, 0.1], [0.2, 0.8]]


def side_of(model, name, away_from):
    """The nodes that are still joined to `name` when its link with another is cut."""
    reached = [name]
    for each in reached:
        others = {*model.nodes[each].parents, *model.children[each]} - {*reached}
        reached += others - {away_from} if each == name else others
    return set(reached)


def chain(*names):
    links = itertools.pairwise(names)
    return Network([Node(names[0], [0, 1]), *(Node(name, [0, 1], parent, NOISY) for parent, name in links)])


@pytest.mark.parametrize("shape", ["tree", "multitree", "polytree"])
def test_messages_are_pearls(shape):
    """π(u) is P(u | the evidence on the parent's side), and λ(u) is P(the rest | u)."""
    for seed in range(8):
        given = random_network(seed, shape)
        network, model = Network.of(given.model.split), given.model.split
        evidence = random_evidence(network, seed)
        propagation, slots = one_frame(model, read_findings(model, evidence))
        logs = propagation.messages
        links = [(parent, name) for name, node in model.nodes.items() for parent in node.parents]
        assert sorted((slot.sender, slot.receiver, slot.kind, slot.over) for slot in slots) == sorted(
            each for u, x in links for each in [(u, x, "pi", (u,)), (x, u, "lambda", (u,))]
        )
        for slot in slots:
            side = side_of(model, slot.sender, slot.receiver)
            seen = {name: value for name, value in evidence.items() if name in side}
            expected = marginal(network, joint(network, seen), *slot.over)
            if slot.kind == "lambda":
                expected = expected / marginal(network, joint(network, {}), *slot.over)
            message = np.exp(logs[slot.start : slot.start + slot.size])
            np.testing.assert_allclose(message / message.sum(), expected / expected.sum(), atol=1e-12)
            inputs = [each for each in slots if each.receiver == slot.sender and each.sender != slot.receiver]
            assert all(each.tick < slot.tick for each in inputs)


def test_a_linked_node_receives_its_earlier_belief():
    model = Network([Node("A", [0, 1], link=Link(persistence=1)), Node("B", [0, 1], "A", NOISY)]).model

    async def two_frames():
        async with open_nursery() as nursery:
            stream = FrameStream(model, nursery)
            first = await stream.finish(stream.start([{"B": 0}], None))
            await stream.finish(stream.start([{}], 0.5))
            return first, stream.sent

    first, sent = trio.run(two_frames)
    assert [(type(each), *each[:4]) for each in sent] == [
        (Carried, "A", "A", 1, 0),
        (Lambda, "B", "A", 1, 1),
        (Pi, "A", "B", 1, 2),
    ]
    np.testing.assert_allclose(np.exp(sent[0].values[:, 0]), first.beliefs[:2])


def test_a_leaf_sends_for_later_frames_while_the_root_waits_for_the_frame_before(monkeypatch):
    model = Network([Node("A", [0, 1], link=Link(persistence=1)), Node("B", [0, 1], "A", NOISY)]).model
    heard, remember = [], NodeTask.remember
    monkeypatch.setattr(NodeTask, "remember", lambda task, it: heard.append(it) or remember(task, it))

    async def three_frames():
        async with open_nursery() as nursery:
            stream = FrameStream(model, nursery, in_flight=3)
            for _ in range(3):
                stream.start([{"B": 0}], 0.5)
            await anyio.wait_all_tasks_blocked()

    trio.run(three_frames)
    assert [(each.kind, each.frame) for each in heard if hasattr(each, "kind")] == [
        ("lambda", at) for at in range(3)
    ]


def test_each_node_has_a_task_of_its_own_name():
    async def names():
        async with open_nursery() as nursery:
            FrameStream(chain("A", "B", "C").model, nursery)
            return {
                task.name
                for each in trio.lowlevel.current_task().child_nurseries
                for task in each.child_tasks
            }

    assert trio.run(names) == {"A", "B", "C"}


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
@pytest.mark.parametrize("shape", ["tree", "multitree", "polytree", "loops"])
def test_a_live_network_stays_exact(shape, backend):
    async def change(network, random):
        evidence = {}
        async with network.live() as live:
            for name in random.choice(list(network.nodes), 25):
                states = network.nodes[name].states
                value = [None, str(random.choice(states)), list(random.random(len(states)))][
                    random.integers(3)
                ]
                if joint(network, evidence | {name: value}).any():
                    evidence[name] = value
                    await live.observe(name, value)
                else:
                    with pytest.raises(lampi.ImpossibleEvidence):
                        await live.observe(name, value)
                assert_exact(network, evidence, live.posterior)

    for seed in range(5):
        anyio.run(
            change, random_network(seed, shape, zeros=0.4), np.random.default_rng(seed), backend=backend
        )


def test_a_change_sends_only_the_messages_that_it_affects():
    async def changes():
        async with chain(*"ABCDE").live() as live:
            assert len(live.messages) == 8
            for name, value in [("B", 1), ("B", 1), ("E", 0), ("A", [2, 1]), ("B", None)]:
                await live.observe(name, value)
                sent.append(sorted(slot.sender + slot.receiver for slot in live.messages))

    sent = []
    trio.run(changes)
    assert sent == [["BA", "BC", "CD", "DE"], [], ["CB", "DC", "ED"], ["AB"], ["BA", "BC", "CD", "DE"]]


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_a_cancelled_change_is_undone_and_stopped_tasks_refuse_more(backend):
    network = chain(*(f"N{at}" for at in range(60)))

    async def cancel():
        async with network.live({"N1": 0}) as live:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(live.observe, "N59", 1)
                for _ in range(10):
                    await anyio.lowlevel.checkpoint()
                tasks.cancel_scope.cancel()
            found = await live.observe("N55", 1)
        np.testing.assert_allclose(found["N58"], network.query({"N1": 0, "N55": 1})["N58"])
        with pytest.raises(lampi.LampiError, match="stopped"):
            await live.observe("N0", 0)

    anyio.run(cancel, backend=backend)
