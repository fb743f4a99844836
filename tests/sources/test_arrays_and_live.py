import threading
import time

import cv2
import numpy as np
import pytest
from footage import number_in, picture, read, write_video
from PIL import Image

import lampi
from lampi.sources import feeds
from lampi.sources.opening import open_source
from lampi.sources.pixels import to_frame
from lampi.sources.reading import Reading


@pytest.mark.parametrize(
    "array",
    [
        picture(5) / 255,
        picture(5).astype(np.float32),
        picture(5).astype(np.int64),
        picture(5).astype(np.uint16) * 257,
        np.dstack([picture(5), np.full((64, 96), 255, np.uint8)]),
        np.asfortranarray(picture(5)),
        picture(5).tolist(),
        Image.fromarray(picture(5)[..., ::-1]),
    ],
    ids=range(8),
)
def test_any_array_becomes_the_same_frame(array):
    assert np.array_equal(to_frame(array).image, picture(5))


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((3, 8, 8)), np.zeros((0, 4)), np.full((4, 4), np.nan), None]
)
def test_what_is_no_picture_is_refused(array):
    with pytest.raises(lampi.InputError, match="pixels"):
        to_frame(array)


@pytest.mark.parametrize("hold", [list, np.stack, iter, lambda images: np.stack(images)[..., 0]])
def test_lists_stacks_and_iterators_are_sources(hold):
    frames, _ = read(hold([picture(number) for number in range(9)]), start=1, end=8, stride=3, fps=10)
    assert [(number_in(frame), frame.index, frame.time) for frame in frames] == [
        (n, n, n / 10) for n in (1, 4, 7)
    ]


def test_one_array_is_one_frame():
    assert list(map(number_in, read(picture(3))[0])) == [3]


def test_a_refilled_buffer_does_not_change_earlier_frames():
    def refilled():
        buffer = picture()
        for number in range(4):
            buffer[:] = picture(number)
            yield buffer

    assert list(map(number_in, read(refilled())[0])) == [0, 1, 2, 3]


def test_a_bad_item_is_skipped():
    frames, (skipped,) = read([picture(0), None, picture(2)])
    assert ([frame.index for frame in frames], skipped.index) == ([0, 2], 1)


def test_frames_keep_their_time_and_labels_and_a_cut_survives_the_stride():
    given = [lampi.Frame(picture(), time=n * 0.5, cut=n == 1, labels={"n": str(n)}) for n in range(5)]
    frames, _ = read(given, stride=2)
    assert [(f.time, f.cut, f.labels["n"]) for f in frames] == [
        (0, False, "0"),
        (1, True, "2"),
        (2, False, "4"),
    ]


@pytest.mark.parametrize(
    "options",
    [{"stride": 0}, {"fps": 0}, {"start": -1}, {"start": 1.5}, {"start": 5, "end": 5}, {"bit_depth": 0}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(lampi.InputError, match=next(iter(options)).replace("_", " ")):
        Reading(**options)


def test_only_options_that_differ_from_the_defaults_are_listed():
    assert Reading(stride=1, live=False, fps=None).non_defaults() == {}
    assert Reading(start=0, end="2s", live=True).non_defaults() == {"start": 0, "end": "2s", "live": True}


def test_a_paced_file_takes_its_own_time(tmp_path):
    source = open_source(write_video(tmp_path / "clip.mp4", 10), Reading(live=True))
    start = time.perf_counter()
    for frame in source:
        assert start + frame.time <= source.arrival(frame) <= time.perf_counter()
    assert frame.index == 9


def test_the_newest_frame_wins_and_the_dropped_are_counted():
    first_taken, all_sent = threading.Event(), threading.Event()

    def feed():
        yield picture(0)
        first_taken.wait()
        yield from map(picture, range(1, 20))
        all_sent.set()

    source = open_source(feed(), Reading(live=True))
    frames = iter(source)
    assert next(frames).index == 0
    first_taken.set()
    all_sent.wait()
    assert [(frame.index, number_in(frame)) for frame in frames] == [(19, 19)]
    assert source.dropped == 18


def test_closing_ends_the_wait_for_a_stalled_source():
    released = threading.Event()

    def feed():
        yield picture()
        released.wait()

    source = open_source(feed(), Reading(live=True))
    threading.Timer(0.1, source.close).start()
    assert len(list(source)) == 1
    released.set()


def test_a_camera_is_live_and_is_released_when_it_goes_silent(monkeypatch):
    class Camera:
        released, sent = False, 0

        def isOpened(self):
            return True

        def read(self):
            self.sent += 1
            return (True, picture(self.sent)) if self.sent in (1, 3) else (False, None)

        def release(self):
            self.released = True

    camera, seen = Camera(), []
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: camera)
    monkeypatch.setattr(feeds, "_CAMERA_PATIENCE", 0.3)
    source = open_source("0")
    with pytest.raises(lampi.LampiError, match="camera 0 has sent no frame"):
        seen.extend(source)
    assert source.live and camera.released
    assert (number_in(seen[-1]), source.name) == (3, "camera 0")


@pytest.mark.parametrize("device", ["/dev/video97", "/dev/v4l/by-id/usb-scope-video-index0"])
def test_a_device_is_a_camera_and_is_opened_again_after_it_was_unplugged(monkeypatch, device):
    opened = []

    class Camera:
        def __init__(self, path):
            opened.append(path)
            self.number, self.sent = len(opened), 0

        def isOpened(self):
            return self.number != 2

        def read(self):
            self.sent += 1
            return self.sent == 1, picture(self.number)

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    monkeypatch.setattr(feeds, "_CAMERA_PATIENCE", 1.5)
    monkeypatch.setattr(feeds, "_RECONNECT_AFTER", 0)
    frames, _ = read(device, end=2)
    assert (list(map(number_in, frames)), set(opened)) == ([1, 3], {device})


def test_a_camera_that_is_not_there_is_refused():
    with pytest.raises(lampi.InputError, match="cannot open camera 97"):
        open_source(97)
