"""One small scene in every format. Its boxes are in frames 0, 2 and 3, of 96 by 64 pixels."""

import json
import shutil

import cv2
import numpy as np
import pytest
from footage import HEIGHT, WIDTH, number_in, picture, read, write_video

from lampi import InputError
from lampi.sources.content import content_digest, paths_in, paths_of, reading_digest
from lampi.sources.folders import sources_in
from lampi.sources.opening import has_own_times, has_truth, is_table_source, open_source
from lampi.sources.reading import Reading

SIZE, CLASSES = (WIDTH, HEIGHT), ["person", "car"]
# frame, left, top, width, height, score, class, id
SCENE = [(2, 12, 8, 24, 16, 0.5, 0, 4), (0, 48, 32, 48, 32, 0.25, 1, 7), (3, 6, 4, 12, 8, 0.75, 0, 4)]
HEADER = "x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame_index"


def written(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def mot(path):
    return written(path, [f"{f + 1},{i},{x},{y},{w},{h},{s},-1,-1,-1" for f, x, y, w, h, s, _, i in SCENE])


def table(path, header=HEADER, first=0):
    rows = [
        f"{x},{y},{x + w},{y + h},{c},{s},{i},{CLASSES[c]},{f + first}" for f, x, y, w, h, s, c, i in SCENE
    ]
    return written(path, [header, *rows])


def yolo(folder, name=lambda frame: f"clip_{frame + 1}"):
    for f, x, y, w, h, s, c, i in SCENE:
        box = np.divide([x + w / 2, y + h / 2, w, h], SIZE * 2)
        written(folder / f"{name(f)}.txt", [("%g " * 7 % (c, *box, s, i)).rstrip()])
    written(folder / "classes.txt", CLASSES)
    return folder


def results(image_id=lambda frame: frame + 1):
    return [
        {"image_id": image_id(f), "category_id": c + 1, "bbox": box, "score": s, "track_id": i}
        for f, *box, s, c, i in SCENE
    ]


def data_set(frames=range(4)):
    return {
        "images": [
            {"id": 90 - f, "file_name": f"a\\f{f}.png", "width": WIDTH, "height": HEIGHT} for f in frames
        ],
        "annotations": results(lambda frame: 90 - frame),
        "categories": [{"id": at, "name": name} for at, name in enumerate(CLASSES, 1)],
    }


def as_json(path, content):
    return written(path, [json.dumps(content)])


def sequence(folder, truth=("1,1,48,32,48,32,1,1,1",)):
    info = [
        "[Sequence]",
        "imDir=img1",
        "frameRate=10",
        "seqLength=5",
        f"imWidth={WIDTH}",
        f"imHeight={HEIGHT}",
    ]
    written(folder / "seqinfo.ini", info)
    written(folder / "gt/gt.txt", truth)
    mot(folder / "det/fast.txt")
    return folder


def pictures(folder, name="f{}.png"):
    folder.mkdir(exist_ok=True)
    for at in range(5):
        cv2.imwrite(str(folder / name.format(at)), picture(at))
    return folder


def assert_scene(frames, detector="detector"):
    found = [
        [frame.index, *corners * (SIZE * 2), score, track]
        for frame in frames
        for boxes in [frame.detections[detector]]
        for corners, score, track in zip(boxes.corners, boxes.scores, boxes.ids, strict=True)
    ]
    expected = [[f, x, y, x + w, y + h, s, i] for f, x, y, w, h, s, _, i in sorted(SCENE)]
    np.testing.assert_allclose(found, expected, atol=1e-3)


def notes(source, **options):
    return " ".join(open_source(source, Reading(**options)).notes)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", 5)


FORMS = {
    "mot": lambda place: mot(place / "boxes.txt"),
    "mot as csv": lambda place: mot(place / "boxes.csv"),
    "supervision": lambda place: table(place / "boxes.csv"),
    "from 1": lambda place: table(place / "boxes.csv", HEADER.replace("frame_index", "frame (from 1)"), 1),
    "yolo": lambda place: yolo(place / "labels"),
    "yolo's run": lambda place: yolo(place / "predict/labels").parent,
    "cvat": lambda place: yolo(place / "labels", "frame_{:06}".format),
    "coco results": lambda place: as_json(place / "boxes.json", results()),
    "coco": lambda place: as_json(place / "boxes.json", data_set()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_with_and_without_its_video(form, tmp_path, video):
    path = FORMS[form](tmp_path)
    assert (is_table_source(path), has_own_times(path), sources_in([path])) == (False, True, [path])
    assert open_source(path).detectors == {"detector": (0.25, 0.75)}
    frames, _ = read(path, size="96x64", fps=10)
    assert [(it.time, it.width, it.has_picture) for it in frames] == [(at / 10, 96, False) for at in range(4)]
    assert_scene(frames)
    frames, _ = read(video, detections=path, end=4)
    assert list(map(number_in, frames)) == [0, 1, 2, 3]
    assert_scene(frames)
    frames, _ = read(video, truth_file=path, end=4)
    assert [frame.truth.scores.tolist() for frame in frames] == [[1], [], [1], [1]]


def test_what_supervision_itself_writes(tmp_path):
    sv = pytest.importorskip("supervision")
    for sink, path in ((sv.CSVSink, tmp_path / "a.csv"), (sv.JSONSink, tmp_path / "a.json")):
        with sink(str(path)) as opened:
            for f, x, y, w, h, s, c, i in SCENE:
                found = sv.Detections(
                    np.array([[x, y, x + w, y + h]]), None, *np.array([[s]]), *np.array([[c], [i]])
                )
                opened.append(found, {"frame_number": f})
        assert_scene(read(path)[0])


def test_twins_of_a_table(tmp_path):
    import openpyxl
    from pyarrow import csv, parquet

    path = table(tmp_path / "boxes.csv")
    parquet.write_table(csv.read_csv(path), tmp_path / "boxes.parquet")
    book = openpyxl.Workbook()
    for line in path.read_text().splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "boxes.xlsx")
    european = path.read_text().replace(",", ";").replace(".", ",").replace("0,25", "0,250")
    written(tmp_path / "european.csv", ["Boxes", european])
    for name in ("boxes.parquet", "boxes.xlsx", "european.csv"):
        assert_scene(read(tmp_path / name)[0])


def test_twins_of_mot_text(tmp_path):
    path = mot(tmp_path / "boxes.txt")
    text = path.read_text()
    for twin in (
        text.replace(",", ";").replace(".", ","),
        text.replace(",", "\t"),
        "\ufeff# frame, id, left\n\n" + text.replace(",", ", ").replace("\n", ",\r\n"),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + text,
    ):
        path.write_text(twin, "utf-8")
        assert_scene(read([picture()] * 4, detections=path)[0])


def test_a_table_of_frames_may_hold_a_box(tmp_path):
    lines = ["frame,x1,y1,x2,y2,score", "0,2,2,9,9,0.5", "1,2,2,9,9,0.5"]
    assert is_table_source(written(tmp_path / "frames.csv", lines))
    assert not is_table_source(written(tmp_path / "boxes.csv", [*lines, lines[-1]]))


def test_boxes_find_their_pictures_by_name(tmp_path):
    folder = pictures(tmp_path / "pictures")
    assert_scene(read(folder, detections=as_json(tmp_path / "a.json", results("f{}".format)))[0])
    assert_scene(read(folder, detections=yolo(folder, "f{}".format))[0])
    assert not has_own_times(folder)
    numbered = pictures(tmp_path / "numbered", "00{}0.png")
    assert_scene(
        read(numbered, detections=as_json(tmp_path / "b.json", results(lambda frame: frame * 10)))[0]
    )


def test_names_without_numbers_are_in_natural_order(tmp_path):
    frames, _ = read(yolo(tmp_path, {0: "ant", 2: "Bee", 3: "cat"}.get))
    assert [frame.detections["detector"].scores.tolist() for frame in frames] == [[0.25], [0.5], [0.75]]


def test_yolo_files_of_several_videos(tmp_path, video):
    written(yolo(tmp_path) / "other_1.txt", ["0 0.5 0.5 0.1 0.1 0.9"])
    assert_scene(read(video, detections=tmp_path)[0])
    with pytest.raises(InputError, match="clip_1 and other_1 are of several videos"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("end", "score", "ids"), [("", np.nan, None), ("0.5", 0.5, None), ("12", np.nan, [12])]
)
def test_the_sixth_number_of_yolo_is_a_score_or_an_id(end, score, ids, tmp_path):
    written(tmp_path / "clip_1.txt", [f"0 0.5 0.5 0.1 0.1 {end}"])
    boxes = read(tmp_path)[0][0].detections["detector"]
    np.testing.assert_equal([boxes.scores, boxes.ids], [[score], ids])


def test_results_take_their_images_and_classes_from_the_truth(tmp_path):
    truth = data_set([0, 2, 3])
    truth["annotations"][0]["iscrowd"] = 1
    found = as_json(tmp_path / "found.json", results(lambda frame: 90 - frame))
    frames, _ = read(found, truth_file=as_json(tmp_path / "truth.json", truth), kinds="Person")
    assert [frame.truth and frame.truth.scores.tolist() for frame in frames[1:]] == [None, [0], [1]]
    assert [frame.detections["detector"].kinds for frame in frames[2:]] == [("person",)] * 2
    assert (len(frames[0].detections["detector"]), frames[1].detections) == (0, {})


def test_a_folder_without_pictures(tmp_path):
    folder = sequence(tmp_path / "train/one")
    for name in ("each", "2 a.b", "2_a_b"):
        written(folder / f"det/{name}.txt", [])
    frames, _ = read(folder)
    assert [frame.time for frame in frames] == [0, 0.1, 0.2, 0.3, 0.4]
    assert list(frames[0].detections) == ["_2_a_b", "_2_a_b_2", "each_", "fast"]
    assert (has_truth(folder), frames[0].truth, notes(folder)) == (True, None, "")
    assert_scene(frames, "fast")
    assert [frame.index for frame in read(folder, first=2, start="0.1s", end=5, stride=2)[0]] == [2, 4]
    assert sources_in([tmp_path]) == [folder]
    assert len(read(folder / "det/fast.txt")[0]) == 5


def test_a_folder_with_pictures_or_a_video(tmp_path, video):
    pictures(sequence(tmp_path / "a") / "img1")
    shutil.copy(video, sequence(tmp_path / "b"))
    for folder in sources_in([tmp_path]):
        frames, _ = read(folder)
        assert [(number_in(frame), frame.time) for frame in frames] == [(at, at / 10) for at in range(5)]
        assert_scene(frames, "fast")


@pytest.mark.parametrize(
    ("ends", "kinds", "scores"),
    [
        ([",1,1,1", ",0,7,1", ",0,3,1", ",0,1,1"], None, {0: 1, 1: 0}),
        ([",1,3,1", ",0,3,1"], None, {0: 1, 1: 0}),
        ([",1,2,1", ",1,1,1"], 2, {0: 1}),
        ([",1,-1,-1,-1", ",0,-1,-1,-1"], None, {0: 1, 1: 0}),
        ([",1,4.4852,5.5016,0", ",1,1,2.5,0"], None, {0: 1, 1: 1}),
        (["", ""], "car", {0: 1, 1: 1}),
    ],
)
def test_which_true_boxes_count(ends, kinds, scores, tmp_path):
    folder = sequence(tmp_path, [f"1,{at},5,5,9,9{end}" for at, end in enumerate(ends)])
    truth = read(folder, truth=True, kinds=kinds)[0][0].truth
    assert dict(zip(truth.ids, truth.scores, strict=True)) == scores


def test_real_sequences_match_a_plain_reading(shared):
    folder = shared / "tracking/train/MOT17-05"
    frames, _ = read(folder, truth=True)
    rows, truth = (np.loadtxt(folder / name, delimiter=",") for name in ("det/frcnn.txt", "gt/gt.txt"))
    for frame in frames[::50]:
        own = rows[rows[:, 0] == frame.index + 1]
        corners = frame.detections["frcnn"].corners * (640, 480, 640, 480)
        np.testing.assert_allclose(corners, np.hstack([own[:, 2:4], own[:, 2:4] + own[:, 4:6]]))
    scores = np.concatenate([frame.truth.scores for frame in frames])
    assert (scores == 1).sum() == ((truth[:, 6] != 0) & (truth[:, 7] == 1)).sum()
    assert (scores == 0).sum() == np.isin(truth[:, 7], (2, 7, 8, 12)).sum()


def test_several_detectors(tmp_path, video):
    one, two = table(tmp_path / "a/boxes.csv"), mot(tmp_path / "b/boxes.txt")
    for source, given, names in (
        (video, [one, two], ["boxes", "boxes_2"]),
        (video, [one, f"boxes={two}"], ["boxes_2", "boxes"]),
        (one, {"slow": two}, ["detector", "slow"]),
        ([picture()] * 4, {"slow": two}, ["slow"]),
    ):
        frames, _ = read(source, detections=given)
        assert list(frames[0].detections) == names
        assert_scene(frames, names[-1])


def test_a_detector_that_saw_every_third_frame(tmp_path):
    path = written(tmp_path / "a.txt", [f"{at + 1},-1,5,5,9,9,1" for at in range(1, 90, 3)])
    assert [frame.index for frame in read(path)[0] if frame.detections] == list(range(1, 90, 3))
    assert "one frame in 3" in notes(path)


def test_doubts_are_noted(tmp_path, video):
    assert "taken to be 96x64" in notes(table(tmp_path / "a.csv"))
    assert "name the column 'frame (from 1)'" in notes(video, detections=table(tmp_path / "b.csv", first=1))
    assert "2 of its boxes come after" in notes(video, detections=table(tmp_path / "c.csv", first=4))
    assert "33% of its boxes are outside" in notes(tmp_path / "a.csv", size=(40, 40))
    assert "no box is of the class bus" in notes(tmp_path / "a.csv", kinds="bus")
    assert "do not fit clip.mp4" in notes(
        video, detections=yolo(tmp_path / "a", lambda at: f"other_{at + 1}")
    )
    assert notes(video, detections=yolo(tmp_path / "b")) == ""
    assert "ids are not used" in notes(written(tmp_path / "a.txt", ["1,0,5,5,9,9,1"] * 2))
    assert "counted from 0" in notes(written(tmp_path / "b.txt", ["0,-1,5,5,9,9,1"]))


def test_choosing_a_class_leaves_the_frames_as_they_are(tmp_path):
    frames, _ = read(as_json(tmp_path / "a.json", results(lambda frame: frame)), kinds=1)
    assert [(frame.width, len(frame.detections["detector"])) for frame in frames] == [
        (96, 0),
        (96, 0),
        (96, 1),
        (96, 1),
    ]


def test_the_last_frame_shows_that_a_table_counts_from_1(tmp_path):
    assert_scene(read([picture()] * 4, detections=table(tmp_path / "a.csv", first=1))[0])


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.txt", ["1700000000,-1,5,5,9,9,1"], "at most 10,000,000 frames"),
        ("a.txt", ["1,-1,5,5,9e30,9,1"], "over the limit"),
        ("a.txt", ["1.5,-1,5,5,9,9,1"], "whole number"),
        ("a.txt", ["4,-1,5,5,-9,9,1"], "frame 4: a box has a negative width"),
        ("a.txt", ["1,-1,5,nan,9,9,1"], "lacks one"),
        ("a.txt", ["1,-1,5,5,9,9,1"] * 2001, "at most 2,000 boxes"),
        ("a.txt", ["1,-1,5,5,9,9,1", "2,-1,5"], "line 2: expected 7 numbers"),
        ("a.txt", ["Dear diary, nothing happened."], "line 1.*MOTChallenge.*Dear diary"),
        ("a.txt", ["frame,left,right", "1,2,3"], "need the columns"),
        ("a.txt", ["0 0.5 0.5 0.1 0.1 0.9"], "give its folder"),
        ("a.txt", [], "has no boxes"),
        ("a.csv", [HEADER.removesuffix(",frame_index"), "1,1,9,9,0,1,,car"], "frame_index"),
        ("a.csv", [f"{HEADER},video", "1,1,9,9,0,1,,car,0,a", "1,1,9,9,0,1,,car,0,b"], "has a and b"),
        ("a.csv", [HEADER, "1,1,9,wide,0,1,,car,0"], "column 'y_max'.*'wide'"),
        ("a.json", ["[{"], "not JSON"),
        ("a.json", ['{"nodes": []}'], "no 'annotations'"),
        ("a.json", ['[{"image_id": 1, "bbox": [1, 2]}]'], "four numbers"),
        ("a.json", ["3"], "COCO's format"),
        ("a/b_1.txt", ["0 0.5 0.5 0.1 0.1", "0" + " 0.5" * 8], "line 2.*outlines"),
        ("a/b_1.txt", ["0 0.5 0.5 0.1 0.1", "0 50 50 10 10"], "not pixels"),
    ],
)
def test_bad_files_are_refused(name, lines, message, tmp_path):
    written(tmp_path / name, lines)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name.partition("/")[0])


