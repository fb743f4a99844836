import json
import shlex

import doors
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lampi
from lampi import Network, Node


def test_missed_and_false_events_and_delay_are_counted():
    network = Network([Node("Door", ["1", "0"]), Node("Seen", ["1", "0"], "Door", [[0.9, 0.1], [0.1, 0.9]])])
    network = network.replace(nodes=[network.nodes["Door"].replace(table=[0.5, 0.5]), network.nodes["Seen"]])
    truth, seen = "110011110001100011", "100000110100000001"
    table = {"time": np.arange(18) / 2, "Door": list(truth), "Seen": list(seen)}
    events = lampi.evaluate(network, table, time="time").rivals["network"].events
    assert (events.events, events.missed, events.false, events.changes) == (4, 1, 1, 6)
    assert events.delay == pytest.approx((1.0 + 0.5) / 2)


def test_the_rivals_are_what_pandas_gives(learned):
    table = doors.recordings(4)
    rivals = lampi.evaluate(learned, table).rivals
    alone = learned.query_batch(table[["Score"]], "Door")["Door"]
    assert rivals["frame alone"].figures["log_loss"] == pytest.approx(doors.log_loss(alone, table))
    groups = pd.DataFrame(alone).groupby(table.sequence)
    averages = [groups.ewm(alpha=it, adjust=False).mean() for it in np.arange(0.05, 1, 0.05)]
    averages += [groups.rolling(width, min_periods=1).mean() for width in range(1, 12)]
    best = min(doors.log_loss(average.to_numpy(), table) for average in averages)
    assert rivals["moving average"].figures["log_loss"] == pytest.approx(best, rel=0.01)
    assert (
        rivals["timed rules"].events.false
        < rivals["network"].events.false
        < rivals["frame alone"].events.false
    )


def test_two_networks_get_a_paired_interval(folder, learned, lampi_command):
    table = doors.recordings(4)
    table.to_csv("cases.csv", index=False)
    doors.stated().save("other.toml")
    printed = lampi_command(
        "evaluate", "door.toml", "--cases", "cases.csv", "--against", "other.toml", "--json"
    )
    found = json.loads(printed[1])["rivals"]["other network"]["differences"]["log_loss"]
    losses = [
        [
            doors.log_loss(it.filter(day.drop(columns="Door"))["Door"], day)
            for _, day in table.groupby("sequence")
        ]
        for it in (learned, doors.stated())
    ]
    assert (found["low"], found["high"]) == pytest.approx(stats.ttest_rel(*losses).confidence_interval())
    assert "other network" in lampi_command("evaluate", "door.toml", "other.toml", "--cases", "cases.csv")[1]


@pytest.mark.parametrize("way", ["as it is", "folds", "one sequence in folds", "stills", "named columns"])
def test_the_commands_for_the_worst_cases_give_their_beliefs(folder, lampi_command, way):
    table = pd.read_csv("scores.csv")
    table = table[table.sequence == "day1"] if way.startswith("one") else table
    renamed = {"time": "clock", "sequence": "day"} if way == "named columns" else {}
    table.rename(columns=renamed).to_csv("cases.csv", index=False)
    flags = {"stills": ["--stills"], "named columns": ["--time", "clock", "--sequence", "day"]}.get(way, [])
    flags += ["--folds", 2] * way.endswith("folds")
    report = lampi_command("evaluate", "door.toml", "--cases", "cases.csv", "--worst", 3, "--json", *flags)[1]
    done = set()
    for case in json.loads(report)["worst"]:
        *recording, why = case["commands"]
        for command in (command for command in recording if command not in done):
            assert lampi_command(*shlex.split(command)[1:])[0] == 0
            done.add(command)
        belief = json.loads(lampi_command(*shlex.split(why)[1:], "--json")[1])["belief"]
        assert belief[case["truth"]] == pytest.approx(case["belief"], rel=1e-6)
