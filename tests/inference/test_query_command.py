import csv
import io
import json
import math
import xml.etree.ElementTree

import pandas
import pytest

import lampi
from lampi import Link, Network, Node

SPRINKLER = Network(
    [
        Node("Rain", ["yes", "no"], table=[0.2, 0.8], link=Link(persistence=60)),
        Node("Sprinkler", ["on", "off"], "Rain", [[0, 1], [0.5, 0.5]]),
        Node("Grass", ["wet", "dry"], ["Rain", "Sprinkler"], [[1, 0], [1, 0], [0.75, 0.25], [0, 1]]),
        Node("Gauge", ["<1", ">=1"], "Rain", [[0.5, 0.5], [1, 0]], bins=[0, 1, 9], feature="gauge.level"),
    ],
    name="Lawn",
)


@pytest.fixture
def query(lampi_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SPRINKLER.save("lawn.toml")
    return lambda *arguments: lampi_command("query", "lawn.toml", *arguments)


def test_a_decimal_comma_is_never_silently_a_likelihood(query):
    status, _, message = query("Gauge=0,5")
    assert status == 2 and "may be a number or a likelihood" in message
    Network([Node("Volts", bins=[0, 0.4, 1, 9])]).save("lawn.toml")
    assert query("Volts=0,5")[1] == query("Volts=0.5")[1] != query("Volts=5")[1]


def test_one_case(query):
    assert query("Grass=wet", "-t", "Rain")[:2] == (
        0,
        "Rain  yes  0.400000\n      no   0.600000\nlog P(evidence) = -0.693147\n",
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["Gauge=>=1"], 1),
        (["-e", "Gauge = 0.3"], 1 / 9),
        (["Rain=4,1"], 0.5),
        (["Gauge=[0,5]"], 1),
        (["Gauge=0.5,0.5"], 0.2),
        (["Grass=WET"], 0.4),
        (["Grass=wet", "--engine", "actors"], 0.4),
        (["Grass=wet", "--estimate", "weighting"], 0.4),
        (["Grass=wet", "--estimate", "gibbs"], 0.4),
    ],
)
def test_ways_to_give_a_finding(query, arguments, expected):
    found = json.loads(query(*arguments, "--json")[1])
    error = found["standard_error"]["Rain"]["yes"] if "--estimate" in arguments else 1e-12
    assert found["beliefs"]["Rain"]["yes"] == pytest.approx(expected, abs=4 * error)


def test_an_evidence_file(query, tmp_path):
    (tmp_path / "wet.evid").write_text("1 2 0")
    assert query("-e", "wet.evid") == query("Grass=wet")


def test_joint_and_most_probable(query):
    joint = json.loads(query("Grass=wet", "--joint", "-t", "Sprinkler", "-t", "Rain", "--json")[1])["joint"]
    assert joint[1] == {"states": {"Sprinkler": "on", "Rain": "no"}, "probability": pytest.approx(0.6)}
    assert query("Grass=wet", "--most-probable")[1].split()[:4] == ["Rain", "no", "Sprinkler", "on"]


def test_a_table_to_a_table(query, tmp_path):
    (tmp_path / "cases.csv").write_text("id;grass;Rain\na;wet;\nb;dry;yes\nc;;\n")
    status, printed, said = query("--cases", "cases.csv", "-t", "Rain")
    first, second, third = csv.DictReader(io.StringIO(printed))
    assert status == 0 and "1 of 3 cases are impossible" in said
    assert float(first["P(Rain=yes)"]) == pytest.approx(0.4)
    assert float(first["log_evidence"]) == pytest.approx(math.log(0.5))
    assert (second["case"], second["P(Rain=yes)"], second["impossible"]) == ("2", "", "true")
    assert float(third["P(Rain=yes)"]) == pytest.approx(0.2)
    query("--cases", "cases.csv", "-t", "Rain", "-o", "out.parquet")
    pandas.testing.assert_frame_equal(
        pandas.read_parquet("out.parquet"), pandas.read_csv(io.StringIO(printed))
    )


def test_a_trace_is_recorded_and_not_overwritten(query, lampi_command):
    assert query("Grass=wet", "--trace", "lawn.db")[0] == 0
    with lampi.open_trace("lawn.db") as trace:
        assert trace[0].beliefs["Rain"]["yes"] == pytest.approx(0.4)
    assert "Grass" in lampi_command("trace", "why", "lawn.db", "--frame", 0)[1]
    assert query("--trace", "lawn.db")[0] == 2
    assert query("--trace", "lawn.db", "--overwrite")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Gras=wet"], "did you mean 'Grass'"),
        (["Grass=wt"], "did you mean 'wet'"),
        (["Grass"], "NODE=VALUE"),
        (["Grass=wet", "Grass=dry"], "two findings"),
        (["Grass=1,2,3"], "2 states"),
        (["Grass=dry", "Rain=yes"], "Grass = dry, Rain = yes"),
        (["--joint"], "some nodes"),
        (["--cases", "absent.csv"], "absent.csv"),
        (["--cases", "a.csv", "--trace", "a.db"], "--trace cannot be used with --cases"),
        (["--trace", "lawn.toml", "--overwrite"], "is an input"),
    ],
)
def test_bad_input(query, arguments, cause):
    status, printed, said = query(*arguments)
    assert (status, printed) == (2, "") and cause in said


def test_a_network_prints_as_a_tree():
    assert str(SPRINKLER) == (
        "Lawn\n"
        "Rain (yes, no)  linked in time\n"
        "├── Sprinkler (on, off)\n"
        "│   └── Grass (wet, dry)\n"
        "├── Grass ↑\n"
        "└── Gauge (<1, >=1)  reads gauge.level"
    )


def test_a_network_draws_its_names_as_text():
    network = Network([Node("<b>&\x1b", [0, 1]), Node("B", ["</title>", 1], "<b>&\x1b")])
    drawn = xml.etree.ElementTree.fromstring(network._repr_svg_())
    assert [text.text for text in drawn.findall(".//{*}text")] == ["<b>&?", "B"]
    assert len(drawn.findall("{*}g/{*}path")) == 1
