import doors
import numpy as np
import pandas as pd
import pytest

import lampi
from lampi import Link, Network, Node
from lampi.learning import through_time


def filtered(network, table):
    return network.filter(table.drop(columns="Door"))["Door"]


def test_a_learned_link_beats_each_frame_alone_and_a_counted_link(learned):
    table = doors.recordings(5, count=12)
    alone = learned.query_batch(table[["Score"]], "Door")["Door"]
    counted = learned.replace(
        nodes=[
            learned.nodes["Door"].replace(link=Link(rates=[[0, 0.2], [0.2, 0]])),
            learned.nodes["Score"].replace(renewal=None),
        ]
    )
    loss = doors.log_loss(filtered(learned, table), table)
    assert loss < 0.9 * min(doors.log_loss(alone, table), doors.log_loss(filtered(counted, table), table))
    assert doors.log_loss(learned.smooth(table.drop(columns="Door"))["Door"], table) < loss


@pytest.mark.parametrize("name", ["salads", "tracks"])
def test_repeating_every_row_at_four_times_the_rate_changes_little(shared, name):
    table = pd.read_csv(shared / f"sequences/{name}-train.csv.gz")[:20_000]
    network = lampi.learn(lampi.load(shared / f"sequences/{name}.toml"), table).network
    repeated = table.loc[table.index.repeat(4)].reset_index(drop=True)
    repeated["time"] += repeated.index % 4 * table.time.diff().median() / 4
    once, four_times = (lampi.evaluate(network, it, worst=0)["log_loss"] for it in (table, repeated))
    assert four_times == pytest.approx(once, rel=0.05)


def test_what_was_learned_survives_the_file_and_fit_learns_the_same(learned, tmp_path):
    learned.save(tmp_path / "door.toml")
    assert lampi.load(tmp_path / "door.toml") == learned
    assert doors.unlearned().fit(doors.recordings(0, count=12)) == learned
    stills = doors.unlearned().fit(doors.recordings(0, count=2), stills=True)
    assert stills.nodes["Door"].link == Link(persistence=5)


def markov_chain(frames=20_000):
    """Rates of 0.5 and 1 per second, seen through a detector that is right 80% and 90% of the time."""
    random, states = np.random.default_rng(0), [0]
    move = Link(rates=[[0, 0.5], [1, 0]]).transition(np.ones(2), 0.1)
    for draw in random.random(frames - 1):
        states.append(int(draw > move[states[-1], 0]))
    seen = np.where(random.random(frames) < np.take([0.8, 0.1], states), "yes", "no")
    return pd.DataFrame(
        {"time": np.arange(frames) / 10, "Door": np.take(["open", "shut"], states), "Seen": seen}
    )


@pytest.mark.parametrize("labels", [0, 30])
def test_em_through_time_recovers_rates_and_tables_and_keeps_the_states_meanings(labels):
    table = markov_chain()
    table["Door"] = table.Door.where(table.index % 600 < (labels > 0))
    # With no labels, only the stated table says which state is which.
    hint = None if labels else [[0.6, 0.4], [0.4, 0.6]]
    network = Network(
        [Node("Door", ["open", "shut"], link=Link(persistence=1)), Node("Seen", ["yes", "no"], "Door", hint)]
    )
    report = lampi.learn(network, table)
    door, seen = report.network.nodes.values()
    np.testing.assert_allclose(seen.table[:, 0], [0.8, 0.1], atol=0.03)
    np.testing.assert_allclose(door.link.rates, [[0, 0.5], [1, 0]], rtol=0.35)
    assert "that EM inferred" in str(report)


@pytest.mark.parametrize(("name", "most"), [("salads", 1.08), ("tracks", 0.36)])
def test_real_sequences_gain_from_their_link(shared, name, most):
    table = pd.read_csv(shared / f"sequences/{name}-train.csv.gz")
    table = table[table.groupby("sequence").ngroup() % (4 if name == "tracks" else 1) == 0]
    rivals = lampi.evaluate(lampi.load(shared / f"sequences/{name}.toml"), table, folds=2).rivals
    assert rivals["frame alone"].differences["log_loss"].high < 0
    assert rivals["network"].figures["log_loss"] < most + 0.03


def test_the_quick_counts_of_a_plain_chain_are_those_of_the_joint_beliefs(monkeypatch):
    table, random = markov_chain(400), np.random.default_rng(1)
    table = table.assign(
        time=random.choice([0, 0.1, 0.13, 2], 400).cumsum(),
        sequence=table.index // 150,
        Door=table.Door.where(table.index % 9 == 0),
        Seen=table.Seen.where(table.index % 4 > 0),
        Heard=random.choice(["yes", "no"], 400),
    )
    door = Node("Door", ["open", "shut"], link=Link(persistence=1))
    below = {"Seen": "Door", "Draught": "Door", "Heard": "Draught"}
    network = Network([door, *(Node(name, ["yes", "no"], parent) for name, parent in below.items())])
    quick = network.fit(table, iterations=4)
    monkeypatch.setattr(through_time, "add_chain_counts", lambda *_: set())
    general = network.fit(table, iterations=4)
    for name, node in general.nodes.items():
        np.testing.assert_allclose(quick.nodes[name].table, node.table, rtol=1e-6)
    np.testing.assert_allclose(quick.nodes["Door"].link.rates, general.nodes["Door"].link.rates, rtol=1e-5)
