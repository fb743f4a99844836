import io
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import attrs
import pytest

import lampi
from lampi import files
from lampi.cli.main import main
from lampi.store.privacy import private

RUN = "run lamp.py --source frames --no-trace"
LEARN = "learn lamp.py --source frames --labels labels.csv"
WRITERS = {
    f"{RUN} --results": "r.jsonl r.csv r.tsv",
    "run lamp.py --source mon/clip.avi --no-trace --quiet --results": "r",
    "trace export t.db -o": "r.csv v.mp4 r.html",
    "trace export t.db --features --most-probable -o": "r.csv r.jsonl",
    "trace export t.db --events -o": "e.csv e.jsonl",
    "trace export t.db --frame 1 -o": "p.png",
    "trace export t.db --plot -o": "p.png p.svg p.pdf",
    "convert net.toml": "n.toml n.bif.gz n.uai n.xdsl",
    "query net.toml --cases cases.csv -o": "b.csv b.tsv b.parquet b.csv.gz",
    "learn net.toml --cases cases.csv -o": "n.toml",
    "refine net.toml --cases cases.csv -o": "n.toml",
    "plugins check lamp.py --source frames --output": "s.jpg",
}


@pytest.fixture
def scenario(desk):
    scenario = lampi.scenario("lamp.py")
    scenario.run("frames", trace="t.db").finish()
    scenario.network.save("net.toml")
    scenario.network.sample(30).save("cases.csv")
    return scenario


def command(words, setting="", **options):
    code = f"import lampi.cli.main as m; {setting}\nm.start()"
    return subprocess.run([sys.executable, "-c", code, *words.split()], timeout=80, **options)


@pytest.mark.parametrize(("words", "name"), [(w, n) for w, names in WRITERS.items() for n in names.split()])
def test_an_output_replaces_its_own_kind_and_another_file_only_if_asked(scenario, lampi_command, words, name):
    Path(name).write_text("frame,source,time,label\n0,a.mp4,0,lumen\n")
    status, output, error = lampi_command(*words.split(), name)
    assert (status, output) == (2, "") and "is not an earlier" in error
    assert Path(name).read_text().endswith("lumen\n")
    assert lampi_command(*words.split(), name, "--overwrite")[0] == 0
    assert lampi_command(*words.split(), name)[0] == 0
    assert b"lumen" not in Path(name).read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        "run lamp.py --results mon/clip.avi tue/clip.avi",
        f"{RUN} --results t.db",
        f"{RUN} --results labels.csv",
        f"{RUN} --results r.xlsx",
        "run lamp.py --source mon --source tue --no-trace --results r.xlsx",
        "run lamp.py --source mon --source tue --no-trace --results labels.csv",
        f"{RUN} --evidence evidence.csv --results link.csv --overwrite",
        f"{RUN} --results frames/notes.txt --overwrite",
        "run lamp.py --source frames --trace t.db",
        *(
            f"run lamp.py --source frames --network net.toml --overwrite --trace {name}"
            for name in ("hard.png", "net.toml", "lamp.py", "models/gain.npy")
        ),
        "trace export t.db --frame 0 -o frames/1.png --overwrite",
        "trace export t.db --frame 0 --source frames -o hard.png --overwrite",
        "convert net.toml pyproject.toml",
        "convert net.toml ./net.toml --overwrite",
        f"{LEARN} -o pyproject.toml",
        "query net.toml --cases cases.csv -o cases.csv --overwrite",
        "query net.toml --cases cases.csv -o b.xlsx",
        "query net.toml --trace net.toml --overwrite",
        "query net.toml --trace t.db",
        "plugins check lamp.py --source frames --output frames/0.png --overwrite",
        "plugins new frames",
    ],
)
def test_a_refusal_comes_before_the_work_and_touches_nothing(desk, scenario, lampi_command, words):
    Path("link.csv").symlink_to("evidence.csv")
    os.link("frames/0.png", "hard.png")
    Path("frames/notes.txt").write_text("notes")
    Path("pyproject.toml").write_text('[project]\nname = "mine"\n')
    before = desk.contents()
    status, output, error = lampi_command(*words.split())
    assert (status, output) == (2, "") and ("cannot write" in error or "not empty" in error)
    assert desk.contents() == before


