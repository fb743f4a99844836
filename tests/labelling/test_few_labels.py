import gate
import numpy as np

import lampi

SIX = [5, 30, 65, 90, 185, 160]  # each state in both kinds of weather


def test_labels_outweigh_the_clearer_groups_that_mislead_em():
    assert gate.accuracy(lampi.learn(gate.network, gate.table(SIX)).network) < 0.7
    learned = lampi.learn(gate.network, gate.table(SIX), unlabelled=True)
    assert gate.accuracy(learned.network) > 0.99
    assert (learned.fit.counted["Gap"], learned.fit.inferred["Gap"]) == (6, 294)


def test_too_few_labels_are_reported_whichever_way_they_are_used():
    def report(frames, **options):
        rows = [{"frame": at, "Gate": gate.state(at)} for at in frames]
        return str(lampi.learn(gate.scenario, lampi.observe(gate.scenario, None, rows), **options))

    assert "too few to rely on: each state needs 3, but open has 2 and shut has 0" in report(
        [5, 65], unlabelled=True
    )
    assert "--unlabelled makes fewer go further" in report(SIX)
    assert "too few" in str(lampi.learn(gate.network, gate.table(SIX)))
    assert "too few" not in report(range(0, 300, 14), unlabelled=True)
    assert "too few" not in report(range(300))


def test_three_states_along_one_clue():
    truth = np.arange(150) % 3
    level = truth + np.random.default_rng(0).normal(0, 0.1, 150)
    states = ["low", "middle", "high"]
    network = lampi.Network([lampi.Node("Tank", states), lampi.Node("Level", parents="Tank", bins=3)])
    cases = {"Tank": [states[it] for it in truth[:6]] + [None] * 144, "Level": level}
    learned = lampi.learn(network, cases, unlabelled=True).network
    assert [learned.query({"Level": float(it)})["Tank"][state] > 0.9 for it, state in enumerate(states)] == [
        True
    ] * 3


def test_a_frame_is_as_good_as_its_best_candidate(tmp_path):
    @lampi.extractor
    def spots(frame: lampi.Frame) -> list[float]:
        return [gate.CLUES["sky"][frame.index] / 10, gate.CLUES["gap"][frame.index]][:: (-1) ** frame.index]

    nodes = [
        lampi.Node("Gate", ["open", "shut"]),
        lampi.Node("Spot", parents="Gate", feature="spots", bins=3),
    ]
    scenario = lampi.Scenario(lampi.Network(nodes), [spots], source=gate.frames)
    few, every = ([{"frame": at, "Gate": gate.state(at)} for at in frames] for frames in (SIX, range(300)))
    learned = lampi.learn(scenario, lampi.observe(scenario, None, few), unlabelled=True).network
    scored = lampi.evaluate(learned, lampi.observe(scenario, None, every))
    assert np.mean(scored.beliefs.argmax(axis=1) == scored.truth) > 0.98
