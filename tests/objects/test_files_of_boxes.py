import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import lampi
from lampi_tracking.crowd import crowd
from runs.conftest import Desk

PROJECT = Path(__file__).parents[2]


def write_folder(folder, seed):
    """A simulated crowd in MOTChallenge's layout."""
    rows = {}
    for frame in crowd(seed, frames=60, pictures=False):
        for name, boxes in {
            **{f"det/{n}": it for n, it in frame.detections.items()},
            "gt/gt": frame.truth,
        }.items():
            for at, (x0, y0, x1, y1) in enumerate(boxes.corners * np.tile(frame.size, 2)):
                who = -1 if boxes.ids is None else boxes.ids[at]
                row = (frame.index + 1, who, x0, y0, x1 - x0, y1 - y0, boxes.scores[at], 1, 1)
                rows.setdefault(folder / f"{name}.txt", []).append(row)
    for path, lines in rows.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, lines, "%.6g", ",")
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=25\nseqLength=60\nimWidth=640\nimHeight=360\n")


@pytest.fixture
def streets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        write_folder(Path("streets", name), seed)


def test_folders_are_learned_from_scored_and_run_as_an_archive(streets, lampi_command):
    assert lampi_command("learn", "tracking", "--source", "streets/a", "-o", "net.toml")[0] == 0
    assert {"careful", "eager"} <= set(lampi.load("net.toml").nodes)
    scored = lampi_command("evaluate", "tracking", "--network", "net.toml", "--source", "streets/b", "--json")
    assert json.loads(scored[1])["mota"] > 0.7
    run = ["run", "tracking", "--network", "net.toml", "--quiet"]
    assert (
        lampi_command(*run, "--source", "streets", "--trace", "all", "--events", "e.jsonl", "--workers", 1)[0]
        == 0
    )
    assert lampi_command(*run, "--source", "streets/b", "--trace", "b.db")[0] == 0
    with lampi.open_trace("all/b.db") as archived, lampi.open_trace("b.db") as alone:
        assert archived.diff(alone).same
        lines = map(json.loads, Path("e.jsonl").read_text().splitlines())
        assert [it for it in lines if it["source"] == "b"] == [it.as_record() for it in alone.changes()]


@pytest.mark.parametrize(
    "given",
    [
        ["--source", "streets/b"],
        ["--source", "streets/b/det/eager.txt", "--size", "640x360", "--truth", "streets/b/gt/gt.txt"],
    ],
)
def test_the_commands_for_the_worst_object_give_its_belief_again(streets, lampi_command, given):
    status, report, error = lampi_command("evaluate", "tracking", *given, "--node", "Present")
    assert status == 0, error
    truth, belief = re.search(r"object \d+ in frame .*: (\w+), believed (\S+)", report).groups()
    run, why = (shlex.split(line) for line in re.findall(r"^ +lampi (.*)", report, re.MULTILINE)[:2])
    assert lampi_command(*run)[0] == 0
    found = json.loads(lampi_command(*why, "--json")[1])
    assert found["belief"][truth] == pytest.approx(float(belief), rel=0.01)


def test_a_file_of_boxes_is_an_input_and_part_of_the_run(streets, lampi_command):
    Desk.video(
        type("Here", (), {"folder": Path(), "pictures": staticmethod(Desk.pictures)}), "clip.avi", [9] * 60
    )
    boxes = Path("streets/a/det/eager.txt")
    run = ["run", "tracking", "--source", "clip.avi", "--detections", boxes, "--size", "640x360", "--quiet"]
    assert lampi_command(*run, "--trace", "t.db")[0] == 0
    assert lampi_command(*run, "--no-trace", "--results", boxes, "--overwrite")[0] == 2
    boxes.write_text("".join(boxes.read_text().splitlines(keepends=True)[1:]))
    assert "differs" in lampi_command(*run, "--trace", "t.db", "--resume")[2]


def test_resuming_follows_the_recorded_boxes_and_does_not_detect_again(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Desk(tmp_path).video("clip.avi", list(range(0, 200, 5)))
    Path("spots.py").write_text(
        """
import lampi

@lampi.extractor
def spots(frame: lampi.Frame) -> list[lampi.Region]:
    print("looked at", frame.index)
    return [lampi.Region.around(0.2 + frame.index / 200, 0.5, 0.2)] * (frame.index % 7 > 0)

rule = lampi.Rule(["zone.seconds > 0.5", "distance(object.where, object.where[-3]) < 1"], "in", after=0.2)
settings = {"zone": {"polygon": [(0, 0), (1, 1), (0, 1)]}}
scenario = lampi.Scenario(lampi.scenario("tracking").network, [spots], rules=[rule], settings=settings)
"""
    )
    scenario = lampi.scenario("spots.py")
    whole = [result.as_record() for result in scenario.run("clip.avi")]
    for result in scenario.run("clip.avi", trace="t.db"):
        if result.frame == 25:
            break
    capsys.readouterr()
    assert [it.as_record() for it in scenario.run("clip.avi", trace="t.db", resume=True)] == whole[26:]
    looked = [int(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert min(looked) > 15 and whole[-1]["objects"][0]["interpretation"] == "in"


def test_the_tutorial_finds_who_lingers(shared, tmp_path, monkeypatch, capsys):
    script = PROJECT / "scenarios/lingering.py"
    code = script.read_text().split('"""')[2].strip()
    assert code in (PROJECT / "docs/tutorial-objects.md").read_text() and len(code.splitlines()) < 40
    monkeypatch.chdir(tmp_path)
    real = lampi.Scenario.run
    monkeypatch.setattr(
        lampi.Scenario, "run", lambda *given, **more: real(*given, **more, start=500, end=545, stride=2)
    )
    inputs = shared / "tracking/video/pets09.avi", shared / "models/yolox_nano.onnx"
    monkeypatch.setattr(sys, "argv", ["lingering.py", *map(str, inputs)])
    runpy.run_path(script, run_name="__main__")
    assert "“lingering, alert” lasted from" in capsys.readouterr().out
