"""What a run's identity costs on a huge video: a short one, padded to 4 GiB with an empty MP4 box.

python benchmarks/identity.py
"""

import os
import tempfile
import time
from pathlib import Path

import lampi
from archives import write_video

PADDING = 4 * 2**30


def seconds(scenario, video, **options):
    """Until the first result, and until the end."""
    start = time.perf_counter()
    taken = [time.perf_counter() - start for _ in scenario.run(video, **options)]
    end = time.perf_counter() - start
    return f"first result {taken[0]:.2f} s, end {end:.2f} s" if taken else f"end {end:.2f} s"


if __name__ == "__main__":
    scenario = lampi.scenario("colonoscopy")
    with tempfile.TemporaryDirectory() as folder:
        video, trace = write_video(Path(folder, "huge.mp4"), (640, 480), 100), Path(folder, "t.db")
        with video.open("ab") as file:
            file.write(b"\0\0\0\0free")  # a size of 0 means that the box runs to the end of the file
        os.truncate(video, PADDING)
        scenario.run(video).finish()  # warms up
        print("no trace:", seconds(scenario, video))
        print("traced:  ", seconds(scenario, video, trace=trace))
        print("resumed: ", seconds(scenario, video, trace=trace, resume=True))
