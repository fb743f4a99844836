import json
import subprocess
import sys
import threading
import time

import anyio
import cv2
import numpy as np
import pytest

import lampi

SCRIPT = """
import lampi

@lampi.extractor
def lamp_level(frame: lampi.Frame, offset: float = 0) -> float:
    if frame.grey[0, 0] == 13:
        raise RuntimeError("unlucky")
    return float(frame.grey.mean()) + offset

network = lampi.Network([
    lampi.Node("Lamp", ["on", "off"], table=[0.5, 0.5], link=lampi.Link(persistence=0.2)),
    lampi.Node("Level", ["dim", "bright"], "Lamp", [[0.2, 0.8], [0.9, 0.1]],
               feature="lamp_level", bins=[0, 100, 250]),
    lampi.Node("Before", ["dim", "bright"], "Lamp", [[0.5, 0.5]] * 2,
               feature="lamp_level[-2]", bins=[0, 100, 255]),
    lampi.Node("Switch", ["up", "down"], "Lamp", [[0.95, 0.05], [0.1, 0.9]]),
])
rules = [lampi.Rule("P(Lamp=on) > 0.5", "lit", "read"), lampi.Rule([], "dark", "sleep")]
scenario = lampi.Scenario(network, [lamp_level], rules=rules)
"""
LEVELS = [200, 200, 10, 13, 10, 255, 200, 10, 10, 200, 200, 10]


def pictures(levels=LEVELS):
    return [np.full((24, 32, 3), level, np.uint8) for level in levels]


def filtered(levels, gap):
    """The forward algorithm, written out."""
    belief, beliefs = np.array([0.5, 0.5]), []
    for level in levels:
        belief = 0.5 + (belief - 0.5) * np.exp(-gap / 0.2)
        belief *= 1 if level == 13 else [0.8, 0.1] if level >= 100 else [0.2, 0.9]
        belief /= belief.sum()
        beliefs.append(belief[0])
    return pytest.approx(beliefs, abs=1e-12)


def lit(results):
    return [result.beliefs["Lamp"]["on"] for result in results]


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for at, picture in enumerate(pictures()):
        cv2.imwrite(f"frames/{at + 1}.png", picture)
    (tmp_path / "lamp.py").write_text(SCRIPT)
    return "lamp.py"


@pytest.fixture
def scenario(script):
    return lampi.scenario(script)


def test_a_replay_filters_over_time_and_stills_do_not(scenario):
    assert lit(scenario.run("frames", fps=10)) == filtered(LEVELS, 0.1)
    assert lit(scenario.run("frames", stills=True)) == filtered(LEVELS, np.inf)


def test_steps_equal_a_replay_and_a_refused_step_changes_nothing(scenario):
    results = []
    with scenario.start() as live:
        for at, picture in enumerate(pictures()):
            results.append(live.step(picture, time=at / 10))
            for bad in ({"time": -1}, {"time": 99, "evidence": {"Switch": "sideways"}}):
                with pytest.raises(lampi.InputError):
                    live.step(picture, **bad)
    assert lit(results) == filtered(LEVELS, 0.1)
    assert [result.frame for result in results] == list(range(len(LEVELS)))


@pytest.mark.parametrize("backend", ["trio", "asyncio"])
def test_async_for_and_astep(scenario, backend):
    async def both():
        async with scenario.start() as live:
            stepped = [await live.astep(picture, at / 10) for at, picture in enumerate(pictures())]
        return stepped, [result async for result in scenario.run("frames", fps=10)]

    for results in anyio.run(both, backend=backend):
        assert lit(results) == filtered(LEVELS, 0.1)


def test_a_failure_and_a_value_beyond_the_bins_are_in_the_trace_and_the_summary(scenario):
    summary = scenario.run("frames", trace="t.db").finish()
    assert "plugin lamp_level failed on 1 frame, first at frame 3: RuntimeError: unlucky" in summary.lines()
    with lampi.open_trace("t.db") as trace:
        assert [(at, event.kind) for at, event in trace.events()] == [(3, "failure"), (5, "outside")]


@pytest.mark.parametrize("stop", [0, 1, 6, 11])
def test_a_resumed_run_equals_an_unbroken_one(scenario, tmp_path, stop):
    scenario.run("frames", trace="whole.db", results="whole.jsonl").finish()
    for result in scenario.run("frames", trace="broken.db"):
        if result.frame == stop:
            break
    rest = scenario.run("frames", trace="broken.db", results="broken.jsonl", resume=True)
    assert [result.frame for result in rest] == list(range(stop + 1, len(LEVELS)))
    assert (tmp_path / "broken.jsonl").read_text() == (tmp_path / "whole.jsonl").read_text()
    with lampi.open_trace("whole.db") as whole, lampi.open_trace("broken.db") as broken:
        assert [result.values for result in broken] == [result.values for result in whole]


def test_leaving_a_run_stops_its_threads(scenario):
    before = set(threading.enumerate())
    for _ in scenario.run(pictures(LEVELS * 50), trace="t.db"):
        break
    deadline = time.monotonic() + 10
    while (
        left := [t for t in set(threading.enumerate()) - before if t.name.startswith("lampi")]
    ) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not left


