import json

import cv2
import pytest
from footage import picture, write_scenario, write_video

import lampi
from lampi.sources.folders import sources_in
from lampi.sources.opening import open_source


@pytest.mark.parametrize(
    ("files", "sources", "notes"),
    [
        ("a.mp4 b.avi snap.jpg", "a.mp4 b.avi", 1),
        ("a.mp4 1.png 2.png 3.png", "a.mp4", 1),
        ("folder.jpg mon/a.mp4 tue/b.mp4 tue/b.jpg", "mon/a.mp4 tue/b.mp4", 2),
        ("folder.jpg one/1.png one/2.png", "one", 1),
        ("1.png 2.png masks/1.png labels.csv", ".", 0),
        (" ".join(f"{n}.png" for n in range(11)) + " cut-from.mp4", ".", 1),
    ],
)
def test_what_a_mixed_folder_stands_for(tmp_path, files, sources, notes):
    for name in files.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    reported = []
    assert sources_in([tmp_path], reported.append) == [tmp_path / name for name in sources.split()]
    assert len(reported) == notes


def test_the_videos_beside_a_snapshot_are_run(tmp_path, lampi_command):
    (folder := tmp_path / "case").mkdir()
    write_video(folder / "a.mp4", 3)
    cv2.imwrite(str(folder / "snap.jpg"), picture())
    results = tmp_path / "r.jsonl"
    arguments = "--source", folder, "--no-trace", "--results", results, "--workers", 1
    status, _, errors = lampi_command("run", write_scenario(tmp_path), *arguments)
    assert status == 0 and "1 picture(s)" in errors
    assert [json.loads(line)["frame"] for line in results.read_text().splitlines()] == [0, 1, 2]
    with pytest.raises(lampi.InputError, match=r"such as 'a\.mp4'"):
        open_source(folder)
