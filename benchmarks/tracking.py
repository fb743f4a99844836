"""Print the tables of docs/tracking.md. FOLDER holds `tracking/` and `models/yolox_nano.onnx`.

python benchmarks/tracking.py FOLDER quality   learned on `train`, scored on `validation`; `video` unlearned
python benchmarks/tracking.py FOLDER speed     whole runs beside the package `trackers`, and up to 500 objects
python benchmarks/tracking.py FOLDER memory    100,000 frames of objects that come and go
"""

import functools
import resource
import sys
from pathlib import Path

import numpy as np

import lampi
from lampi.sources.opening import open_source
from lampi_tracking.crowd import crowd
from timing import duration, print_table, race

TRACKING = lampi.scenario("tracking")
FIGURES = {"hota": "HOTA", "mota": "MOTA", "idf1": "IDF1", "ap": "AP", "calibration": "calibration gap"}


def quality(folder):
    def rows(title, evaluation):
        for name, found in ((title, evaluation.figures), ("the same, smoothed", evaluation.smoothed)):
            yield name, *(f"{found[key]:.3f}" for key in FIGURES), found["breaks"]

    def table():
        train = lampi.observe(TRACKING, sorted((folder / "tracking/train").iterdir()))
        yield from rows("`train`, each video left out in turn", lampi.evaluate(TRACKING, train, folds=4))
        learned = TRACKING.with_network(lampi.learn(TRACKING, train).network)
        validation = lampi.observe(learned, sorted((folder / "tracking/validation").iterdir()))
        yield from rows("`validation`", lampi.evaluate(learned, validation))
        detector = {"model": str(folder / "models/yolox_nano.onnx"), "wanted": ["person"]}
        unlearned = TRACKING.with_settings({"onnx_detector": detector})
        video = lampi.observe(unlearned, folder / "tracking/video")
        yield from rows("`video`, YOLOX-nano, unlearned", lampi.evaluate(unlearned, video))

    print_table(["", *FIGURES.values(), "breaks"], table())


def timed(frames, detector, fps):
    """The time per frame of lampi and of its peers, all given one detector's boxes from memory."""
    import supervision
    import trackers

    boxes, size = [frame.detections[detector] for frame in frames], frames[0].size
    ours = [
        lampi.Frame.blank(*size, index=i, time=i / fps, detections={detector: it})
        for i, it in enumerate(boxes)
    ]
    theirs = [supervision.Detections(it.corners * np.tile(size, 2), confidence=it.scores) for it in boxes]

    def peer(kind):
        tracker = kind(frame_rate=fps)
        return sum(len(tracker.update(each)) for each in theirs)

    rivals = {
        "lampi": lambda: sum(len(result.objects) for result in TRACKING.run(ours)),
        "ByteTrack": functools.partial(peer, trackers.ByteTrackTracker),
        "C-BIoU": functools.partial(peer, trackers.CBIoUTracker),
    }
    return f"{np.mean(list(map(len, boxes))):.0f}", *(
        duration(it / len(ours)) for it in race(rivals).values()
    )


def speed(folder):
    def table():
        for path in sorted((folder / "tracking/validation").iterdir()):
            frames = list(open_source(path))
            yield f"{path.name}, SDP", *timed(frames, "sdp", 1 / frames[1].time)
        for walkers in (20, 100, 500):
            frames = list(crowd(frames=20_000 // walkers + 20, walkers=walkers, pictures=False))
            yield f"a crowd of {walkers}", *timed(frames, "careful", 1 / frames[1].time)

    print_table(["time per frame", "boxes", "lampi, whole run", "ByteTrack", "C-BIoU"], table())


def memory(_, frames=100_000):
    def table():
        for result in TRACKING.run(crowd(frames=frames, walkers=20, pictures=False)):
            if result.frame + 1 in (frames // 100, frames // 10, frames // 2, frames):
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                yield f"{result.frame + 1:,}", f"{max(it.id for it in result.objects):,}", f"{peak:.0f} MB"

    print_table(["frames", "objects proposed so far", "peak memory"], table())


if __name__ == "__main__":
    {"quality": quality, "speed": speed, "memory": memory}[sys.argv[2]](Path(sys.argv[1]))
