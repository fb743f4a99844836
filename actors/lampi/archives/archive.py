"""Many videos or folders: a trace and a results file for each, and a rerun that does only what is left."""

import collections
import glob
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from lampi.archives.workers import Failed, run_tasks
from lampi.errors import InputError
from lampi.files import StrPath, replacing
from lampi.formats import toml
from lampi.results.file import SEPARATORS
from lampi.runs.scenario import Scenario
from lampi.sources.addresses import is_live
from lampi.sources.folders import pictures_in, sources_in

_SAMPLED_BYTES = 2**20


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
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    report: Callable[[Outcome], object] = lambda outcome: None,
    **options: Any,
) -> list[Outcome]:
    """Run the scenario on each source, in local processes or on a Dask cluster; outcomes keep their order.

    `traces` is a folder. `results` is a folder, or a .jsonl, .csv or .tsv file for the records of all
    sources. A source that fails has an `error`, and the rest go on. Work that an earlier call finished is
    skipped, and work that it began is resumed from its trace. `report` is called as each source ends.
    The other options are those of `Scenario.run`.
    """
    paths = sources_in([sources] if isinstance(sources, str | os.PathLike) else sources)
    if options.get("live") or options.get("evidence") is not None or any(map(is_live, paths)):
        raise InputError(
            "a camera or stream, live pacing and outside evidence each need a run with one source"
        )
    scenario.run((), **options)  # checks the options and the plugins once, not once a source
    joined = Path(results) if results and Path(results).suffix.lower() in (".jsonl", *SEPARATORS) else None
    parts = (traces or joined.with_name(f"{joined.stem}-parts")) if joined else results or traces
    suffix, recipe = joined.suffix if joined else ".jsonl", recipe_of(scenario, options)
    jobs = [
        _Job(
            path.absolute(),
            _inside(traces, f"{name}.db"),
            _inside(parts, name + suffix),
            recipe,
            overwrite,
            options,
        )
        for path, name in zip(paths, _names(paths), strict=True)
    ]
    outcomes: dict[int, Outcome] = {}

    def conclude(at: int, **fields: Any) -> None:
        outcomes[at] = Outcome(paths[at], jobs[at].trace, jobs[at].results, **fields)
        report(outcomes[at])

    for at, job in enumerate(jobs):
        if summary := job.finished():
            conclude(at, summary=summary, reused=True)
    left = [at for at in range(len(jobs)) if at not in outcomes]
    for done, ending in run_tasks(
        scenario, [jobs[at].run for at in left], workers=workers, scheduler=scheduler
    ):
        conclude(
            left[done], **{"error": ending.reason} if isinstance(ending, Failed) else {"summary": ending}
        )
    ordered = [outcomes[at] for at in range(len(jobs))]
    if joined:
        _join([each.results for each in ordered if each.results and each.error is None], joined)
    return ordered


def recipe_of(scenario: Scenario, options: Mapping[str, Any]) -> str:
    """A digest of all that decides the results, but for the source."""
    defaults = {"stride": 1, "thumbnails": True, "stills": False}
    deciding = {
        name: str(value)
        for name, value in options.items()
        if name in ("fps", "start", "end", "bit_depth", *defaults) and value != defaults.get(name)
    }
    plugins = scenario.fingerprint() or repr(scenario.settings)
    return hashlib.sha256(
        json.dumps([toml.dumps(scenario.model), plugins, deciding], sort_keys=True).encode()
    ).hexdigest()


def _inside(folder: StrPath | None, name: str) -> Path | None:
    if folder and Path(folder).exists() and not Path(folder).is_dir():
        raise InputError(f"with several sources {os.fspath(folder)} must be a folder, but it is a file")
    return Path(folder, name).absolute() if folder else None


def _names(paths: Sequence[Path]) -> list[str]:
    """Each source's own name, and where two share one, a digest of its path."""
    stems = [path.resolve().name if path.is_dir() else path.stem for path in paths]
    uses = collections.Counter(map(str.casefold, stems))
    return [
        stem
        if uses[stem.casefold()] == 1
        else f"{stem}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}"
        for stem, path in zip(stems, paths, strict=True)
    ]


def _join(parts: Sequence[Path], whole: Path) -> None:
    if not parts:
        return
    with replacing(whole) as scratch, scratch.open("wb") as output:
        for at, part in enumerate(parts):
            with part.open("rb") as file:
                if at and whole.suffix.lower() in SEPARATORS:
                    file.readline()  # the header
                shutil.copyfileobj(file, output)


@attrs.frozen
class _Job:
    """One source's run. A hidden receipt says what its files were made from, and whether they are whole."""

    source: Path
    trace: Path | None
    results: Path | None
    recipe: str
    overwrite: bool
    options: Mapping[str, Any]

    def finished(self) -> str | None:
        """The summary of an earlier run of this very job, if its files are all still there."""
        if self.overwrite or not all(path.is_file() for path in (self.trace, self.results) if path):
            return None
        try:
            receipt = self._receipt()
            whole = receipt.get("made from") == self._made_from() and receipt.get("files") == self._files()
        except OSError:
            return None
        return receipt.get("summary") if whole else None

    def run(self, scenario: Scenario) -> str:
        made_from = self._made_from()
        begun = self.trace is not None and self.trace.exists() and not self.overwrite
        if begun and self._receipt().get("made from") != made_from:
            raise InputError(
                f"{self.trace} is of another source, network, plugin or option; delete it, overwrite it "
                "or name another folder"
            )
        if self.overwrite and self.trace:
            self.trace.unlink(missing_ok=True)  # or a stop just now would leave it under the new receipt
        self._sign({"made from": made_from})
        run = scenario.run(self.source, trace=self.trace, results=self.results, resume=begun, **self.options)
        summary = str(run.finish())
        self._sign({"made from": made_from, "files": self._files(), "summary": summary})
        return summary

    def _made_from(self) -> str:
        digest = hashlib.sha256(self.recipe.encode())
        if self.source.is_dir():
            for path in pictures_in(self.source):
                status = path.stat() if path.exists() else path.lstat()
                digest.update(repr((path.name, status.st_size, status.st_mtime_ns)).encode())
        elif self.source.is_file():
            size = self.source.stat().st_size
            with self.source.open("rb") as file:
                for start in (0, size // 2, max(size - _SAMPLED_BYTES, 0)):
                    file.seek(start)
                    digest.update(b"%d" % size + file.read(_SAMPLED_BYTES))
        return digest.hexdigest()

    def _files(self) -> list[list[object]]:
        return [[path.name, path.stat().st_size] for path in (self.trace, self.results) if path]

    @property
    def _receipt_path(self) -> Path | None:
        beside = self.trace or self.results
        return beside and beside.with_name(f".{beside.name}.receipt")

    def _receipt(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self._receipt_path.read_bytes())) if self._receipt_path else {}
        except (OSError, ValueError, TypeError):
            return {}

    def _sign(self, receipt: Mapping[str, Any]) -> None:
        if self._receipt_path and self.results:
            for abandoned in self.results.parent.glob(f".{'[0-9a-f]' * 8}-{glob.escape(self.results.name)}"):
                abandoned.unlink()  # the unfinished results of a process that was killed
            with replacing(self._receipt_path) as scratch:
                scratch.write_text(json.dumps(receipt))
