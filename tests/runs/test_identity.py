import csv
import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import lampi
from lampi.archives import archive
from lampi.runs import recorder
from lampi.sources import content

LEVELS = [200, 20, 200, 200, 20, 20]


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Starting processes is slow, and test_archives.py covers them."""
    monkeypatch.setattr(
        archive, "run_tasks", lambda given, tasks, **_: enumerate(task(given) for task in tasks)
    )


def begin(source, frames=5, **options):
    for result in lampi.scenario("lamp.py").run(source, trace="t.db", **options):
        if result.frame == frames - 1:
            break


def resume(source, **options):
    return [it.frame for it in lampi.scenario("lamp.py").run(source, trace="t.db", resume=True, **options)]


def forget_identity():
    """What is left is a trace as lampi 0.1.0 wrote it."""
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute("DELETE FROM about WHERE key = 'identity'")


def edit(name, old, new):
    Path(name).write_text(Path(name).read_text().replace(old, new))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda: shutil.copy("tue/clip.avi", "mon"), "", "its source's content\n"),
        (lambda: edit("lamp.py", "mean()", "max()"), "", "its plugins' code\n"),
        (lambda: edit("evidence.csv", "1,up", "5,up"), "", "its evidence file\n"),
        (lambda: np.save("models/gain.npy", 2.0), "", "frame 0 now gives other values"),
        (lambda: Path("table.txt").write_text("2"), "", "its plugins' data files\n"),
        (lambda: edit("net.toml", "0.95, 0.05", "0.9, 0.1"), "", "its network\n"),
        (lambda: None, "--set level.offset=1 --stride 2", "its plugins' settings and options\n"),
    ],
)
def test_resuming_another_run_is_refused_with_what_changed(desk, lampi_command, change, options, message):
    assert Path("mon/clip.avi").stat().st_size == Path("tue/clip.avi").stat().st_size
    lampi.scenario("lamp.py").network.save("net.toml")
    Path("table.txt").write_text("1")
    words = (
        "run lamp.py --source mon/clip.avi --evidence evidence.csv --network net.toml --trace t.db --resume"
    )
    words += " --set level.table=table.txt --results r.jsonl"
    assert [lampi_command(*words.split())[0] for _ in range(2)] == [0, 0]
    change()
    before = desk.contents()
    status, _, error = lampi_command(*words.split(), *options.split())
    assert status == 2 and message in error
    assert desk.contents() == before


@pytest.mark.parametrize("thumbnails", [True, False])
def test_frames_that_have_no_digest_are_compared_with_the_trace(desk, thumbnails):
    begin(iter(desk.pictures(LEVELS)), thumbnails=thumbnails)
    before = desk.contents()
    for levels, message in [([200, 23, *LEVELS[2:]], "frame 1 "), (LEVELS[:3], "has no frame 3")]:
        with pytest.raises(lampi.InputError, match=message):
            resume(iter(desk.pictures(levels)), thumbnails=thumbnails)
    assert desk.contents() == before
    assert resume(iter(desk.pictures(LEVELS)), thumbnails=thumbnails, results="rest.jsonl") == [5]
    lampi.scenario("lamp.py").run(desk.pictures(LEVELS), results="whole.jsonl").finish()
    assert Path("rest.jsonl").read_text() == Path("whole.jsonl").read_text()


@pytest.mark.parametrize("is_old", [False, True])
def test_only_the_traced_video_is_resumed_or_exported(desk, lampi_command, is_old):
    begin("mon/clip.avi")
    if is_old:
        forget_identity()
    status, _, error = lampi_command(*["trace", "export", "t.db", "-o", "v.mp4", "--source", "tue/clip.avi"])
    assert status == 2 and "is not the source" in error and not Path("v.mp4").exists()
    assert lampi_command(*["trace", "export", "t.db", "-o", "v.mp4", "--source", "mon/clip.avi"])[0] == 0
    with pytest.raises(lampi.InputError, match="differs in its source"):
        resume("tue/clip.avi")
    assert resume("mon/clip.avi") == [5]
    with lampi.open_trace("t.db") as trace:
        assert trace.identity["source"] == hashlib.sha256(Path("mon/clip.avi").read_bytes()).hexdigest()


def test_a_short_run_does_not_wait_for_the_digest_of_a_huge_file(desk, monkeypatch):
    def endless(path, is_wanted):
        while is_wanted():
            hashlib.sha256(bytes(2**20))

    with monkeypatch.context() as slow:
        slow.setattr(content, "_file_digest", endless)
        slow.setattr(recorder, "_DIGEST_PATIENCE_SECONDS", 0)
        begin("mon/clip.avi")
    with lampi.open_trace("t.db") as trace:
        assert trace.identity["source"] is None
    assert resume("mon/clip.avi") == [5]


def test_diff_names_a_change_of_content_without_digests(desk):
    for day in ("mon", "tue"):
        lampi.scenario("lamp.py").run(f"{day}/clip.avi", trace=f"{day}.db").finish()
    with lampi.open_trace("mon.db") as first, lampi.open_trace("tue.db") as second:
        assert first.diff(second).setup == ("the content of the source differs",)


@pytest.mark.parametrize("on_import", [False, True])
def test_a_replaced_model_is_measured_again_by_the_cache_and_an_archive(desk, on_import):
    if on_import:
        edit("lamp.py", "@lampi", "GAINS = {'a': float(open('gain.txt').read())}\n@lampi")
        edit("lamp.py", "self.gain *", "GAINS['a'] *")
    found = []
    for gain in (1.0, 1.0, 0.25):
        Path("gain.txt").write_text(str(gain)) if on_import else np.save("models/gain.npy", gain)
        scenario = lampi.scenario("lamp.py")
        level = next(iter(lampi.observe(scenario, "frames", "labels.csv"))).candidates[0]["level"]
        [outcome] = lampi.run_archive(scenario, ["mon"], results="out")
        found.append((level, outcome.reused, outcome.summary.split()[-1]))
    assert found == [(200, False, "lit"), (200, True, "lit"), (50, False, "dark")]


@pytest.mark.parametrize(
    ("spelling", "file"),
    [
        ('"models" / "v1" / f"{NAME}.pkl"', "models/v1/gain.pkl"),
        ('f"{NAME}.json"', "gain.json"),
        ('"weights"', "weights"),
    ],
)
def test_a_file_that_a_module_reads_when_imported_is_part_of_the_run(desk, spelling, file):
    script, loaded = Path("lamp.py"), 'np.load(Path(__file__).parent / "models" / f"{\'ga\'}in.npy")'
    header = f'import lampi\nNAME = "gain"\nGAINS = [(Path(__file__).parent / {spelling}).read_text()]\n'
    script.write_text(script.read_text().replace(loaded, "GAINS[0]").replace("import lampi\n", header))
    Path(file).parent.mkdir(exist_ok=True)
    fingerprints = set()
    for gain in ("1.0", "0.1", "1.0"):
        Path(file).write_text(gain)
        fingerprints.add(lampi.scenario("lamp.py").fingerprint())
    assert len(fingerprints) == 2


@pytest.mark.parametrize("traces", [None, "traces"])
def test_mondays_results_survive_tuesdays_run(desk, traces):
    def run(day):
        [outcome] = lampi.run_archive(lampi.scenario("lamp.py"), [day], results="out", traces=traces)
        return outcome.results.name, outcome.results.read_text().count("dark"), outcome.reused

    assert [run("mon"), run("tue")] == [("clip.jsonl", 0, False), ("tue-clip.jsonl", 2, False)]
    assert run("mon") == ("clip.jsonl", 0, True)


def test_sources_of_one_name_are_told_apart_but_not_in_their_traces(desk):
    outcomes = lampi.run_archive(lampi.scenario("lamp.py"), ["mon", "tue"], results="all.csv", traces="out")
    assert [each.trace.name for each in outcomes] == ["mon-clip.db", "tue-clip.db"]
    sources = [row["source"] for row in csv.DictReader(Path("all.csv").read_text().splitlines())]
    assert sources == ["mon/clip.avi"] * 6 + ["tue/clip.avi"] * 6
    assert b"tue" not in outcomes[1].trace.read_bytes()
