"""Many videos or folders: a trace and a results file for each, and a rerun that does only what is left."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from lampi.archives.job import SourceJob
from lampi.archives.names import distinct_paths, file_names, join
from lampi.archives.workers import Failed, run_tasks
from lampi.errors import InputError
from lampi.files import StrPath, check_output, is_stream, suffix_of
from lampi.results.advice import changes_in
from lampi.results.events import Change
from lampi.results.events_file import EVENTS, EventsWriter
from lampi.results.file import RESULTS, SEPARATORS
from lampi.runs.scenario import Scenario
from lampi.sources.addresses import is_live
from lampi.sources.content import paths_of
from lampi.sources.folders import sources_in
from lampi.sources.opening import is_table_source
from lampi.store.reader import TraceReader


@attrs.frozen
class Outcome:
    """What became of one source."""

    source: Path
    trace: Path | None
    results: Path | None
    summary: str = ""
    error: str | None = None
    reused: bool = False
    """Whether an earlier run had already finished it."""


def run_archive(
    scenario: Scenario,
    sources: Iterable[StrPath],
    *,
    traces: StrPath | None = None,
    results: StrPath | None = None,
    events: StrPath | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    report: Callable[[Outcome], object] = lambda outcome: None,
    **options: Any,
) -> list[Outcome]:
    """Run the scenario on each source, in local processes or on a Dask cluster; outcomes keep their order.

    `traces` is a folder. `results` is a folder, or a .jsonl, .csv or .tsv file for the records of all
    sources. `events` is one file, which is written at the end.

    A source that fails has an `error`, and the rest go on. Work that an earlier call finished is
    skipped, and work that it began is resumed from its trace. `report` is called as each source ends.
    The other options are those of `Scenario.run`.
    """
    paths = sources_in([sources] if isinstance(sources, str | os.PathLike) else sources)
    if options.get("live") or options.get("evidence") is not None or any(map(is_live, paths)):
        raise InputError(
            "a camera or stream, live pacing and outside evidence each need a run with one source"
        )
    options.pop("evidence", None)
    if options.get("detections"):
        raise InputError("a file of boxes belongs to one source, so it needs a run with only that one")
    if len(set(map(is_table_source, paths))) > 1:
        raise InputError("tables and pictures each need a run of their own")
    like = paths[0] if paths else None
    identity = scenario.identity(like, **options)  # also checks the options and plugins, once for all sources
    read = [scenario.reference, *scenario.files, *scenario.plugin_files(like), *paths_of(paths)]
    if events:
        check_output(events, EVENTS, overwrite, [*read, results])
        if not traces:
            raise InputError("the events of several sources are read from their traces, so keep the traces")
    joined, folder, suffix = None, results or traces, ".jsonl"
    if results and not Path(results).is_dir() and (suffix_of(results) or is_stream(results)):
        joined = Path(results)
        check_output(joined, RESULTS, overwrite, read)
        if is_stream(joined) and not traces:
            raise InputError(
                f"results for {joined} are gathered beside the traces, so name a folder for those"
            )
        folder = traces or joined.with_name(f"{joined.stem}-parts")
        suffix = joined.suffix if joined.suffix.lower() in SEPARATORS else suffix

    jobs: list[SourceJob] = []
    taken, distinct = set(), distinct_paths(paths)
    for path, ending in zip(paths, distinct, strict=True):
        for name in file_names(path, ending):
            files = _inside(traces, f"{name}.db"), _inside(folder, name + suffix)
            job = SourceJob(path.absolute(), *files, identity, overwrite, options)
            if name.casefold() not in taken and not job.clashes():
                taken.add(name.casefold())
                jobs.append(job)
                break

    outcomes: dict[int, Outcome] = {}
    for at, done in run_tasks(scenario, [job.run for job in jobs], workers=workers, scheduler=scheduler):
        files = jobs[at].trace, jobs[at].results
        if isinstance(done, Failed):
            outcomes[at] = Outcome(paths[at], *files, error=done.reason)
        else:
            outcomes[at] = Outcome(paths[at], *files, summary=done[0], reused=done[1])
        report(outcomes[at])
    ordered = [outcomes[at] for at in range(len(jobs))]
    if joined:
        _join(ordered, distinct, joined, overwrite)
    if events:
        with EventsWriter(events, overwrite) as writer:
            writer.add(_changes(ordered, distinct))
    return ordered


def _changes(outcomes: Sequence[Outcome], distinct: Sequence[Path]) -> Iterator[Change]:
    for outcome, path in zip(outcomes, distinct, strict=True):
        if outcome.trace and outcome.error is None:
            with TraceReader(outcome.trace) as trace:
                for change in changes_in(trace.model, trace):
                    source = path if change.source == path.name else path / change.source
                    yield attrs.evolve(change, source=source.as_posix())


def _inside(folder: StrPath | None, name: str) -> Path | None:
    if folder and Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"with several sources {os.fspath(folder)} must be a folder, but it is a file")
    return Path(folder, name).absolute() if folder else None


def _join(outcomes: Sequence[Outcome], distinct: Sequence[Path], whole: Path, overwrite: bool) -> None:
    """A record names only its own picture, so where there are several folders it also gets its folder."""
    several_folders = sum(each.source.is_dir() for each in outcomes) > 1
    parts = [
        (each.results, path if several_folders and each.source.is_dir() else path.parent)
        for each, path in zip(outcomes, distinct, strict=True)
        if each.results and each.error is None
    ]
    if parts:
        join(parts, whole, overwrite)
