import json
import socket
import subprocess
import sys
import time

import pytest
from footage import write_video

import lampi
from lampi.archives import workers

# While the file "die" names a video, the process that reaches its frame 30 is killed, as by `kill -9`.
SCRIPT = """
import os, signal, time
from pathlib import Path
import lampi

HERE = Path(__file__).parent / "signals"

@lampi.extractor
def brightness(frame: lampi.Frame) -> float:
    with (HERE / "seen").open("a") as seen:
        print(frame.source, frame.index, os.getpid(), file=seen)
    if frame.index == 30 and (HERE / "die").exists() and (HERE / "die").read_text() == frame.source:
        time.sleep(1)  # long enough for the trace to commit
        if not (HERE / "always").exists():
            (HERE / "die").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    while (HERE / "wait").exists():
        time.sleep(0.01)
    return float(frame.grey.mean())

nodes = [
    lampi.Node("Day", ["yes", "no"], table=[0.5, 0.5], link=lampi.Link(1)),
    lampi.Node("Light", (), "Day", [[0.4, 0.6], [0.7, 0.3]], feature="brightness", bins=[0, 110, 255]),
]
scenario = lampi.Scenario(lampi.Network(nodes), plugins=[brightness])
"""
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="kills processes by signal")


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day.py").write_text(SCRIPT)
    (tmp_path / "signals").mkdir()
    (tmp_path / "videos/later").mkdir(parents=True)
    names = {"videos/1.mp4": 40, "videos/2.mkv": 45, "videos/later/1.mp4": 10}
    return [write_video(tmp_path / name, count) for name, count in names.items()]


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def serial(videos):
    return [[result.as_record() for result in lampi.scenario("day.py").run(video)] for video in videos]


def seen(folder, source):
    return [
        line.split()[1:]
        for line in (folder / "signals/seen").read_text().splitlines()
        if line.startswith(source)
    ]


def test_a_bad_video_and_a_killed_process_cost_nothing_and_a_rerun_skips_the_rest(
    archive, tmp_path, lampi_command
):
    names = "videos/1.mp4", "2.mkv", "later/1.mp4"
    expected = [
        each | {"source": name} for name, video in zip(names, serial(archive), strict=True) for each in video
    ]
    (tmp_path / "videos/bad.mp4").write_text("not a video")
    (tmp_path / "signals/seen").unlink()
    (tmp_path / "signals/die").write_text("2.mkv")
    command = "run", "day.py", "--source", "videos", "--workers", 2, "--results", "all.jsonl"
    status, _, errors = lampi_command(*command)
    assert status == 1
    assert "bad.mp4: failed: cannot read" in errors and "1 of 4 sources failed" in errors
    assert records(tmp_path / "all.jsonl") == expected
    assert len({process for _, process in seen(tmp_path, "2.mkv")}) == 2
    assert [frame for frame, _ in seen(tmp_path, "2.mkv")].count("5") == 1, "it resumes, and does not restart"
    assert len(list(tmp_path.glob("traces/*/*.db"))) == 3

    (tmp_path / "videos/bad.mp4").unlink()
    (tmp_path / "signals/seen").unlink()
    status, output, _ = lampi_command(*command)
    assert (status, output.count("already done")) == (0, 3)
    assert not (tmp_path / "signals/seen").exists()
    assert records(tmp_path / "all.jsonl") == expected


def test_traces_of_other_work_are_neither_reused_nor_overwritten_unasked(archive, tmp_path):
    scenario, options = lampi.scenario("day.py"), {"traces": "out", "workers": 1}
    first, _ = lampi.run_archive(scenario, archive[:2], **options)
    trace = first.trace.read_bytes()
    write_video(archive[0], 7)
    changed, same = lampi.run_archive(scenario, archive[:2], **options)
    assert same.reused and "is of another source" in changed.error
    assert first.trace.read_bytes() == trace
    (again,) = lampi.run_archive(scenario, archive[:1], overwrite=True, **options)
    assert len(records(again.results)) == 7


def test_a_video_that_always_kills_its_process_is_given_up(archive, tmp_path):
    (tmp_path / "signals/die").write_text("2.mkv")
    (tmp_path / "signals/always").touch()
    loaded = lampi.scenario("day.py")
    fatal, fine = lampi.run_archive(loaded, archive[1:], results="out", workers=1)
    assert "died" in fatal.error
    assert len(records(fine.results)) == 10


def test_a_scenario_built_in_the_callers_own_script_reaches_the_workers(archive, tmp_path):
    call = (
        "\nprint([each.error for each in lampi.run_archive(scenario, ['videos/later'], results='all.csv')])"
    )
    (tmp_path / "main.py").write_text(SCRIPT + call)
    done = subprocess.run([sys.executable, "main.py"], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("[None]\n", 0)
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 11


def test_workers_end_with_a_command_that_is_killed(archive, tmp_path):
    psutil = pytest.importorskip("psutil")
    (tmp_path / "signals/wait").touch()
    arguments = "-m lampi run day.py --source videos --workers 1"
    with subprocess.Popen([sys.executable, *arguments.split()], stderr=subprocess.DEVNULL) as command:
        while command.poll() is None and not (
            (tmp_path / "signals/seen").exists() and seen(tmp_path, "1.mp4")
        ):
            time.sleep(0.05)
        worker = psutil.Process(int(seen(tmp_path, "1.mp4")[0][1]))
        command.kill()
    try:
        deadline = time.monotonic() + 4
        while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass
    assert len(seen(tmp_path, "1.mp4")) < 40


def test_a_scheduler_that_cannot_be_reached_is_an_input_error(archive, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in ("nonsense://", f"tcp://127.0.0.1:{deaf.getsockname()[1]}"):
            with pytest.raises(lampi.InputError, match="cannot reach the Dask scheduler"):
                lampi.run_archive(lampi.scenario("day.py"), archive, scheduler=address)


def test_a_dask_cluster_that_loses_a_worker_gives_the_results_of_a_serial_run(archive, tmp_path):
    distributed = pytest.importorskip("distributed")
    expected = serial(archive)
    (tmp_path / "signals/die").write_text("2.mkv")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False}
    ) as cluster:
        options = "--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            *options.split(),
        ]
        processes = [
            subprocess.Popen(command, cwd=tmp_path / "videos", stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            cluster.wait_for_workers(2, timeout=60)
            outcomes = lampi.run_archive(
                lampi.scenario("day.py"), ["videos"], traces="out", scheduler=cluster.scheduler_address
            )
            assert sorted(worker.poll() or 0 for worker in processes) == [-9, 0]
        finally:
            for worker in processes:
                worker.kill()
                worker.wait()
    assert [records(outcome.results) for outcome in outcomes] == expected
    for outcome, results in zip(outcomes, expected, strict=True):
        with lampi.open_trace(outcome.trace) as trace:
            assert [result.as_record() for result in trace] == results
