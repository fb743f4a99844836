import itertools
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

import lampi
from lampi.sensing import registry
from lampi.sensing.fingerprint import fingerprint
from lampi.sensing.plugin_files import files_of

counter = itertools.count()


def wrong_type(frame: lampi.Frame) -> float:
    return "bright"


def divides_by_darkness(frame: lampi.Frame) -> float:
    with np.errstate(all="ignore"):
        return frame.grey.std() / frame.grey.mean()


def unrepeatable(frame: lampi.Frame) -> int:
    return next(counter)


def scribbles(frame: lampi.Frame) -> float:
    frame.image[0, 0] = 0
    return 0.0


def needs_room(frame: lampi.Frame) -> int:
    return frame.grey[10, 10]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (wrong_type, "declared as float, but is str"),
        (divides_by_darkness, "black: divides_by_darkness is nan"),
        (unrepeatable, "not repeatable"),
        (scribbles, "changes the frame"),
        (needs_room, "tiny, 1x1: IndexError"),
    ],
)
def test_the_kit_names_each_fault(function, message):
    with pytest.raises(lampi.PluginError, match=message):
        lampi.check_plugin(lampi.extractor(function))


def test_a_value_declared_missing_passes():
    @lampi.extractor
    def contrast(frame: lampi.Frame) -> float:
        return frame.grey.std() / frame.grey.mean() if frame.grey.any() else lampi.MISSING

    assert "black" in [trial.name for trial in lampi.check_plugin(contrast)]


def test_a_relation_is_tried_on_a_point():
    @lampi.relation
    def larger(a: lampi.Region, b: lampi.Region) -> float:
        return a.area / b.area

    with pytest.raises(lampi.PluginError, match="ZeroDivisionError"):
        lampi.check_plugin(larger)


SHINE = (
    "import lampi\n@lampi.extractor\ndef shine(frame: lampi.Frame, gain: int = 2) -> float:\n    return {}\n"
)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def installed(package, source):
        (tmp_path / f"{package}.py").write_text(source)
        info = tmp_path / f"{package}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[lampi.plugins]\n{package} = {package}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry.installed_plugins.cache_clear()

    yield installed
    registry.installed_plugins.cache_clear()


def test_a_broken_plugin_is_listed_and_harms_no_other(install, lampi_command):
    install("kit_broken", "raise SystemExit('no [bold]licence')")
    install("kit_working", SHINE.format("1.0"))
    status, out, _ = lampi_command("plugins", "list")
    assert status == 0
    assert "could not be loaded: SystemExit: no [bold]licence" in out
    assert "shine  extractor from kit_working 1.0" in out
    assert "setting  gain: int = 2" in out
    assert lampi_command("plugins", "check", "shine")[0] == 0


def test_two_plugins_with_one_name_are_an_error_that_names_both(install):
    install("kit_first", SHINE.format("1.0"))
    install("kit_second", SHINE.format("2.0"))
    with pytest.raises(lampi.PluginError, match=r"(?=.*kit_first)(?=.*kit_second)"):
        registry.find_plugin("shine")


def test_checking_a_single_file_on_a_source_shows_histograms(tmp_path, lampi_command):
    (tmp_path / "mine.py").write_text(SHINE.format("float(frame.grey.mean()) * gain"))
    for level in (10, 20, 30):
        cv2.imwrite(tmp_path / f"{level}.png", np.full((20, 20), level, np.uint8))
    arguments = "--source", tmp_path, "--set", "shine.gain=3", "--output", tmp_path / "out" / "sheet.png"
    status, out, _ = lampi_command("plugins", "check", tmp_path / "mine.py", *arguments)
    assert status == 0
    assert out.splitlines()[-1].split() == ["shine", "30", "█", "█", "█", "90"]
    assert cv2.imread(tmp_path / "out" / "sheet.png").shape[1] == 3 * 480


def test_a_new_package_passes_its_own_tests_and_is_not_written_over(tmp_path, lampi_command):
    folder = tmp_path / "red-dot"
    assert lampi_command("plugins", "new", folder)[0] == 0
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True
    )
    assert "4 passed" in tested.stdout
    status, _, error = lampi_command("plugins", "new", folder)
    assert (status, "exists" in error) == (2, True)


def test_the_fingerprint_follows_code_helpers_settings_and_named_files(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    script, helper, weights = tmp_path / "mine.py", tmp_path / "kit_helper.py", tmp_path / "weights.bin"
    weights.write_bytes(b"1")
    helper.write_text("LIMIT = 1")
    source = f"from kit_helper import LIMIT\nFILE = {os.fspath(weights)!r}\n" + SHINE.format(
        "len(FILE) + LIMIT"
    )
    script.write_text(source)

    def now(**settings):
        plugins = [registry.load_script(script).shine.with_settings(**settings)]
        return tuple(fingerprint(plugins, files_of(plugins)).values())

    seen = [now(), now(gain=3)]
    assert now() == seen[0]
    for file, content in ((helper, "LIMIT = 2"), (weights, "2"), (script, source + "# edited")):
        file.write_text(content)
        seen.append(now())
    assert len(set(seen)) == 5


def test_a_plugin_that_compares_frames_is_reset_when_their_size_changes():
    @lampi.extractor
    class Change:
        before = None

        def reset(self):
            self.before = None

        def __call__(self, frame: lampi.Frame) -> float:
            before, self.before = self.before, frame.grey
            return lampi.MISSING if before is None else cv2.absdiff(before, self.before).mean()

    assert not any(trial.problems for trial in lampi.check_plugin(Change))
