"""Tracked objects in `lampi trace show`, `lampi trace why` and the views of a run."""

import json
import re

import numpy as np
import pytest
from rich.console import Console

import lampi
from lampi.cli import run_view
from lampi.inspector.scene import scene_picture
from lampi.results.wording import plain
from lampi.store.thumbnail import Thumbnail
from lampi.views.framing import Framing
from objects import yard


def test_a_run_is_shown_with_its_objects_and_events(trace, lampi_command):
    _, out, _ = lampi_command("trace", "show", trace.path)
    assert re.search(r"^1 +0-39 ", out, re.M) and re.search(r"^2 +10-", out, re.M)
    assert re.search(r"^high +2 ", out, re.M) and re.search(r"^busy +scene ", out, re.M)
    assert "objects with Present=yes  0 to 2" in out
    record = json.loads(lampi_command("trace", "show", trace.path, "--json")[1])
    assert [(it["object"], it["first"]) for it in record["objects"]] == [(1, 0), (2, 10)]
    told = {(it["what"], it["object"], it["start_frame"]) for it in record["episodes"]}
    assert told == {("low", 1, 0), ("high", 2, 10), ("busy", None, 12)}


def test_one_object_is_shown_alone_and_the_hints_keep_it(trace, lampi_command):
    out = " ".join(lampi_command("trace", "show", trace.path, "--object", 2)[1].split())
    assert out.count("--object 2") == 2 and "high 2" in out and " 0-39" not in out and "busy" not in out


def test_a_frame_lists_its_objects(trace, lampi_command):
    out = lampi_command("trace", "show", trace.path, "--frame", 15)[1]
    assert re.search(r"^1 .* no +x 0\.1\d", out, re.M) and re.search(r"^2 .* yes +x 0\.7\d", out, re.M)
    assert "This is about object 1, the most believed" in out


def test_why_says_which_object_it_is_about(trace, lampi_command):
    def why(*options):
        return lampi_command("trace", "why", trace.path, "--frame", 16, *options)[1]

    assert "· object 2 ·" in why() and "the most believed" in why()
    assert "· object 1 ·" in why("--object", 1) and "the most believed" not in why("--object", 1)
    assert "· object" not in why("--node", "Busy")
    about = [json.loads(why("--json", *it))["object"] for it in [(), ("--object", 1), ("--node", "Busy")]]
    assert about == [2, 1, None]


def test_boxes_are_drawn_with_ids_on_a_ground_of_the_frames_shape(trace):
    drawn = plain(scene_picture(trace.model, trace[15], None, chosen=1)).splitlines()
    assert (len(drawn), len(drawn[0])) == (16, 48)  # 60 by 40 pixels, in cells twice as high as wide
    assert drawn[0][34] == "2" and drawn[1][34:40] == "┌────┐"
    assert drawn[7][8:10] == "1?" and drawn[8][8:10] == "┏╍"


@pytest.mark.parametrize("pictures", [False, True])
def test_the_views_of_a_run_count_objects_and_tell_events(pictures):
    scenario, console = yard.scenario(), Console(width=80, height=24, color_system=None)
    run = scenario.run(yard.frames(12, pictures=pictures))
    for result in run:
        line = run_view._line(result, scenario.model).split("\t")
        if result.frame == 0:
            assert line[6] == "objects=1" and "object 1 starts low" in line[7]
            with console.capture() as live:
                console.print(run_view._view(run, result, scenario.model, result.changes, console))
    assert line[6] == "objects=2"
    assert all(it in live.get() for it in ("1 object", "object 1 starts low", "Busy", "┌"))
    assert "Present" not in live.get()


@pytest.mark.parametrize("room", [(30, 8), (79, 39), (1, 1), (200, 3)])
@pytest.mark.parametrize("corner", [(0, 0), (0.45, 0.3), (0.9, 0.8), (1.2, -0.4)])
def test_a_close_up_holds_its_subject_and_keeps_proportions(room, corner):
    subject = lampi.Region(*yard.box(*corner))
    framing = Framing.of(Thumbnail(np.zeros((400, 600, 3), np.uint8)), subject, *room)
    view = framing.view
    assert 0 <= view.x0 < view.x1 <= 1 and 0 <= view.y0 < view.y1 <= 1 and view.area < 0.5
    assert view.contains(subject.x0, subject.y0) == view.contains(subject.x1, subject.y1) == (corner[0] < 1)
    assert framing.columns <= room[0] and framing.rows <= room[1]
    assert abs(framing.columns * view.height * 400 / (view.width * 600) / 2 - framing.rows) <= 1
    assert framing.pixels(8, 16).shape == (16 * framing.rows, 8 * framing.columns, 3)
