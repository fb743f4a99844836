import cv2
import lamps
import numpy as np
import pytest

import lampi
from lampi import Node
from lampi.learning import scores
from lampi.tables.grouping import grouping_names

REMEMBERS = lampi.Network([Node("O", [0, 1]), Node("Look", range(40), "O"), Node("Twin", range(40), "O")])
CLIPS = np.tile(range(40), 6)
CASES = {"O": np.random.default_rng(0).permutation(40)[CLIPS] % 2, "Look": CLIPS, "Twin": CLIPS}


def test_columns_that_name_a_group_are_told_from_those_that_describe_one():
    names = ["clip_name", "VIDEO", "patient_age", "Patient ID", "video_time", "StudyInstanceUID", "group"]
    assert grouping_names(names) == ["Patient ID", "StudyInstanceUID", "VIDEO", "clip_name"]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"Video": CLIPS}, "by Video; each of the 40"),
        ({"clip": np.arange(240) % 120, "PATIENT_ID": CLIPS}, "by PATIENT_ID; each of the 40"),
        ({"clip": np.arange(240) // 80, "patient": CLIPS}, "by patient; each of the 40"),
        ({"clip": CLIPS, "patient": ["one"] * 240}, "by clip; each of the 40"),
        ({"clip": CLIPS, "patient": ["a", "a"] + [None] * 238}, "by patient and clip; each of the 39"),
    ],
)
def test_the_cases_of_a_group_stay_in_one_fold(columns, said):
    evaluation = lampi.evaluate(REMEMBERS, CASES | columns)
    assert evaluation["balanced_error"] > 0.3
    assert said in str(evaluation)


def test_groups_are_found_in_files_and_rows_and_by_refine(tmp_path):
    rows = [f"{label},{clip},{clip},p{clip}\n" for label, clip in zip(CASES["O"], CLIPS, strict=True)]
    (path := tmp_path / "cases.csv").write_text("O,Look,Twin,Patient\n" + "".join(rows))
    refined = lampi.refine(REMEMBERS, path)
    assert min(trial.balanced_error for trial in refined.subtrees[0].decisions[0].trials) > 0.3
    assert "grouped by Patient" in str(refined)
    once = ({"O": label, "Look": clip, "clip": clip} for label, clip in zip(CASES["O"], CLIPS, strict=True))
    assert lampi.evaluate(REMEMBERS, once)["balanced_error"] > 0.3
    assert lampi.evaluate(REMEMBERS, CASES)["balanced_error"] == 0


def test_a_node_with_few_states_is_no_group():
    network = lampi.Network([Node("O", [0, 1]), Node("Patient", ["adult", "child"], "O")])
    assert lampi.evaluate(network, {"O": CASES["O"], "Patient": ["adult", "child"] * 120}).folds == 5


@pytest.mark.parametrize("column", ["video", "Patient"])
def test_stills_with_hashed_names_stay_with_their_clip(tmp_path, column):
    (folder := tmp_path / "stills").mkdir()
    rows = []
    for name, clip, on in zip(np.random.default_rng(1).permutation(240), CLIPS, CASES["O"], strict=True):
        cv2.imwrite(str(folder / f"{name:x}.png"), np.full((16, 16, 3), 20 + 5 * clip, np.uint8))
        rows.append({"file": f"{name:x}.png", column: f"c{clip}", "switch": "on" if on else "off"})
    level = Node("Level", parents="Lamp", feature="light.level", bins=np.arange(41) * 5 + 17.5)
    scenario = lamps.scenario.with_network(lampi.Network([Node("Lamp", ["on", "off"]), level]))
    evaluation = lampi.evaluate(scenario, lampi.observe(scenario, folder, rows, stills=True, cache=False))
    assert evaluation["balanced_error"] > 0.3
    assert "each of the 40 groups" in evaluation.grouping


def test_folds_inherit_neither_edges_nor_hidden_states_from_their_cases():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=80)
    cases = {"O": truth} | {name: random.normal(2 * truth) for name in "ABC"}
    leaves = [Node(name, parents="H", bins=3) for name in "AB"]
    given = Node("C", parents="O", bins=[-9, 0, 9])
    blank = lampi.Network([Node("O", [0, 1]), Node("H", [0, 1], "O"), *leaves, given])
    before, after = (lampi.evaluate(each, cases, folds=3).beliefs for each in (blank, blank.fit(cases)))
    assert after == pytest.approx(before)


def test_the_brier_score_is_least_for_the_true_probabilities():
    truth = np.repeat([0, 1, 2], [5, 3, 2])

    def brier(belief):
        return scores.brier_scores(np.tile(belief, (10, 1)), truth).mean()

    assert brier([0.5, 0.3, 0.2]) == pytest.approx((1 - 0.25 - 0.09 - 0.04) / 2)
    assert brier([0.5, 0.3, 0.2]) < min(map(brier, np.random.default_rng(0).dirichlet([5, 3, 2], 200)))


def test_twenty_right_out_of_twenty_is_not_certainty():
    truth = np.arange(20) % 2
    found = scores.figures(np.eye(2)[truth], truth, "ab", np.arange(20), {"on_target": np.ones(20)})
    assert found["accuracy"].low == pytest.approx(0.025 ** (1 / 20), abs=0.02)  # Clopper-Pearson
    assert all(each.high - each.low > 0.1 for each in found.values())


@pytest.mark.parametrize(("groups", "size"), [(15, 1), (3, 30)])
def test_intervals_cover_the_truth(groups, size):
    random, covered = np.random.default_rng(0), []
    expected = {"accuracy": 0.9, "right:a": 0.9, "balanced_error": 0.1, "brier": 0.09, "log_loss": 0.325}
    for _ in range(100):
        truth = np.arange(groups * size) % 2
        right = random.random(groups * size) < random.beta(1.8, 0.2, groups).repeat(size)
        beliefs = np.array([[0.9, 0.1], [0.1, 0.9]])[np.where(right, truth, 1 - truth)]
        unit = scores.units(np.arange(groups).repeat(size), len(truth))
        found = scores.figures(beliefs, truth, "ab", unit, {})
        covered.append([found[name].low <= value <= found[name].high for name, value in expected.items()])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_the_report_tells_labelled_cases_from_inferred_ones(tmp_path):
    folder, _ = lamps.write_folder(tmp_path / "frames")
    labels = [{"file": "0.png", "switch": "on"}, {"file": "4.png", "switch": "off"}]
    frames = lampi.observe(lamps.scenario, folder, labels, fps=10, cache=False)
    report = " ".join(str(lampi.learn(lamps.scenario, frames, unlabelled=True)).split())
    assert "Lamp counting and guessing 2 18 Level counting and guessing in 2 bins 2 18" in report
    assert "of Lamp from the labels and those guesses" in report
    report = " ".join(str(lampi.learn(lamps.scenario, frames)).split())
    assert "of Lamp from 1 pair(s) of successive labelled frames, with 1 change(s)" in report
    stills = lampi.observe(lamps.scenario, folder, labels, stills=True, cache=False)
    report = " ".join(str(lampi.learn(lamps.scenario, stills)).split())
    assert "Lamp counting 2 0" in report
    assert "not learned, and stay as they were: Lamp" in report
