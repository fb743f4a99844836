import csv
import io
import json
import shutil

import av
import numpy as np
import pytest
from PIL import Image, ImageColor

import lampi
from lampi.export.annotate import object_colour
from objects import yard


def printed(capsys, trace, **options):
    capsys.readouterr()
    trace.export(None, json=True, **options)
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def where(pixels, object_id):
    """The extent of an object's colour: left, top, right and bottom."""
    ys, xs = np.nonzero((pixels == ImageColor.getrgb(object_colour(object_id))).all(axis=-1))
    return xs.min(), ys.min(), xs.max(), ys.max()


@pytest.fixture
def blank(tmp_path):
    yard.scenario().run(yard.frames(), trace=tmp_path / "blank.db").finish()
    with lampi.open_trace(tmp_path / "blank.db") as opened:
        yield opened


def test_boxes_without_pictures_are_drawn_on_a_plain_ground(blank, tmp_path):
    covered = {}
    for frame in (14, 15):
        blank.export(tmp_path / "p.png", frame=frame)
        pixels = np.asarray(Image.open(tmp_path / "p.png"))[:512]
        assert len(blank[frame].objects) == 2
        for each in blank[frame].objects:
            left, _, _, bottom = where(pixels, each.id)
            assert (left, bottom) == pytest.approx((each.box.x0 * 768, each.box.y1 * 512), abs=2)
        first = blank[frame].objects[0]
        covered[first.seen] = len(np.unique(pixels[round(first.box.y * 512), : 768 // 2], axis=0)) > 1
    assert covered == {True: True, False: False}  # an unseen object has only its corners
    blank.export(tmp_path / "v.mp4", start="1s", end=20)
    with av.open(tmp_path / "v.mp4") as container:
        assert len(list(container.decode(video=0))) == 10


@pytest.mark.parametrize("smooth", [False, True])
def test_motchallenge_text_has_the_objects_of_the_json_in_pixels(blank, tmp_path, capsys, smooth):
    blank.export(tmp_path / "tracks.txt", smooth=smooth)
    expected = [
        [
            record["frame"] + 1,
            it["id"],
            x0 * 600,
            y0 * 400,
            (x1 - x0) * 600,
            (y1 - y0) * 400,
            belief,
            -1,
            -1,
            -1,
        ]
        for record in printed(capsys, blank, smooth=smooth)
        for it in record["objects"]
        for (x0, y0, x1, y1), belief in [(it["box"], it["beliefs"]["Present"]["yes"])]
    ]
    assert np.loadtxt(tmp_path / "tracks.txt", delimiter=",") == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,10.000,20.000,30.000,40.000,0.900000000,-1,-1,-1\n",
        "1,1,10,20,30,40,1,1,1\n",
        "1,1,10.00,20.00,30.00,40.00,0.93,-1,-1,-1\n",
        "1,1,10.000,20.000,30.000,40.000,0.900000000,-1,-1,-1\nmy notes\n",
    ],
)
def test_tracks_replace_only_an_earlier_export(trace, tmp_path, text):
    (path := tmp_path / "tracks.txt").write_text(text)
    with pytest.raises(lampi.InputError, match="is not an earlier export of tracks"):
        trace.export(path)
    assert path.read_text() == text
    trace.export(path, overwrite=True)
    trace.export(path, frame=3)
    assert path.read_text().startswith("4,")


def test_tracks_never_replace_the_files_that_were_traced(blank, tmp_path):
    (folder := tmp_path / "street").mkdir()
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\nimWidth=600\nimHeight=400\n")
    for path in (folder / "det/eye.txt", tmp_path / "eye.txt"):
        blank.export(tmp_path / "first.txt")
        path.parent.mkdir(exist_ok=True)
        shutil.copy(tmp_path / "first.txt", path)
        source = folder if path.parent.name == "det" else path
        lampi.scenario("tracking").run(source, trace=tmp_path / "t.db", overwrite=True).finish()
        with lampi.open_trace(tmp_path / "t.db") as again, pytest.raises(lampi.InputError, match="an input"):
            again.export(path, overwrite=True)
    with pytest.raises(lampi.InputError, match="is not an earlier"):
        blank.export(folder / "det/eye.txt")


def test_a_table_has_a_row_for_each_object_in_each_frame(tmp_path):
    nobody = lampi.Frame.blank(600, 400, time=-0.1, detections={"eye": lampi.Boxes([])})
    yard.scenario().run(
        [nobody, *yard.frames()], trace=tmp_path / "t.db", results=tmp_path / "r.csv"
    ).finish()
    of_run = (tmp_path / "r.csv").read_text()
    with lampi.open_trace(tmp_path / "t.db") as trace:
        trace.export(tmp_path / "r.csv")
        assert (tmp_path / "r.csv").read_text() == of_run
        trace.export(tmp_path / "r.csv", features=True)
        empty, *rows = csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text()))
        assert (empty["frame"], empty["object"], empty["x0"]) == ("0", "", "")
        for row, (result, each) in zip(rows, [(r, it) for r in trace for it in r.objects], strict=True):
            assert (row["frame"], row["object"]) == (str(result.frame), str(each.id))
            assert (row["seen"], row["interpretation"]) == (str(each.seen), each.interpretation or "")
            assert float(row["x1"]) == each.box.x1
            assert float(row["P(High=yes)"]) == each.beliefs["High"]["yes"]
            assert float(row["P(Busy=yes)"]) == result.beliefs["Busy"]["yes"]
            assert float(row["features:object.where.y"]) == each.box.y
            assert int(row["features:objects.count"]) == result.values["objects.count"]
        with pytest.raises(lampi.InputError, match="name one with --object"):
            trace.export(tmp_path / "r.csv", most_probable=True)


def test_json_keeps_the_objects_with_the_node_that_was_asked_for(trace, capsys):
    [record] = printed(capsys, trace, frame=20, node="Score", features=True, smooth=True)
    assert len(record["objects"]) == 2
    for each in record["objects"]:
        own = next(it for it in trace.object(each["id"]).smoothed() if it.frame == 20)
        assert each["beliefs"] == {"Score": trace.layout.belief(own.propagation.beliefs, "Score")}
        assert each["features"] == {
            name: own.values[name] for name in ("object.scores.eye", "object.where.y")
        }


def test_the_states_of_an_objects_node_are_followed_for_each_object(trace):
    together = list(trace.episodes("High"))
    assert {it.what for it in together} == {"yes", "no"}
    for life in trace.lives():
        listed = [it for it in trace.object(life.object) if it.objects]
        own = [it for it in together if it.object == life.object]
        assert [it.what for it in own for _ in range(it.frames)] == [
            max(it.beliefs["High"], key=it.beliefs["High"].get) for it in listed
        ]
        assert own[0].peak_belief == max(it.beliefs["High"][own[0].what] for it in listed[: own[0].frames])


@pytest.mark.parametrize("options", [{}, {"node": "High"}, {"node": "Busy"}, {"smooth": True}])
def test_a_range_lists_whole_the_events_that_reach_into_it(trace, capsys, options):
    whole = printed(capsys, trace, events=True, **options)
    for start in range(0, 40, 3):
        expected = [it for it in whole if it["end_frame"] >= start and it["start_frame"] < start + 2]
        assert printed(capsys, trace, events=True, start=start, end=start + 2, **options) == expected


def test_a_plot_has_a_row_for_each_object(trace, tmp_path):
    trace.export(tmp_path / "p.svg", plot=True)
    text = (tmp_path / "p.svg").read_text()
    assert all(f"<!-- {words} -->" in text for words in ("P(Present=yes)", "objects", "Busy", "busy"))