def test_python_calls_are_guarded_too(desk, scenario):
    Path("real.csv").write_text("Lamp,Level,Switch\non,dim,up\n")
    Path("other.toml").write_text("a = 1")
    with lampi.open_trace("t.db") as trace:
        trace.export("v.mp4")
        scenario.run("v.mp4", trace="v.db").finish()
    before = desk.contents()
    with lampi.open_trace("v.db") as of_export:
        for call in [
            lambda: scenario.network.save("other.toml"),
            lambda: scenario.network.sample(3).save("real.csv"),
            lambda: scenario.start(results="labels.csv"),
            lambda: scenario.run(["frames/0.png"], trace="frames/0.png", overwrite=True).finish(),
            lambda: of_export.export("v.mp4", overwrite=True),
        ]:
            with pytest.raises(lampi.InputError, match="cannot write"):
                call()
    assert desk.contents() == before
    scenario.network.sample(3).save("real.csv", overwrite=True)
    for name in ["real.csv", "c.parquet", "c.tsv.gz"] * 2:
        scenario.network.sample(4).save(name)
    assert len(Path("real.csv").read_text().splitlines()) == 5


def test_a_network_is_updated_in_place_and_results_may_lie_among_the_pictures(scenario, lampi_command):
    before = Path("net.toml").read_text()
    assert lampi_command(*f"{LEARN} --network net.toml -o net.toml".split())[0] == 0
    assert Path("net.toml").read_text() != before
    assert [lampi_command(*f"{RUN} --results frames/r.csv".split())[0] for _ in range(2)] == [0, 0]


def test_results_on_standard_output_are_appended_and_alone(desk):
    Path("log.jsonl").write_text('{"frame": -1}\n')
    with Path("log.jsonl").open("a") as log:
        assert command(f"{RUN} --results /dev/stdout", stdout=log).returncode == 0
    assert [json.loads(line)["frame"] for line in Path("log.jsonl").read_text().splitlines()] == [-1, 0, 1, 2]


def test_default_names_chosen_at_one_moment_differ(desk, scenario, lampi_command, monkeypatch):
    names = []
    with monkeypatch.context() as frozen:  # neither run has made its file when the other chooses
        frozen.setattr(time, "strftime", lambda _: "-now")
        frozen.setattr(lampi.Scenario, "run", lambda *_, trace, **__: names.append(trace) or sys.exit())
        for _ in range(2):
            lampi_command("run", "lamp.py")
    assert len(set(names)) == 2
    assert [files.claim_name("n", ".toml").name for _ in range(2)] == ["n.toml", "n-2.toml"]


@pytest.mark.parametrize("words", ["trace export t.db -o v.mp4", f"{RUN} --results r.jsonl"])
def test_a_full_disk_leaves_no_file_and_no_traceback(desk, scenario, words):
    before = desk.contents()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))"
    done = command(words, limit, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert desk.contents() == before


def test_the_scratch_file_of_a_killed_write_is_cleared_but_not_one_in_use(tmp_path):
    code = "import os; from lampi.files import *\nwith replacing('a', Kind('a')): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path)
    assert [path.suffix for path in tmp_path.iterdir()] == [".part"]
    with files.replacing(tmp_path / "b", files.Kind("b")), files.replacing(tmp_path / "c", files.Kind("c")):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "OSError: cannot open /home/Jo Doe/my models/m.onnx for reading",
            "OSError: cannot open m.onnx for reading",
        ),
        ("No such file: 'Al Roe/scans/m.onnx'", "No such file: 'm.onnx'"),
        ("cannot open Jo Doe/m.onnx", "cannot open m.onnx"),
        ("in ../O'Brien, Pat/m.onnx: bad", "in m.onnx: bad"),
        (r"model=C:\Users\Jo Doe\m.onnx", "model=m.onnx"),
        ("cannot read patients/JaneDoe", "cannot read (folder)"),
        ("cannot list /data/Al Roe", "cannot list (folder)"),
        ("no answer from rtsp://jo:s3cret@camera:554/Jo?key=1", "no answer from rtsp://camera:554"),
        *(
            (text, text)
            for text in ["3/4 at 5 km/h", "Input/output error", "operand for /: 'str'", "1.5/2.5"]
        ),
    ],
)
def test_paths_are_cut_down_to_file_names(tmp_path, monkeypatch, text, kept):
    monkeypatch.chdir(tmp_path)
    Path("Jo Doe").mkdir()
    assert private(text) == kept


