import pytest

from lampi.errors import InputError
from lampi.tables.label_writer import Label, LabelWriter


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def span(state="yes", **more):
    return Label("clip.mp4", 10, 12, "Open", state, seconds=(1.0, 1.2), **more)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"", b"file,start_frame,end_frame,Open\nclip.mp4,10,12,yes\n"),
        (b"frame,Open\n", b"frame,Open\n10 to 12,yes\n"),
        (b"frame,open\n3,no", b"frame,open\n3,no\n10 to 12,yes\n"),
        (b"frame,Open\r3,no\r", b"frame,Open\r3,no\r\n10 to 12,yes\n"),
        (
            b"\xef\xbb\xbfOpen;note;Frame (from 1)\r\nno;a, b;3\r\n",
            b"\xef\xbb\xbfOpen;note;Frame (from 1)\r\nno;a, b;3\r\nyes;;11 to 13\r\n",
        ),
        (
            b"My labels\nvideo\tstart frame\tlength (frames)\nb.mp4\t1\t2\n",
            b"My labels\nvideo\tstart frame\tlength (frames)\tOpen\nb.mp4\t1\t2\nclip.mp4\t10\t3\tyes\n",
        ),
        (b"start,end,Open\n0,0.5,no\n", b"start,end,Open,frame\n0,0.5,no\n,,yes,10 to 12\n"),
    ],
)
def test_a_file_is_carried_on_in_its_own_layout(tmp_path, before, after):
    (path := tmp_path / "labels.csv").write_bytes(before)
    LabelWriter(path).append(span())
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.xlsx", b"PK", "ends in .csv"),
        ("labels.csv", "frame,Open\n1,no\n".encode("utf-16"), "UTF-8"),
        ("labels.csv", b"a,b\n1,2\n", "which frames"),
        ("labels.csv", b"frame,Open\n1,no\nExported on Monday\n", "remarks"),
        ("labels.csv", b"file,Open\nclip.mp4,no\n", "all the frames"),
        ("labels.csv", b"frame,Open\n12-20,no\n", "row 1 .* already gives Open 'no'"),
        ("labels.csv", b"start,end,Open\n1.1,3,no\n", "already gives Open 'no'"),
    ],
)
def test_a_file_that_cannot_be_carried_on_is_refused_and_untouched(tmp_path, name, content, cause):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        LabelWriter(path).append(span())
    assert path.read_bytes() == content


def test_objects_have_their_own_columns_and_may_differ_in_one_frame(tmp_path):
    writer = LabelWriter(path := tmp_path / "labels.csv")
    writer.append(span(object=3, box=(0.1, 0.2, 0.3, 0.4), box_frame=11))
    writer.append(span("no", object=4))
    assert path.read_text().splitlines() == [
        "file,start_frame,end_frame,Open,object,object_frame,object_box",
        "clip.mp4,10,12,yes,3,11,0.1000 0.2000 0.3000 0.4000",
        "clip.mp4,10,12,no,4,,",
    ]


def test_undo_takes_out_only_its_own_rows(tmp_path):
    (path := tmp_path / "labels.csv").write_text("frame,Open\n1,no\n")
    writer = LabelWriter(path)
    writer.append(span())
    LabelWriter(path).append(Label("clip.mp4", 20, 20, "Open", "=no"))
    writer.undo()
    assert path.read_text() == "frame,Open\n1,no\n20,'=no\n"
    with pytest.raises(InputError, match="no answer to undo"):
        writer.undo()


def test_a_picture_is_named_by_its_path(tmp_path):
    (tmp_path / "stills").mkdir()
    (path := tmp_path / "labels.csv").write_text("file,Open\na.png,no\n")
    LabelWriter(path).append(Label("stills", 1, 1, "Open", "yes", picture="b.png"))
    assert path.read_text() == "file,Open\na.png,no\nstills/b.png,yes\n"
