"""Learning and scoring a scenario that tracks, by the true boxes of its frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from rich.console import RenderableType

from lampi.errors import InputError
from lampi.experiments.clips import Clip
from lampi.experiments.misses import save_folds
from lampi.experiments.objects import can_follow_anew, followed_anew, ready_for
from lampi.experiments.observations import Observations
from lampi.experiments.report import Report, table
from lampi.files import StrPath
from lampi.learning.dataset import Dataset
from lampi.learning.prediction import beliefs_of_objects
from lampi.learning.progress import tracked
from lampi.model.table import Floats
from lampi.network import Network
from lampi.runs.scenario import Scenario
from lampi.sensing.association.figures import Video, tracking_figures
from lampi.sensing.association.fitting import fitted
from lampi.sensing.association.hindsight import smoothed_lives
from lampi.sensing.boxes import Boxes
from lampi.sensing.object_values import ObjectValues

Figures = Mapping[str, float]

_TITLES = {
    "hota": "HOTA",
    "mota": "MOTA",
    "idf1": "IDF1",
    "ap": "AP",
    "calibration": "calibration gap",
    "switches": "switches",
    "breaks": "breaks",
}


def with_fitted_association(scenario: Scenario, data: Observations) -> tuple[Scenario, Observations]:
    """The scenario with what the true boxes say of its detectors, and the frames as it follows them."""
    if not can_follow_anew(scenario, data):
        return scenario, data
    lessons = (
        (frame.candidates.detections, frame.truth)
        for frame in data
        if frame.truth is not None and isinstance(frame.candidates, ObjectValues)
    )
    network = scenario.network.replace(tracking=fitted(scenario.model.tracking, lessons))
    scenario = attrs.evolve(scenario, network=network)
    return scenario, as_followed_by(scenario, data)


def as_followed_by(scenario: Scenario, data: Observations) -> Observations:
    if scenario.model.tracking == data.scenario.model.tracking:
        return data
    if not can_follow_anew(scenario, data):
        raise InputError(
            "this network joins boxes into objects in another way, so observe the frames with it"
        )
    return Observations(scenario, tuple(followed_anew(scenario, clip) for clip in data.clips), data.notes)


@attrs.frozen(eq=False, repr=False)
class TrackingEvaluation(Report):
    """How well the objects were followed. Printing it shows a table."""

    figures: Figures
    """From the frames so far, as a run gives them."""
    smoothed: Figures
    """With hindsight, as `lampi trace export --smooth` gives them."""
    sources: Mapping[str, Figures]
    other: Figures | None
    """Those of the network that it was compared with."""
    networks: Sequence[Network]
    """If it was cross-validated, the network that was learned without each fold."""
    notes: tuple[str, ...]

    @property
    def folds(self) -> int:
        return len(self.networks)

    def save_folds(self, folder: StrPath, *, overwrite: bool = False) -> None:
        save_folds(self.networks, folder, overwrite)

    def as_record(self) -> dict[str, Any]:
        left_out = attrs.filters.exclude("figures", "networks")
        return {**self.figures, "folds": self.folds, **attrs.asdict(self, filter=left_out)}

    def parts(self) -> Iterator[RenderableType | str]:
        rows = {**(self.sources if len(self.sources) > 1 else {}), "all frames": self.figures}
        rows |= {"the same, smoothed": self.smoothed} | (
            {"the other network": self.other} if self.other else {}
        )
        cells = ([name, *(_cell(row[key]) for key in _TITLES)] for name, row in rows.items())
        yield table(["", *_TITLES.values()], cells)
        yield ""
        yield "An object counts once it is believed above 0.5, and is true at an overlap of 0.5."
        if self.folds:
            yield f"Each source was scored by a network learned without it, in {self.folds} folds."
        yield from (f"Note: {note}." for note in self.notes)


def _cell(figure: float) -> str:
    return f"{figure:,}" if isinstance(figure, int) else f"{figure:.3f}"


def evaluate_tracking(
    scenario: Scenario,
    data: Observations,
    folds: int | None,
    learn: Callable[[Observations], Network],
    against: Network | None,
) -> TrackingEvaluation:
    """With `folds`, whole sources are left out in turn, and `learn` gives the network from the others."""
    clips = [clip for clip in data.clips if any(frame.truth is not None for frame in clip.measurements)]
    networks, count = [], min(folds or 0, len(clips))
    if folds and count < 2:
        raise InputError("tracking is cross-validated by leaving out whole sources, so give at least two")
    for fold in tracked(range(count), "Cross-validating"):
        others = tuple(clip for at, clip in enumerate(clips) if at % count != fold)
        networks.append(learn(attrs.evolve(data, clips=others)))
    scorers = [scenario.with_network(networks[at % count]) if count else scenario for at in range(len(clips))]
    now, later = zip(*(_videos(it, data, clip) for it, clip in zip(scorers, clips, strict=True)), strict=True)
    theirs = against and [_videos(scenario.with_network(against), data, clip)[0] for clip in clips]
    with_boxes = ((it.name, video) for it, video in zip(clips, now, strict=True) if _has_true_boxes(video))
    return TrackingEvaluation(
        tracking_figures(now),
        tracking_figures(later),
        {name: tracking_figures([video]) for name, video in with_boxes},
        tracking_figures(theirs) if theirs else None,
        networks,
        data.notes,
    )


def _has_true_boxes(video: Video) -> bool:
    return any(truth.scores.any() for truth, _ in video)


def _videos(scenario: Scenario, data: Observations, clip: Clip) -> tuple[Video, Video]:
    """The true and the listed objects of each frame: as a run lists them, and with hindsight."""
    own = as_followed_by(scenario, attrs.evolve(data, clips=(clip,)))
    frames = list(own)
    scenario = ready_for(scenario, frames)
    found = own.dataset(scenario)
    assert found.lives
    name, corners = found.lives.existence, np.zeros((len(found.frame), 4))
    for frame, start in zip(frames, found.bounds[:-1], strict=True):
        if frame.objects is not None:
            corners[start : start + len(frame.objects)] = frame.objects.corners
    times = np.array([frame.time for frame in frames])[found.frame]
    steady = smoothed_lives(times, corners, found.lives.is_seen, found.lives.life)
    filtered, smoothed = (
        beliefs_of_objects(scenario.model.split, found, [name], it)[name] for it in (False, True)
    )
    return _video(own, found, corners, filtered[:, 0]), _video(own, found, steady, smoothed[:, 0])


def _video(frames: Observations, data: Dataset, corners: Floats, existence: Floats) -> Video:
    assert data.lives
    listed, video = data.lives.listed(existence), []
    for frame, start in zip(frames, data.bounds[:-1], strict=True):
        if frame.truth is not None and frame.objects is not None:
            shown = listed[start : start + len(frame.objects)].nonzero()[0]
            found = Boxes.unchecked(
                corners[start + shown], existence[start + shown], None, frame.objects.ids[shown]
            )
            video.append((frame.truth, found))
    return video
