import av
import cv2
import numpy as np
import pytest

import lampi
from lampi_bicycle.scenes import drawn_scenes
from lampi_colon.simulator.flights import fly_through

BOTH = pytest.mark.parametrize("name", ["colonoscopy", "colonoscopy-1994"])
FROZEN = "hold: the picture is frozen"


@pytest.fixture(scope="module")
def flight():
    return [frame.image for frame in fly_through(seed=2000, frames=10, fps=10)]


def timed(images, fps):
    return [lampi.Frame(image, index, index / fps) for index, image in enumerate(images)]


def frozen_frames(results):
    return [result.frame for result in results if result.advice == FROZEN]


def dark_holes():
    """What fools a seeker of dark regions: the colours of tissue around an opening."""
    rng = np.random.default_rng(0)
    distance = np.hypot(*np.mgrid[-1:1:256j, -1:1:320j])[..., None]
    for shape in (distance.clip(0, 1), 0.1 + 0.9 * (distance > 0.3), 1 - np.exp(-8 * distance**2)):
        yield rng.normal(shape * (80, 110, 220), 3).clip(0, 255).astype(np.uint8)


@BOTH
def test_drawings_and_dark_holes_are_lost(name):
    pictures = [*(frame.image for frame in drawn_scenes(frames=12)), *dark_holes()]
    results = list(lampi.scenario(name).run(pictures, stills=True))
    assert {result.interpretation for result in results} == {"lost"}
    assert any(result.beliefs["Lumen"]["yes"] > 0.9 for result in results)


@BOTH
def test_another_picture_is_lost_straight_after_a_colon(name, flight):
    *_, colon, other = lampi.scenario(name).run([*flight, next(dark_holes())])
    assert colon.interpretation == "lumen"
    assert other.advice == "pull back: this does not look like a colon"


@BOTH
def test_real_photos_are_not_steered_on(name, shared):
    results = list(lampi.scenario(name).run(shared / "bicycles/images", stills=True))
    assert not any(result.advice == "advance" for result in results)
    assert np.mean([result.interpretation == "lost" for result in results]) >= 0.98


@BOTH
@pytest.mark.parametrize("fps", [0.2, 2, 25])
def test_a_feed_is_frozen_from_a_second_after_it_stops_until_it_moves(name, fps, flight):
    second = int(np.ceil(fps))
    results = lampi.scenario(name).run(timed([flight[0], *[flight[3]] * (second + 2), flight[6]], fps))
    assert frozen_frames(results) == [second + 1, second + 2]


def test_a_very_fast_feed_is_frozen_after_128_still_frames(flight):
    results = lampi.scenario("colonoscopy-1994").run(timed(flight[:1] * 130, fps=240))
    assert frozen_frames(results) == [128, 129]


def test_a_compressed_frozen_video_with_a_clock_is_held_and_reported(flight, tmp_path, lampi_command):
    with av.open(tmp_path / "frozen.mp4", "w") as video:
        stream = video.add_stream("libx264", 10, {"crf": "30", "g": "4"}, width=400, height=256)
        for index, image in enumerate(flight + flight[-1:] * 15):
            screen = cv2.copyMakeBorder(image, 0, 0, 80, 0, cv2.BORDER_CONSTANT)
            cv2.putText(screen, f"12:{index:02}", (5, 30), 0, 0.6, (255, 255, 255))
            video.mux(stream.encode(av.VideoFrame.from_ndarray(screen, "bgr24")))
        video.mux(stream.encode())
    trace = tmp_path / "trace.db"
    _, *printed = lampi_command("run", "colonoscopy", "--source", tmp_path / "frozen.mp4", "--trace", trace)
    assert "6 frozen" in "".join(printed)
    with lampi.open_trace(trace) as results:
        assert frozen_frames(results) == list(range(19, 25))
    assert "P(Frozen=yes)" in lampi_command("trace", "why", trace, "--frame", 20)[1]


def test_stills_and_a_slow_drift_are_not_frozen(flight):
    scenario = lampi.scenario("colonoscopy-1994")
    assert not frozen_frames(scenario.run(timed(flight[:1] * 4, fps=1), stills=True))
    shifts = (np.array([[1, 0, 0.1 * step], [0, 1, 0]]) for step in range(15))  # a pixel per second
    drifting = [cv2.warpAffine(flight[0], shift, (320, 256)) for shift in shifts]
    assert not frozen_frames(scenario.run(timed(drifting, fps=10)))


def test_a_run_resumed_during_a_freeze_equals_an_unbroken_one(flight, tmp_path):
    (source := tmp_path / "frames").mkdir()
    for index, image in enumerate(flight[:3] + flight[3:4] * 28):
        cv2.imwrite(str(source / f"{index}.png"), image)
    scenario, trace = lampi.scenario("colonoscopy-1994"), tmp_path / "trace.db"
    whole = list(scenario.run(source))
    for result in scenario.run(source, trace=trace):
        if result.frame == 20:
            break
    rest = list(scenario.run(source, trace=trace, resume=True))
    assert frozen_frames(rest) == [28, 29, 30]
    assert [result.values for result in rest] == [result.values for result in whole[21:]]
