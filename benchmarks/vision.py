"""Time the general plugins and the bicycle scenario on drawn scenes, and on the 640x480 photos of a folder.

python benchmarks/vision.py [PHOTOS]
"""

import sys
from pathlib import Path

import cv2

import lampi
from lampi_bicycle.scenes import drawn_scenes
from lampi_vision.contours import edges
from lampi_vision.hough import ellipses
from lampi_vision.measures import brightness, moments, texture
from timing import duration, print_table, race

PICTURES = 40


def timed(pictures):
    bicycle = lampi.scenario("bicycle")
    work = {
        "brightness": lambda: [brightness(lampi.Frame(each)) for each in pictures],
        "texture": lambda: [texture(lampi.Frame(each)) for each in pictures],
        "moments": lambda: [moments(lampi.Frame(each)) for each in pictures],
        "edges and ellipses": lambda: [ellipses(edges(lampi.Frame(each))) for each in pictures],
        "bicycle scenario": lambda: list(bicycle.run(pictures, stills=True)),
    }
    return {name: duration(seconds / len(pictures)) for name, seconds in race(work, rounds=3).items()}


if __name__ == "__main__":
    columns = {"drawn scenes": timed([cv2.resize(it.image, (640, 480)) for it in drawn_scenes(1, PICTURES)])}
    for folder in sys.argv[1:2]:
        photos = (cv2.imread(path) for path in sorted(Path(folder).glob("*.jpg")))
        columns["photos"] = timed([it for it in photos if it.shape[:2] == (480, 640)][:PICTURES])
    rows = ([name, *(times[name] for times in columns.values())] for name in columns["drawn scenes"])
    print_table(["per picture of 640x480", *columns], rows)
