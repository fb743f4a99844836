"""Pairs of wheels, with the small wheel and the frame that belong between them."""

import functools
import itertools
import math

import attrs
import numpy as np

import lampi
from lampi_vision.contours import Array, Edges
from lampi_vision.hough import Ellipse, Ellipses
from lampi_vision.springs import SpringTemplate

# In wheel radii from the back hub: forward, and up.
WHEELBASE = 3.05
JOINTS = {
    "back": (0, 0),
    "front": (WHEELBASE, 0),
    "crank": (1.25, -0.18),
    "seat": (0.85, 1.2),
    "head": (2.45, 1.4),
}
TUBES = [("back", "seat"), ("crank", "seat"), ("crank", "head"), ("front", "head"), ("back", "crank")]
TEMPLATE = SpringTemplate(JOINTS, [*TUBES, ("seat", "head"), ("back", "front")])
SMALL_RADII = (0.15, 0.19, 0.23, 0.27, 0.31, 0.35)
LEAST_SUPPORT = 0.35  # a joint with less support counts as missing


@attrs.frozen
class Wheel:
    """One large wheel."""

    where: lampi.Region
    radius: lampi.Uncertain
    """The radius as a share of the picture's side. It is less certain when the support is low."""
    support: float


@attrs.frozen
class SmallWheel:
    """The chainring, measured from the back hub in radii of the large wheels."""

    where: lampi.Region
    radius: lampi.Uncertain
    x_difference: float
    y_difference: float
    support: float


@attrs.frozen
class Assembly:
    """Two wheels that may belong together. Differences are in wheel radii, so stretching changes none."""

    where: lampi.Region
    front: Wheel
    back: Wheel
    small: SmallWheel
    x_difference: float
    y_difference: float
    radius_ratio: float
    tube_support: float
    deformation: float


@lampi.extractor
def wheels(edges: Edges, ellipses: Ellipses, most: int = 3) -> list[Assembly]:
    """Up to `most` pairs of ellipses that stand side by side, for the network to choose among."""
    pairs = [(_promise(a, b), a, b) for a, b in itertools.combinations(ellipses.found, 2)]
    pairs.sort(key=lambda pair: -pair[0])
    return [
        max(
            _assemble(edges, a, b),
            _assemble(edges, b, a),
            key=lambda way: way.small.support + way.tube_support,
        )
        for promise, a, b in pairs[:most]
        if promise > 0.85 * pairs[0][0]
    ]


def _spacing(a: lampi.Region, b: lampi.Region) -> tuple[float, float, float]:
    """The x and y differences in radii, and the smaller radius divided by the larger."""
    lower, higher = sorted((a.height, b.height))
    return 4 * abs(a.x - b.x) / (a.width + b.width), 4 * abs(a.y - b.y) / (lower + higher), lower / higher


def _promise(a: Ellipse, b: Ellipse) -> float:
    """A rough score for a pair, used only to keep hopeless pairs away from the network."""
    across, down, ratio = _spacing(a.where, b.where)
    if not (2.1 < across < 7 and down < 2 and ratio > 0.55):
        return 0.0
    unlike = math.log(ratio) ** 2 + math.log(a.where.width / b.where.width) ** 2 / 2
    return math.sqrt(a.support * b.support) * math.exp(-2 * unlike - 0.15 * down**2)


def _assemble(edges: Edges, back: Ellipse, front: Ellipse) -> Assembly:
    a, b = back.where, front.where
    size = np.array(edges.thin.shape[::-1])
    across, down, ratio = _spacing(a, b)
    radii = np.array([a.width + b.width, a.height + b.height]) / 4 * size
    forward = np.array([b.x - a.x, b.y - a.y]) * size / WHEELBASE
    heading = forward / radii / np.linalg.norm(forward / radii)
    up = np.sign(heading[0]) * np.array([heading[1], -heading[0]]) * radii
    axes = np.array([forward, up])
    back_hub = np.array([a.x, a.y]) * size - 0.5
    joints = {name: back_hub + place @ axes for name, place in JOINTS.items()}

    crank, radius, crank_support = _find_small_wheel(edges, joints["crank"] + _grid(0.2, 0.2) @ axes, radii)
    joints["crank"], support = crank, {"back": 1.0, "front": 1.0, "crank": crank_support}
    for name in ("seat", "head"):
        ends = [joints[end] for end, joint in TUBES if joint == name]
        joints[name], support[name] = _find_joint(edges, joints[name] + _grid(0.35, 0.35) @ axes, ends)
    found = {name: tuple(at / radii) for name, at in joints.items() if support[name] > LEAST_SUPPORT}
    along, height = np.linalg.solve(axes.T, crank - back_hub)
    return Assembly(
        where=lampi.Region(min(a.x0, b.x0), min(a.y0, b.y0), max(a.x1, b.x1), max(a.y1, b.y1)),
        front=_wheel(front),
        back=_wheel(back),
        small=SmallWheel(
            lampi.Region.around(*(crank + 0.5) / size, *2 * radius * radii / size),
            lampi.Uncertain(radius, 1.5 / radii.mean()),
            float(along),
            float(height),
            crank_support,
        ),
        x_difference=across,
        y_difference=down,
        radius_ratio=ratio,
        tube_support=(support["seat"] + support["head"]) / 2,
        deformation=TEMPLATE.deformation(found),
    )


def _wheel(ellipse: Ellipse) -> Wheel:
    radius = math.sqrt(ellipse.where.area) / 2
    return Wheel(
        ellipse.where, lampi.Uncertain(radius, radius * (0.25 - 0.2 * ellipse.support)), ellipse.support
    )


@functools.cache
def _grid(across: float, up: float, steps: int = 13) -> Array:
    return np.array(list(itertools.product(np.linspace(-across, across, steps), np.linspace(-up, up, steps))))


def _find_small_wheel(edges: Edges, centres: Array, radii: Array) -> tuple[Array, float, float]:
    """The centre, relative radius and support of the best small ellipse at any of `centres`."""
    shapes = np.zeros((len(centres), len(SMALL_RADII), 5))
    shapes[..., :2], shapes[..., 2:4] = centres[:, None], np.outer(SMALL_RADII, radii)
    support = edges.ellipse_support(shapes, 24)
    centre, share = np.unravel_index(support.argmax(), support.shape)
    return centres[centre], SMALL_RADII[share], float(support.max())


def _find_joint(edges: Edges, places: Array, ends: list[Array]) -> tuple[Array, float]:
    """The place from which straight tubes to all the `ends` have most support, and that support."""
    support = edges.line_support(np.array(ends)[:, None], places, 16).mean(axis=0)
    return places[support.argmax()], float(support.max())