def test_no_folder_of_a_source_or_setting_reaches_the_trace(scenario):
    shutil.copytree("mon", "Jo Doe/first visit")
    shutil.copy("evidence.csv", "Jo Doe")
    for table in ("Jo Doe/evidence.csv", "Jo Doe"):
        chosen = scenario.with_settings({"level": {"table": table, "note": table}})
        chosen.run(
            "Jo Doe/first visit/clip.avi", evidence="Jo Doe/evidence.csv", trace="t.db", overwrite=True
        ).finish()
        assert not any(word in Path("t.db").read_bytes() for word in (b"Doe", b"visit"))


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def test_escape_codes_reach_a_terminal_as_text(scenario, monkeypatch, lampi_command):
    Path("frames/0.png").rename("frames/0\x1b[2J.png")
    attrs.evolve(scenario, rules=[lampi.Rule([], "x", "\x1b]0;go\x07")]).run("frames", trace="e.db").finish()
    assert "\x1b" not in lampi_command("trace", "show", "no\x1b[2J.db")[2]
    monkeypatch.setattr(sys, "stdout", Terminal(io.BytesIO(), "utf-8", write_through=True))
    assert main(["trace", "export", "e.db"]) == 0
    shown = sys.stdout.buffer.getvalue()
    assert b"\x1b" not in shown and b"0?[2J.png" in shown and b"?]0;go?" in shown


@pytest.mark.parametrize("stream", [io.TextIOWrapper, Terminal])
def test_every_command_works_in_cp1252(scenario, monkeypatch, stream):
    Path("frames/0.png").rename("frames/0腸.png")
    scenario.run("frames", trace="t.db", overwrite=True).finish()
    commands = [RUN, LEARN, "refine net.toml --cases cases.csv", "evaluate net.toml --cases cases.csv"]
    commands += ["query net.toml", "convert net.toml 腸.bif", "plugins list lamp.py", "trace diff t.db t.db"]
    commands += [f"trace {name} t.db" for name in ("show", "why", "what-if", "messages", "export")]
    commands += [f"{name} --help" for name in ("trace", "refine")] + ["plugins check lamp.py --source frames"]
    for words in commands:
        monkeypatch.setattr(sys, "stdout", stream(io.BytesIO(), "cp1252", write_through=True))
        assert main(words.split()) == 0 and sys.stdout.buffer.getvalue(), words
        if "messages" in words:
            assert b"lambda" in sys.stdout.buffer.getvalue()


def test_a_picture_is_not_exported_into_its_own_source(desk, lampi_command):
    assert lampi_command("run", "lamp.py", "--source", "frames", "--trace", "t.db")[0] == 0
    export = "trace", "export", "t.db", "--frame", 0, "--source", "frames", "-o", "frames/out.png"
    assert "would become a frame" in lampi_command(*export)[2] and not Path("frames/out.png").exists()


def test_a_relative_path_in_a_setting_loses_its_folders(desk):
    scenario = lampi.scenario("lamp.py").with_settings({"level": {"note": "Jane Doe/cache.npz"}})
    scenario.run("frames", trace="t.db").finish()
    assert b"Jane" not in Path("t.db").read_bytes() and b"cache.npz" in Path("t.db").read_bytes()


def test_cases_are_saved_whatever_has_become_of_the_standard_output(desk, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    lampi.scenario("lamp.py").network.sample(3).save("cases.csv")
    assert len(Path("cases.csv").read_text().splitlines()) == 4
