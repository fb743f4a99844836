import numpy as np
import pytest

import lampi
from lampi.formats import toml
from lampi.model.tracking import Detector
from lampi.sensing.association.figures import tracking_figures
from lampi.sensing.association.fitting import fitted
from lampi.sensing.association.hindsight import smoothed_corners
from lampi_tracking.crowd import crowd
from lampi_tracking.scenario import tracking
from tracking.following import boxes


@pytest.fixture(scope="module")
def video():
    frames, video = list(crowd(seed=1, frames=200, walkers=20, pictures=False)), []
    for frame, result in zip(frames, tracking.run(frames), strict=True):
        corners = [(it.box.x0, it.box.y0, it.box.x1, it.box.y1) for it in result.objects]
        beliefs, ids = [it.belief for it in result.objects], [it.id for it in result.objects]
        video.append((frame.truth, lampi.Boxes(corners, beliefs, ids=ids)))
    return video


def test_the_unlearned_scenario_follows_the_crowd(video):
    figures = tracking_figures([video])
    assert figures["mota"] > 0.9 and figures["idf1"] > 0.9 and figures["ap"] > 0.97


@pytest.mark.parametrize(("score", "believed"), [(0.95, True), (0.75, True), (0.4, False), (0.15, False)])
def test_a_steady_score_is_believed_from_the_first_frame_or_never(score, believed):
    detections = {"only": boxes((0.5, 0.5), score=score)}
    frames = [lampi.Frame.blank(64, 48, index=i, time=i / 25, detections=detections) for i in range(60)]
    assert {result.objects[0].belief > 0.5 for result in tracking.run(frames)} == {believed}


def test_figures_worked_by_hand():
    """One object in five frames: found as 1, 1, too faintly, and as 2, 2. The last frame has a false box."""
    truth, beliefs = boxes((0.5, 0.5), score=1, ids=[9]), [0.9, 0.9, 0.2, 0.9]
    found = [boxes((0.5, 0.5), score=it, ids=[id]) for it, id in zip(beliefs, [1, 1, 1, 2], strict=True)]
    found.append(boxes((0.5, 0.5), (0.1, 0.5), (0.9, 0.5), score=[0.9, 0.6, 0.9], ids=[2, 3, 4]))
    with_distractor = boxes((0.5, 0.5), (0.9, 0.5), score=[1, 0], ids=[9, 10])
    figures = tracking_figures([list(zip([truth] * 4 + [with_distractor], found, strict=True))])
    assert figures == pytest.approx(
        {"hota": (4 / 6 * 2 / 5) ** 0.5, "mota": 2 / 5, "idf1": 2 / 5, "switches": 1, "breaks": 0}
        | {"ap": (4 + 5 / 6) / 5, "calibration": (4 * 0.1 + 0.6) / 5}
    )


def test_figures_equal_trackevals(video):
    metrics, rng = pytest.importorskip("trackeval.metrics"), np.random.default_rng(0)
    spoiled = []
    for index, (truth, found) in enumerate(video):
        kept = (found.scores > 0.5) & (rng.random(len(found)) < 0.9 * bool(index % 37))
        corners = found.corners + np.tile(rng.normal(0, 0.004, (len(found), 2)), 2)
        ids = found.ids + 10_000 * (index // 70) * (found.ids % 2)
        spoiled.append((truth, lampi.Boxes(corners[kept], found.scores[kept], ids=ids[kept])))

    def overlaps(a, b):
        shared = (np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(2)
        return shared / ((a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - shared)

    data = {"similarity_scores": [overlaps(a.corners, b.corners) for a, b in spoiled], "num_timesteps": 200}
    for name, side in zip(["gt", "tracker"], zip(*spoiled, strict=True), strict=True):
        known = np.unique(np.concatenate([it.ids for it in side]))
        data[f"{name}_ids"] = [known.searchsorted(it.ids) for it in side]
        data |= {f"num_{name}_ids": len(known), f"num_{name}_dets": sum(map(len, side))}
    theirs = {}
    for metric in (metrics.HOTA, metrics.CLEAR, metrics.Identity):
        theirs |= metric({"PRINT_CONFIG": False}).eval_sequence(data)
    ours = tracking_figures([spoiled])
    assert [ours[name] for name in ("hota", "mota", "idf1", "switches", "breaks")] == pytest.approx(
        [theirs["HOTA"].mean(), *(theirs[name] for name in ("MOTA", "IDF1", "IDSW", "Frag"))]
    )


def test_fitting_recovers_a_detectors_scale_bias_and_noise():
    rng, frames = np.random.default_rng(0), []
    truth = boxes(*[(x, 0.3) for x in np.arange(0.05, 1, 0.1)], score=1)
    for _ in range(300):
        scores = rng.uniform(0, 100, 10)
        astray = np.outer(rng.logistic(size=10) > (scores - 40) / 10, [0, 0.4, 0, 0.4])
        errors = rng.normal((0.1, 0, 0.1, 0), 0.03, (10, 4)) * (0.05, 0.15, 0.05, 0.15)
        frames.append(({"odd": lampi.Boxes(truth.corners + errors + astray, scores)}, truth))
    found = fitted(lampi.Tracking(), frames).detectors["odd"]
    assert found.logits and found.bias == pytest.approx((0.1, 0, 0.1, 0), abs=0.005)
    assert (found.slope, found.offset, found.noise) == pytest.approx((0.1, -4, 0.03), rel=0.1)
    assert fitted(lampi.Tracking(), frames[:1]).detectors["odd"] == Detector()


def test_the_network_file_keeps_the_settings_and_writes_no_defaults():
    assert "[tracking" not in toml.dumps(tracking.model)
    detectors = {"a b": Detector(True, 2.0, -1.0, 0.1, (0.1, 0, 0, -0.1), 0.8), "plain": Detector()}
    model = tracking.model.replace(tracking=lampi.Tracking(0, 0.3, detectors))
    assert toml.loads(toml.dumps(model)).tracking == model.tracking


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("[tracking]\npatients = 2", "did you mean 'patience'"),
        ("[tracking]\npatience = nan", "patience must be a number from 0"),
        ("[tracking.detectors.a]\nnoise = 0", "detector 'a': noise must be"),
        ("[tracking.detectors.a]\nbias = [0, 0]", "four sides"),
        ('[tracking.detectors.a]\nbias = [0, 0, 0, "x"]', "bias must be a number"),
    ],
)
def test_bad_settings_are_refused(lines, cause):
    with pytest.raises(lampi.InvalidNetwork, match=cause):
        toml.loads(toml.dumps(tracking.model) + lines)


def test_hindsight_steadies_boxes_and_bridges_a_gap():
    times, rng = np.arange(100) / 25, np.random.default_rng(0)
    true = np.array([0.1, 0.4, 0.15, 0.6]) + np.outer(times, [0.1, 0, 0.1, 0])
    seen = (abs(times - 2) > 0.5) & (times < 3.8)
    given = np.where(seen[:, None], true + rng.normal(0, 0.003, true.shape), 0.9)
    smoothed = smoothed_corners(times, given, seen)
    assert (smoothed - true)[times < 3.8].std() < 0.002
    assert (smoothed[times >= 3.8] == 0.9).all()
