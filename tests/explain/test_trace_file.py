import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import attrs
import numpy as np
import pytest
from recordings import LAMP, LEVELS, contents, pictures, record

import lampi
from lampi.results.file import ResultsWriter
from lampi.store.writer import TraceWriter

SAMPLE = Path(__file__).parents[2] / "traces" / "sample.db"
ENDLESS = """
import itertools, sys
from recordings import LAMP, pictures
import lampi
{setting}
try:
    for result in LAMP.run(itertools.cycle(pictures()), trace=sys.argv[1]):
        print(result.frame, flush=True)
except lampi.LampiError as error:
    sys.exit(str(error))
"""


def endless_run(path, setting=""):
    command = [sys.executable, "-c", ENDLESS.format(setting=setting), path]
    return subprocess.Popen(
        command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def whole_frames(path):
    with lampi.open_trace(path) as trace:
        assert [result.frame for result in trace] == list(range(len(trace)))
        assert trace.thumbnail(trace.last.frame) and trace.summary is None
        return len(trace)


def test_a_run_comes_back_whole_and_the_same_on_both_backends(tmp_path, lamp):
    results = list(LAMP.run(pictures(), trace=tmp_path / "t.db", backend="asyncio"))
    with lampi.open_trace(tmp_path / "t.db") as other:
        assert list(map(contents, other)) == list(map(contents, lamp))
        assert (other.header, other.slots) == (lamp.header, lamp.slots)
    for result, stored in zip(results, lamp, strict=True):
        assert contents(attrs.evolve(result, events=stored.events)) == contents(stored)
    assert lamp.model.nodes == LAMP.model.nodes and lamp.summary["frames"] == len(LEVELS)


def test_every_kind_of_value_comes_back_and_frames_may_have_gaps(tmp_path, lamp):
    values = {
        "none": None,
        "truth": True,
        "count": 3,
        "size": float("inf"),
        "word": "é",
        "where": lampi.Region(0, 0.1, 0.2, 0.3),
        "named": lampi.Likelihood({"r": 1, "l": 2}),
        "ordered": lampi.Likelihood([1, 2]),
        "rough": lampi.Uncertain(1, 0.5),
    }
    odd = attrs.evolve(lamp[1], frame=7, values=values, findings={"Switch": np.array([0.2, 3]), "Level": 1})
    with TraceWriter(tmp_path / "t.db", lamp.model, lamp.slots, {}) as writer:
        writer.add(lamp[0])
        writer.add(odd)
    with lampi.open_trace(tmp_path / "t.db") as trace:
        assert contents(trace.last) == contents(odd) and trace.frames == [0, 7]
        assert list(map(type, trace.last.values.values())) == list(map(type, values.values()))
        assert trace.thumbnail(7) is None and trace.why_changed(7).since == "frame 0"
        with pytest.raises(lampi.UnknownName, match="nearest are 0 and 7"):
            trace[3]


def test_no_folder_is_stored_and_thumbnails_are_small_and_cut_to_the_view(lamp):
    assert b"Jo Doe" not in lamp.path.read_bytes()
    assert "'model.onnx'" in lamp[4].events[0].detail
    picture = lamp.thumbnail(0)
    assert picture.pixels.shape == (24, 20, 3) and picture.view == lampi.Region(0, 0, 0.5, 1)
    assert abs(picture.pixels.mean() - LEVELS[0]) < 2


def test_a_trace_is_neither_overwritten_nor_mixed_with_another_run(tmp_path, lamp_path):
    path = shutil.copy(lamp_path, tmp_path / "t.db")
    with pytest.raises(lampi.InputError, match="exists"):
        record(path)
    with pytest.raises(lampi.InputError, match="differs in its plugins"):
        record(path, LAMP.with_settings({"glow": {"offset": 1}}), resume=True)
    assert path.read_bytes() == lamp_path.read_bytes()


def test_frames_are_committed_even_if_no_more_come(tmp_path):
    with LAMP.start(trace=tmp_path / "t.db") as live, lampi.open_trace(tmp_path / "t.db") as trace:
        live.step(pictures()[0])
        time.sleep(1)
        assert len(trace) == 1


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_loses_at_most_a_second_and_an_interrupted_one_nothing(tmp_path, ending):
    with endless_run(tmp_path / "t.db") as run:
        safe = max(int(run.stdout.readline()) for _ in range(50))
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            run.stdout.readline()
        run.send_signal(ending)
        handed_over = max(map(int, run.stdout.read().split()), default=safe)
    assert whole_frames(tmp_path / "t.db") > (safe if ending == signal.SIGKILL else handed_over)


def test_a_full_disk_stops_the_run_with_a_clear_error_and_leaves_whole_frames(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))"
    with endless_run(tmp_path / "t.db", limit) as run:
        _, error = run.communicate(timeout=60)
    assert error.startswith("cannot write the trace") and "Traceback" not in error
    assert whole_frames(tmp_path / "t.db") > 0


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 4", "trace format 4"),
        ("PRAGMA application_id = 0", "not a lampi trace"),
        ("CREATE VIEW other AS SELECT 1", "views or triggers"),
        ("UPDATE details SET record = x'01'", "cannot read"),
        ("UPDATE details SET beliefs = x''", "cannot read"),
        ("UPDATE about SET value = '[]' WHERE key = 'header'", "cannot read"),
        ("DROP TABLE names", "cannot read"),
    ],
)
def test_a_damaged_or_newer_trace_is_refused(tmp_path, lamp_path, lampi_command, damage, message):
    path = shutil.copy(lamp_path, tmp_path / "t.db")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(damage)
    status, _, error = lampi_command("trace", "why", path)
    assert status == 2 and message in error


def test_the_stored_version_1_sample_opens_whole():
    with lampi.open_trace(SAMPLE) as trace, closing(sqlite3.connect(SAMPLE)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        results = list(trace)
        assert len(results) == trace.summary["frames"] > 50
        assert {result.interpretation for result in results} == trace.summary["interpretations"].keys()
        assert all(trace.thumbnail(result.frame).pixels.any() for result in results)
        for result in results[::10]:  # the stored network and findings give the stored beliefs
            again = trace.what_if(result.frame, {})
            np.testing.assert_allclose(again.propagation.beliefs, result.propagation.beliefs, atol=1e-9)
            why = trace.why(result.frame)
            assert 1 / (1 + np.exp(-why.posterior)) == pytest.approx(result.beliefs["Lumen"]["yes"])


@pytest.mark.parametrize(("error", "kept"), [(KeyboardInterrupt, True), (RuntimeError, False)])
def test_results_replace_an_earlier_file_after_an_interrupt_but_not_after_a_failure(
    tmp_path, lamp, error, kept
):
    path = tmp_path / "r.jsonl"
    path.write_text("earlier")
    with pytest.raises(error), ResultsWriter(path, overwrite=True) as writer:
        writer.add(lamp[0])
        raise error
    assert path.read_text().startswith('{"frame": 0' if kept else "earlier")
