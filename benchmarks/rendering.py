"""Time a frame of the simulated colon, and the vision plugins and bicycle scenario on drawn scenes."""

from collections.abc import Iterator

import cv2

import lampi
from lampi_bicycle.scenes import drawn_scenes
from lampi_colon.simulator.flights import fly_through
from lampi_vision.contours import edges
from lampi_vision.hough import ellipses
from lampi_vision.measures import brightness, moments, texture
from timing import duration, print_table, race

FRAMES = 40


def rows() -> Iterator[list[str]]:
    scenes = [cv2.resize(frame.image, (640, 480)) for frame in drawn_scenes(1, FRAMES)]
    bicycle = lampi.scenario("bicycle")
    work = {
        "simulated colon with labels, 320x256": lambda: list(fly_through(1, FRAMES)),
        "simulated colon with labels, 720x576": lambda: list(fly_through(1, FRAMES, size=(720, 576))),
        "brightness, 640x480": lambda: [brightness(lampi.Frame(scene)) for scene in scenes],
        "texture, 640x480": lambda: [texture(lampi.Frame(scene)) for scene in scenes],
        "moments, 640x480": lambda: [moments(lampi.Frame(scene)) for scene in scenes],
        "edges and ellipses, 640x480": lambda: [ellipses(edges(lampi.Frame(scene))) for scene in scenes],
        "bicycle scenario, 640x480": lambda: list(bicycle.run(scenes, stills=True)),
    }
    for name, seconds in race(work, rounds=3).items():
        yield [name, duration(seconds / FRAMES)]


if __name__ == "__main__":
    print_table(["work", "per frame"], rows())
