"""Where the inspector is in a trace, and the moves that it can make. It knows nothing of the screen."""

import math
from collections.abc import Callable, Iterator
from typing import cast

from lampi.export.annotate import foot
from lampi.inspector.scene import path_of
from lampi.results.crowd import BELIEVED
from lampi.results.result import Result
from lampi.tables.cells import matching
from lampi.trace import Trace
from lampi.views.network import outline

_ZOOM = 4
_NARROWEST = 16
_REACH = 0.04  # of the frame: a click this near to a box picks it


class Position:
    def __init__(self, trace: Trace, frame: int | None, node: str | None) -> None:
        self.scene = cast(Trace, trace.whole)
        self.trace = trace
        """The scene's, or that of the object that is picked."""
        self.close_up = trace.object_id is not None
        self._path = {} if trace.object_id is None else path_of(trace)
        self.span = trace.span
        self.branches = outline(trace.layout)
        self.lines = {branch.node: at for at, branch in enumerate(self.branches)}
        self.line = self.lines[trace.layout.resolve(node)]
        self.result: Result | None = None if frame is None else trace[frame]
        self.sent: int | None = None
        """How many of the frame's messages have been stepped through; None when not stepping."""
        self.edits: dict[str, str | None] = {}
        """The findings that are being tried in place of the frame's own."""
        self._window: range | None = None
        if frame is None:
            self.go(0)

    @property
    def frame(self) -> int:
        return self.result.frame if self.result else -1

    @property
    def node(self) -> str:
        return self.branches[self.line].node

    @property
    def explained(self) -> str:
        """The chosen node or, if that only stands for a measurement, its parent."""
        branch = self.branches[self.line]
        return branch.node if branch.node in self.trace.layout.reported else branch.parent or branch.node

    @property
    def window(self) -> range:
        """The frames on the timeline. A zoomed timeline centres on the cursor again when that leaves it."""
        if self._window is not None and self.frame not in self._window:
            self._centre(len(self._window))
        return self._window or self.span

    def zoom(self, closer: bool) -> None:
        size = len(self.window)
        self._centre(max(size // _ZOOM, _NARROWEST) if closer else size * _ZOOM)

    def _centre(self, size: int) -> None:
        start = max(min(self.frame - size // 2, self.span.stop - size), self.span.start)
        self._window = range(start, start + size) if size < len(self.span) else None

    def go(self, frame: int) -> None:
        """Go to this frame or, if it has no result, to the nearest in the direction of travel."""
        if self.span:
            frame, backwards = min(max(frame, self.span[0]), self.span[-1]), frame < self.frame
            found = self.trace.neighbour(frame + 1 if backwards else frame - 1, backwards)
            if found is not None and found != self.frame:
                self.result, self.sent, self.edits = self.trace[found], None, {}

    def pick(self, object_id: int | None) -> None:
        """Follow an object from the frame of its life that is nearest, or with None go back to the scene."""
        trace = self.scene if object_id is None else self.scene.object(object_id)
        around = trace.neighbour(self.frame + 1, backwards=True), trace.neighbour(self.frame)
        frames = [it for it in around if it is not None]
        self.result = trace[min(frames, key=lambda it: abs(it - self.frame))] if frames else None
        self.trace, self.span, self.sent, self.edits, self._window = trace, trace.span, None, {}, None
        self.close_up, self._path = object_id is not None, {} if object_id is None else path_of(trace)

    def next_object(self, by: int) -> int | None:
        """The frame's objects form a cycle, the believed ones first, with the scene between its ends."""
        objects = sorted(self.scene[self.frame].objects, key=lambda it: (it.belief <= BELIEVED, it.id))
        stops, now = [None, *(it.id for it in objects)], self.trace.object_id
        return stops[((stops.index(now) if now in stops else 0) + by) % len(stops)]

    def object_at(self, x: float, y: float) -> int | None:
        """The believed object whose box is nearest. Of several that hold the point, it is the smallest."""
        found = [
            (math.hypot(max(box.x0 - x, x - box.x1, 0), max(box.y0 - y, y - box.y1, 0)), box.area, it.id)
            for it in self.scene[self.frame].objects
            for box in [it.box] * (it.belief > BELIEVED)
        ]
        return min(found)[2] if found and min(found)[0] <= _REACH else None

    def path(self) -> list[tuple[float, float]]:
        """Where the picked object stood, all through its life."""
        if self.result and self.result.object is not None and self.result.objects:
            self._path[self.frame] = foot(self.result.objects[0].box)
        return [self._path[frame] for frame in sorted(self._path)]

    def choose(self, line: int) -> None:
        self.line = min(max(line, 0), len(self.branches) - 1)

    def step_message(self, by: int) -> None:
        """Step through the messages in a cycle, with the finished frame between the last and the first."""
        stops: list[int | None] = [None, *range(1, len(self.trace.slots) + 1)]
        self.sent = stops[((self.sent or 0) + by) % len(stops)]

    def edit(self, by: int) -> None:
        """Cycle the chosen node's finding: as recorded, then withdrawn, then each state."""
        node = self.trace.layout.input_of(self.node, self.result.findings if self.result else ())
        choices = ["", None, *node.states]  # no state is named ""
        self.edits[node.name] = choices[(choices.index(self.edits.get(node.name, "")) + by) % len(choices)]
        if self.edits[node.name] == "":
            del self.edits[node.name]

    def state_called(self, typed: str) -> str:
        """A state of the explained node, by its name or else by its number, counted from 1."""
        node = self.trace.layout.nodes[self.explained]
        numbered = {f"{sign}{at}": state for at, state in enumerate(node.states, 1) for sign in ("", "#")}
        return matching(typed, node.states) or numbered.get(typed) or node.states[node.index(typed)]

    def next_conflict(self, backwards: bool, cancelled: Callable[[], bool]) -> int | None:
        """The next frame in conflict, past the present conflict if there is one."""
        inside = self.trace.in_conflict(self.frame)
        for frame in self._beyond(backwards):
            if cancelled():
                break
            conflict = self.trace.in_conflict(frame)
            if conflict and not inside:
                return frame
            inside = conflict
        return None

    def _beyond(self, backwards: bool) -> Iterator[int]:
        frame = self.trace.neighbour(self.frame, backwards)
        while frame is not None:
            yield frame
            frame = self.trace.neighbour(frame, backwards)
