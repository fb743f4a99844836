import numpy as np
import pytest

import lampi
from lampi import Node
from lampi.learning.scores import figures

TRUE = lampi.Network(
    [
        Node("O", ["a", "b", "c"], table=[0.5, 0.3, 0.2]),
        Node("X", [0, 1, 2], "O", [[0.7, 0.2, 0.1], [0.2, 0.7, 0.1], [0.1, 0.1, 0.8]]),
    ]
)


def test_scores_equal_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    cases = TRUE.sample(500)
    beliefs = TRUE.query_batch({"X": cases["X"]}, "O")["O"]
    truth, said = cases.codes["O"], beliefs.argmax(axis=1)
    scores = lampi.evaluate(TRUE, cases)
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(truth, beliefs))
    assert scores["balanced_error"] == pytest.approx(1 - metrics.balanced_accuracy_score(truth, said))
    assert scores["right:c"] == pytest.approx(metrics.recall_score(truth, said, average=None)[2])
    assert scores.confusion.tolist() == metrics.confusion_matrix(truth, said).tolist()


def test_the_brier_score_is_equations_24_and_25():
    coin = lampi.Network([Node("O", ["yes", "no"], table=[0.8, 0.2])])
    scores = lampi.evaluate(coin, {"O": ["yes", "yes", "no", None]})
    assert (scores.total_square_error, scores["brier"]) == pytest.approx((0.72, 0.24))
    assert (scores.worst[0].name, scores.worst[0].belief) == ("case 3", pytest.approx(0.2))
    band = {"low": 0.8, "high": 0.9, "cases": 3, "believed": 0.8, "came_true": 2 / 3}
    assert scores.as_record()["calibration"] == [pytest.approx(band)]


def test_intervals_are_as_wide_as_the_independent_cases_allow():
    def width(scores):
        return scores.figures["accuracy"].high - scores.figures["accuracy"].low

    cases = TRUE.sample(400)
    alone = lampi.evaluate(TRUE, cases)
    right = alone["accuracy"]
    assert width(alone) == pytest.approx(2 * 1.96 * np.sqrt(right * (1 - right) / 400), rel=0.15)
    repeated = {name: np.repeat(cases[name], 25) for name in cases} | {"run": np.repeat(range(400), 25)}
    assert width(lampi.evaluate(TRUE, repeated, sequence="run")) == pytest.approx(width(alone), rel=0.15)
    assert width(lampi.evaluate(TRUE, repeated)) < width(alone) / 3


def test_cross_validation_cannot_remember_a_case_or_its_sequence():
    network = lampi.Network([Node("O", [0, 1]), Node("Id", range(100), "O")])
    runs = np.tile(range(100), 4)
    cases = {"O": np.random.default_rng(0).integers(2, size=100)[runs], "Id": runs, "run": runs}
    assert lampi.evaluate(network, cases)["accuracy"] > 0.9
    assert lampi.evaluate(network, cases, sequence="run")["accuracy"] < 0.65


def test_names_are_shown_as_plain_text():
    network = lampi.Network([Node("[bold]O", ["[/x]\x1b[2J", "no"], table=[0.5, 0.5])])
    shown = str(lampi.evaluate(network, {"[bold]O": ["[/x]\x1b[2J", "no"]}))
    assert "[bold]O" in shown
    assert "[/x]" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize("states", [2, 4])
def test_the_area_under_the_roc_curve_is_that_of_scikit_learn(states):
    metrics, random = pytest.importorskip("sklearn.metrics"), np.random.default_rng(0)
    truth = random.integers(states, size=1000)
    beliefs = random.integers(1, 5, (1000, states)) + np.eye(states)[truth]  # with many ties
    beliefs /= beliefs.sum(axis=1, keepdims=True)

    def area(rows):
        return metrics.roc_auc_score(np.eye(states)[truth[rows]], beliefs[rows])

    figure = figures(beliefs, truth, "abcd", np.arange(1000), {})["auc"]
    assert figure.value == pytest.approx(area(slice(None)))
    spread = np.std([area(random.integers(1000, size=1000)) for _ in range(60)])
    assert figure.high - figure.low == pytest.approx(4 * spread, rel=0.35)
