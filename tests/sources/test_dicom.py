import io
import sys

import numpy as np
import pydicom
import pytest
from footage import looks_like, number_in, picture, read, write_scenario, write_video
from PIL import Image
from pydicom import encaps, uid

import lampi
from lampi.sources.folders import sources_in

RGB = np.stack([picture(number)[..., ::-1] for number in range(8)])
GREY = RGB[..., 0]
YBR = np.stack([Image.fromarray(image).convert("YCbCr") for image in RGB])
RAW = uid.ExplicitVRLittleEndian


def write_dicom(path, pixels=RGB, kind="RGB", syntax=RAW, data=None, preamble=True, **tags):
    """`data` is the pixel data, where that is not just the bytes of `pixels`."""
    file, bits = pydicom.Dataset(), 8 * pixels.itemsize
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = RAW if syntax == uid.RLELossless else syntax
    file.SOPClassUID, file.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "1.2.3"
    file.PatientName, file.PatientID, file.PhotometricInterpretation = "Secret^Name", "Secret7", kind
    file.NumberOfFrames, file.Rows, file.Columns = pixels.shape[:3]
    file.SamplesPerPixel, file.PlanarConfiguration = 3 if pixels.ndim == 4 else 1, 0
    file.BitsAllocated, file.BitsStored, file.PixelRepresentation = bits, bits, int(pixels.dtype.kind == "i")
    file.PixelData = data or pixels.tobytes()
    file.update(tags)
    if syntax == uid.RLELossless:
        file.compress(syntax)
    file.save_as(path, enforce_file_format=True)
    path.write_bytes(path.read_bytes()[0 if preamble else 132 :])
    return path


def encoded(name, **options):
    buffers = [io.BytesIO() for _ in RGB]
    for image, buffer in zip(RGB, buffers, strict=True):
        Image.fromarray(image).save(buffer, name, **options)
    return [buffer.getvalue() for buffer in buffers]


def jpeg(frames=None, **options):
    data = encaps.encapsulate(frames or encoded("JPEG", quality=95), **options)
    return {"kind": "YBR_FULL_422", "syntax": uid.JPEGBaseline8Bit, "data": data}


COLOUR = {
    "raw": {},
    "implicit": {"syntax": uid.ImplicitVRLittleEndian},
    "deflated": {"syntax": uid.DeflatedExplicitVRLittleEndian},
    "planar": {"data": RGB.transpose(0, 3, 1, 2).tobytes(), "PlanarConfiguration": 1},
    "ybr": {"pixels": YBR, "kind": "YBR_FULL"},
    "rle": {"syntax": uid.RLELossless},
    "jpeg": jpeg(),
    "jpeg with no offsets": jpeg(has_bot=False),
    "jpeg in fragments": jpeg(fragments_per_frame=3, has_bot=False),
    "jpeg with no preamble": jpeg() | {"preamble": False},
    "jpeg 2000": {
        "syntax": uid.JPEG2000Lossless,
        "data": encaps.encapsulate(encoded("JPEG2000", no_jp2=True)),
    },
}


@pytest.mark.parametrize("coding", COLOUR)
def test_every_frame_is_read_even_with_no_suffix(tmp_path, coding):
    frames, skipped = read(write_dicom(tmp_path / "IM0001", FrameTime=50, **COLOUR[coding]))
    assert not skipped
    assert [frame.time for frame in frames] == pytest.approx(np.arange(8) / 20)
    assert all(looks_like(frame, picture(number)) for number, frame in enumerate(frames))


@pytest.mark.parametrize(
    ("tags", "options", "times"),
    [
        ({"FrameTimeVector": [0, 10, 50, 20], "CineRate": 30}, {}, [0, 0.01, 0.06, 0.08]),
        ({"FrameTimeVector": [0, 10, 50, 20]}, {"start": "0.05s"}, [0.06, 0.08]),
        ({"CineRate": 10, "FrameTime": None}, {}, [0, 0.1, 0.2, 0.3]),
        ({"FrameTime": 100}, {"fps": 2}, [0, 0.5, 1, 1.5]),
        ({}, {}, [0, 0.04, 0.08, 0.12]),
    ],
)
def test_frames_have_their_own_times(tmp_path, tags, options, times):
    frames, _ = read(write_dicom(tmp_path / "a.dcm", RGB[:4], **tags), **options)
    assert [frame.time for frame in frames] == pytest.approx(times)


@pytest.mark.parametrize("fragments", [1, 3])
@pytest.mark.parametrize(
    ("name", "codec", "syntax"),
    [
        ("a.mp4", "libx264", uid.MPEG4HP41),
        ("a.h264", "libx264", uid.MPEG4HP41),
        ("a.ts", "mpeg2video", uid.MPEG2MPML),
    ],
)
def test_a_video_inside(tmp_path, name, codec, syntax, fragments):
    data = encaps.encapsulate([write_video(tmp_path / name, 8, codec).read_bytes()], fragments, has_bot=False)
    frames, skipped = read(
        write_dicom(tmp_path / "a.dcm", RGB, "YBR_PARTIAL_420", syntax, data, FrameTime=50)
    )
    assert not skipped and list(map(number_in, frames)) == list(range(8))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(8) / 20)


