"""Where the tasks run, how a run ends, and what resuming must see again."""

import fcntl
import itertools
import os
import pty
import re
import struct
import subprocess
import sys
import termios

import anyio
import numpy as np
import pytest
import trio

import lampi
from lampi import Node
from lampi.loops.worker import Worker

BACKENDS = ["trio", "asyncio"]
LEVELS = [200, 180, 10, 30, 10, 250, 200, 20, 10, 220, 200, 10, 15, 240, 230, 5]
NOISY = [[0.2, 0.8], [0.9, 0.1]]


def pictures(levels=LEVELS):
    return [np.full((8, 8), level, np.uint8) for level in levels]


@lampi.extractor
def level(frame: lampi.Frame) -> float:
    return float(frame.grey[0, 0])


def lamp(*plugins, features=("level",)):
    leaves = [
        Node(f"Leaf{at}", ["low", "high"], "Lamp", NOISY, feature=feature, bins=[0, 100, 255])
        for at, feature in enumerate(features)
    ]
    root = Node("Lamp", ["on", "off"], table=[0.5, 0.5], link=lampi.Link(persistence=0.2))
    return lampi.Scenario(lampi.Network([root, *leaves]), [level, *plugins])


def recorded(path):
    with lampi.open_trace(path) as trace:
        return [(result.frame, result.values, result.beliefs) for result in trace]


@pytest.mark.parametrize("backend", BACKENDS)
def test_async_callers_have_the_tasks_in_their_own_loop(backend):
    def task_names():
        return {task.name for task in anyio.get_running_tasks()}

    async def main():
        async with lamp().start() as live:
            await live.astep(pictures()[0])
            assert {"Lamp", "Leaf0"} <= task_names()
        async for _ in lamp().run(itertools.cycle(pictures())):
            assert {"source", "sensing", "Lamp", "Leaf0", "rules"} <= task_names()
            break
        await anyio.sleep(0.05)
        assert "Lamp" not in task_names()

    anyio.run(main, backend=backend)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("how", ["break", "cancel"])
def test_leaving_an_async_run_keeps_exactly_what_was_seen(tmp_path, backend, how):
    async def main():
        run = lamp().run(itertools.cycle(pictures()), trace=tmp_path / "t.db", results=tmp_path / "r.jsonl")
        with anyio.CancelScope() as scope:
            async for result in run:
                if result.frame == 2 and how == "break":
                    break
                if result.frame == 2:
                    scope.cancel()
        assert len(recorded(tmp_path / "t.db")) == len((tmp_path / "r.jsonl").read_text().splitlines()) == 3

    anyio.run(main, backend=backend)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("awaited", [False, True])
def test_the_frames_before_a_failure_still_arrive(tmp_path, error, awaited):
    def failing():
        yield from pictures()[:3]
        raise error

    async def main():
        async for result in run:
            seen.append(result.frame)

    run, seen = lamp().run(failing(), trace=tmp_path / "t.db"), []
    with pytest.raises(error):
        trio.run(main) if awaited else seen.extend(result.frame for result in run)
    assert seen == [frame for frame, *_ in recorded(tmp_path / "t.db")] == [0, 1, 2]


def test_a_run_reads_only_a_few_frames_ahead_of_its_caller():
    read = itertools.count()
    for _ in lamp().run(pictures()[0] for _ in read):
        anyio.run(anyio.sleep, 0.2)
        break
    assert next(read) <= 9


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_cancelled_step_is_finished_all_the_same(backend):
    async def main():
        async with lamp().start() as live:
            with anyio.move_on_after(0):
                await live.astep(pictures()[0], 0.0)
            return await live.astep(pictures()[1], 0.04)

    assert anyio.run(main, backend=backend).beliefs == list(lamp().run(pictures()))[1].beliefs


