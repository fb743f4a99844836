import csv
import io
import json
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from recordings import LAMP, LEVELS, NETWORK, pictures, record, record_evidence
from rich.console import Console

import lampi
from lampi.views.picture import Picture


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "frames").mkdir()
    for at, level in enumerate(LEVELS):
        cv2.imwrite(tmp_path / "frames" / f"{at}.png", np.full((360, 640, 3), level, np.uint8))
    return tmp_path / "frames"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("show", "failure of glow"),
        ("show --frame 7", "255 beyond bright"),
        ("show --frame 7 --node Level", "middling"),
        ("why --frame 4 --bars", "missing · glow.level · failure of glow"),
        ("why --frame 3 --changed --bars", "200 in bright → 10 in dim"),
        ("why --frame 3 --since 0 --node Light", "in frame 0"),
        ("messages --frame 0 --node Level", "λ Level → Light"),
        ("what-if --frame 3", "Level 10 in dim → withdrawn gives lit, read"),
        ("what-if --frame 3 Switch=up", "would change from “dark, sleep” to lit, read"),
        ("what-if --frame 3 --without Level", "would change"),
    ],
)
def test_each_view_prints_plain_text_and_json(lamp_path, lampi_command, arguments, expected):
    command, *options = arguments.split()
    status, output, _ = lampi_command("trace", command, lamp_path, *options)
    assert status == 0 and expected in output and "\x1b" not in output
    assert json.loads(
        lampi_command("trace", command, lamp_path, *options, "--json")[1], parse_constant=pytest.fail
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("why --frame 99", "has frames 0 to 9"),
        ("why --node Lmap", "did you mean 'Lamp'"),
        ("why --frame 0 --changed", "is the first"),
        ("what-if Level=purple", "no state 'purple'"),
        ("export -o out.xlsx", "ends in .csv"),
        ("export -o out.png", "name the frame"),
        ("export --events -o out.mp4", "ends in .csv"),
        ("export --source nowhere -o out.mp4", "no such file"),
    ],
)
def test_a_bad_question_gets_a_clear_error(
    lamp_path, lampi_command, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    command, *options = arguments.split()
    status, _, error = lampi_command("trace", command, lamp_path, *options)
    assert status == 2 and message in error and not list(tmp_path.iterdir())


def test_the_messages_are_pearls(lamp):
    sent = {(message.kind, message.sender, message.receiver): message for message in lamp.messages(0)}
    assert sent["lambda", "Level", "Light"].values == pytest.approx((0.8 / 0.82, 0.02 / 0.82))
    assert sent["pi", "Lamp", "Light"].values == pytest.approx((0.4, 0.6))
    assert sent["lambda", "Level", "Light"].tick < sent["lambda", "Light", "Lamp"].tick


def test_why_loads_neither_numba_nor_opencv(lamp_path):
    script = f"""
import sys
from lampi.cli.main import main
assert main(["trace", "why", {str(lamp_path)!r}]) == main(["trace", "show", {str(lamp_path)!r}]) == 0
assert not {{"numba", "cv2", "scipy", "textual"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_names_stay_text_in_the_terminal_and_in_spreadsheets(tmp_path, lampi_command):
    nodes = [
        lampi.Node("[/bold]", ["[red]", "\x1b[2J"], table=[0.3, 0.7]),
        lampi.Node("$^$", ["a", "b"], "[/bold]"),
    ]
    network = lampi.Network(nodes, rules=[lampi.Rule([], "=1+1", "[link]")])
    path = record_evidence(tmp_path / "t.db", network, [{"$^$": "a"}])
    for command in ("show", "show --frame 0", "why", "messages", "what-if", "what-if $^$=b"):
        status, output, _ = lampi_command("trace", *command.split()[:1], path, *command.split()[1:])
        assert status == 0 and "[/bold]" in output and "\x1b" not in output
    assert rows(lampi_command("trace", "export", path)[1])[0]["interpretation"] == "'=1+1"
    assert lampi_command("trace", "export", path, "--plot", "--node", "$^$", "-o", tmp_path / "p.svg")[0] == 0


def test_diff_leads_to_the_setting_the_frames_and_the_feature(tmp_path, lamp, lampi_command):
    brighter = record(tmp_path / "t.db", LAMP.with_settings({"glow": {"offset": 40}}))
    with lampi.open_trace(brighter) as other:
        found = lamp.diff(other)
    assert found.setup == ("glow.offset: 0 → 40.0",) and found.worst_frames == (9,)
    assert [(gap.name, gap.frames, gap.largest) for gap in found.features] == [("glow.level", 9, 40)]
    assert "--frame 9" in str(found) and lamp.diff(lamp).same and not found.same
    assert (
        "120 in middling → 160 in bright"
        in lampi_command("trace", "diff", lamp.path, brighter, "--frame", 9, "--bars")[1]
    )


def test_diff_of_another_network_and_other_frames(tmp_path, lamp):
    nodes = [NETWORK.nodes["Lamp"].replace(link=None), NETWORK.nodes["Level"].replace(parents="Lamp")]
    scenario = lampi.Scenario(lampi.Network(nodes), LAMP.plugins, rules=NETWORK.model.rules)
    with lampi.open_trace(record(tmp_path / "t.db", scenario, end=8)) as other:
        found = lamp.diff(other)
        differing = [a.frame for a, b in zip(lamp, other, strict=False) if a.advice != b.advice]
        assert lamp.diff(other, frame=3).why.posterior == pytest.approx(
            other.why(3).posterior - lamp.why(3).posterior
        )
    assert "nodes removed: Light and Switch" in found.setup and found.unmatched == (2, 0)
    assert [frame for it in found.decisions for frame in range(it.start, it.end + 1)] == differing


def test_exported_tables_equal_the_results_of_the_run(tmp_path, lamp, lampi_command):
    for name in ("r.csv", "r.jsonl"):
        LAMP.run(pictures(), results=tmp_path / name).finish()
        lamp.export(tmp_path / f"exported-{name}")
        assert (tmp_path / f"exported-{name}").read_text() == (tmp_path / name).read_text()
    table = rows(lampi_command("trace", "export", lamp.path, "--features", "--smooth", "--most-probable")[1])
    assert [row["features:glow.level"] for row in table[3:5]] == ["10.0", ""]
    assert [float(row["P(Lamp=on)"]) for row in table] == [it.beliefs["Lamp"]["on"] for it in lamp.smoothed()]
    assert table[0]["most_probable:Lamp"] == "on"


def test_events_have_a_start_an_end_and_a_peak(lamp, lampi_command):
    events = rows(lampi_command("trace", "export", lamp.path, "--events")[1])
    assert [(it["what"], it["start_frame"], it["end_frame"]) for it in events] == [
        ("lit", "0", "2"),
        ("dark", "3", "6"),
        ("lit", "7", "9"),
    ]
    assert float(events[0]["peak_belief"]) == lamp[2].beliefs["Lamp"]["on"]
    assert float(events[1]["peak_belief"]) == lamp[6].beliefs["Lamp"]["off"]


def test_a_video_takes_its_pictures_from_the_source_and_keeps_the_times(tmp_path, folder, lampi_command):
    LAMP.run(folder, trace=tmp_path / "t.db", stride=3, fps=10).finish()
    assert (
        lampi_command("trace", "export", tmp_path / "t.db", "--source", folder, "-o", tmp_path / "v.mp4")[0]
        == 0
    )
    with av.open(tmp_path / "v.mp4") as container:
        frames = list(container.decode(video=0))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.3, 0.6, 0.9]) and frames[0].width == 640
    assert [frame.to_ndarray(format="rgb24")[300, 600, 1] for frame in frames] == pytest.approx(
        LEVELS[::3], abs=4
    )
    (folder / "0.png").unlink()
    status, _, error = lampi_command(
        "trace", "export", tmp_path / "t.db", "--source", folder, "-o", tmp_path / "v.mp4"
    )
    assert status == 2 and "came from '0.png'" in error


def test_a_picture_has_its_target_where_it_lies_in_the_cut_thumbnail(tmp_path, lamp):
    lamp.export(tmp_path / "p.png", frame=3)
    pixels = np.asarray(Image.open(tmp_path / "p.png"))[:480]
    ys, xs = np.nonzero((pixels == (0x5F, 0xFF, 0x5F)).all(axis=-1))
    assert (xs.max(), ys.mean()) == pytest.approx((440, 0.375 * 480), abs=2)  # the right edge of the view


def test_a_picture_without_colour_is_drawn_in_characters():
    pixels = np.repeat(np.array([[0] * 6 + [255] * 6] * 8, np.uint8)[..., None], 3, axis=2)
    console = Console(width=12, force_terminal=True, no_color=True, file=io.StringIO())
    console.print(Picture(pixels, {"box": lampi.Region(0.1, 0.3, 0.4, 0.9)}))
    assert console.file.getvalue().splitlines() == [
        "      @@@@@@",
        " ┌──┐ @@@@@@",
        " │  │ @@@@@@",
        " └──┘ @@@@@@",
        "■ box       ",
    ]
