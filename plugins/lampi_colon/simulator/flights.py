"""Labelled frames: a fly-through as an endoscopist might make it, and unrelated stills."""

from collections.abc import Iterator

import attrs
import numpy as np

import lampi
from lampi_colon.simulator.anatomy import Colon, Pocket, Vector
from lampi_colon.simulator.camera import SIZE, Camera, Pose, unit
from lampi_colon.simulator.truth import motion_labels, still_labels

START = 40.0  # mm along the colon, clear of its closed end
TOP_SPEED = 22.0  # mm per second
SECONDS_PER_COLON = 120
STILLS_PER_COLON = 12


@attrs.frozen
class _Aim:
    """Where the endoscopist wants the tip, and what they want to look at."""

    position: Vector
    subject: Vector


def fly_through(
    seed: int = 0, frames: int = 500, fps: float = 25.0, size: tuple[int, int] = SIZE
) -> Iterator[lampi.Frame]:
    """Advance along a colon, now and then turning to a wall or a pocket, or touching the wall.

    So that memory stays flat, a long flight cuts to another colon every two minutes.
    """
    rng = np.random.default_rng([seed, 2])
    most = round(SECONDS_PER_COLON * fps)
    for first in range(0, frames, most):
        indices = range(first, min(first + most, frames))
        colon = Colon(_unused_seed(rng) if first else seed, length=250 + TOP_SPEED * len(indices) / fps / 2)
        yield from _flight(rng, Camera(colon, size), indices, fps, f"colon-{seed}")


def stills(seed: int = 0, frames: int = 500, size: tuple[int, int] = SIZE) -> Iterator[lampi.Frame]:
    """Unrelated views of lumen, wall, pockets and red-outs, from many colons."""
    rng = np.random.default_rng([seed, 3])
    for index in range(frames):
        if index % STILLS_PER_COLON == 0:
            camera = Camera(Colon(_unused_seed(rng), length=300), size)
        pose = _any_pose(rng, camera.colon)
        view = camera.render(pose)
        labels = still_labels(camera, pose, view)
        yield lampi.Frame(view.image, index, float(index), f"still-{index}", cut=True, labels=labels)


def _unused_seed(rng: np.random.Generator) -> int:
    """A seed far above those that people choose, so that learning never sees a colon kept for scoring."""
    return int(rng.integers(2**32, 2**62))


def _flight(
    rng: np.random.Generator, camera: Camera, indices: range, fps: float, name: str
) -> Iterator[lampi.Frame]:
    colon = camera.colon
    pose = Pose(colon.point(START), START)
    pose = pose.facing(colon.point(START + 30) - pose.position)
    velocity, sway = np.zeros(3), np.zeros(3)
    for index, aim in zip(indices, _tour(rng, colon, fps), strict=False):
        time = index / fps
        wanted = 2.5 * (aim.position - pose.position)
        wanted /= max(1, np.linalg.norm(wanted) / TOP_SPEED)
        velocity += (wanted - velocity) * (1 - np.exp(-8 / fps))
        sway = sway * np.exp(-1 / fps) + rng.normal(0, 0.25 / np.sqrt(fps), 3)
        turn = unit(aim.subject - pose.position) + sway - pose.forward
        moved, _ = pose.moved(velocity / fps, colon, time)
        speed = float((moved.position - pose.position) @ pose.forward) * fps
        pose = moved.facing(pose.forward + turn * (1 - np.exp(-3.5 / fps)))
        view = camera.render(pose, time)
        labels = still_labels(camera, pose, view) | motion_labels(camera, pose, view, time, speed)
        yield lampi.Frame(view.image, index, time, name, cut=0 < index == indices.start, labels=labels)


def _tour(rng: np.random.Generator, colon: Colon, fps: float) -> Iterator[_Aim]:
    """An aim for each frame: stretches of travel, each followed by a pause of some kind."""
    along = START
    while True:
        speed, angle, out = rng.uniform((8, 0, 0), (17, 2 * np.pi, 0.35))
        for _ in range(round(rng.uniform(2, 4) * fps)):
            along = min(along + speed / fps, colon.length - 80)
            yield _Aim(colon.point(along, angle, out), colon.point(along + 32))
        watch = _Aim(colon.point(along - 4), colon.point(along + 32))
        pockets = [pocket for pocket in colon.pockets if 0 < pocket.along - along < 25]
        choice, seconds = rng.random(), rng.uniform(1.5, 2.5)
        if any(18 < site.along - along < 45 for site in colon.contractions) and choice < 0.5:
            pause, seconds = watch, 2 * seconds
        elif pockets and choice < 0.6:
            pause = _at_pocket(rng, colon, pockets[0])
        else:
            pause = _at_wall(rng, colon, along + 8, out=float(rng.choice([0.4, 1.0])))
        yield from [pause] * round(seconds * fps)
        yield from [watch] * round(0.8 * fps)


def _at_wall(rng: np.random.Generator, colon: Colon, along: float, out: float) -> _Aim:
    angle = rng.uniform(0, 2 * np.pi)
    return _Aim(colon.point(along, angle, out), colon.point(along + rng.uniform(-2, 8), angle, 1.8))


def _at_pocket(rng: np.random.Generator, colon: Colon, pocket: Pocket) -> _Aim:
    position = colon.point(pocket.along - rng.uniform(2, 14), pocket.angle, rng.uniform(-0.3, 0.2))
    return _Aim(position, pocket.mouth + rng.normal(0, 3.5, 3))


def _any_pose(rng: np.random.Generator, colon: Colon) -> Pose:
    along, choice = rng.uniform(START, colon.length - 110), rng.random()
    if choice < 0.2 and colon.pockets:
        pocket = colon.pockets[rng.integers(len(colon.pockets))]
        along, aim = pocket.along, _at_pocket(rng, colon, pocket)
    elif choice < 0.55:
        aim = _at_wall(rng, colon, along, out=min(rng.uniform(-0.1, 0.95), 0.88))
    else:
        position = colon.point(along, rng.uniform(0, 2 * np.pi), rng.uniform(0, 0.65))
        aim = _Aim(position, colon.point(along + 30) + rng.normal(0, 8, 3))
    pose, _ = Pose(aim.position, along).facing(rng.normal(size=3)).moved(np.zeros(3), colon, 0.0)
    return pose.facing(aim.subject - pose.position)
