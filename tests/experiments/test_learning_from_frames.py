import attrs
import numpy as np
import pytest
from lamps import STATES, network, own_frames, picture, scenario, write_folder, write_video

import lampi
from lampi import Node
from lampi.learning.prediction import folds_of


def counts(network, name):
    return network.nodes[name].tables[0].counts


def test_the_scenarios_own_frames_teach_tables_lagged_features_and_rates():
    learned = lampi.learn(scenario, lampi.observe(scenario), density="histogram").network
    assert counts(learned, "Level").tolist() == [[0, 10], [10, 0]]
    assert counts(learned, "Rise").tolist() == [[0, 7, 2], [3, 7, 0]]
    assert 2 < learned.nodes["Lamp"].link.rates[0, 1] < 8


def test_a_folder_teaches_nothing_about_time_unless_it_has_a_frame_rate(tmp_path):
    folder, labels = write_folder(tmp_path / "a")
    stills = lampi.learn(scenario, lampi.observe(scenario, folder, labels))
    assert stills.network.nodes["Lamp"].link == network.nodes["Lamp"].link
    assert stills.fit.kept == ("Rise",)
    timed = lampi.learn(scenario, lampi.observe(scenario, folder, labels, fps=10))
    assert timed.network == lampi.learn(scenario, lampi.observe(scenario)).network


def test_sources_can_teach_different_parts_or_add_up(tmp_path):
    stills = lampi.observe(scenario, *write_folder(tmp_path / "a", STATES[:5]))
    first = lampi.learn(scenario, stills).network
    parts = lampi.learn(first, lampi.observe(scenario), only=["Rise", "Lamp:link"]).network
    assert counts(parts, "Lamp").tolist() == [3, 2]
    assert counts(parts, "Rise").sum() == 19
    assert parts.nodes["Lamp"].link.rates is not None
    added = lampi.learn(first, lampi.observe(scenario), add=True).network
    pooled = lampi.learn(first, stills + lampi.observe(scenario)).network
    assert counts(added, "Level") == pytest.approx(counts(pooled, "Level"), abs=1e-5)


@pytest.mark.parametrize(("is_calibrated", "tolerance"), [(False, 1e-3), (True, 0.15)])
def test_adding_sequences_averages_the_rates(is_calibrated, tolerance, monkeypatch):
    """Calibration fits a factor on the new rates, so only the counted ones average exactly."""
    if not is_calibrated:
        monkeypatch.setattr("lampi.learning.links.FEWEST_CHANGES", np.inf)
    busy = lampi.learn(scenario, lampi.observe(scenario)).network
    slow = lampi.observe(scenario, [attrs.evolve(frame, time=frame.time * 2) for frame in own_frames()])
    added = lampi.learn(busy, slow, add=True).network
    assert added.nodes["Lamp"].link.rates == pytest.approx(
        0.75 * busy.nodes["Lamp"].link.rates, rel=tolerance
    )


def test_unsure_frames_are_left_out_unless_asked_for(tmp_path):
    folder, labels = write_folder(tmp_path / "a", ["on", "off", "unsure", "off"])
    frames = lampi.observe(scenario, folder, labels)
    assert counts(lampi.learn(scenario, frames).network, "Lamp").sum() == 3
    assert counts(lampi.learn(scenario, frames, unlabelled=True).network, "Lamp").sum() == pytest.approx(4)


def test_a_feature_can_be_substituted(tmp_path):
    frames = lampi.observe(scenario, *write_folder(tmp_path / "a", ["on", "off"]))
    swapped = frames.substitute("light.level", {"0.png": 1.0, "1.png": lampi.Uncertain(9, 0.01)})
    assert counts(lampi.learn(scenario, swapped).network, "Level") == pytest.approx(np.eye(2), abs=1e-3)
    with pytest.raises(lampi.InputError, match=r"no value of light\.level is given for '1\.png'"):
        frames.substitute("light.level", {"0.png": 1.0})


@lampi.extractor
def spots(frame: lampi.Frame) -> list[float]:
    return [10.0, float(frame.grey.mean()), 20.0]


def spotting(label):
    nodes = [Node("Lamp", ["on", "off"]), Node("Spot", parents="Lamp", feature="spots", bins=[0, 120, 240])]
    return lampi.Scenario(lampi.Network(nodes), [spots], labels={"Lamp": label}, source=own_frames)


def test_a_frames_label_goes_to_the_candidate_that_the_network_picks():
    found = spotting("switch")
    frames = lampi.observe(found)
    learned = lampi.learn(found, frames, density="histogram").network
    assert counts(learned, "Spot").tolist() == [[0, 10], [10, 0]]
    assert lampi.evaluate(found, frames)["accuracy"] == 1


def test_candidates_with_their_own_labels_each_count():
    found = spotting(lambda row, values: "on" if values["spots"] > 100 else "off")
    frames = lampi.observe(found)
    assert counts(lampi.learn(found, frames).network, "Lamp").tolist() == [10, 50]
    assert lampi.evaluate(found, frames).confusion.tolist() == [[10, 0], [0, 10]]


def test_evaluation_gives_the_beliefs_of_a_run():
    frames = lampi.observe(scenario)
    learned = scenario.with_network(lampi.learn(scenario, frames).network)
    run = [result.beliefs["Lamp"]["on"] for result in learned.run()]
    assert lampi.evaluate(learned, frames).beliefs[:, 0] == pytest.approx(run, abs=1e-12)


def test_location_is_scored_against_a_labelled_box():
    boxes = [("0", "0", "0.5", "1"), ("0.5", "0", "0.8", "0.4"), ("", "", "", "")] * 2
    labelled = [
        lampi.Frame(
            picture("on"),
            at,
            labels={"switch": "on", **dict(zip(("x0", "y0", "x1", "y1"), box, strict=True))},
        )
        for at, box in enumerate(boxes)
    ]
    scores = lampi.evaluate(scenario, lampi.observe(scenario, labelled, stills=True))
    assert (scores["on_target"], scores["location_error"]) == pytest.approx((0.5, 0.25))


def test_cross_validation_keeps_a_sequence_in_one_fold():
    one = lampi.observe(scenario)
    folds = folds_of((one + one + one).dataset(scenario), "Lamp", 5)
    assert folds.tolist() == [0] * 20 + [1] * 20 + [2] * 20
    assert folds_of(one.dataset(scenario), "Lamp", 4).tolist() == sorted([0, 1, 2, 3] * 5)


def test_many_videos_are_measured_apart_and_a_bad_one_is_reported(tmp_path):
    videos = tmp_path / "videos"
    videos.mkdir()
    for name in "ab":
        write_video(videos / f"{name}.avi")
    (videos / "c.avi").write_text("no video")
    rows = [
        {"video": f"{name}.avi", "frame": at, "switch": s} for name in "ab" for at, s in enumerate(STATES)
    ]
    script = lampi.scenario(__file__.replace("test_learning_from_frames", "lamps"))
    frames = lampi.observe(script, videos, rows)
    assert "c.avi was left out" in frames.notes[0]
    serial = lampi.observe(script, videos / "a.avi", rows) + lampi.observe(script, videos / "b.avi", rows)
    assert lampi.learn(script, frames).network == lampi.learn(script, serial).network
    with pytest.raises(lampi.InputError, match=r"it fits both .*a\.avi and .*b\.avi"):
        lampi.observe(script, [videos / "a.avi", videos / "b.avi"], [{"frame": 0, "switch": "on"}])
