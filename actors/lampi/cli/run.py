"""`lampi run`."""

import contextlib
import re
import secrets
import sys
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lampi.cli import options
from lampi.errors import InputError, LampiError
from lampi.files import descriptor_of, printable


def run(
    scenario: options.ScenarioName,
    more_sources: options.MoreSources = None,
    sources: options.Sources = None,
    stills: options.Stills = False,
    network: options.NetworkFile = None,
    settings: options.Settings = None,
    evidence: Annotated[
        Path | None, Option(help="A table of outside measurements, by frame or time.")
    ] = None,
    results: Annotated[
        Path | None, Option(help="Write one record per frame: JSON Lines, or CSV by extension.")
    ] = None,
    events: Annotated[
        Path | None, Option(help="Write the start and end of each event as it happens, as JSON Lines.")
    ] = None,
    trace: Annotated[
        Path | None, Option(help="Where to record the run. Default: a new file in traces/.")
    ] = None,
    no_trace: Annotated[bool, Option("--no-trace", help="Record nothing.")] = False,
    no_thumbnails: Annotated[bool, Option("--no-thumbnails", help="Keep pictures out of the trace.")] = False,
    overwrite: options.Overwrite = False,
    resume: Annotated[bool, Option("--resume", help="Carry on from the end of the trace.")] = False,
    fps: options.Fps = None,
    start: options.Start = None,
    end: options.End = None,
    stride: options.Stride = 1,
    bit_depth: options.BitDepth = None,
    detections: options.Detections = None,
    size: options.Size = None,
    kinds: options.Kinds = None,
    time_column: options.TimeColumn = None,
    sequence: options.SequenceColumn = None,
    without: Annotated[
        list[str] | None, Option(metavar="NODE", help="A table's column that is a label; may be repeated.")
    ] = None,
    live: Annotated[
        bool, Option("--live", help="Play a file at its own pace, dropping frames as a camera does.")
    ] = False,
    strict: options.Strict = False,
    timeout: options.Timeout = None,
    backend: Annotated[str, Option(help="The event loop: trio or asyncio.")] = "trio",
    profile: Annotated[bool, Option("--profile", help="Show the time of each stage and plugin.")] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only the summary.")] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn frames into beliefs, advice and a trace.

    With several sources, or a folder of videos, --trace names a folder and finished work is skipped.
    """
    from lampi.archives.archive import run_archive
    from lampi.cli.run_view import show_outcome, show_run, show_summary
    from lampi.runs.identity import digest_of
    from lampi.sources.folders import sources_in

    if no_trace and trace:
        raise InputError("give either --trace or --no-trace")
    sources = [*(sources or ()), *(more_sources or ())]
    loaded = options.open_scenario(scenario, network, settings)
    chosen: dict[str, Any] = {
        "stills": stills,
        "thumbnails": not no_thumbnails,
        "overwrite": overwrite,
        "fps": fps,
        "start": start,
        "end": end,
        "stride": stride,
        "bit_depth": bit_depth,
        "detections": detections,
        "size": size,
        "kinds": kinds,
        "time": time_column,
        "sequence": sequence,
        "without": without,
        "live": live,
        "strict": strict,
        "timeout": timeout,
        "backend": backend,
    }
    prints_results = any(output and descriptor_of(output) == 1 for output in (results, events))
    stem = re.sub(r"[^\w-]+", "-", loaded.name)
    found = sources_in(sources, lambda note: print(printable(f"lampi: {note}"), file=sys.stderr))
    if sources and (len(sources) > 1 or scheduler or found != [Path(sources[0])]):
        # The same command finds the same folder again; another network or option gets its own.
        recipe = digest_of(loaded.identity(sources[0], **chosen))[:8]
        traces = None if no_trace else trace or Path("traces", f"{stem}-{recipe}")
        with contextlib.redirect_stdout(sys.stderr if prints_results else sys.stdout):
            if traces:
                print(f"recording in {traces}", flush=True)
            outcomes = run_archive(
                loaded,
                sources,
                traces=traces,
                results=results,
                events=events,
                evidence=evidence,
                workers=workers,
                scheduler=scheduler,
                report=show_outcome,
                **chosen,
            )
        if failed := sum(outcome.error is not None for outcome in outcomes):
            raise LampiError(f"{failed} of {len(outcomes)} sources failed")
        return
    if not (trace or no_trace or resume):
        # The random part keeps apart the runs that start in the same second.
        trace = Path("traces", f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}.db")
    replay = loaded.run(
        sources[0] if sources else None,
        trace=trace,
        results=results,
        events=events,
        evidence=evidence,
        resume=resume,
        **chosen,
    )
    try:
        with replay:
            show_run(replay, loaded.model, quiet or prints_results)
    finally:
        if replay.summary.frames:
            show_summary(replay.summary, trace, profile)
