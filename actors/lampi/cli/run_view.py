"""What `lampi run` shows: a live view in a terminal, plain lines in a pipe, and the summary."""

import collections
import shlex
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import attrs
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from lampi.archives.archive import Outcome
from lampi.files import printable
from lampi.inspector.scene import scene_picture
from lampi.model.model import Model
from lampi.results.events import Change
from lampi.results.result import Result
from lampi.runs.run import Run
from lampi.runs.summary import Summary
from lampi.store.thumbnail import Thumbnail
from lampi.views.beliefs import BeliefBars
from lampi.views.objects import believed_count, told, verdict
from lampi.views.text import ADVICE, fitted, text

_SHARE_OF_TIME_DRAWING = 0.1
_SHORTEST_PAUSE = 0.08
_LATEST_EVENTS = 6
_MOST_BOXES = 60  # more would hide the picture and one another


def show_run(run: Run, model: Model, quiet: bool) -> None:
    if quiet:
        run.finish()
    elif sys.stdout.isatty():
        _show_live(run, model)
    else:
        for result in run:
            print(_line(result, model), flush=bool(run.source and run.source.live))


def _line(result: Result, model: Model) -> str:
    parts = [f"{result.frame}", result.source, f"{result.time:.3f}s"]
    for state, belief in list(result.beliefs.get(model.subject, {}).items())[:1]:
        parts.append(f"P({model.subject}={state})={belief:.3f}")
    parts += [result.interpretation or "", result.advice or ""]
    if result.crowd:
        parts += [f"objects={believed_count(result)}", "; ".join(map(told, result.changes))]
    return "\t".join(printable(part or "-") for part in parts)


def _show_live(run: Run, model: Model) -> None:
    with Live(auto_refresh=False) as live:
        result, due = None, 0.0
        latest: collections.deque[Change] = collections.deque(maxlen=_LATEST_EVENTS)
        try:
            for result in run:
                latest.extend(result.changes)
                if (now := time.monotonic()) >= due:
                    live.update(_view(run, result, model, latest, live.console), refresh=True)
                    due = now + max((time.monotonic() - now) / _SHARE_OF_TIME_DRAWING, _SHORTEST_PAUSE)
        finally:
            if result:
                live.update(_view(run, result, model, latest, live.console))


def _view(
    run: Run, result: Result, model: Model, latest: Iterable[Change], console: Console
) -> RenderableType:
    assert run.source
    width = max(min(console.width - 46, 2 * (console.height - 6), 64), 16)
    problems = [
        Text(printable(str(problem)), "yellow") for problem in list(run.summary.problems.values())[:2]
    ]
    body = Table.grid(padding=(0, 2))
    beside = Group(*_said(result, latest, console.width - width - 2), *problems)
    frame = run.frame
    thumbnail = Thumbnail(frame.scaled(2 * width).image) if frame and frame.has_picture else None
    if picture := scene_picture(model, result, thumbnail):
        oldest = dict(list(picture.objects.items())[:_MOST_BOXES])
        body.add_row(attrs.evolve(picture, width=width, objects=oldest), beside)
    else:
        body.add_row(beside)
    length = run.source.length
    count = f"{run.summary.frames:,}" + (f"/{length:,}" if length else "")
    progress = Table.grid(padding=(0, 1))
    progress.add_row(
        ProgressBar(length, run.summary.frames, width=width),
        Text(
            printable(f" {count}  {result.time:.1f} s  {result.source}"),
            no_wrap=True,
        ),
    )
    return Group(body, progress)


def _said(result: Result, latest: Iterable[Change], width: int) -> list[RenderableType]:
    if not result.crowd:
        advice = text((result.advice or "", ADVICE))
        return [text(result.interpretation or ""), advice, "", BeliefBars(result.beliefs, width=12)]
    of_scene = {node: it for node, it in result.beliefs.items() if node not in result.crowd.layout.of_each}
    events = (fitted(text((f"{it.time:6.1f} s ", "dim"), told(it)), width) for it in latest)
    return [text((verdict(result), ADVICE)), BeliefBars(of_scene, width=12), "", *events]


def show_summary(summary: Summary, trace: Path | None, profile: bool) -> None:
    lines = summary.lines()
    if profile:
        width = max(map(len, summary.stages))
        lines.append("milliseconds per frame (the stages overlap, and wait for each other's turn to run):")
        for stage, seconds in [*summary.stages.items(), ("whole run", summary.seconds)]:
            lines.append(f"  {stage:<{width}}  {1000 * seconds / summary.frames:8.3f}")
    if trace:
        lines.append(f"to look inside: lampi inspect {shlex.quote(str(trace))}")
    sys.stdout.flush()
    print(*map(printable, lines), sep="\n", file=sys.stderr)


def show_outcome(outcome: Outcome) -> None:
    """One source of many."""
    if outcome.error is not None:
        print(printable(f"{outcome.source}: failed: {outcome.error}"), file=sys.stderr)
        return
    heading = f"{outcome.source}: " + "already done: " * outcome.reused
    print(*map(printable, f"{heading}{outcome.summary}".splitlines()), sep="\n  ", flush=True)
