"""Whole runs: a 1080p video beside a bare decoding loop, a live source, and starting the command.

python benchmarks/running.py STILLS            about five minutes; STILLS is a folder of real frames
python benchmarks/running.py STILLS --quick    only the first table, for one bit rate
python benchmarks/running.py STILLS --long     memory over 200,000 frames instead, about ten minutes
"""

import argparse
import itertools
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np

import lampi
from moved_stills import footage
from timing import duration, print_table, race

FRAMES = 600


def write_video(path, stills, size, fps, bits_per_pixel=0.15):
    """The stills, moved smoothly, in H.264: by default at the bit rate of a recording."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = size
        stream.codec_context.bit_rate = round(bits_per_pixel * size[0] * size[1] * fps)
        for image in footage(stills, size, FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode())
    return path


def decode_only(path):
    capture = cv2.VideoCapture(path)
    while capture.read()[0]:
        pass


def command(*arguments):
    subprocess.run([sys.executable, "-m", "lampi", *map(str, arguments)], check=True, capture_output=True)


def throughput(video, trace):
    scenario = lampi.scenario("colonoscopy")
    bare_script = "import cv2, sys; c = cv2.VideoCapture(sys.argv[1])\nwhile c.read()[0]: pass"
    for interface, bare, whole in (
        (
            "Python",
            lambda: decode_only(video),
            lambda: scenario.run(video, trace=trace, overwrite=True).finish(),
        ),
        (
            "command, start-up included",
            lambda: subprocess.run([sys.executable, "-c", bare_script, video], check=True),
            lambda: command("run", "colonoscopy", "--source", video, "--trace", trace, "--overwrite"),
        ),
    ):
        seconds = race({"bare": bare, "whole": whole}, rounds=3)
        a_frame = [duration(each / FRAMES) for each in seconds.values()]
        yield interface, *a_frame, f"{seconds['whole'] / seconds['bare']:.2f}"


def latency(video, trace):
    run = lampi.scenario("colonoscopy").run(video, live=True, trace=trace, overwrite=True)
    waits = [time.perf_counter() - run.source.arrival(run.frame) for _ in run]
    within = sum(wait <= 0.025 for wait in waits) / (len(waits) + run.summary.dropped)
    return *map(duration, np.quantile(waits, [0.5, 0.99])), run.summary.dropped, f"{within:.1%}"


def memory(stills, trace, frames=200_000):
    loop = list(footage(stills, (320, 256), 100))
    source = itertools.islice(itertools.cycle(loop + loop[::-1]), frames)
    for result in lampi.scenario("colonoscopy").run(source, trace=trace, overwrite=True):
        if result.frame + 1 in (frames // 100, frames // 10, frames // 2, frames):
            yield (
                f"{result.frame + 1:,}",
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB",
            )


def main(folder, stills, quick, long):
    trace = folder / "run.db"
    if long:
        print_table(["frames", "peak memory"], memory(stills, trace))
        return
    rates = {"9 Mbit/s": 0.15} | ({} if quick else {"2 Mbit/s": 0.032})
    print_table(
        ["1080p H.264, trace on", "through", "OpenCV decoding alone", "whole run", "ratio"],
        (
            (name, *row)
            for name, bits in rates.items()
            for row in throughput(write_video(folder / "1080p.mp4", stills, (1920, 1080), 30, bits), trace)
        ),
    )
    if quick:
        return
    sizes = {"720x576": (720, 576), "1920x1080": (1920, 1080)}
    print_table(
        ["live, 60 frames per second", "median", "99th percentile", "dropped", "advised within 25 ms"],
        (
            (name, *latency(write_video(folder / "live.mp4", stills, size, 60), trace))
            for name, size in sizes.items()
        ),
    )
    starts = {
        "`lampi --help`": lambda: command("--help"),
        "`lampi run colonoscopy`, one frame": lambda: command(
            "run", "colonoscopy", "--end", "1", "--no-trace"
        ),
    }
    print_table(["command", "time"], ((name, duration(seconds)) for name, seconds in race(starts).items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("stills", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--long", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
