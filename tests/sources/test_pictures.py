import os
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from footage import looks_like, number_in, picture, read
from PIL import Image, ImageOps, TiffImagePlugin

import lampi
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading


def pillow(number=0):
    return Image.fromarray(picture(number)[..., ::-1])


def only_frame(path, **options):
    (frame,), _ = read(path, **options)
    return frame


@pytest.mark.parametrize(
    ("name", "mode"),
    [(f"a.{suffix}", "RGB") for suffix in ("jpg", "png", "tif", "bmp", "webp")]
    + [("a.png", "P"), ("a.bmp", "P"), ("a.png", "RGBA"), ("a.jpg", "CMYK"), ("a.tif", "CMYK")],
)
def test_every_format_and_mode_reads_as_colour(tmp_path, name, mode):
    pillow(5).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    frame = only_frame(tmp_path / name)
    assert looks_like(frame, picture(5))
    assert frame.visible is None


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "L"), ("a.png", "L"), ("a.png", "LA"), ("a.png", "1")])
def test_grey_reads_as_colour(tmp_path, name, mode):
    stored = pillow(5).convert(mode)
    stored.save(tmp_path / name, quality=95)
    assert looks_like(only_frame(tmp_path / name), np.asarray(stored.convert("RGB")))


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "RGBA"), ("a.png", "P"), ("a.png", "LA"), ("a.webp", "RGBA"), ("a.tif", "RGBA")],
)
def test_transparent_pixels_are_outside_the_view(tmp_path, name, mode):
    pixels = np.array(pillow().convert("RGBA"))
    pixels[:, :10, 3] = 0
    Image.fromarray(pixels).convert(mode).save(tmp_path / name)
    assert np.array_equal(only_frame(tmp_path / name).visible, pixels[..., 3] > 0)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_orientation_is_applied(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    pillow(5).save(tmp_path / name, exif=exif, quality=95)
    marked = pillow(5)
    marked.getexif()[274] = orientation
    assert looks_like(only_frame(tmp_path / name), np.asarray(ImageOps.exif_transpose(marked))[..., ::-1])


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_pictures_read_as_their_eight_bit_twins_and_dark_stays_dark(tmp_path, suffix, channels, bits):
    bright = picture(5)[..., 2:] if channels == 1 else picture(5)
    twins = [bright // 20, bright, bright // 20]
    for at, twin in enumerate(twins):
        deep = np.round(twin * ((2**bits - 1) / 255)).astype(np.uint16)
        alpha = [np.full_like(deep[..., :1], 65535)] * (channels == 4)
        cv2.imwrite(str(tmp_path / f"{at}.{suffix}"), np.dstack([deep, *alpha]))
    for frame, twin in zip(read(tmp_path)[0], twins, strict=True):
        assert (frame.image == twin).all()
    assert (only_frame(tmp_path, start=2).image == twins[2]).all()


def test_a_lone_dark_sixteen_bit_picture_stays_dark(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), (picture() // 20).astype(np.uint16) * 257)
    assert (only_frame(tmp_path / "a.png").image == picture() // 20).all()


def test_bit_depth_overrides(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.full((8, 8), 1023, np.uint16))
    assert only_frame(tmp_path / "a.png").image.max() == 255
    assert only_frame(tmp_path / "a.png", bit_depth=12).image.max() == 64


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    folder = tmp_path / "séquence 1"
    (folder / "3.png").mkdir(parents=True)
    for number, name in enumerate(["1.png", "2.JPG", "10.png", "é11.jpeg"]):
        pillow(number).save(folder / name)
    for stray in (".DS_Store", "._1.png", "Thumbs.db", "labels.csv"):
        (folder / stray).write_bytes(b"\0\5\26\7")
    frames, skipped = read(folder, fps=10)
    assert not skipped
    assert [(number_in(frame), frame.time) for frame in frames] == [(0, 0), (1, 0.1), (2, 0.2), (3, 0.3)]
    assert frames[1].source == "2.JPG"
    assert open_source(folder, Reading(start="0.1s", stride=2, fps=10)).length == 1


def test_a_tiff_stack_is_a_sequence(tmp_path):
    pillow(0).save(tmp_path / "stack.tif", save_all=True, append_images=[pillow(1), pillow(2)])
    assert list(map(number_in, read(tmp_path / "stack.tif")[0])) == [0, 1, 2]


@pytest.mark.parametrize("thumbnail", [0, 1, 2])
def test_a_tiffs_thumbnail_is_no_frame(tmp_path, thumbnail):
    pages = [(pillow(1), 0), (pillow(2), 0)]
    pages.insert(thumbnail, (pillow(9).resize((24, 16)), 1))
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for page, kind in pages:
            page.save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert [(frame.index, number_in(frame)) for frame in read(tmp_path / "a.tif")[0]] == [(0, 1), (1, 2)]
    assert number_in(only_frame(tmp_path)) == 1


@pytest.mark.parametrize(
    ("kind", "compression"), [("u1", "raw"), ("<u2", "raw"), ("<u2", "tiff_lzw"), (">u2", "raw")]
)
def test_a_tiff_with_white_as_zero_is_not_inverted(tmp_path, kind, compression):
    grey, path = picture(5)[..., 2:], tmp_path / "a.tif"
    stored = ((255 - grey[..., 0].astype(int)) * (np.iinfo(kind).max // 255)).astype(kind)
    Image.fromarray(stored).save(path, compression=compression)
    entry = ">HHIH" if kind == ">u2" else "<HHIH"
    black_is_zero, white_is_zero = (struct.pack(entry, 262, 3, 1, value) for value in (1, 0))
    path.write_bytes(path.read_bytes().replace(black_is_zero, white_is_zero))
    assert (only_frame(path).image == grey).all()


@pytest.mark.parametrize(("bits", "stated"), [(10, 1023), (12, 4095), (10, 65535), (16, 65535)])
@pytest.mark.parametrize("magic", ["P2", "P3", "P5", "P6"])
def test_deep_ppm_and_pgm_read_as_their_eight_bit_twins(tmp_path, magic, bits, stated):
    twin = picture(5) if magic in ("P3", "P6") else picture(5)[..., 2:]
    deep = np.round(twin[..., ::-1] * ((2**bits - 1) / 255)).astype(">u2")
    body = deep.tobytes() if magic > "P4" else " ".join(map(str, deep.ravel())).encode() + b"\n"
    (tmp_path / "a.ppm").write_bytes(f"{magic}\n# 1 comment\n96 64\n{stated}\n".encode() + body)
    assert (only_frame(tmp_path / "a.ppm").image == twin).all()


def test_a_bmp_whose_fourth_byte_is_zero_is_opaque(tmp_path):
    cv2.imwrite(str(tmp_path / "a.bmp"), np.dstack([picture(), np.zeros((64, 96), np.uint8)]))
    assert (only_frame(tmp_path / "a.bmp").image == picture()).all()


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"<html>404</html>",
    "truncated": lambda data: data[: len(data) * 3 // 4],
    "tail of zeros": lambda data: data[: len(data) * 3 // 4].ljust(len(data), b"\0"),
    "hole": lambda data: data[: len(data) // 2] + bytes(len(data) // 4) + data[len(data) * 3 // 4 :],
}


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [(suffix, damage) for suffix in ("jpg", "png") for damage in DAMAGE]
    + [(suffix, "truncated") for suffix in ("tif", "bmp", "webp")],
)
def test_a_damaged_picture_is_skipped_in_its_place(tmp_path, suffix, damage):
    noisy = Image.fromarray(np.random.default_rng(0).integers(100, 256, (64, 96, 3), np.uint8))
    for number in range(3):
        noisy.save(tmp_path / f"{number}.{suffix}")
    bad = tmp_path / f"1.{suffix}"
    bad.write_bytes(DAMAGE[damage](bad.read_bytes()))
    frames, (skipped,) = read(tmp_path)
    assert [frame.index for frame in frames] == [0, 2]
    assert (skipped.index, skipped.source) == (1, bad.name)
    with pytest.raises(lampi.InputError, match=bad.name):
        read(bad)


def test_an_empty_folder_and_a_missing_file_are_refused(tmp_path):
    with pytest.raises(lampi.InputError, match="is empty"):
        open_source(tmp_path)
    with pytest.raises(lampi.InputError, match="no such file"):
        open_source(tmp_path / "clip.mp4")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with RLIMIT_AS")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_vast_picture_is_refused_within_a_memory_cap(tmp_path, side):
    pillow().save(tmp_path / "vast.png")
    data = bytearray((tmp_path / "vast.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "vast.png").write_bytes(data)
    script = """
import resource, sys
import lampi.sources.folders
from lampi.sources.opening import open_source
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100 * 2**20,) * 2)
try:
    list(open_source(sys.argv[1]))
except lampi.TooLarge as error:
    sys.exit(str(error))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "vast.png"], capture_output=True, text=True
    )
    assert done.stderr.startswith("cannot read")
    assert done.stderr.endswith("over the limit of 67,108,864 pixels" + os.linesep)