def test_bad_options_are_refused(tmp_path, video):
    late = table(tmp_path / "late.csv", first=50)
    for options, message in (
        ({"detections": late}, "all its boxes come after the last of the 5 frames"),
        (
            {"detections": yolo(tmp_path / "a", {0: "ant", 2: "bee", 3: "cat"}.get)},
            "match no frames of clip.mp4",
        ),
        ({"detections": table(tmp_path / "a.csv"), "kinds": 0}, "the classes are car and person"),
        ({"detections": [f"a={late}"] * 2}, "two detectors are named 'a'"),
        ({"detections": tmp_path / "absent.csv"}, "no such file"),
        ({"detections": video}, "no file of boxes"),
        ({"detections": np.ones((1, 4))}, "are paths"),
        ({"size": "wide"}, "such as 1920x1080"),
        ({"kinds": "car"}, "the source is not one"),
    ):
        with pytest.raises(InputError, match=message):
            read(video, **options)


def test_every_file_that_is_read_is_in_a_digest(tmp_path):
    folder, labels = sequence(tmp_path / "a"), yolo(tmp_path / "private")
    reading = Reading(detections=labels, truth_file=table(tmp_path / "truth.csv"), truth=True)
    assert reading.non_defaults() == {"detections": 1}
    for paths, digest, count in (
        (paths_of(folder), lambda: content_digest(folder), 3),
        (paths_of(folder / "det/fast.txt"), lambda: content_digest(folder / "det/fast.txt"), 2),
        (paths_of(labels), lambda: content_digest(labels), 4),
        (paths_in(reading), lambda: reading_digest(reading), 5),
    ):
        seen = {digest()}
        for path in (path for path in paths if path.is_file()):
            path.write_text(path.read_text() + "\n")
            seen.add(digest())
        assert len(seen) == count + 1
