"""What `lampi learn`, `refine` and `evaluate` share: their inputs, their learning options, their output."""

import contextlib
import functools
import inspect
import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import attrs
from typer import Argument, Option

from lampi.cli import options
from lampi.errors import InputError, LampiError
from lampi.files import claim_name
from lampi.tables.kinds import is_table_file

if TYPE_CHECKING:
    from lampi.network import Network

Output = Annotated[
    Path | None,
    Option("--output", "--out", "-o", help="Where to write the network. Default: a new file in this folder."),
]
Only = Annotated[
    list[str] | None, Option(metavar="NODE[:tree|:link]", help="Change only this; may be repeated.")
]
AsJson = Annotated[bool, Option("--json", help="Print the report as JSON.")]


@attrs.frozen
class Destination:
    """Where a network goes: to `output`, or else to a new file that is named when the network is ready."""

    output: Path | None
    default_stem: str
    overwrite: bool

    def write(self, network: "Network") -> Path:
        path = self.output or claim_name(self.default_stem, ".toml")
        network.save(path, overwrite=self.overwrite)
        return path


@attrs.define
class Inputs:
    """A scenario with frames and labels, or a network with cases."""

    name: Annotated[
        str | None,
        Argument(
            metavar="SCENARIO|NETWORK", help="A scenario's name or script; with --cases, a network file."
        ),
    ] = None
    more_sources: options.MoreSources = None
    sources: options.Sources = None
    labels: Annotated[
        list[Path] | None,
        Option(help="Labels by file, frame or time: one for all sources, or one per source."),
    ] = None
    cases: Annotated[Path | None, Option(help="A CSV, Excel or Parquet table, with a column per node.")] = (
        None
    )
    sequence: options.SequenceColumn = None
    time: options.TimeColumn = None
    network: options.NetworkFile = None
    settings: options.Settings = None
    stills: options.Stills = False
    fps: options.Fps = None
    start: options.Start = None
    end: options.End = None
    stride: options.Stride = 1
    bit_depth: options.BitDepth = None
    detections: options.Detections = None
    size: options.Size = None
    kinds: options.Kinds = None
    truth_file: Annotated[
        Path | None, Option("--truth", help="The true boxes, in any format that --detections takes.")
    ] = None
    strict: options.Strict = False
    timeout: options.Timeout = None
    workers: options.Workers = None
    scheduler: options.Scheduler = None
    no_cache: Annotated[bool, Option("--no-cache", help="Run the plugins even on frames they have seen.")] = (
        False
    )

    def __attrs_post_init__(self) -> None:
        """A table that is given as the source, as `lampi run` takes it, holds the cases."""
        if len(self.all_sources) != 1 or self.cases or self.labels or not is_table_file(self.all_sources[0]):
            return
        from lampi.sources.opening import is_table_source  # a table may also hold boxes

        if is_table_source(self.all_sources[0]):
            self.cases, self.sources, self.more_sources = Path(self.all_sources[0]), None, None

    @property
    def all_sources(self) -> list[str]:
        return [*(self.sources or ()), *(self.more_sources or ())]

    def open(self) -> Any:
        """The network or the scenario."""
        from lampi.formats.files import is_network_file
        from lampi.network import load

        if self.name is None:
            raise InputError("name a scenario, or a network file with --cases")
        if self.cases and (self.all_sources or self.labels):
            raise InputError("give either --cases, or --source and --labels")
        if self.cases and is_network_file(self.name):
            return load(self.network or self.name)
        return options.open_scenario(self.name, self.network, self.settings)

    @contextlib.contextmanager
    def data(self, scenario: Any, features: Iterable[str] = ()) -> Iterator[Any]:
        """Yield the path of the cases, or the measured frames. Fail afterwards if a source was left out."""
        if self.cases:
            yield self.cases
            return
        from lampi.experiments.observations import observe

        sources, labels = self.all_sources or None, self.labels or None
        frames = observe(scenario, sources, labels, features=features, **self.measuring)
        yield frames
        if failed := sum(clip.failure is not None for clip in frames.clips):
            raise LampiError(f"{failed} of {len(frames.clips)} sources could not be read, and were left out")

    @property
    def measuring(self) -> dict[str, Any]:
        """The options of `observe`."""
        passed = [
            "stills",
            "fps",
            "start",
            "end",
            "stride",
            "bit_depth",
            "detections",
            "size",
            "kinds",
            "truth_file",
        ]
        given = {name: getattr(self, name) for name in (*passed, "strict", "timeout", "workers", "scheduler")}
        return {"cache": not self.no_cache, **given}

    @property
    def columns(self) -> dict[str, Any]:
        of_cases = {"fps": self.fps, "stills": self.stills} if self.cases else {}
        return {"sequence": self.sequence, "time": self.time, **of_cases}

    @property
    def as_options(self) -> dict[str, Any]:
        """All but the name, under the names of their options."""
        own = attrs.asdict(self, filter=attrs.filters.exclude("name", "sources", "more_sources", "settings"))
        renamed = {"kind": own.pop("kinds"), "truth": own.pop("truth_file")}
        return {"source": self.all_sources, "set": self.settings, **own, **renamed}

    @property
    def arguments(self) -> list[str]:
        """The same network as `lampi query` takes it, or the same scenario as `lampi run` does."""
        if self.cases:
            return [str(self.network or self.name)]
        settings = [word for setting in self.settings or () for word in ("--set", setting)]
        return [str(self.name), *(["--network", str(self.network)] if self.network else []), *settings]

    def destination(
        self, output: Path | None, suffix: str, overwrite: bool, merged: Iterable[Path] = ()
    ) -> Destination:
        """Check the output before the work starts. It may be the network that is being updated."""
        from lampi.formats.files import check_network_output

        if output:
            read = [self.cases, *(self.labels or ()), *merged, self.truth_file]
            if not self.cases:  # a table needs neither OpenCV nor the plugins
                from lampi.sources.content import paths_in, paths_of
                from lampi.sources.reading import Reading

                read += [*paths_of(self.all_sources), *paths_in(Reading(detections=self.detections))]
                read += self.open().plugin_files() if output.exists() and self.name else ()
            check_network_output(output, overwrite, read)
        stem = Path(self.network or self.name or self.cases or "").name.partition(".")[0]
        return Destination(output, f"{stem.partition(f'-{suffix}')[0]}-{suffix}", overwrite)

    def save(self, network: "Network", to: Destination, report: Any = None, as_json: bool = False) -> None:
        """Save before printing, so that the network is not lost if the reader closes the pipe early."""
        path = to.write(network)
        if report:
            show(report, as_json)
        use = ["query" if self.cases else "run", *attrs.evolve(self, network=path).arguments]
        if self.cases and network.model.is_linked:
            use = ["run", str(path), "--source", "TABLE"]
        print(
            f"Wrote {path}. Use it with: lampi {shlex.join(use)}", file=sys.stderr if as_json else sys.stdout
        )


