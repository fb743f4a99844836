from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import looks_like, number_in, picture, read, write_video

import lampi
from lampi.sources.opening import open_source

B_FRAMES = {"bf": "2", "x264-params": "b-adapt=0:scenecut=0"}
KINDS = {
    "h264.mp4": {"encoder": B_FRAMES},
    "open-gop.mp4": {"encoder": {"bf": "3", "x264-params": "b-adapt=0:scenecut=0:open-gop=1"}},
    "intra-refresh.mp4": {"encoder": {"x264-params": "intra-refresh=1:keyint=5"}},
    "h265.mp4": {"codec": "libx265"},
    "ten-bit.mp4": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "h264.mov": {},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "h264.mkv": {"encoder": B_FRAMES},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "mpeg4.avi": {"codec": "mpeg4", "encoder": {"bf": "2"}},
    "h264.avi": {"encoder": B_FRAMES},
    "h264.ts": {"encoder": B_FRAMES},
    "mpeg2.mpg": {"codec": "mpeg2video", "encoder": {"bf": "2"}},
    "bare.h264": {"encoder": B_FRAMES},
    "interlaced.mp4": {"encoder": {"flags": "+ildct+ilme", "x264-params": "tff=1"}},
    "vidéo: 1.MP4": {},
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / request.param, 50, **KINDS[request.param])


def test_frames_come_in_order_with_their_times_and_colours(video):
    frames, skipped = read(video)
    assert not skipped
    assert [number_in(frame) for frame in frames] == [frame.index for frame in frames] == list(range(50))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / 25)
    assert looks_like(frames[7], picture(7), 5)
    assert frames[0].source == video.name


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start": 29, "end": 41, "stride": 4}, [29, 33, 37]),
        ({"start": "1.2s", "end": "0:01.32"}, [30, 31, 32]),
        ({"start": 3, "stride": 5, "first": 39}, [43, 48]),
        ({"first": 50}, []),
    ],
)
def test_a_part_of_a_video_has_the_frames_of_the_whole(video, options, expected):
    whole, _ = read(video)
    part, skipped = read(video, **options)
    assert not skipped
    assert [frame.index for frame in part] == expected
    for frame in part:
        assert frame.time == whole[frame.index].time
        assert np.array_equal(frame.image, whole[frame.index].image)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_variable_frame_rate_gives_true_timestamps(tmp_path, name):
    times = [0, 40, 50, 300, 310, 1000, 1040, 2500]
    frames, skipped = read(write_video(tmp_path / name, len(times), times=times))
    assert not skipped
    assert [frame.time for frame in frames] == pytest.approx(np.array(times) / 1000)


def test_time_goes_on_when_the_clock_of_a_stream_restarts(tmp_path):
    path = write_video(tmp_path / "clip.ts", 20, encoder=B_FRAMES)
    path.write_bytes(path.read_bytes() * 2)
    frames, _ = read(path)
    assert list(map(number_in, frames)) == [*range(20)] * 2
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25)


