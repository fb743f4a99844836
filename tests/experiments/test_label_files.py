import pytest
from lamps import STATES, scenario, write_folder, write_video

import lampi

FIRST_TWO_RUNS = ["on"] * 3 + ["off"] * 4 + [None] * 13


def switches(tmp_path, source, text, **options):
    (tmp_path / "labels.csv").write_text(text)
    frames = lampi.observe(scenario, source, tmp_path / "labels.csv", **options)
    return [frame.labels.get("switch") for frame in frames]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,switch\n0,0.3,on\n0.3,0.7,off\n",
        "Start;End;Switch\n0;0,3;ON\n0,3;0,7;Off\n",
        "start_time,end_time,switch\n,0.3s,on\n0:00.3,0:00:00.7,off\n",
        "start_frame,end_frame,switch\n0,2,on\n3,6,off\n",
        "frame,switch\n0,on\n1-2,on\n3..6,off\n",
        "video,frame,switch\nclip.avi,0-2,on\nclip,3-6,off\nother.avi,7,on\n",
        "time,switch\n" + "".join(f"{at / 10 + 0.01},{STATES[at]}\n" for at in range(7)),
    ],
)
def test_rows_name_frames_or_times(tmp_path, text):
    assert switches(tmp_path, write_video(tmp_path / "clip.avi"), text) == FIRST_TWO_RUNS


def test_rows_name_files_however_they_are_spelled(tmp_path):
    folder, _ = write_folder(tmp_path / "a", STATES[:4])
    text = "Our labels\n\nFilename,switch\nC:\\pictures\\a\\0.png,on\n1.PNG,on\n3,off\n3.png,off\n"
    assert switches(tmp_path, folder, text) == ["on", "on", None, "off"]


def test_a_folder_in_the_name_tells_sequences_apart(tmp_path):
    folder, _ = write_folder(tmp_path / "a", STATES[:2])
    assert switches(tmp_path, folder, "file,switch\nb/0.png,off\na/0.png,on\nb/1.png,off\n") == ["on", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("switch\non\n", "needs a column that says which frames"),
        ("frame,switch\n", "has no rows"),
        ("frame,switch\n500,on\n", "no row of .* names a frame"),
        ("frame,switch\n0-3,on\n3-5,off\n", "row 2: it gives switch 'off' to frame 3"),
        ("frame,switch\n1.5,on\n", "expected a frame number"),
        ("start,end,switch\n1,0.5,on\n", "before it starts"),
        ("start,end,switch\n0,19,on\n", "if frames are meant"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(lampi.InputError, match=message):
        switches(tmp_path, write_video(tmp_path / "clip.avi"), text)


def test_times_mean_nothing_for_stills(tmp_path):
    folder, _ = write_folder(tmp_path / "a")
    text = "start,end,switch\n0,0.3,on\n0.3,0.7,off\n"
    assert switches(tmp_path, folder, text, fps=10) == FIRST_TWO_RUNS
    with pytest.raises(lampi.InputError, match="--fps"):
        switches(tmp_path, folder, text)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"switch": "onn"}, r"frame 0 \(0.png\).*did you mean 'on'"),
        ({"lever": "on"}, "expected a column 'switch'"),
    ],
)
def test_labels_that_the_scenario_cannot_read_are_named(tmp_path, row, message):
    folder, _ = write_folder(tmp_path / "a", STATES[:2])
    with pytest.raises(lampi.InputError, match=message):
        lampi.learn(scenario, lampi.observe(scenario, folder, [{"file": "0.png", **row}]))
