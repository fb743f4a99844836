"""A steerable scope: it shows pixels, obeys advice, and counts its mishaps."""

import numpy as np

from lampi_colon.simulator.anatomy import Colon
from lampi_colon.simulator.camera import SIZE, Camera, Pose, View
from lampi_colon.simulator.flights import START

SPEED = 15.0  # mm per second, in or out
TURN_RATE = np.radians(60)  # radians per second
TREMOR = np.radians(3)  # the spread of the tip's drift after one second
RELEASE = 1.0  # mm: a contact lasts until the tip is this far from the wall again
TURNS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


class Scope:
    """A scope at the start of colon `seed`, with `distance` mm to go."""

    def __init__(
        self, seed: int, distance: float = 300.0, fps: float = 10.0, size: tuple[int, int] = SIZE
    ) -> None:
        self.colon = Colon(seed, length=START + distance + 120)
        self.camera = Camera(self.colon, size)
        self.distance = distance
        self.fps = fps
        self.time = 0.0
        self.contacts = 0
        self.pockets_entered = 0
        start = self.colon.point(START)
        self.pose = Pose(start, START).facing(self.colon.point(START + 10) - start)
        self._shaft: list[Pose] = []
        self._touching = self._in_pocket = False
        self._rng = np.random.default_rng([seed, 4])

    @property
    def progress(self) -> float:
        """The share of the distance that lies behind the tip; 1 or more is the whole colon."""
        return (self.pose.along - START) / self.distance

    def view(self) -> View:
        """What the camera sees now. A pilot gets only its `image`."""
        return self.camera.render(self.pose, self.time)

    def obey(self, advice: str) -> None:
        """Spend one frame on `advance`, `steer left|right|up|down`, `hold` or `pull back`."""
        self.time += 1 / self.fps
        step = np.zeros(3)
        directions = [way for word, way in TURNS.items() if word in advice]
        turn = self._rng.normal(0, TREMOR / np.sqrt(self.fps), 2)
        if advice.startswith("advance"):
            self._shaft.append(self.pose)
            step = self.pose.forward * SPEED / self.fps
        elif advice.startswith("steer") and directions:
            turn += np.sum(directions, axis=0) * TURN_RATE / self.fps
        elif advice.startswith("pull back"):
            # The tip follows the shaft back the way it came.
            self.pose = self._shaft.pop() if self._shaft else self.pose
        elif not advice.startswith("hold"):
            raise ValueError(f"expected advance, steer and a direction, hold or pull back; got {advice!r}")
        pose, gap = self.pose.moved(step, self.colon, self.time)
        self.pose = pose.facing(np.r_[turn, 1] @ pose.axes)
        self._count_mishaps(pushed_into_wall=bool(gap == 0 and step.any()), gap=gap)

    def _count_mishaps(self, pushed_into_wall: bool, gap: float) -> None:
        in_pocket = self.colon.in_pocket(self.pose.position)
        self.contacts += pushed_into_wall and not self._touching
        self.pockets_entered += in_pocket and not self._in_pocket
        self._touching = pushed_into_wall or (self._touching and gap < RELEASE)
        self._in_pocket = in_pocket
