"""A network, the plugins that feed it, and the meaning of its labels."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

import attrs

from lampi.errors import InputError, unknown
from lampi.files import StrPath
from lampi.model.model import Model
from lampi.model.rules import Rule, Values
from lampi.model.values import as_names
from lampi.network import Network, load
from lampi.runs.header import refuse_other_settings
from lampi.runs.identity import Identity, digest_of, identify
from lampi.runs.labels import Column, Labeller, Row, states_in
from lampi.runs.measuring import Through, measurements
from lampi.runs.objects import with_detectors, with_objects
from lampi.runs.run import Run
from lampi.runs.session import Session
from lampi.runs.setup import Setup
from lampi.sensing.boxes import Size
from lampi.sensing.fingerprint import fingerprint
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.plugin_files import files_of
from lampi.sensing.recorded import Recorded, wire_for_recorded
from lampi.sensing.sensor import Measurement, Sensor
from lampi.sensing.wiring import Settings, Wiring, wire, wire_for_rows
from lampi.sources.content import paths_in, paths_of
from lampi.sources.opening import is_table_source, is_trace_source, open_source
from lampi.sources.reading import Reading
from lampi.sources.recorded import recorded_in
from lampi.store.reader import TraceReader


class SessionOptions(TypedDict, total=False):
    stills: bool
    trace: StrPath | None
    overwrite: bool
    thumbnails: bool
    results: StrPath | None
    events: StrPath | None
    strict: bool
    timeout: float | None
    backend: str


class ReadingOptions(TypedDict, total=False):
    fps: float | None
    start: int | str | None
    end: int | str | None
    stride: int
    bit_depth: int | None
    detections: StrPath | Iterable[StrPath] | Mapping[str, StrPath] | None
    size: Size | str | None
    kinds: str | Iterable[str] | None
    truth_file: StrPath | None
    truth: bool


class RunOptions(SessionOptions, ReadingOptions, total=False):
    live: bool
    time: str | None
    sequence: str | None
    without: str | Iterable[str] | None


@attrs.frozen(init=False, eq=False, slots=False, repr=False)
class Scenario:
    """Turns frames into beliefs and advice. It holds no state, so it may be run many times, and at once.

    `network` is a Network or the path of a file. `plugins` need list only those that are not installed.
    `rules` replace the network's own. `settings` gives plugins' settings by plugin name. `source` makes
    the frames to use when no source is given. `labels` says, by node, how to read its state from a row of
    a label file: a Column, or a function of the row and the frame's values. A node that is not listed is
    read from the column with its name, if there is one.
    """

    network: Network
    plugins: tuple[AnyPlugin, ...]
    labels: Mapping[str, Column | Labeller]
    source: Callable[[], Iterable[Any]] | None
    settings: Settings
    name: str
    reference: str | None
    """The name or path that `lampi.scenario` loaded it from, by which other processes can load it too."""
    files: tuple[Path, ...]
    """The network files that it was made from, which no output of a run may replace."""
    recorded: Recorded | None
    """What the trace holds, if its values take the place of the extractors."""

    def __init__(
        self,
        network: Network | StrPath,
        plugins: Iterable[AnyPlugin] = (),
        *,
        rules: Iterable[Rule] | None = None,
        labels: Mapping[str, Column | Labeller | str] | None = None,
        source: Callable[[], Iterable[Any]] | None = None,
        settings: Settings | None = None,
        name: str = "",
        reference: str | None = None,
        files: Iterable[Path] = (),
        recorded: Recorded | None = None,
    ) -> None:
        files = (*files, *paths_of(network))
        network = network if isinstance(network, Network) else load(network)
        if rules is not None:
            network = Network.of(network.model.replace(rules=rules))
        if not (source is None or callable(source)):
            raise InputError(f"a scenario's source is a function that gives frames, got {source!r}")
        readers = {node: Column(how) if isinstance(how, str) else how for node, how in (labels or {}).items()}
        self.__attrs_init__(
            network,
            tuple(plugins),
            readers,
            source,
            settings or {},
            name or network.model.name,
            reference,
            files,
            recorded,
        )

    def __repr__(self) -> str:
        return f"<lampi scenario {self.name!r}>"

    @property
    def model(self) -> Model:
        return self.network.model

    @functools.cached_property
    def wiring(self) -> Wiring:
        model, recorded = self.model, self.recorded
        if recorded is None:
            return wire(self.plugins, model.features, model.target, self.settings, bool(model.objects))
        if recorded.is_table:
            return wire_for_rows(self.plugins, model.features, self.settings)
        wiring = wire_for_recorded(
            self.plugins, model.features, model.target, self.settings, bool(model.objects), recorded
        )
        refuse_other_settings(self.plugins, self.settings, wiring, recorded)
        return wiring

    def wiring_for(self, source: Any) -> Wiring:
        """A table or a trace needs no extractors, so they need not be installed."""
        if is_table_source(source):
            return wire_for_rows(self.plugins, self.model.features, self.settings)
        return self.for_source(source).wiring

    def for_source(self, source: Any) -> "Scenario":
        """The same, reading recorded values if the source is a trace."""
        if not is_trace_source(source):
            return attrs.evolve(self, recorded=None) if self.recorded else self
        with TraceReader(source) as trace:
            return attrs.evolve(self, recorded=recorded_in(trace))

    def with_network(self, network: Network | StrPath) -> "Scenario":
        """The same with another network. Rules, target, view and cut that it lacks are kept."""
        model = (network if isinstance(network, Network) else load(network)).model
        kept = {
            name: getattr(self.model, name)
            for name in ("rules", "target", "view", "cut")
            if not getattr(model, name)
        }
        if any(
            test.belief and test.belief[0] not in model.nodes
            for rule in self.model.rules
            for test in rule.when
        ):
            kept.pop("rules", None)
        return attrs.evolve(
            self, network=Network.of(model.replace(**kept)), files=[*self.files, *paths_of(network)]
        )

    def with_rules(self, *rules: Rule) -> "Scenario":
        """The same, with these rules in place of its own."""
        return attrs.evolve(self, rules=rules)

    def with_settings(self, settings: Settings) -> "Scenario":
        """The same, with these plugin settings over its own."""
        names = [*self.settings, *settings]
        return attrs.evolve(
            self, settings={n: {**self.settings.get(n, {}), **settings.get(n, {})} for n in names}
        )

    def run(
        self,
        source: Any = None,
        *,
        evidence: Any = None,
        resume: bool = False,
        stall_after: float = 0.25,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Replay a video, folder, image, camera, table, trace or iterable of frames, with a Result for each.

        `evidence` is a table of outside measurements. `resume` carries on from the end of `trace`. When
        a live source gives nothing for `stall_after` seconds, the latest result is repeated with the
        advice "hold". The other options are described in docs/scenarios.md.
        """
        setup, reading = _split(options)
        frames = self.frames(source)
        wiring = self.wiring_for(frames)
        setup = attrs.evolve(
            setup,
            thumbnails=setup.thumbnails and not wiring.reads_rows,
            stills=setup.stills or self.for_source(frames)._has_stills,
        )
        prepare = functools.partial(self._prepare, setup, reading, frames, evidence, resume)
        model = with_objects(self.model, wiring, setup.stills)
        return Run(self.name, model, wiring, frames, reading, setup, evidence, resume, stall_after, prepare)

    def start(
        self,
        *,
        detectors: str | Iterable[str] = (),
        size: Size | None = None,
        fps: float | None = None,
        **options: Unpack[SessionOptions],
    ) -> Session:
        """A session that the caller feeds, a frame at a time, with `step`.

        `detectors` names those whose boxes the steps will bring, if the first step does not bring them all.
        `size` is the frame's width and height, for boxes in pixels that come without their picture.
        `fps` times the steps that are given no time.
        """
        _refuse_unknown(options, SessionOptions)
        setup = Setup(**options)
        model, identity = with_objects(self.model, self.wiring, setup.stills), self._prepare(setup, Reading())
        return Session(
            self.name, model, self.wiring, setup, identity, as_names(detectors), Reading(size=size, fps=fps)
        )

    def _prepare(
        self,
        setup: Setup,
        reading: Reading,
        source: Any = None,
        evidence: Any = None,
        resume: bool = False,
    ) -> Identity:
        """Check the outputs against all that the run reads, and identify the run if it is recorded."""
        if not (setup.trace or setup.results or setup.events):
            return {}
        wiring = self.wiring_for(source)
        files = files_of(wiring.plugins.values())
        read = [*self.files, *files.certain, *paths_of([evidence, source]), *paths_in(reading)]
        setup.check_outputs([self.reference, *read], resume)
        return identify(self.model, wiring, files, setup, reading, evidence) if setup.trace else {}

    def measure(
        self,
        source: Any = None,
        *,
        stills: bool = False,
        strict: bool = False,
        timeout: float | None = None,
        through: Through | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Iterator[Measurement]:
        """Run the plugins alone. A frame that cannot be read has no values, and an event "skipped".

        `through` is given each frame and the function that measures it, so that a cache can step in.
        """
        source = self.frames(source)
        scenario = self.for_source(source)
        wiring, stills = scenario.wiring, stills or scenario._has_stills
        with contextlib.closing(open_source(source, Reading(**reading))) as frames:
            model, _ = with_detectors(with_objects(self.model, wiring, stills), wiring, frames.detectors)
            with Sensor(wiring, model.cut, model, stills=stills, strict=strict, timeout=timeout) as sensor:
                yield from measurements(frames, sensor, None if model.objects else through)

    @property
    def _has_stills(self) -> bool:
        return bool(self.recorded and self.recorded.stills)

    def frames(self, source: Any = None) -> Any:
        """`source`, or else the scenario's own."""
        if source is not None:
            return source.path if isinstance(source, TraceReader) else source
        if self.source is None:
            raise InputError(f"scenario {self.name!r} has no frames of its own; give it a source")
        return self.source()

    def label(self, row: Row, values: Values) -> dict[str, str]:
        """The states that a row of labels gives to nodes, for the candidate with these values."""
        return states_in(row, values, self.model.nodes, self.labels)

    def plugin_files(self, like: Any = None) -> list[Path]:
        """The plugins' code, data and models, for a source `like` this one."""
        return files_of(self.wiring_for(like).plugins.values()).certain

    def identity(self, like: Any = None, **options: Unpack[RunOptions]) -> Identity:
        """The identity of a run with these options on a source `like` this one, but for its content."""
        wiring = self.wiring_for(like)
        return identify(self.model, wiring, files_of(wiring.plugins.values()), *_split(options))

    def fingerprint(self) -> str | None:
        """Changes whenever `measure` might give other values for the same frames; None if that is unknown.

        It is the plugins' part of the identity, and what the network asks of them.
        """
        if self.recorded:
            return None
        plugins = fingerprint(self.wiring.plugins.values(), files_of(self.wiring.plugins.values()))
        asked = [
            sorted(map(str, self.wiring.features)),
            *(list(map(str, each)) for each in (self.wiring.targets, self.model.cut)),
        ]
        model = with_objects(self.model, self.wiring, stills=False)
        asked += [[repr(model.tracking)]] if model.objects else []
        return digest_of([plugins, asked]) if all(plugins.values()) else None


def _split(options: Mapping[str, Any]) -> tuple[Setup, Reading]:
    _refuse_unknown(options, RunOptions)
    given = dict(options)
    setup = Setup(**{name: given.pop(name) for name in SessionOptions.__annotations__ if name in given})
    return setup, Reading(**given)


def _refuse_unknown(options: Mapping[str, object], known: type) -> None:
    for name in options:
        if name not in known.__annotations__:
            raise unknown("option", name, known.__annotations__)
