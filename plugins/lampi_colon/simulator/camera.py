"""The endoscope's camera: a pose in a colon becomes a picture with its true depth."""

from typing import Self

import attrs
import cv2
import numpy as np
from numpy.typing import NDArray

from lampi_colon.simulator import raster
from lampi_colon.simulator.anatomy import SPOKES, Array, Colon, Vector
from lampi_colon.simulator.look import TEXELS, Look
from lampi_colon.simulator.raster import Image

SIZE = (320, 256)
SIGHT = 130.0  # mm along the colon; beyond it, all is dark
CLEARANCE = 2.0  # mm from the lens to a wall that the tip touches


def unit(vector: Vector) -> Vector:
    """The vector at length 1."""
    return vector / float(np.sqrt(vector @ vector))


@attrs.frozen
class Pose:
    """Where the tip is, how far `along` the colon that is, and its right, down and forward axes."""

    position: Vector
    along: float
    axes: Vector = attrs.field(factory=lambda: np.eye(3))

    @property
    def forward(self) -> Vector:
        """The direction of view."""
        forward: Vector = self.axes[2]
        return forward

    def facing(self, direction: Vector) -> Self:
        """Turned to look in `direction`, with as little roll as possible."""
        forward = unit(direction)
        right = unit(np.cross(self.axes[1], forward))
        return attrs.evolve(self, axes=np.array([right, np.cross(forward, right), forward]))

    def moved(self, step: Vector, colon: Colon, time: float) -> tuple[Self, float]:
        """The pose after a `step` that slides along any wall, and its gap to the wall (0 on contact)."""
        along = colon.locate(self.position + step, self.along)
        position = colon.confine(self.position + step, along, time)
        gap = np.inf
        for _ in range(4):  # in a corner, leaving one wall may meet another
            wall = colon.nearest_wall(position, along, time)
            gap = min(gap, distance := float(np.linalg.norm(position - wall)) - CLEARANCE)
            if distance > -0.05:
                break
            position = wall + CLEARANCE * unit(position - wall)
        return attrs.evolve(self, position=position, along=along), max(gap, 0.0)


@attrs.frozen
class View:
    """A BGR picture and, for each pixel, the truth about what it shows."""

    image: Image
    depth: Array  # mm from the lens
    reach: Array  # mm along the colon from the tip, either way
    field: NDArray[np.bool_]  # false on the border and the inset
    veil: float  # 0 for a clear picture, 1 for a red-out


class Camera:
    """Renders one colon, lit from the lens."""

    def __init__(self, colon: Colon, size: tuple[int, int] = SIZE) -> None:
        self.colon = colon
        self.size = size
        self.look = Look(colon.seed, *size)

    def render(self, pose: Pose, time: float = 0.0) -> View:
        """What the camera sees from `pose` at `time` seconds."""
        look = self.look
        depth, along, spoke, facing, hollow = self._surface(pose, time)
        rows = along * (TEXELS / (2 * np.pi * self.colon.calibre))
        mucosa = cv2.remap(
            look.mucosa,
            spoke * ((TEXELS - 1) / SPOKES),
            rows - (TEXELS - 1) * np.floor(rows / (TEXELS - 1)),
            cv2.INTER_LINEAR,
        )
        # The constants stand for light that has bounced, and for the lamps' distance from the lens.
        light = look.beam * (0.3 + facing) * (1 - 0.65 * hollow) / (depth * depth + 60)
        metered = light[::8, ::8][look.field[::8, ::8]]
        light *= look.exposure / (0.7 * metered.mean() + 0.3 * np.sqrt(np.square(metered).mean()))
        image = np.empty((*light.shape, 3), np.uint8)
        raster.shade(light, facing, mucosa, look.tones, look.gloss, image)

        distance = float(np.median(depth[::8, ::8][look.field[::8, ::8]]))
        veil = min(max((5.5 - distance) / 2.5, 0.0), 1.0)
        defocus = (0.5 + 5 * veil) * self.size[0] / SIZE[0]
        cv2.GaussianBlur(image, (0, 0), defocus, dst=image)
        if veil:
            tissue = np.c_[(1 - 0.6 * veil) * np.eye(3), 0.6 * veil * look.red_out]
            cv2.transform(image, tissue, dst=image)
        cv2.copyTo(look.surround, look.covered, image)
        return View(image, depth, abs(along - np.float32(pose.along)), look.field, veil)

    def locate(self, pose: Pose, point: Vector) -> tuple[float, float, float]:
        """The column and row at which `point` would be seen, and its distance."""
        x, y, z = offset = pose.axes @ (point - pose.position)
        distance = float(np.linalg.norm(offset))
        scale = self.look.scale / (distance + z + 1e-9)
        return self.look.centre[0] + scale * x, self.look.centre[1] + scale * y, distance

    def _surface(self, pose: Pose, time: float) -> Array:
        colon = self.colon
        rings = np.arange(colon.ring(pose.along - SIGHT), colon.ring(pose.along + SIGHT) + 1)
        rings = rings[(rings % 2 == 0) | (abs(colon.along[rings] - pose.along) < 40)]
        radii = colon.radii[rings] * colon.openness(rings, time).astype(np.float32)[:, None]
        wall = colon.spokes.take(rings, axis=1) * radii
        wall += (colon.centres[rings] - pose.position).T.astype(np.float32)[:, :, None]
        wall = (pose.axes.astype(np.float32) @ wall.reshape(3, -1)).reshape(wall.shape)
        along = colon.along[rings].astype(np.float32)
        vertices = np.zeros((len(rings), SPOKES + 1, raster.VERTEX_FIELDS), np.float32)
        raster.project(wall, along, colon.hollow[rings], *self.look.centre, self.look.scale, vertices)
        pixels = np.zeros((raster.PIXEL_FIELDS, *self.size[::-1]), np.float32)
        pixels[raster.DEPTH], pixels[raster.ALONG] = 2 * SIGHT, pose.along + SIGHT
        raster.fill(vertices.reshape(-1, raster.VERTEX_FIELDS), pixels)
        return pixels
