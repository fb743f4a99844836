import re
import runpy
import shlex
from pathlib import Path

import cv2
import numpy as np

import lampi
from lampi.inspector.corrections import Corrections

PROJECT = Path(__file__).parents[1]


def blocks(language, page="tutorial-pictures.md"):
    found = re.findall(r"```(\w*)\n(.*?)```", (PROJECT / "docs" / page).read_text("utf-8"), re.DOTALL)
    return [text for kind, text in found if kind == language]


def draw_tomatoes(count):
    random = np.random.default_rng(0)
    Path("photos").mkdir()
    rows, ripeness = blocks("csv")[0].splitlines()[:1], []
    for number in range(1, count + 1):
        ripeness.append("ripe" if number % 2 else "green")
        colour = np.array((30, 50, 200) if number % 2 else (40, 170, 90)) + random.integers(-25, 25, 3)
        image = random.integers(110, 130, (240, 320, 3), dtype=np.uint8)
        cv2.circle(image, random.integers(80, 160, 2), random.integers(25, 60), colour.tolist(), cv2.FILLED)
        cv2.imwrite(f"photos/{number}.jpg", image)
        rows.append(f"{number}.jpg,{ripeness[-1]}")
    Path("labels.csv").write_text("\n".join(rows))
    return ripeness


def film_passers_by():
    """Give whether the walker is in the tutorial's zone, frame by frame."""
    random, inside = np.random.default_rng(0), []
    video = cv2.VideoWriter("street.mp4", cv2.VideoWriter_fourcc(*"mp4v"), 10, (192, 144))
    for frame in range(200):
        image, left = random.integers(120, 124, (144, 192, 3), dtype=np.uint8), frame * 4 % 180
        image[50:78, left : left + 8] = random.integers(200, 256, 3) * (frame // 45 % 2)
        video.write(image)
        inside.append(38 < left + 4 < 88)
    video.release()
    return inside


def test_the_tutorial_goes_from_no_labels_to_a_report(tmp_path, monkeypatch, lampi_command):
    monkeypatch.chdir(tmp_path)
    inside, printed = film_passers_by(), {}

    def answer(session, *_):
        for _ in range(10):
            session.answer(inside[session.question.frame])

    monkeypatch.setattr("lampi.labelling.lines.ask_in_lines", answer)
    (code,) = blocks("python", "tutorial.md")
    assert len(code.splitlines()) < 40
    Path("zone.py").write_text(code)
    for line in "".join(blocks("sh", "tutorial.md")).splitlines():
        arguments = shlex.split(line)[1:]
        if arguments[0] == "inspect":  # what its key `w` does
            with lampi.open_trace("first.db") as trace:
                Corrections(trace, Path("labels.csv")).add(trace[105], "Occupied", "yes")
            continue
        status, printed[arguments[1]], error = lampi_command(*arguments)
        assert status == 0, f"{line}\n{error}"
    assert "the share of the zone that moves" in " ".join(printed["why"].split())
    assert "11 labelled frames" in printed["diff"] and "plugin" not in printed["diff"]
    with lampi.open_trace("mended.db") as trace:
        assert np.mean([(it.advice == "wait") == inside[it.frame] for it in trace]) > 0.9
    assert "occupied" in Path("report.html").read_text("utf-8")


def test_the_tutorial_on_pictures_works_as_written(tmp_path, monkeypatch, lampi_command):
    monkeypatch.chdir(tmp_path)
    ripeness = draw_tomatoes(40)
    (code,) = blocks("python")
    assert len(code.splitlines()) < 40
    Path("tomato.py").write_text(code)
    for line in "".join(blocks("sh")).splitlines():
        status, out, error = lampi_command(*shlex.split(line)[1:])
        assert status == 0, f"{line}\n{error}"
    assert all(word in out for word in ("Redness", "fruit.redness", "pick"))
    with lampi.open_trace("tomato.db") as trace:
        assert [result.advice == "pick" for result in trace] == [each == "ripe" for each in ripeness]


def test_the_tutorial_on_scores_prints_what_it_shows(tmp_path, monkeypatch, lampi_command):
    monkeypatch.chdir(tmp_path)
    page, printed = "tutorial-scores.md", ""
    Path("door.toml").write_text(*blocks("toml", page))
    for line in "".join(blocks("sh", page)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(PROJECT / arguments[0], run_name="__main__")
            continue
        status, out, error = lampi_command(*arguments)
        assert status == 0, f"{line}\n{error}"
        printed += out
    assert Path("labelled.csv").read_text().startswith(*blocks("csv", page))
    for shown in blocks("", page):  # the last digits may depend on the versions of the libraries
        assert _words(shown) in _words(printed)
    assert '"event": "start", "interpretation": "open"' in Path("events.jsonl").read_text()


def test_the_readme_runs_as_typed(tmp_path, monkeypatch, lampi_command):
    monkeypatch.chdir(tmp_path)
    Path("scenarios").symlink_to(PROJECT / "scenarios")
    page, printed = "../README.md", ""
    for line in "".join(blocks("sh", page)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            runpy.run_path(arguments[0], run_name="__main__")
        elif program == "lampi" and arguments[0] != "inspect":  # that one needs a terminal
            status, out, error = lampi_command(*arguments)
            assert status == 0, f"{line}\n{error}"
            printed += out
    assert _words(*blocks("", page)) in _words(printed)
    exec(*blocks("python", page), {})
    assert [Path("scenarios/door.toml").read_text()] == blocks("toml", "tutorial-scores.md")


def _words(text):
    return " ".join(re.findall("[A-Za-z]+", text))
