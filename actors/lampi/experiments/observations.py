"""Frames that have been measured and labelled, ready to be learned from or scored."""

import collections
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError, LampiError, PluginError, about, unknown
from lampi.experiments.cache import reading_in
from lampi.experiments.clips import Clip, measure_many, measure_one
from lampi.experiments.labels import LabelFile, Labels, label_names
from lampi.experiments.object_labels import states_of_objects
from lampi.experiments.objects import are_tracked, as_in_a_run, counts_in, lives_in, true_states, with_nobody
from lampi.files import StrPath
from lampi.learning.dataset import Dataset
from lampi.learning.groups import coarsest, identifiers
from lampi.learning.parameters import listed
from lampi.model.feature import Feature, spelled
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.rules import Values
from lampi.network import Network
from lampi.runs.labels import Column
from lampi.runs.scenario import Scenario
from lampi.sensing.sensor import Measurement
from lampi.sources.folders import sources_in
from lampi.sources.opening import has_truth
from lampi.store.reader import TraceReader
from lampi.tables.cases import Cases
from lampi.tables.grouping import grouping_names


@attrs.frozen(eq=False, repr=False)
class Observations:
    """The measured, labelled frames of some sources. `a + b` pools two; iterating gives each frame."""

    scenario: Scenario
    clips: tuple[Clip, ...]
    notes: tuple[str, ...] = ()
    """What a person should know about how the frames were read."""

    def __iter__(self) -> Iterator[Measurement]:
        return (frame for clip in self.clips for frame in clip.measurements)

    def __len__(self) -> int:
        return sum(len(clip.measurements) for clip in self.clips)

    def __add__(self, other: "Observations") -> "Observations":
        return Observations(self.scenario, self.clips + other.clips, self.notes + other.notes)

    def __repr__(self) -> str:
        return f"<{len(self):,} frames measured for {self.scenario.name!r}>"

    @property
    def has_true_boxes(self) -> bool:
        return any(frame.truth is not None and frame.objects is not None for frame in self)

    @property
    def candidates(self) -> list[tuple[Clip, Measurement, int]]:
        """For each row of `dataset`: its clip, its frame, and its position among that frame's candidates."""
        whole = with_nobody if are_tracked(self) else lambda frame: frame
        frames = ((clip, frame) for clip in self.clips for frame in clip.measurements)
        return [(clip, frame, at) for clip, frame in frames for at in range(len(whole(frame).candidates))]

    @property
    def has_object_labels(self) -> bool:
        return any(clip.object_labels for clip in self.clips)

    def substitute(
        self, feature: str, values: Mapping[str, Any] | Callable[[Measurement, Values], Any]
    ) -> "Observations":
        """The same frames with other values for one feature, such as a model's out-of-fold outputs.

        Give them by file name, or as a function of the frame and of one candidate's values. Features that
        were computed from this one keep their values.
        """
        key = str(spelled(feature))
        if not any(key in candidate for frame in self for candidate in frame.candidates):
            raise unknown("measured feature", key, map(str, self.scenario.model.features))

        def replaced(frame: Measurement) -> Measurement:
            if not callable(values) and frame.source not in values:
                raise InputError(f"no value of {key} is given for {frame.source!r}")
            new = [
                values(frame, own) if callable(values) else values[frame.source] for own in frame.candidates
            ]
            return attrs.evolve(
                frame, candidates=tuple({**c, key: v} for c, v in zip(frame.candidates, new, strict=True))
            )

        clips = (
            attrs.evolve(clip, measurements=list(map(replaced, clip.measurements))) for clip in self.clips
        )
        return attrs.evolve(self, clips=tuple(clips))

    def dataset(self, scenario: Scenario, may_be_unlabelled: bool = False) -> Dataset:
        """The frames as cases for this scenario's network, labelled by its rules."""
        model, frames, lives = scenario.model, list(self), None
        if are_tracked(frames) and (model := as_in_a_run(scenario, frames)).objects:
            scenario, frames = (
                attrs.evolve(scenario, network=Network.of(model)),
                list(map(with_nobody, frames)),
            )
        rows = [(frame, values) for frame in frames for values in frame.candidates]
        frame_of = np.repeat(np.arange(len(frames)), [len(frame.candidates) for frame in frames])
        if are_tracked(frames) and model.objects:
            lives = lives_in(model, frames, [values for _, values in rows], self.has_object_labels)
            # A label function is asked only about what was found, as it would be without tracking.
            drawn = (states for frame in frames for states in true_states(model, frame))
            states = [
                own | _states(scenario, *row) if is_found and row[0].labels else own
                for row, own, is_found in zip(rows, drawn, lives.found(frame_of), strict=True)
            ]
            if self.has_object_labels:
                named = (states_of_objects(it.object_labels, it.measurements, scenario) for it in self.clips)
                states = list(map(operator.or_, states, itertools.chain(*named)))
        else:
            states = [_states(scenario, frame, values) for frame, values in rows]
        labelled = dict.fromkeys(name for row in states for name in row)
        if not (labelled or may_be_unlabelled):
            raise InputError(
                "; ".join([_nothing_labelled(scenario, frames), *self.notes[: 3 * self.has_object_labels]])
            )
        labels = [Cases.of_column(model.nodes[name], [row.get(name) for row in states]) for name in labelled]
        measured = [
            _measured(node, [row[1] for row in rows]) for node in model.nodes.values() if node.feature
        ]
        names = grouping_names(dict.fromkeys(name for frame in frames for name in frame.labels))
        columns = {name: [frame.labels.get(name, "") for frame in frames] for name in names}
        columns_and_sources = {**identifiers(columns, label_names(scenario)), **self._sources()}
        data = Dataset(
            Cases.side_by_side(len(rows), measured).rekeyed(model.for_copies),
            Cases.side_by_side(len(rows), labels).rekeyed(model.for_copies),
            frame_of,
            np.array([frame.elapsed for frame in frames], float),
            *coarsest(
                columns_and_sources, np.array([bool(it.labels) or it.truth is not None for it in frames])
            ),
            lives=lives,
        )
        return _with_counts(model, frames, data) if lives else data

    def _sources(self) -> dict[str, list[str]]:
        """A column that names each frame's source, or its shot between the cuts of a lone source."""
        if len(self.clips) == 1 and not self.clips[0].timed:
            return {}
        names = []
        for at, clip in enumerate(self.clips):
            follows = any(frame.elapsed is not None for frame in clip.measurements)
            parted_at_cuts = clip.stills or (clip.timed and (len(self.clips) == 1 or not follows))
            cuts = 0
            for frame in clip.measurements:
                cuts += parted_at_cuts and frame.elapsed is None
                names.append(f"{at} {cuts}")
        return {"shot" if len(self.clips) == 1 else "source": names}