def test_fps_overrides_the_timestamps(tmp_path):
    frames, _ = read(write_video(tmp_path / "clip.mp4", 3), fps=10)
    assert [frame.time for frame in frames] == [0, 0.1, 0.2]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_rotation_metadata_is_applied(tmp_path, turn, mirror):
    stored = np.ascontiguousarray(np.rot90(picture(5)[:, :: -1 if mirror else 1], -turn // 90))
    frames, _ = read(write_video(tmp_path / "clip.mov", images=[stored] * 2, turn=turn, mirror=mirror))
    assert all(looks_like(frame, picture(5)) for frame in frames)


def test_interlaced_fields_are_not_combed_together(tmp_path):
    combed = picture(0)
    combed[1::2] = picture(255)[1::2]
    (frame,), _ = read(write_video(tmp_path / "clip.mp4", images=[combed], **KINDS["interlaced.mp4"]))
    assert looks_like(frame, picture(0), 6)


def test_sixteen_bit_video_with_ten_bits_used(tmp_path):
    images = [np.full((64, 96), level, np.uint16) for level in (41, 1001, 41)]
    frames, _ = read(
        write_video(
            tmp_path / "clip.mkv", images=images, codec="ffv1", pix_fmt="gray16le", encoder={"g": "1"}
        )
    )
    assert [frame.image.mean() for frame in frames] == [10, 250, 10]


@pytest.mark.parametrize("name", ["h264.mp4", "h265.mp4", "h264.mkv", "mjpeg.avi", "h264.avi"])
def test_a_truncated_video_gives_its_whole_frames_and_reports_the_rest(tmp_path, name):
    path = write_video(tmp_path / name, 100, muxer={"movflags": "faststart"}, **KINDS[name])
    with av.open(str(path)) as container:
        packet = list(container.demux())[60]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size // 2])
    frames, skipped = read(path)
    assert 55 <= len(frames) <= 60
    assert all(looks_like(frame, picture(frame.index), 5) for frame in frames[:-1])
    assert frames[-1].image.mean() > 80
    assert "of a stated 4.0" in skipped[-1].reason


@pytest.mark.parametrize("claimed", [5, 500])
def test_a_wrong_frame_count_loses_no_frame(tmp_path, claimed):
    path = write_video(tmp_path / "clip.avi", 30, **KINDS["mjpeg.avi"])
    data = bytearray(path.read_bytes())
    for tag, offset in ((b"avih", 24), (b"strh", 40)):
        at = data.index(tag) + offset
        data[at : at + 4] = claimed.to_bytes(4, "little")
    path.write_bytes(data)
    assert list(map(number_in, read(path)[0])) == list(range(30))


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mjpeg.avi"])
def test_a_damaged_frame_is_reported_and_later_ones_keep_their_place(tmp_path, name, kept):
    path = write_video(tmp_path / name, 40, **KINDS[name])
    with av.open(str(path)) as container:
        packet = list(container.demux())[10]
    data = bytearray(path.read_bytes())
    start, end = data.index(bytes(packet)) + int(kept * packet.size), data.index(bytes(packet)) + packet.size
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    frames, skipped = read(path)
    assert 10 in [item.index for item in skipped]
    assert sorted(item.index for item in frames + skipped) == list(range(40))
    assert all(frame.image.mean() > 80 for frame in frames)
    assert [(number_in(frame), frame.time) for frame in frames[-20:]] == [(n, n / 25) for n in range(20, 40)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.mp4", b""),
        ("notes.nfo", b"FFmpeg would play this as a video of text.\n" * 500),
        ("noise.avi", np.random.default_rng(0).bytes(50_000)),
        ("list.mp4", b"ffconcat version 1.0\nfile clip.mp4\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_video_is_refused(tmp_path, name, content):
    write_video(tmp_path / "clip.mp4", 2)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(lampi.InputError, match=f"cannot read .*{name}: it is not a video"):
        open_source(tmp_path / name)


@pytest.mark.parametrize("codec", ["rawvideo", "ffv1", "huffyuv"])
def test_a_fourth_byte_of_zero_is_padding_but_real_transparency_is_kept(tmp_path, codec):
    alphas = np.zeros((2, 64, 96), np.uint8)
    alphas[1, :, 10:] = 255
    images = [np.dstack([picture(), alpha]) for alpha in alphas]
    (padded, masked), _ = read(write_video(tmp_path / "a.avi", codec=codec, pix_fmt="bgra", images=images))
    assert (padded.image == picture()).all() and padded.visible is None
    assert np.array_equal(masked.visible, alphas[1] > 0)


@pytest.mark.parametrize(("name", "turn"), [("a.mp4", 0), ("a.mp4", 90), ("a.mkv", 0), ("a.ts", 0)])
@pytest.mark.parametrize("aspect", [Fraction(4, 3), Fraction(3, 4)])
def test_circles_stay_round_when_pixels_are_not_square(tmp_path, name, turn, aspect):
    circle = cv2.circle(np.zeros((96, 96, 3), np.uint8), (48, 48), 30, (255, 255, 255), -1)
    images = [cv2.resize(circle, (int(96 / aspect), 96))] * 3
    path = write_video(tmp_path / name, images=images, turn=turn, tags={"sample_aspect_ratio": aspect})
    assert looks_like(read(path)[0][0], circle, 6)


@pytest.mark.parametrize(
    ("size", "tags", "weights"),
    [
        ((1280, 720), {}, (0.2126, 0.0722)),
        ((1280, 720), {"colorspace": 6}, (0.299, 0.114)),
        ((720, 576), {}, (0.299, 0.114)),
        ((720, 576), {"colorspace": 1}, (0.2126, 0.0722)),
    ],
)
def test_untagged_video_is_bt709_if_it_is_hd(tmp_path, size, tags, weights):
    (red, green, blue), (of_red, of_blue) = np.array([200, 90, 60]) / 255, weights
    luma = of_red * red + of_blue * blue + (1 - of_red - of_blue) * green
    yuv = 16 + 219 * luma, 128 + 112 * (blue - luma) / (1 - of_blue), 128 + 112 * (red - luma) / (1 - of_red)
    planes = np.repeat(np.round(yuv).astype(np.uint8), np.array([4, 1, 1]) * size[0] * size[1] // 4)
    (frame,), _ = read(
        write_video(tmp_path / "a.mp4", images=[planes.reshape(-1, size[0])], tags=tags | {"height": size[1]})
    )
    assert frame.image[100, 100] == pytest.approx([60, 90, 200], abs=3)


@pytest.mark.parametrize(("transfer", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(tmp_path, transfer, name):
    path = write_video(tmp_path / "a.mp4", 8, "libx265", "yuv420p10le", tags={"color_trc": transfer})
    with pytest.raises(lampi.InputError, match=f"a.mp4.*HDR.*{name}"):
        open_source(path)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = write_video(tmp_path / "clip.avi", 3, "mpeg4")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert list(map(number_in, read(path)[0])) == [0, 1, 2]


def test_a_start_past_the_end_is_refused(tmp_path):
    with pytest.raises(lampi.InputError, match="no frames in the range"):
        read(write_video(tmp_path / "clip.mp4", 5), start=5)
