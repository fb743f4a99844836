"""Reading files of boxes, and the plugins for objects, beside the packages `supervision` and `trackers`.

python benchmarks/boxes.py [files] [plugins]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import supervision as sv
from trackers.io.mot import load_mot_file

import lampi
from lampi.sensing.association.tracker import follow
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading
from lampi_tracking.crowd import crowd
from lampi_vision import neighbours, places
from timing import duration, print_table, race

SIZE, BOXES = (1920, 1080), 20
CORNERS = ["x_min", "y_min", "x_max", "y_max"]


def write_files(folder, frames):
    """The same random boxes in each format."""
    rng, count = np.random.default_rng(0), frames * BOXES
    low, sides = rng.uniform(0, 800, (count, 2)).round(2), rng.uniform(20, 200, (count, 2)).round(2)
    scores, frame = rng.random(count).round(4), np.arange(count) // BOXES + 1
    np.savetxt(folder / "mot.txt", np.c_[frame, [-1] * count, low, sides, scores], "%.8g", ",")
    table = pd.DataFrame(np.c_[low, low + sides].round(2), columns=CORNERS)
    table.assign(class_id=0, confidence=scores, frame_index=frame - 1).to_csv(
        folder / "table.csv", index=False
    )
    rows = zip(frame.tolist(), np.c_[low, sides].tolist(), scores.tolist(), strict=True)
    coco = {
        "images": [
            {"id": at, "file_name": f"clip_{at}.jpg", "width": SIZE[0], "height": SIZE[1]}
            for at in range(1, frames + 1)
        ],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [{"image_id": at, "category_id": 1, "bbox": box, "score": it} for at, box, it in rows],
    }
    (folder / "coco.json").write_text(json.dumps(coco))
    (folder / "yolo").mkdir()
    yolo = np.c_[np.zeros(count), (low + sides / 2) / SIZE, sides / SIZE, scores].reshape(frames, BOXES, 6)
    for at, boxes in enumerate(yolo, 1):
        np.savetxt(folder / f"yolo/clip_{at}.txt", boxes, "%g")


def by_pandas(path):
    groups = pd.read_csv(path).groupby("frame_index")
    return [
        sv.Detections(rows[CORNERS].to_numpy(), confidence=rows.confidence.to_numpy()) for _, rows in groups
    ]


PEERS = {
    "mot.txt": ("trackers", load_mot_file),
    "table.csv": ("pandas", by_pandas),
    "coco.json": ("supervision", lambda path: sv.DetectionDataset.from_coco("", str(path))),
    "yolo": ("numpy.loadtxt", lambda path: [np.loadtxt(file) for file in path.iterdir()]),
}


def beside(ours, peer=None):
    if peer is None:
        return duration(race({"lampi": ours}, rounds=3)["lampi"]), "", ""
    ours, peer = race({"lampi": ours, "peer": peer}, rounds=3).values()
    return duration(ours), duration(peer), f"{peer / ours:.1f}x"


def files():
    def row(path, frames, peer, read):
        times = beside(lambda: list(open_source(path, Reading(size=SIZE))), lambda: read(path))
        return path.name, f"{frames * BOXES:,}", peer, *times

    def table():
        for frames in (300, 3000):
            with tempfile.TemporaryDirectory() as folder:
                write_files(Path(folder), frames)
                yield from (row(Path(folder, name), frames, *peer) for name, peer in PEERS.items())

    print_table(["file, read into frames", "boxes", "peer", "lampi", "the peer", "ratio"], table())


def plugins():
    polygon, line = [(0.2, 0.4), (0.7, 0.35), (0.8, 0.9), (0.3, 0.8)], [(0.5, 0), (0.5, 1)]

    def rows(walkers):
        objects = None
        for frame in crowd(frames=30, walkers=walkers, pictures=False):
            before, objects = objects, follow(objects, frame.detections, lampi.Tracking(), frame.time, SIZE)
        theirs = sv.Detections(objects.corners * np.tile(SIZE, 2), tracker_id=objects.ids)
        zone, crossing, heights = places.Zone(polygon), places.Crossing(line), neighbours.RelativeHeight()
        their_zone = sv.PolygonZone((np.array(polygon) * SIZE).astype(int))
        their_line = sv.LineZone(*(sv.Point(*point) for point in np.array(line) * SIZE))
        work = {
            "association of two detectors": [
                lambda: follow(before, frame.detections, lampi.Tracking(), frame.time, SIZE)
            ],
            "`zone`, `PolygonZone`": [lambda: zone(objects), lambda: their_zone.trigger(theirs)],
            "`crossing`, `LineZone`": [lambda: crossing(objects), lambda: their_line.trigger(theirs)],
            "`covered`, `box_iou_batch`": [
                lambda: neighbours.covered.function(objects),
                lambda: sv.box_iou_batch(theirs.xyxy, theirs.xyxy),
            ],
            "`nearest`": [lambda: neighbours.nearest.function(objects)],
            "`relative_height`": [lambda: heights(objects)],
        }
        return [(name, len(objects), *beside(*calls)) for name, calls in work.items()]

    table = (row for walkers in (20, 200) for row in rows(walkers))
    print_table(["one frame", "objects", "lampi", "supervision", "ratio"], table)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("files", "plugins"):
        {"files": files, "plugins": plugins}[name]()
