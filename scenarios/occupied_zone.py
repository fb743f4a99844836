"""Whether anyone stands in a zone, from a detector and from background subtraction. Labels teach the tables.

    lampi label scenarios/occupied_zone.py --source VIDEO --labels labels.csv -o zone.toml \\
        --set onnx_detector.model=yolox_nano.onnx --set 'zone.pixels=[150, 200, 350, 310]'
"""

import cv2

import lampi
from lampi_vision.onnx.detector import Detection


@lampi.extractor
def zone(
    frame: lampi.Frame, pixels: tuple[float, float, float, float] = (150, 200, 350, 310)
) -> lampi.Region:
    """The zone, from its left, top, right and bottom in pixels."""
    left, top, right, bottom = pixels
    return lampi.Region(left / frame.width, top / frame.height, right / frame.width, bottom / frame.height)


@lampi.extractor
def person(zone: lampi.Region, onnx_detector: list[Detection]) -> float | None:
    """The best score of a box whose feet are in the zone."""
    return max((it.score for it in onnx_detector if zone.contains(it.where.x, it.where.y1)), default=None)


@lampi.extractor
class Motion:
    """The share of the zone that differs from the background."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.background = cv2.createBackgroundSubtractorMOG2()

    def __call__(self, frame: lampi.Frame, zone: lampi.Region) -> float:
        moving = self.background.apply(frame.scaled(192).image) == 255  # shadows are grey
        return float(moving[zone.slices(moving.shape)].mean())


network = lampi.Network(
    [
        lampi.Node(
            "Occupied",
            ["yes", "no"],
            link=lampi.Link(persistence=2.0),
            description="Someone's feet are in the zone.",
        ),
        lampi.Node(
            "Detector",
            parents="Occupied",
            feature="person",
            bins=5,
            nothing="nobody",
            description="The detector's best score in the zone.",
        ),
        lampi.Node(
            "Motion",
            parents="Occupied",
            feature="motion",
            bins=5,
            description="The share of the zone that moves.",
        ),
    ]
)
scenario = lampi.Scenario(
    network,
    [zone, person, Motion],
    rules=[lampi.Rule(["P(Occupied=yes) > 0.5"], "occupied", "wait"), lampi.Rule([], "empty", "go")],
    settings={"onnx_detector": {"wanted": ["person"]}},
)