def learning_options(
    smoothing: Annotated[
        float | None, Option(help="Pseudo-counts per cell. Default: each table's own, or 1.")
    ] = None,
    sample_size: Annotated[
        float | None, Option(help="Start from the stated probabilities, each row worth this many cases.")
    ] = None,
    density: Annotated[
        str | None, Option(help="For measurements: parzen (default), histogram or gaussian.")
    ] = None,
    rebin: Annotated[
        bool, Option("--rebin", help="Learn bin edges anew, also where they are given.")
    ] = False,
    hidden: Annotated[
        str | None, Option(help="For what is not observed: em (default), most-probable or fractional.")
    ] = None,
    restarts: Annotated[
        int | None, Option(help="How often EM or a search starts. For EM: 5, or 1 from given tables.")
    ] = None,
    seed: Annotated[int | None, Option(help="The seed of those starts. Default: 0.")] = None,
    candidates: Annotated[
        str | None, Option(help="Which to learn from: auto (default), each or best.")
    ] = None,
    unlabelled: Annotated[
        bool, Option("--unlabelled", help="Learn from the frames with no label too.")
    ] = False,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value is not None and value is not False}


def grouped(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of each group, in place of the parameter that receives the group's value."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @functools.wraps(command)
        def expanded(**given: Any) -> None:
            values = {
                name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()
            }
            command(**values, **given)

        own = inspect.signature(command).parameters
        parameters = [each for name in own for each in members.get(name, {name: own[name]}).values()]
        expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        expanded.__annotations__ = {each.name: each.annotation for each in parameters}
        return expanded

    return decorate


def show(report: Any, as_json: bool = False) -> None:
    from rich.console import Console

    if as_json:
        print(json.dumps(report.as_record(), indent=2))
    elif sys.stdout.isatty():
        report.show(Console())
    else:
        print(report)
