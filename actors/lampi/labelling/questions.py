"""All that could be asked about one node: each frame, or each tracked object in each frame."""

import contextlib

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.experiments.cache import reading_in
from lampi.experiments.clips import Clip
from lampi.experiments.observations import Observations
from lampi.learning.dataset import Dataset
from lampi.model.model import TARGET
from lampi.sensing.frame import Frame, Pixels
from lampi.sensing.region import Region
from lampi.sensing.sensor import Measurement
from lampi.sources.opening import open_source
from lampi.tables.cases import Ints


@attrs.frozen
class Question:
    """Which of `states` does `node` have in this frame?"""

    node: str
    states: tuple[str, ...]
    source: str
    """The source as it was given."""
    file: str
    """The name of the frame's own video or picture."""
    frame: int
    time: float
    object: int | None
    """The id of the object that is meant, if the node stands for each."""
    box: Region | None
    life: tuple[int, int]
    """The first and last frame of that object, or else of the shot."""

    def __str__(self) -> str:
        edges = " ".join(f"{edge:.3f}" for edge in attrs.astuple(self.box)) if self.box else ""
        whose = f", object {self.object} at {edges}" if self.box else ""
        where = f"frame {self.frame} ({self.file}{', ' * bool(self.file)}{self.time:.2f} s){whose}"
        return f"{where}: {self.node}? {'/'.join(self.states)}"


class Questions:
    """They are numbered as the frames of `data` are, so those of one shot or one life follow each other."""

    def __init__(self, frames: Observations, whole: Dataset, node: str, states: tuple[str, ...]) -> None:
        self._scenario, self._node, self._states = frames.scenario, node, states
        lives = whole.lives
        self._of_objects = bool(lives and node in lives.nodes)
        if lives and self._of_objects:
            self.data, rows = whole.by_object(~lives.is_nobody)
        else:
            self.data = whole.untracked(lives.one_found(whole.frame)) if lives else whole
            rows = whole.bounds[:-1]
        if not len(rows):
            raise InputError("no object was detected, so there is nothing to label")
        candidates = frames.candidates
        self._places = [candidates[row] for row in rows]
        self._numbers = np.array([frame.frame for _, frame, _ in self._places])
        self._run = np.isnan(self.data.elapsed).cumsum()
        self.readable = np.array([not _is_skipped(frame) for _, frame, _ in self._places])

    def __getitem__(self, at: int) -> Question:
        clip, frame, lane = self._places[at]
        who, box = None, None
        if self._of_objects and frame.objects:
            who, box = int(frame.objects.ids[lane]), Region(*frame.objects.corners[lane])
        first, last = self._numbers[self.around(at)[[0, -1]]].tolist()
        return Question(
            self._node,
            self._states,
            clip.name,
            frame.source,
            frame.frame,
            frame.time,
            who,
            box,
            (first, last),
        )

    def clip(self, at: int) -> Clip:
        return self._places[at][0]

    def around(self, at: int) -> Ints:
        """All those of the same life or shot."""
        return np.flatnonzero(self._run == self._run[at])

    def between(self, at: int, first: int, last: int) -> Ints:
        """Those of the same life or shot, from frame `first` to frame `last`."""
        around, (start, end) = self.around(at), self[at].life
        found = around[(first <= self._numbers[around]) & (self._numbers[around] <= last)]
        if not (start <= first <= last <= end and len(found)):
            what = "the object's life" if self._of_objects else "this shot"
            raise InputError(f"frames {first} to {last} are not a span of {what}, which is {start} to {end}")
        return found

    def regions(self, at: int) -> dict[str, Region]:
        """What to mark in the picture: the object, or else what the plugins found."""
        if box := (question := self[at]).box:
            return {f"object {question.object}": box}
        candidates = self._places[at][1].candidates
        common = (it for it in candidates[0].items() if isinstance(it[1], Region) and it[0] != TARGET)
        return {name: region for name, region in common if all(c.get(name) == region for c in candidates)}

    def picture(self, at: int) -> Pixels:
        """The frame, read again from its source."""
        clip, frame, _ = self._places[at]
        reading = attrs.evolve(reading_in(clip.options), truth=False, truth_file=None)
        with contextlib.closing(
            open_source(clip.name or self._scenario.frames(), reading, frame.frame)
        ) as source:
            found = next(iter(source), None)
        if not isinstance(found, Frame) or found.index != frame.frame:
            raise InputError(f"frame {frame.frame} of {frame.source} cannot be read")
        if not (found.has_picture or self._of_objects):
            raise InputError(f"{clip.name or 'the source'} has no pictures")
        return found.image


def _is_skipped(frame: Measurement) -> bool:
    return any(event.kind == "skipped" for event in frame.events)