@pytest.mark.parametrize(
    ("table", "frames"),
    [
        ("frame,Switch\n1,up\n2,\n4,up\n", [1, 4]),
        ("Odometer log\n\nFRAME;switch\n1;up\n\n4;up\n", [1, 4]),
        ("file,Switch\nframes/2.png,up\n", [1]),
        ("time,Switch\n0.2,up\n0.4,\n0.5,up\n", [2, 3, 5, 6]),
        ('frame,Switch,Level\n1,UP,\n2,NA,\n3,Up,"150,5"\n', [1, 3]),
        ("frame,Switch=up,Switch=down\n7,3,1\n", [7]),
    ],
)
def test_outside_measurements_are_joined(scenario, tmp_path, table, frames):
    (tmp_path / "e.csv").write_text(table)
    results = list(scenario.run("frames", fps=10, evidence="e.csv", stills=True))
    assert [result.frame for result in results if result.outside] == frames
    assert all(results[at].beliefs["Switch"]["up"] > results[-1].beliefs["Switch"]["up"] for at in frames)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("frame,Swich\n1,up\n", "did you mean 'Switch'"),
        ("frame,Switch\n1,upp\n", "did you mean 'up'"),
        ("frame,Switch\n1,up\n1,down\n", "another value"),
        ("frame,Switch\none,up\n", "'one'"),
        ("Switch\nup\n", "frame, time or file"),
    ],
)
def test_a_bad_evidence_file_is_refused_before_the_run(scenario, tmp_path, table, message):
    (tmp_path / "e.csv").write_text(table)
    with pytest.raises(lampi.InputError, match=message):
        scenario.run("frames", evidence="e.csv", trace="t.db").finish()
    assert not (tmp_path / "t.db").exists()


def test_advice_turns_to_hold_while_a_live_source_stalls(scenario):
    carry_on = threading.Event()

    def camera():
        yield from pictures([200])
        carry_on.wait(20)
        yield from pictures([200])

    advice = []
    for result in scenario.run(camera(), live=True, stall_after=0.05):
        advice.append(result.advice)
        if result.advice == "hold":
            carry_on.set()
    assert (advice[0], advice[1], advice[-1]) == ("read", "hold", "read")


def test_the_command_prints_plain_lines_and_writes_results_and_a_new_trace(script, tmp_path, lampi_command):
    for _ in range(2):
        status, out, error = lampi_command(
            "run", script, "--source", "frames", "--results", "r.jsonl", "--profile"
        )
    assert status == 0
    assert out.splitlines()[0] == "0\t1.png\t0.000s\tP(Lamp=on)=0.889\tlit\tread"
    assert "plugin lamp_level failed on 1 frame" in error
    assert "node tasks" in error
    first = json.loads((tmp_path / "r.jsonl").read_text().splitlines()[0])
    assert list(first) == ["frame", "source", "time", "beliefs", "interpretation", "advice", "target"]
    assert len(list((tmp_path / "traces").glob("*.db"))) == 2


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--source", "nowhere"], 2, "nowhere"),
        ([], 2, "no frames of its own"),
        (["--source", "frames", "--strict"], 1, "unlucky"),
        (["--source", "frames", "--set", "lamp_level.offset=much"], 2, "expected float"),
        (["--source", "frames", "--trace", "kept.db"], 2, "exists"),
        (["--source", "frames", "--trace", "lamp.py", "--overwrite"], 2, "an input of this run"),
    ],
)
def test_a_run_that_cannot_go_on_says_why_and_loses_nothing(
    script, tmp_path, lampi_command, arguments, status, message
):
    lampi.scenario(script).run(pictures([1]), trace="kept.db", results="kept.jsonl").finish()
    before = [path.read_bytes() for path in sorted(tmp_path.glob("kept.*"))]
    outcome = lampi_command("run", script, "--results", "kept.jsonl", *arguments)
    assert outcome[0] == status
    assert message in outcome[2]
    assert [path.read_bytes() for path in sorted(tmp_path.glob("kept.*"))] == before


def test_a_hung_extractor_does_not_keep_the_process_alive(script, tmp_path):
    (tmp_path / script).write_text(
        SCRIPT.replace('raise RuntimeError("unlucky")', "__import__('time').sleep(999)")
    )
    command = [sys.executable, "-m", "lampi", "run", script, "--source", "frames", "--timeout", "0.5"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0
    assert "plugin lamp_level timed out on 1 frame" in done.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, lampi.cli.main as m; m.main(['--help'])"
    code += "; print(*{'numba', 'cv2', 'numpy'} & set(sys.modules))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == ""


def test_another_network_keeps_the_rules_and_the_view_that_thumbnails_are_cut_to(scenario):
    private = scenario.with_network(scenario.network.replace(view="field.region"))
    swapped = private.with_network(lampi.Network(scenario.network.nodes)).model
    assert (swapped.view, swapped.rules) == ("field.region", scenario.model.rules)
    assert private.with_network(lampi.Network([lampi.Node("Other", ["a", "b"])])).model.rules == ()