def observe(
    scenario: Scenario,
    source: Any = None,
    labels: Labels | Sequence[StrPath] | None = None,
    *,
    stills: bool = False,
    features: Iterable[str] = (),
    may_be_unlabelled: bool = False,
    cache: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Observations:
    """Run the scenario's plugins over a source, or a list of paths, and join the frames to their labels.

    With no `source`, the scenario's own frames are used; with no `labels`, those that the frames carry.
    `labels` is a file, a list of rows, or a list of files, one per source. A folder is read as unrelated
    stills unless `fps` is given. `features` are measured besides the network's own. Several sources are
    shared among `workers` processes, or sent to a Dask `scheduler`. The other options are those of
    `Scenario.measure`. Frames that have no labels at all are an error, unless they `may_be_unlabelled`.
    """
    if not isinstance(scenario, Scenario):
        raise InputError(f"frames are measured by a lampi.Scenario, got {scenario!r:.60}")
    notes: list[str] = []
    paths = sources_in(_paths(source.path if isinstance(source, TraceReader) else source), notes.append)
    scenario = scenario.for_source(paths[0] if paths else None)
    if scenario.recorded and scenario.recorded.is_table:
        raise InputError(f"{paths[0]} is of a run on a table; give that table as the cases")
    tables = _paths(labels) or ([] if labels is None else [labels])
    files = [LabelFile(table, scenario) for table in tables]
    options = {name: value for name, value in options.items() if value is not None}
    clips = [Clip.of(each, stills, options) for each in paths or [source]]
    if len(clips) > 1 and (options.get("detections") or options.get("truth_file")):
        raise InputError(
            "a file of boxes belongs to one source; observe each source with its own, and add them"
        )
    if len(files) > 1 and len(files) != len(clips):
        raise InputError(f"give one label file, or one per source: got {len(files)} for {len(clips)} sources")
    unlabelled = [path for path in paths if not (files or has_truth(path, reading_in(options)))]
    if unlabelled and not may_be_unlabelled:
        raise InputError(f"{unlabelled[0]} has no labels of its own; give a label file with --labels")

    extra = [Node(f"also {feature}", ["any"], feature=feature) for feature in features]
    wider = scenario.with_network(scenario.network.replace(nodes=[*scenario.model.nodes.values(), *extra]))
    if len(paths) > 1 or (paths and scheduler):
        clips = measure_many(wider, clips, cache, workers, scheduler)
    else:
        clips = [measure_one(wider, paths[0] if paths else source, clips[0], cache)]
    notes += _troubles(clips)
    for at, file in enumerate(files):
        part = slice(None) if len(files) == 1 else slice(at, at + 1)
        clips[part], unused = file.assign(clips[part], may_be_unlabelled)
        notes += unused
    return Observations(scenario, tuple(clips), tuple(notes))


def _with_counts(model: Model, frames: Sequence[Measurement], data: Dataset) -> Dataset:
    counting = [
        node for node in model.nodes.values() if node.feature and Feature.parse(node.feature).is_count
    ]
    counts = counts_in(model, frames, data) if counting else []
    columns = [_measured(node, counts).rows(data.frame).rekeyed(model.for_copies) for node in counting]
    return attrs.evolve(data, measured=Cases.side_by_side(data.measured.count, [data.measured, *columns]))


def _paths(given: Any) -> list[Any]:
    """Turn a path, or a list of paths, into a list. Anything else gives an empty list."""
    several = list(given) if isinstance(given, list | tuple) else [given]
    return several if all(isinstance(each, str | os.PathLike) for each in several) else []


def _troubles(clips: Sequence[Clip]) -> list[str]:
    notes = [f"{clip.name} was left out: {clip.failure}" for clip in clips if clip.failure]
    if folders := [clip.name for clip in clips if not (clip.stills or clip.timed)]:
        notes.append(f"{listed(folders)} was read as unrelated stills; give --fps if it is a sequence")
    alike = collections.defaultdict(list)
    for event in (event for clip in clips for frame in clip.measurements for event in frame.events):
        if event.kind != "cut":
            alike[event.kind, event.kind == "skipped" or event.subject].append(event)
    return notes + [
        f"{events[0].kind} in {len(events):,} frame(s), first {events[0].subject}: {events[0].detail}"
        for events in alike.values()
    ]


def _states(scenario: Scenario, frame: Measurement, values: Values) -> dict[str, str]:
    if not frame.labels or any(event.kind == "skipped" for event in frame.events):
        return {}
    where = f"the labels of frame {frame.frame} ({frame.source})"
    try:
        return scenario.label(frame.labels, values)
    except LampiError as error:
        raise type(error)(f"{where}: {error}") from None
    except (KeyError, ValueError) as error:
        raise InputError(f"{where} do not suit the scenario's label functions: {error!r}") from error
    except Exception as error:
        raise PluginError(f"{where}: a label function failed: {error!r}") from error


def _nothing_labelled(scenario: Scenario, frames: list[Measurement]) -> str:
    wanted = [how.name for how in scenario.labels.values() if isinstance(how, Column)] or [
        scenario.model.subject
    ]
    columns = next((list(frame.labels) for frame in frames if frame.labels), None)
    found = f"the labels have the columns {columns}" if columns else "the frames carry no labels"
    return f"no frame has a label for any node: expected a column {wanted[0]!r}, but {found}"


def _measured(node: Node, candidates: list[Values]) -> Cases:
    """Make the column of a node's feature. A plugin's None means that it looked and found nothing."""
    values = [candidate.get(str(node.feature), np.nan) for candidate in candidates]
    with about(f"feature {node.feature}"):
        return Cases.of_column(node, [node.nothing if value is None else value for value in values])