def deep(grey, bits):
    return np.round(grey * ((2**bits - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize(
    ("pixels", "kind", "tags"),
    [
        (GREY, "MONOCHROME2", {}),
        (255 - GREY, "MONOCHROME1", {}),
        (deep(255 - GREY, 12), "MONOCHROME1", {"BitsStored": 12}),
        (deep(GREY, 10) | 0x8000, "MONOCHROME2", {"BitsStored": 10}),
        (deep(GREY, 10), "MONOCHROME2", {}),
        (
            GREY.astype(np.int16) - 100,
            "MONOCHROME2",
            {"RescaleIntercept": 100, "WindowCenter": 128, "WindowWidth": 256},
        ),
    ],
)
def test_grey_reads_as_its_eight_bit_twin(tmp_path, pixels, kind, tags):
    frames, _ = read(write_dicom(tmp_path / "a.dcm", pixels, kind, **tags))
    assert np.array_equal([frame.grey for frame in frames], GREY)


def test_a_dark_file_stays_dark(tmp_path):
    frames, _ = read(write_dicom(tmp_path / "a.dcm", deep(GREY // 20, 12), "MONOCHROME2", BitsStored=12))
    assert (frames[0].grey == GREY[0] // 20).all()


def test_a_palette_gives_the_colours(tmp_path):
    colours, indices = np.unique(RGB.reshape(-1, 3), axis=0, return_inverse=True)
    tags = {}
    for name, channel in zip(("Red", "Green", "Blue"), colours.T, strict=True):
        tags[f"{name}PaletteColorLookupTableDescriptor"] = [len(colours), 0, 16]
        tags[f"{name}PaletteColorLookupTableData"] = deep(channel, 16).tobytes()
    path = write_dicom(
        tmp_path / "a.dcm", indices.reshape(GREY.shape).astype(np.uint8), "PALETTE COLOR", **tags
    )
    assert (read(path)[0][5].image == picture(5)).all()


@pytest.mark.parametrize("tags", [{"PixelAspectRatio": [1, 2]}, {"PixelSpacing": [0.1, 0.2]}])
def test_wide_pixels_are_made_square(tmp_path, tags):
    assert looks_like(read(write_dicom(tmp_path / "a.dcm", RGB[:, :, ::2], **tags))[0][5], picture(5))


@pytest.mark.parametrize("coding", ["raw", "rle", "jpeg", "jpeg with no offsets"])
def test_the_frames_missing_from_a_cut_file_are_reported(tmp_path, coding):
    path = write_dicom(tmp_path / "a.dcm", **COLOUR[coding])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames, skipped = read(path)
    assert list(map(number_in, frames)) == list(range(len(frames))) and len(frames) >= 4
    assert [each.index for each in skipped] == list(range(len(frames), 8)) != []


def test_a_damaged_jpeg_frame_is_skipped(tmp_path):
    frames = encoded("JPEG", quality=95)
    frames[2] = frames[2][:-200] + b"\xff\xd9"
    assert [each.index for each in read(write_dicom(tmp_path / "a.dcm", **jpeg(frames)))[1]] == [2]


def test_a_folder_holds_clips_or_one_series(tmp_path):
    for folder in ("clips", "series"):
        (tmp_path / folder).mkdir()
    clips = [write_dicom(tmp_path / "clips" / name) for name in ("1.2.840.5", "b.dcm")]
    for number, name in enumerate("cab"):
        write_dicom(tmp_path / "series" / name, RGB[number : number + 1], InstanceNumber=number + 1)
    index = pydicom.dcmread(clips[0], specific_tags=["SOPClassUID"])
    index.save_as(tmp_path / "DICOMDIR")
    assert sources_in([tmp_path]) == [*clips, tmp_path / "series"]
    assert list(map(number_in, read(tmp_path / "series")[0])) == [0, 1, 2]


def test_without_pydicom_the_refusal_says_so(tmp_path, monkeypatch):
    path = write_dicom(tmp_path / "IM1", **jpeg())
    monkeypatch.setitem(sys.modules, "pydicom", None)
    for source in (path, tmp_path):
        with pytest.raises(lampi.InputError, match="need pydicom"):
            read(source)


def test_no_patient_tag_reaches_any_output(tmp_path, lampi_command):
    (out := tmp_path / "out").mkdir()
    arguments = (
        "--source",
        write_dicom(tmp_path / "a.dcm"),
        "--trace",
        out / "t.db",
        "--results",
        out / "r.jsonl",
    )
    status, *printed = lampi_command("run", write_scenario(tmp_path), *arguments)
    assert status == 0 and "8 frames" in printed[1]
    with lampi.open_trace(out / "t.db") as trace:
        assert "Secret" not in repr([printed, trace.header, [path.read_bytes() for path in out.iterdir()]])
