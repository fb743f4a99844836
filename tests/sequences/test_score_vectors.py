import numpy as np
import pandas as pd
import pytest

import lampi
from lampi import Link, Network, Node

STATES, NAMES = ["cat", "dog", "fox"], ["s_cat", "s_dog", "s_fox"]
SHARES = np.array([0.6, 0.3, 0.1])


def network(**more):
    return Network(
        [Node("Animal", STATES, table=SHARES), Node("Model", parents="Animal", scores=NAMES, **more)]
    )


def margins(seed, count):
    """Gaussian scores, with the exact posterior. The dog's score leans toward foxes too."""
    random, means = np.random.default_rng(seed), np.array([[1.5, 0, 0], [0, 1.5, 0], [0, 1, 1]])
    truth = random.choice(3, count, p=SHARES)
    scores = means[truth] + random.normal(size=(count, 3))
    exact = SHARES * np.exp(-((scores[:, None] - means) ** 2).sum(axis=2) / 2)
    table = pd.DataFrame(scores, columns=NAMES).assign(Animal=np.take(STATES, truth))
    return table, exact / exact.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("overconfident", [False, True])
def test_learned_weights_give_the_exact_posterior(overconfident, tmp_path):
    (train, _), (test, exact) = margins(0, 8000), margins(1, 500)
    for table in (train, test) if overconfident else ():
        weights = np.exp(2 * table[NAMES])
        table[NAMES] = weights.div(weights.sum(axis=1), axis=0)
    report = lampi.learn(network(), train)
    report.network.save(tmp_path / "model.toml")
    learned = lampi.load(tmp_path / "model.toml")
    assert learned == report.network and "regression on 3" in str(report)
    found = learned.query_batch(test[NAMES], "Animal")["Animal"]
    assert np.abs(found - exact).mean() < (0.05 if overconfident else 0.015)
    one = test[NAMES].iloc[0]
    for evidence in (list(one), dict(one)):
        np.testing.assert_allclose(learned.query({"Model": evidence})["Animal"], found[0])
    results = list(lampi.Scenario(learned).run(test[:3], trace=tmp_path / "run.db"))
    np.testing.assert_allclose([list(it.beliefs["Animal"].values()) for it in results], found[:3])
    assert results[0].values["s_dog"] == one["s_dog"]
    assert one.idxmax() in str(lampi.open_trace(tmp_path / "run.db").why(0))


def test_probabilities_need_no_learning_and_a_zero_is_no_veto():
    belief = np.asarray(network().query({"Model": [0.2, 0.8, 0]})["Animal"])
    np.testing.assert_allclose(belief, [1 / 3, 2 / 3, 0], atol=1e-4)
    assert belief[2] > 0
    door = Node("Door", ["open", "shut"], table=[0.5, 0.5], link=Link(persistence=2))
    lone = Network([door, Node("Detector", parents="Door", scores="p")])
    beliefs = lone.filter({"p": [0.6] * 200}, 0.01)["Door"][:, 0]
    assert beliefs[0] == pytest.approx(0.6) and beliefs[-1] < 0.7


@lampi.extractor
def classifier(frame: lampi.Frame) -> lampi.Likelihood:
    level = frame.grey.mean() / 255
    return lampi.Likelihood({"s_cat": 0.1 + 0.8 * level, "s_dog": 0.9 - 0.8 * level})


def test_a_plugins_scores_are_calibrated_from_labelled_frames():
    pictures = [np.full((8, 8), 255 * (at % 2), np.uint8) for at in range(60)]
    labels = [{"frame": at, "Animal": ["cat", "dog"][at % 2]} for at in range(60)]  # it has them swapped
    scenario = lampi.Scenario(network(feature="classifier"), [classifier])
    learned = lampi.learn(scenario, lampi.observe(scenario, pictures, labels, stills=True)).network
    dark, bright = scenario.with_network(learned).run(pictures[:2])
    assert dark.beliefs["Animal"]["cat"] > 0.8 and bright.beliefs["Animal"]["dog"] > 0.8


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"s_cat": [2.0], "s_dog": [-1.0], "s_fox": [0.0]}, "need weights"),
        ({"s_cat": [0.5], "s_dog": [0.5]}, "no column 's_fox'"),
        (
            {"s_cat": [0.5, 0.5], "s_dog": [0.5, None], "s_fox": [0, 0]},
            "case 2: .* all finite or all missing",
        ),
        ({"Model": [[0.5, 0.5]]}, r"expected 3 score"),
    ],
)
def test_scores_that_cannot_be_read_are_refused(columns, message):
    with pytest.raises(lampi.InputError, match=message):
        network().query_batch(columns)
