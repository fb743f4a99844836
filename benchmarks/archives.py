"""Decoding beside a bare OpenCV loop, and an archive on one worker and on two (Linux, two cores or more).

python benchmarks/archives.py
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

import av
import cv2

import lampi
from lampi.sources.opening import open_source
from lampi_colon.simulator.flights import fly_through
from timing import duration, print_table, race

VIDEOS, FRAMES_PER_VIDEO, FRAMES_DECODED = 4, 1500, 300
_RENDERED = 50


def write_video(path, size, count):
    """A simulated flight, encoded once and repeated."""
    part = path.with_suffix(".ts")
    with av.open(str(part), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"}, width=size[0], height=size[1])
        for frame in fly_through(frames=_RENDERED):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(frame.image, size), "bgr24")))
        container.mux(stream.encode())
    with av.open(str(path), "w") as whole:
        for repeat in range(count // _RENDERED):
            with av.open(str(part)) as container:
                stream = stream if repeat else whole.add_stream_from_template(container.streams.video[0])
                for packet in filter(lambda packet: packet.size, container.demux()):
                    shift = int(repeat * _RENDERED / 25 / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    whole.mux(packet)
    return path


def decoding(video):
    def bare():
        capture = cv2.VideoCapture(str(video))
        while capture.read()[0]:
            pass

    def ours():
        assert sum(isinstance(frame, lampi.Frame) for frame in open_source(video)) == FRAMES_DECODED

    times = race({"lampi, to a Frame": ours, "OpenCV": bare}, rounds=3)
    for name, seconds in times.items():
        yield name, duration(seconds / FRAMES_DECODED), f"{seconds / times['OpenCV']:.2f}"


def archive(video, scratch):
    """Workers share out this process's cores: one core for one worker, two for two."""
    videos = [shutil.copy(video, scratch / f"copy{at}.mp4") for at in range(VIDEOS)]
    scenario, cores, rates = lampi.scenario("colonoscopy"), sorted(os.sched_getaffinity(0)), []
    scenario.run(video, end=5).finish()  # so that no worker compiles
    for workers in (1, 2):
        os.sched_setaffinity(0, cores[:workers])
        start = time.perf_counter()
        outcomes = lampi.run_archive(scenario, videos, traces=scratch / str(workers), workers=workers)
        rates.append(VIDEOS * FRAMES_PER_VIDEO / (time.perf_counter() - start))
        assert [outcome.error for outcome in outcomes] == [None] * VIDEOS
        yield workers, f"{rates[-1]:.0f}", f"{rates[-1] / rates[0]:.2f}x"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = write_video(folder / "large.mp4", (1920, 1080), FRAMES_DECODED)
        print_table(["decoding 1080p H.264", "per frame", "against OpenCV"], decoding(large))
        usual = write_video(folder / "usual.mp4", (720, 576), FRAMES_PER_VIDEO)
        print_table(
            ["workers, one core each", "frames per second, start-up included", "ratio"],
            archive(usual, folder),
        )
