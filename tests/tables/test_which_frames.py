"""Labels, evidence and options say which frames in the same ways."""

import datetime
import io
from fractions import Fraction

import av
import cv2
import numpy as np
import openpyxl
import pandas
import polars
import pytest

import lampi
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading
from lampi.tables.time_column import read_times
from lampi.tables.times import in_seconds, read_time


@lampi.extractor
def level(frame: lampi.Frame) -> float:
    return float(frame.grey.mean())


NETWORK = lampi.Network(
    [
        lampi.Node("Door", ["open", "shut"]),
        lampi.Node("Level", parents="Door", feature="level", bins=[0, 100, 255]),
        lampi.Node("Volts", parents="Door", bins=[0, 1, 2]),
    ]
)
SCENARIO = lampi.Scenario(NETWORK, [level])
NTSC = 30000 / 1001


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A hundred frames at 29.97 per second."""
    path = tmp_path_factory.mktemp("patient1", numbered=False) / "clip.mp4"
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", rate=Fraction(30000, 1001), width=16, height=16)
        for _ in range(100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        container.mux(stream.encode())
    return path


def folder(path):
    path.mkdir(parents=True)
    for number in (1, 2, 3):
        cv2.imwrite(str(path / f"{number}.jpg"), np.zeros((16, 16, 3), np.uint8))
    return path


def as_labels(source, table, **options):
    frames = lampi.observe(SCENARIO, source, table, **options)
    return [each.frame for each in frames if each.labels.get("Door")], "\n".join(frames.notes)


def as_evidence(source, table, **options):
    run = SCENARIO.run(source, evidence=table, **options)
    return [result.frame for result in run if "Door" in result.outside], str(run.summary)


@pytest.fixture(params=[as_labels, as_evidence])
def joined(request, tmp_path):
    def join(source, table, **options):
        if isinstance(table, str):
            (tmp_path / "table.csv").write_text(table)
            table = tmp_path / "table.csv"
        return request.param(source, table, **options)

    return join


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Start frame,End Frame", "2,11"),
        ("firstFrame,LAST_FRAME", "2,11"),
        ("start (frames),end", "2,11"),
        ("frame_start,duration", "2,10"),
        ("frame_index", "2-11"),
        ("Frame no. (from 1)", "3-12"),
        ("Start (s),End (s)", "0.067,0.4"),
        ("start_ms,stop [ms]", "67,400"),
        ("Onset,Duration", "0.067,0.333"),
        ("start,end", "00:00:00:02,00:00:00:12"),
        ("TC in,TC out", "00:00:00;02,00:00:00;12"),
        ("Start time,End time", '"00:00:00,067",00:00:00.4'),
        (
            "start (from 2024-05-31 10:00Z),end (from 1717149600)",
            "2024-05-31T12:00:00.067+02:00,1717149600400",
        ),
    ],
)
def test_headers_and_times_as_people_write_them(joined, clip, header, row):
    frames, notes = joined(clip, f"Seen on Monday\nVideo name,{header},door\nclip.mp4,{row},open\n")
    assert frames == list(range(2, 12))
    assert "not used" not in notes


@pytest.mark.parametrize("header", ["timestamp", "Time (s)", "time_in_seconds", "t"])
def test_a_cut_rounded_to_the_millisecond_is_its_frame(joined, clip, header):
    assert joined(clip, f"{header},Door\n0.067,open\n0.100,\n")[0] == [2]


@pytest.mark.parametrize(
    ("start", "first"),
    [("00:00:00:12", 12), ("0.067s", 2), ("00:00:02.0", 60), ("00:00:01,502", 45), ("67ms", 2)],
)
def test_options_take_the_same_times(clip, start, first):
    assert next(iter(open_source(clip, Reading(start=start)))).index == first
    assert len(list(open_source(clip, Reading(end=start)))) == first


@pytest.mark.parametrize("start", ["1.5", "-1s", "2024-05-31 10:00", "1717149600", "00:00:00:30", "1:75"])
def test_an_unclear_start_is_refused(clip, start):
    with pytest.raises(lampi.InputError, match=start):
        open_source(clip, Reading(start=start))


def test_timecodes_agree_with_counting_every_frame():
    clock = [(minute, second, frame) for minute in range(12) for second in range(60) for frame in range(30)]
    dropping = [(m, s, f) for m, s, f in clock if s or f > 1 or m % 10 == 0]
    for mark, codes in ((":", clock), (";", dropping)):
        found = [
            in_seconds(read_time(f"00:{m:02}:{s:02}{mark}{f:02}"), NTSC) * NTSC for m, s, f in codes[::7]
        ]
        assert np.allclose(found, range(0, len(codes), 7), rtol=0)
    assert read_time("00:01:23,500") == 83.5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("video,Bild,Door\nclip.mp4,5,open\n", "column 'Bild' is not understood"),
        ("start,Ende,Door\n1,2,open\n", "column 'Ende' is not understood"),
        ("start (samples),end (samples),Door\n1,2,open\n", "unit of column 'start .samples"),
        ("start_frame,end_time,Door\n1,2,open\n", "both hold frames or times"),
        ("frame_id,frame_no,Door\n1,2,open\n", "say the same"),
        ("video,frame,Door\nclip.mp4,1,open\nclip.mp4,,open\n", "row 2 .* names no frame or time"),
        ("video,frame,Door\nother.mp4,1,open\n,2,open\n", "row 2 .* names no file"),
        ("video,frame,Door\nother.mp4,1,open\n", "no row of .* names a frame"),
        ("video,frame,Door\npatient2/clip.mp4,1,open\n", "no row of .* names a frame"),
        ("frame,Door\n500,open\n", "no row of .* names a frame"),
        ("start_frame,end_frame,Door\n1,50,open\n51,100,shut\n", "frames count from 0"),
        ("time,Door\n2024-05-31 10:00:00,open\n", "when the recording began"),
        ("time,Door\n1717149600.5,open\n", "when the recording began"),
        ("time,Door\n01/02/2024,open\n", "expected a time"),
    ],
)
def test_what_is_unclear_is_refused(joined, clip, table, message):
    with pytest.raises(lampi.InputError, match=message):
        joined(clip, table)


def test_a_whole_video_is_named_by_itself(joined, clip):
    for table in ("video,Door,by\npatient1/clip,open,Ann\n", "video,Door,age,start,end\nclip,open,61,,\n"):
        assert joined(clip, table)[0] == list(range(100))


def test_folders_must_agree(joined, tmp_path):
    test, train = folder(tmp_path / "test" / "images"), folder(tmp_path / "train" / "images")
    for ours, theirs in [
        ("test/images/2.jpg", "train/images/1.jpg"),
        (test / "2.jpg", train / "1.jpg"),
        (r"D:\old\test\images\2.jpg", r"D:\old\train\images\1.jpg"),
    ]:
        assert joined(test, f"file,Door\n{theirs},open\n{ours},open\n")[0] == [1]
    for theirs in ("train/1.jpg", "train/images/1.jpg", train / "1.jpg"):
        with pytest.raises(lampi.InputError, match="no row"):
            joined(test, f"file,Door\n{theirs},open\n")
    assert joined(test, "folder,image,Door\ntrain/images,1,open\ntest/images,2,open\n")[0] == [1]
    assert joined(folder(tmp_path / "2"), "file,Door\n2,open\n")[0] == [1]


def test_the_name_of_a_picture_decides_alone(joined, tmp_path):
    frames, notes = joined(folder(tmp_path / "a"), "file,timestamp,Door\n2.jpg,31.05.2024,open\n")
    assert frames == [1]
    assert "not used: 'timestamp'" in notes


def test_unused_rows_and_columns_are_reported(joined, clip):
    frames, notes = joined(clip, "video,frame,Door,Level,Weather\nclip,1,open,,wet\nother,2,shut,,dry\n")
    assert frames == [1]
    assert "row 2 (video 'other', frame '2')" in notes
    assert "not used: 'Weather'" in notes
    assert "column 'Level'" in notes and "present but empty" in notes


def test_a_column_that_a_label_function_reads_is_used(clip):
    scenario = lampi.Scenario(NETWORK, [level], labels={"Door": lambda row, _: "open" * bool(row["gap"])})
    frames = lampi.observe(scenario, clip, [{"video": "clip", "Gap": 3, "by": "Ann"}])
    assert frames.notes == ("these columns of the labels were not used: 'by'",)


def test_a_patient_beside_a_whole_video_is_no_frame_number(clip):
    assert as_labels(clip, [{"video": "clip", "Patient ID": 17, "Door": "open"}]) == (list(range(100)), "")


def test_an_empty_label_column_says_so(clip):
    with pytest.raises(lampi.InputError, match=r"column 'Door' .* is present but empty"):
        lampi.observe(SCENARIO, clip, [{"frame": 1, "Door": ""}])


def test_a_unit_after_a_name_is_understood(clip):
    table = pandas.read_csv(io.StringIO("time (ms),Volts (V)\n0,0.5\n67,1.5\n"))
    assert [r.findings["Volts"] for r in SCENARIO.run(clip, evidence=table, end=3)] == [0, 0, 1]


def test_data_frames_are_joined(joined, clip):
    start, end = [datetime.timedelta(seconds=0.067), None], [datetime.timedelta(seconds=0.4), None]
    table = {
        "start": [*start, None],
        "end": [*end, None],
        "frame": [None, 20, 21],
        "Door": ["open"] * 2 + [None],
    }
    for form in (pandas.DataFrame(table), pandas.DataFrame(table).convert_dtypes(), polars.DataFrame(table)):
        assert joined(clip, form)[0] == [*range(2, 12), 20]


def test_a_workbook_is_read_as_its_csv_twin(joined, clip, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Doors")
    for row in (["Ward 3"], [], ["Start", "End", "Door"], [0.067, datetime.time(0, 0, 0, 400_000), "open"]):
        sheet.append(row)
    sheet.append([datetime.time(0, 2), datetime.time(0, 3), "shut"])  # what Excel makes of 0:02 and 0:03
    sheet["A5"].number_format = sheet["B5"].number_format = "h:mm"
    book.save(tmp_path / "a.xlsx")
    twin = "Start,End,Door\n0.067,0:00:00.4,open\n0:02,0:03,shut\n"
    assert joined(clip, tmp_path / "a.xlsx")[0] == joined(clip, twin)[0] == [*range(2, 12), *range(60, 90)]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(lampi.InputError, match="tables on the sheets"):
        joined(clip, tmp_path / "a.xlsx")


@pytest.mark.parametrize("count", [4, 40_000])
def test_the_times_of_cases_in_every_form(tmp_path, count):
    seconds = np.arange(count) / 25
    spans = pandas.Series(pandas.to_timedelta(np.arange(count) * 40, "ms"))
    dates = spans + pandas.Timestamp("2024-03-31 00:59:59.96")
    zoned = dates.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")  # the clocks go forward
    epoch = 1717149600_000 + np.arange(count) * 40
    clock = (spans + pandas.Timestamp(0)).dt.strftime("%H:%M:%S,%f")
    forms = [seconds, spans, dates, zoned, epoch, epoch / 1000, epoch * 10**6, clock]
    for table in [*({"time": form} for form in forms), {"Time (ms)": np.arange(count) * 40}]:
        frame = pandas.DataFrame(table)
        frame.to_csv(tmp_path / "a.csv", index=False)
        saved = [] if table.get("time") is spans else [tmp_path / "a.csv"]
        for given in (frame, polars.from_pandas(frame), *saved):
            assert np.allclose(read_times(given), seconds, rtol=0, atol=1e-9)