def test_a_run_and_a_session_left_open_do_not_keep_the_process_alive():
    code = """import numpy, lampi
scenario = lampi.Scenario(lampi.Network([lampi.Node("A", ["a", "b"])]))
pictures = [numpy.zeros((8, 8), "uint8")] * 50
results, live = iter(scenario.run(pictures)), scenario.start()
print(next(results).frame, live.step(pictures[0]).frame)"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "0 0\n", "")


def test_an_extractor_can_ask_what_is_believed_so_far():
    asked = []

    @lampi.extractor
    def costly(frame: lampi.Frame, beliefs: lampi.BeliefsSoFar | None) -> float:
        asked.append(beliefs and beliefs["Lamp"]["on"])
        return float(frame.grey[0, 0])

    scenario = lamp(costly, features=("level", "costly"))
    results = list(scenario.run(pictures(), fps=10))
    for at, belief in enumerate(asked):
        frames = [
            {name: ["low", "high"][it] for name, it in each.findings.items()} for each in results[: at + 1]
        ]
        del frames[-1]["Leaf1"]
        assert belief == pytest.approx(list(scenario.network.filter(frames, 0.1))[-1]["Lamp"]["on"])
    assert [each.beliefs for each in results] == [
        each.beliefs for each in lamp(features=("level", "level")).run(pictures(), fps=10)
    ]
    assert len(asked) == len(LEVELS)
    list(scenario.measure(pictures()[:1]))
    assert asked[-1] is None


def smoothing(memory, seen):
    @lampi.extractor(memory=memory)
    class Mean:
        def __init__(self):
            self.levels = []

        def __call__(self, frame: lampi.Frame, level: float) -> float:
            seen.append(frame.index)
            self.levels = [*self.levels, level][-3:]
            return float(np.mean(self.levels))

    return Mean


@lampi.extractor
def doubted(level: float, beliefs: lampi.BeliefsSoFar) -> float:
    return level * beliefs["Lamp"]["on"]


@pytest.mark.parametrize(
    ("memory", "features", "starts_over"),
    [
        (2, ["mean"], False),
        (2, ["mean[-3]"], False),
        (2, ["mean[-0.2s]", "level[-1]"], False),
        (None, ["mean"], True),
        (2, ["mean", "doubted[-1]"], True),
    ],
)
def test_resuming_gives_plugins_and_lagged_features_the_past_that_they_need(
    tmp_path, memory, features, starts_over
):
    seen = []
    scenario = lamp(smoothing(memory, seen), *[doubted] * ("doubted[-1]" in features), features=features)
    frames = pictures(LEVELS * 2)
    scenario.run(frames, fps=10, trace=tmp_path / "whole.db").finish()
    seen.clear()  # a plugin that holds other values than before is measured again from the start
    for result in scenario.run(frames, fps=10, trace=tmp_path / "broken.db"):
        if result.frame == 25:
            break
    seen.clear()
    rest = scenario.run(frames, fps=10, trace=tmp_path / "broken.db", resume=True)
    assert [result.frame for result in rest] == list(range(26, len(frames)))
    assert recorded(tmp_path / "broken.db") == recorded(tmp_path / "whole.db")
    assert (seen[0] == 0) == starts_over


def test_a_terminal_gets_a_live_view_with_the_picture_the_beliefs_and_the_progress(tmp_path):
    np.save(tmp_path / "frames.npy", pictures())
    (tmp_path / "lamp.py").write_text(
        "import numpy, lampi\n"
        "nodes = [lampi.Node('[red]Lamp', ['on', 'off'], table=[0.75, 0.25])]\n"
        "scenario = lampi.Scenario(lampi.Network(nodes), rules=[lampi.Rule([], 'lit', '[b]read')],"
        " source=lambda: numpy.load('frames.npy'))"
    )
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    command = [sys.executable, "-m", "lampi", "run", "lamp.py", "--no-trace"]
    environment = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {
        "TERM": "xterm"
    }
    with subprocess.Popen(
        command, cwd=tmp_path, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as run:
        os.close(theirs)
        shown = b""
        with (
            os.fdopen(ours, "rb", buffering=0) as terminal,
            pytest.raises(OSError),
        ):  # Linux's end of a terminal
            while True:
                shown += terminal.read(4096)
    text = re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())
    assert run.returncode == 0
    for part in ("▀", "[red]Lamp", "0.750", "[b]read", "16/16", "16 frames in"):
        assert part in text


def test_a_source_that_is_read_before_anyone_waits_for_it_loses_no_frame(desk, monkeypatch):
    def submit_and_finish(worker, function, submit=Worker.submit):
        job = submit(worker, function)
        job._unfinished.acquire()
        job._unfinished.release()
        return job

    monkeypatch.setattr(Worker, "submit", submit_and_finish)
    assert lampi.scenario("lamp.py").run("mon/clip.avi").finish().frames == 6
