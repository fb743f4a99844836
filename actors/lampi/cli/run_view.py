"""What `lampi run` shows: a live view in a terminal, plain lines in a pipe, and the summary."""

import shlex
import sys
import time
from pathlib import Path

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from lampi.archives.archive import Outcome
from lampi.explain.provenance import regions_in
from lampi.files import printable
from lampi.model.model import Model
from lampi.results.result import Result
from lampi.runs.run import Run
from lampi.runs.summary import Summary
from lampi.views.beliefs import BeliefBars
from lampi.views.picture import Picture

_SHARE_OF_TIME_DRAWING = 0.1
_SHORTEST_PAUSE = 0.08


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
    return "\t".join(printable(part or "-") for part in [*parts, result.interpretation, result.advice])


def _show_live(run: Run, model: Model) -> None:
    with Live(auto_refresh=False) as live:
        result, due = None, 0.0
        try:
            for result in run:
                if (now := time.monotonic()) >= due:
                    live.update(_view(run, result, model, live.console), refresh=True)
                    due = now + max((time.monotonic() - now) / _SHARE_OF_TIME_DRAWING, _SHORTEST_PAUSE)
        finally:
            if result:
                live.update(_view(run, result, model, live.console))


def _view(run: Run, result: Result, model: Model, console: Console) -> RenderableType:
    assert run.source
    width = max(min(console.width - 46, 2 * (console.height - 6), 64), 16)
    verdict = Text.assemble(
        printable(result.interpretation or ""), "\n", (printable(result.advice or ""), "bold green")
    )
    problems = [
        Text(printable(str(problem)), "yellow") for problem in list(run.summary.problems.values())[:2]
    ]
    body = Table.grid(padding=(0, 2))
    beside = Group(verdict, "", BeliefBars(result.beliefs, width=12), *problems)
    if run.frame:
        image = run.frame.scaled(2 * width).image
        body.add_row(Picture(image, regions_in(model, result.values), width=width), beside)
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
