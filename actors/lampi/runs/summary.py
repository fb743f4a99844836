"""What a run came to, counted in constant memory."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import attrs

from lampi.results.crowd import BELIEVED
from lampi.results.events import Change
from lampi.results.result import Result
from lampi.results.wording import counted
from lampi.sensing.event import Event

_PROBLEMS = {
    "failure": "plugin {subject} failed on {count}",
    "timeout": "plugin {subject} timed out on {count}",
    "skipped": "skipped {count}",
    "impossible": "the findings were impossible on {count}",
}


@attrs.define
class Problem:
    kind: str
    plugin: str
    first_frame: int
    first_detail: str
    frames: int = 0

    def __str__(self) -> str:
        what = _PROBLEMS[self.kind].format(subject=self.plugin, count=counted(self.frames, "frame"))
        return f"{what}, first at frame {self.first_frame}: {self.first_detail}"


@attrs.define
class Summary:
    frames: int = 0
    dropped: int = 0
    """Frames of a live source that a newer one replaced."""
    stalls: int = 0
    interpretations: Counter[str] = attrs.field(factory=Counter)
    objects: int = 0
    """How many tracked objects came to be believed."""
    _believed: set[int] = attrs.field(factory=set, init=False)
    uncalled: Counter[str] = attrs.field(factory=Counter)
    """By plugin, the frames in which it was skipped on purpose."""
    problems: dict[tuple[str, str], Problem] = attrs.field(factory=dict)
    notes: list[str] = attrs.field(factory=list)
    """What was not used of a table or of the evidence."""
    closing: tuple[Change, ...] = ()
    """The ends of the events that were going on when the source ended. No result can hold those."""
    seconds: float = 0.0
    stages: dict[str, float] = attrs.field(factory=dict)
    """Seconds spent in each stage and plugin. They overlap, so they may add up to more than the run."""

    @contextlib.contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.stages[stage] = self.stages.get(stage, 0.0) + perf_counter() - start

    def add(self, result: Result) -> None:
        self.frames += 1
        if result.interpretation is not None:
            self.interpretations[result.interpretation] += 1
        if crowd := result.crowd:
            ids = crowd.values.ids
            believed = set(itertools.compress(ids[:-1], (crowd.existence > BELIEVED).tolist()))
            self.objects += len(believed - self._believed)
            self._believed = believed | self._believed.intersection(ids)
        if result.events:
            for event in {(event.kind, event.subject): event for event in reversed(result.events)}.values():
                self.note(result.frame, event)

    def note(self, frame: int, event: Event) -> None:
        if event.kind == "uncalled":
            self.uncalled[event.subject] += 1
        elif event.kind in _PROBLEMS:
            plugin = event.subject if event.kind in ("failure", "timeout") else ""
            detail = f"{event.subject}: {event.detail}" if event.kind == "skipped" else event.detail
            self.problems.setdefault(
                (event.kind, plugin), Problem(event.kind, plugin, frame, detail)
            ).frames += 1

    def lines(self) -> list[str]:
        seen = ", ".join(f"{count:,} {name}" for name, count in self.interpretations.most_common())
        lines = [f"{counted(self.frames, 'frame')} in {self.seconds:.1f} s" + (f": {seen}" if seen else "")]
        if self.objects:
            lines.append(f"followed {counted(self.objects, 'object')}")
        for plugin, skipped in self.uncalled.items():
            calls = self.frames - skipped
            lines.append(f"called {plugin} on {counted(calls, 'frame')} ({calls / self.frames:.0%})")
        if self.dropped:
            lines.append(f"dropped {counted(self.dropped, 'frame')} to keep up with the source")
        if self.stalls:
            lines.append(f"the source stalled {counted(self.stalls, 'time')}")
        return lines + [str(problem) for problem in self.problems.values()] + self.notes

    def as_record(self) -> dict[str, Any]:
        return {
            "frames": self.frames,
            **({"objects": self.objects} if self.objects else {}),
            **({"uncalled": dict(self.uncalled)} if self.uncalled else {}),
            "dropped": self.dropped,
            "stalls": self.stalls,
            "interpretations": dict(self.interpretations),
            "problems": [str(problem) for problem in self.problems.values()] + self.notes,
            "timings": {"run": self.seconds, **self.stages},
        }

    def __str__(self) -> str:
        return "\n".join(self.lines())
