from pathlib import Path

import attrs
import pytest

import lampi
from objects import yard
from objects.test_detectors import PICTURES, ball_network, balls, doubled

SAMPLE = Path(__file__).parents[2] / "traces/sample.db"


def records(run):
    return [result.as_record() for result in run]


def test_new_rules_and_zones_need_no_detector(trace, tmp_path):
    rule = lampi.Rule(["zone.inside == true", "speed < 1"], "on the lawn", after=0.2)
    scenario = yard.scenario([rule]).with_settings(
        {"zone": {"polygon": [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]}}
    )
    again = records(scenario.run(trace.path, trace=tmp_path / "again.db"))
    assert again == records(scenario.run(yard.frames())) and again[20]["objects"][1]["interpretation"]
    with lampi.open_trace(tmp_path / "again.db") as new:
        assert (new.thumbnail(7).pixels == trace.thumbnail(7).pixels).all()


def test_a_scripts_extractor_is_not_mistaken_for_an_installed_plugin_of_its_name(tmp_path):
    @lampi.extractor
    def distance(frame: lampi.Frame) -> float:
        return float(frame.index)

    network = lampi.Network([lampi.Node("Far", feature="distance", bins=[0, 2, 99])])
    first = records(lampi.Scenario(network, [distance]).run(PICTURES, trace=tmp_path / "t.db"))
    assert records(lampi.Scenario(network).run(tmp_path / "t.db")) == first


@pytest.mark.parametrize("then", [None, []])
@pytest.mark.parametrize("now", [None, []])
@pytest.mark.parametrize("reading", [{}, {"start": 1, "stride": 2}])
def test_candidates_are_chosen_or_tracked_anew_without_their_plugins(then, now, reading, tmp_path):
    evidence = [{"frame": 3, "Pace": "0..0.02"}]
    recorded = lampi.Scenario(ball_network(objects=then), [balls, doubled])
    recorded.run(PICTURES, trace=tmp_path / "t.db", evidence=evidence).finish()
    nodes = dict(ball_network().nodes)
    nodes["Bright"] = nodes["Bright"].replace(table=[[0.9, 0.1], [0.3, 0.7]])
    nodes["Pace"] = nodes["Pace"].replace(table=[[0.4, 0.6], [0.5, 0.5]])
    nodes["Left"] = lampi.Node(
        "Left", [], "Ball", [[0.6, 0.4], [0.5, 0.5]], feature="balls.where.x", bins=[0, 0.3, 1]
    )
    network = ball_network(objects=now).replace(nodes=nodes)
    measured = lampi.Scenario(network, [balls, doubled]).run(PICTURES, evidence=evidence, **reading)
    assert records(lampi.Scenario(network).run(tmp_path / "t.db", **reading)) == records(measured)


def test_what_a_trace_lacks_is_named(trace, tmp_path):
    network = lampi.Network(
        [*yard.object_nodes(), lampi.Node("Light", bins=[0, 1], feature="brightness.mean")]
    )
    with pytest.raises(lampi.InputError, match=r"t\.db does not hold brightness\.mean"):
        lampi.Scenario(network).run(trace)
    scenario = lampi.Scenario(lampi.Network([lampi.Node("Dots", bins=[0, 1], feature="edges.density")]))
    scenario.run(PICTURES, trace=tmp_path / "t.db").finish()
    setting, value = next(iter(scenario.wiring.plugins["edges"].settings.items()))
    scenario.with_settings({"edges": {setting: value}}).run(tmp_path / "t.db").finish()
    with pytest.raises(lampi.InputError, match=f"measured with edges.{setting}"):
        scenario.with_settings({"edges": {setting: value * 2}}).run(tmp_path / "t.db")


def test_a_trace_of_the_first_version_is_a_source():
    with lampi.open_trace(SAMPLE) as sample:
        again = lampi.Scenario(lampi.Network.of(sample.model)).run(SAMPLE)
        for old, new in zip(sample, again, strict=True):
            assert new.propagation.beliefs == pytest.approx(old.propagation.beliefs)
            assert (new.advice, new.target, new.elapsed) == (old.advice, old.target, old.elapsed)


def test_a_run_on_a_table_is_a_source(tmp_path):
    network = lampi.Network([node.replace(feature=None) for node in yard.scene_nodes()])
    table = {"time": [0, 1, 2, 0, 1], "sequence": list("aaabb"), "Count": [0, 2, None, 3, 1]}
    first = records(lampi.Scenario(network).run(table, trace=tmp_path / "t.db"))
    assert records(lampi.Scenario(network).run(tmp_path / "t.db")) == first


def test_learn_evaluate_and_diff_from_a_trace(tmp_path, monkeypatch, lampi_command):
    from runs.conftest import Desk

    monkeypatch.chdir(tmp_path)
    desk = Desk(tmp_path)
    desk.video("clip.avi", [200, 200, 20, 20, 20, 200, 200, 20])
    Path("truth.csv").write_text(
        "file,start_frame,end_frame,Lamp\nclip.avi,0,1,off\nclip.avi,2,4,on\nclip.avi,5,6,off\n"
    )
    lampi_command("run", "lamp.py", "--source", "clip.avi", "--trace", "old.db")
    assert (
        lampi_command("learn", "lamp.py", "--source", "clip.avi", "--labels", "truth.csv", "-o", "a.toml")[0]
        == 0
    )
    Path("clip.avi").unlink()
    assert (
        lampi_command("learn", "lamp.py", "--source", "old.db", "--labels", "truth.csv", "-o", "b.toml")[0]
        == 0
    )
    assert lampi.load("a.toml") == lampi.load("b.toml")
    assert lampi_command("evaluate", "b.toml", "--source", "old.db", "--labels", "truth.csv")[0] == 0
    assert lampi_command("run", "b.toml", "--source", "old.db", "--trace", "new.db")[0] == 0
    assert lampi_command("run", "b.toml", "--source", "old.db", "--trace", "old.db", "--overwrite")[0] == 2
    with lampi.open_trace("old.db") as old, lampi.open_trace("new.db") as new:
        truth = dict(enumerate(["off", "off", "on", "on", "on", "off", "off"]))
        right = [
            {at for at, state in truth.items() if it[at].beliefs["Lamp"][state] > 0.5} for it in (old, new)
        ]
        found = old.diff(new, labels="truth.csv").mending
        assert attrs.astuple(found)[1:3] == (7, tuple(map(len, right))) and found.mended
        assert (set(found.mended), set(found.broken)) == (right[1] - right[0], right[0] - right[1])
        assert new.identity["source"] == old.identity["source"]
    out = lampi_command("trace", "diff", "new.db", "old.db", "--labels", "truth.csv")[1]
    assert f"{len(found.mended)} frames broken: 0" in out
