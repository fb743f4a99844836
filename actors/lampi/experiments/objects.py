"""Observations of tracked objects: their lives and labels, their counts, and following them anew."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.experiments.clips import Clip
from lampi.inference.lives import LifeCounter
from lampi.learning.dataset import Dataset
from lampi.learning.objects import Lives
from lampi.learning.prediction import beliefs_of_objects
from lampi.learning.progress import tracked
from lampi.model.bins import Bins
from lampi.model.model import Model
from lampi.model.objects import NOBODY, SEEN, counts_of, existence
from lampi.model.rules import Values
from lampi.network import Network
from lampi.results.crowd import counted_in_rows
from lampi.runs.measuring import measurements
from lampi.runs.objects import ScoreRanges, with_detectors, with_objects
from lampi.runs.scenario import Scenario
from lampi.sensing.association.truth import are_true
from lampi.sensing.boxes import score_range
from lampi.sensing.object_values import ObjectValues
from lampi.sensing.sensor import Measurement, Sensor
from lampi.sources.recorded import row_of


def are_tracked(frames: Iterable[Measurement]) -> bool:
    return any(frame.objects is not None for frame in frames)


def ready_for(scenario: Scenario, frames: Sequence[Measurement]) -> Scenario:
    """The scenario with a leaf for each detector of these frames."""
    given, ready = scenario.model, as_in_a_run(scenario, frames)
    tracking = ready.tracking if scenario.wiring.needs_objects else given.tracking
    return attrs.evolve(scenario, network=Network.of(given.replace(nodes=ready.nodes, tracking=tracking)))


def as_in_a_run(scenario: Scenario, frames: Sequence[Measurement]) -> Model:
    model = with_objects(scenario.model, scenario.wiring, stills=False)
    return with_detectors(model, scenario.wiring, _ranges(frames))[0]


def with_nobody(frame: Measurement) -> Measurement:
    """A frame that was skipped, or that is a still among sequences, with the last row that others have."""
    return frame if frame.objects is not None else attrs.evolve(frame, candidates=(*frame.candidates, {}))


def _ranges(frames: Iterable[Measurement]) -> ScoreRanges:
    scores = defaultdict(list)
    for frame in frames:
        for name, boxes in (
            frame.candidates.detections.items() if isinstance(frame.candidates, ObjectValues) else ()
        ):
            scores[name].append(boxes.scores)
    return {name: score_range(np.concatenate(each)) for name, each in scores.items()}


def lives_in(model: Model, frames: Sequence[Measurement], rows: Sequence[Values], by_object: bool) -> Lives:
    """`rows` are the values of all the candidates. `by_object` says that some labels are of one object."""
    counter, life = LifeCounter(), []
    for frame in frames:
        ids = range(len(frame.candidates) - 1) if frame.objects is None else frame.objects.ids.tolist()
        life += counter([*ids, NOBODY], frame.elapsed is None)
    is_nobody = np.zeros(len(life), bool)
    is_nobody[np.cumsum([len(frame.candidates) for frame in frames]) - 1] = True
    return Lives(
        frozenset(copy for name in model.each_object for copy in model.copies[name]),
        existence(model)[0],
        model.tracking.least_belief,
        by_object or any(frame.truth is not None for frame in frames),
        np.array(life),
        np.array([values.get(SEEN, True) for values in rows]) & ~is_nobody,
        is_nobody,
    )


def true_states(model: Model, frame: Measurement) -> list[dict[str, str]]:
    """For each candidate, the state that the true boxes give to the objects' subject, if they give one."""
    if frame.truth is None or frame.objects is None:
        return [{}] * len(frame.candidates)
    node = model.split.nodes[existence(model)[0]]
    if len(node.states) != 2:
        raise InputError(f"true boxes say whether an object is real, so {node.name!r} must have two states")
    states = {1: {node.name: node.states[0]}, 0: {node.name: node.states[1]}, -1: {}}
    return [*map(states.__getitem__, are_true(frame.objects, frame.truth).tolist()), {}]


def counts_in(model: Model, frames: Sequence[Measurement], data: Dataset) -> list[Values]:
    """Each frame's counts of objects, by this network. It has none until its objects' nodes are learned."""
    counts, nodes = counts_of(model), map(model.nodes.__getitem__, model.each_object)
    if not (counts and all(node.bins is None or isinstance(node.bins, Bins) for node in nodes)):
        return [{}] * len(frames)
    names = list({node for count in counts for node, _ in count.beliefs})
    beliefs, rows = beliefs_of_objects(model.split, data, names), map(slice, data.bounds, data.bounds[1:])
    return [
        counted_in_rows(counts, frame.candidates, model.split, beliefs, own)
        if isinstance(frame.candidates, ObjectValues)
        else {}
        for frame, own in zip(frames, rows, strict=True)
    ]


def can_follow_anew(scenario: Scenario, frames: Iterable[Measurement]) -> bool:
    """Whether the objects' features follow from the recorded boxes and values alone."""
    needs_more = not all(plugin.needs_no_picture for plugin in scenario.wiring.over_objects)
    return not needs_more and all(
        it.objects is None or isinstance(it.candidates, ObjectValues) for it in frames
    )


def followed_anew(scenario: Scenario, clip: Clip) -> Clip:
    """The clip as this scenario's association would have measured it. No detector runs again."""
    wiring = scenario.wiring.for_recorded()
    kept = [frame for frame in clip.measurements if frame.objects is not None]
    if not kept:
        return clip
    model = as_in_a_run(scenario, kept)
    rows = (
        row_of(
            frame.candidates, wiring.choosers, index=frame.frame, time=frame.time, cut=frame.elapsed is None
        )
        for frame in kept
        if isinstance(frame.candidates, ObjectValues)
    )
    with Sensor(wiring, tracked=model) as sensor:
        again = list(tracked(measurements(rows, sensor), "Following the objects", len(kept)))
    pairs = zip(kept, again, strict=True)
    renewed = {
        old.frame: attrs.evolve(old, candidates=new.candidates, objects=new.objects) for old, new in pairs
    }
    return attrs.evolve(clip, measurements=[renewed.get(frame.frame, frame) for frame in clip.measurements])
