"""Where the inspector is in a trace, and the moves that it can make. It knows nothing of the screen."""

from collections.abc import Callable, Iterator

from lampi.results.result import Result
from lampi.trace import Trace
from lampi.views.network import outline

_ZOOM = 4
_NARROWEST = 16


class Position:
    def __init__(self, trace: Trace, frame: int | None, node: str | None) -> None:
        self.trace = trace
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
