import io
import json

import anyio
import doors
import numpy as np
import pandas as pd
import polars
import pytest

import lampi
from lampi import Link, Network, Node, Rule
from lampi.inspector.app import Inspector


def test_every_form_of_table_gives_the_filtered_beliefs_without_its_labels(folder, learned):
    table = pd.read_csv("scores.csv")
    expected = learned.filter(table.drop(columns="Door"))["Door"]
    table.to_parquet("scores.parquet")
    table.rename(columns={"time": "Time (ms)"}).assign(**{"Time (ms)": table.time * 1000}).to_csv(
        "typed.csv", sep=";", index=False
    )
    for source in ("scores.csv", "scores.parquet", "typed.csv", table, polars.from_pandas(table)):
        run = lampi.Scenario(learned).run(source)
        results = list(run)
        np.testing.assert_allclose(doors.believed(results), expected, atol=1e-9)
        assert "'Door' is a label" in str(run.summary)
    assert [(it.frame, it.source, it.values["Score"]) for it in results] == list(
        zip(table.index, table.sequence, table.Score, strict=True)
    )


def test_the_commands_work_on_its_trace(folder, lampi_command):
    assert lampi_command("run", "door.toml", "--source", "scores.csv", "--trace", "t.db", "--quiet")[0] == 0
    table = pd.read_csv("scores.csv")
    assert f"{table.Score[130]:.3g} in" in lampi_command("trace", "why", "t.db", "--frame", 130, "--bars")[1]
    exported = pd.read_csv(io.StringIO(lampi_command("trace", "export", "t.db", "--features")[1]))
    assert list(exported["features:Score"]) == list(table.Score)
    low, high = (
        json.loads(lampi_command("trace", "what-if", "t.db", f"Score={it}", "--json")[1])["beliefs"]["Door"]
        for it in (0.001, 0.999)
    )
    assert low["open"] < high["open"]

    async def inspect():
        with lampi.open_trace("t.db") as trace:
            async with (app := Inspector(trace)).run_test(size=(100, 30)) as pilot:
                await pilot.press("right", "end")
                await pilot.pause()
                return app.export_screenshot()

    assert "day2" in anyio.run(inspect)


def test_columns_stand_in_for_plugins_that_are_not_installed():
    nodes = [
        Node("Door", ["open", "shut"], table=[0.5, 0.5]),
        Node("Gap", parents="Door", table=[[0.1, 0.9], [0.8, 0.2]], feature="absent.gap", bins=[0, 5, 10]),
        Node("Earlier", parents="Door", feature="absent.gap[-1]", bins=[0, 5, 10]),
    ]
    rules = [Rule(["P(Door=open) > 0.5", "lock.on == true"], "forced"), Rule("hour < 6", "night")]
    table = {"absent.gap": [9, 9, 1, None], "lock.on": ["TRUE", "false", "true", ""], "hour": [1, 2, 7, 8]}
    run = lampi.Scenario(Network(nodes, rules=rules)).run(table, fps=2)
    results = list(run)
    assert [(it.time, it.interpretation) for it in results] == [
        (0, "forced"),
        (0.5, "night"),
        (1, None),
        (1.5, None),
    ]
    assert [it.findings.get("Earlier") for it in results] == [None, 1, 1, 0]
    assert run.summary.notes == []


def test_a_part_of_a_table_keeps_its_row_numbers(folder, learned):
    results = list(lampi.Scenario(learned).run("scores.csv", start=110, end=130, stride=5))
    assert [(it.frame, it.elapsed is None) for it in results] == [
        (110, True),
        (115, False),
        (120, True),
        (125, False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,Door\n0,open\n", "has no evidence"),
        ("time,Scores\n0,0.5\n", "did you mean 'Score'"),
        ("time,Score\n0,0.5\n1,high-ish\n", "case 2"),
        ("time,Score\n", "no frame"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(folder, lampi_command, text, message):
    (folder / "bad.csv").write_text(text)
    status, _, error = lampi_command(
        "run", "door.toml", "--source", "bad.csv", "--results", "r.jsonl", "--no-trace"
    )
    assert status == 2 and message in error and not (folder / "r.jsonl").exists()


def test_query_follows_the_link_when_the_cases_have_times(folder, learned, lampi_command):
    table = pd.read_csv("scores.csv").drop(columns="Door")
    table.to_csv("cases.csv", index=False)
    for flags, expected in (
        ([], learned.filter(table)),
        (["--smooth"], learned.smooth(table)),
        (["--stills"], learned.query_batch(table)),
    ):
        file = "cases.csv" if "--stills" in flags else "scores.csv"  # whose labels are not to be used
        printed = lampi_command("query", "door.toml", "--cases", file, *flags)[1]
        np.testing.assert_allclose(pd.read_csv(io.StringIO(printed))["P(Door=open)"], expected["Door"][:, 0])
    table[["Score"]].to_csv("cases.csv", index=False)
    assert "no column of times" in lampi_command("query", "door.toml", "--cases", "cases.csv")[2]


def test_a_table_that_is_given_as_a_source_is_scored_as_cases(folder, lampi_command):
    one, other = (
        lampi_command("evaluate", "door.toml", flag, "scores.csv") for flag in ("--source", "--cases")
    )
    assert one == other and "moving average" in one[1]


def test_measurements_are_not_dropped_for_want_of_bin_edges():
    network = Network([Node("Door", ["open", "shut"], link=Link(2)), Node("Score", parents="Door", bins=3)])
    for call in (network.query_batch, network.smooth, lambda it: lampi.Scenario(network).run(it).finish()):
        with pytest.raises(lampi.InputError, match="no bin edges yet"):
            call({"time": [0, 1], "Score": [0.2, 0.4]})
