import itertools
import time

import attrs
import numpy as np
import pytest

import lampi
from inference.enumeration import joint, marginal
from lampi.inference.prospects import Prospects
from lampi.inference.timeslice import Advance, time_slice

FPS = 10
CHEAP, COSTLY = [[0.7, 0.25, 0.05], [0.05, 0.25, 0.7]], [[0.97, 0.03], [0.02, 0.98]]
LINK = lampi.Link(persistence=3, renewal=0.2, trust=0.9)
RULES = [lampi.Rule("P(Door=open) > 0.5", "open"), lampi.Rule([], "shut")]


def door(link=LINK, rules=RULES, **pace):
    """A frame's first two pixels are the answers of the two extractors. The list gets each costly call."""
    calls = []

    @lampi.extractor
    def cheap(frame: lampi.Frame) -> int:
        return int(frame.image[0, 0, 0])

    @lampi.extractor(**pace)
    def costly(frame: lampi.Frame) -> int:
        calls.append(frame.index)
        return int(frame.image[0, 1, 0])

    @lampi.extractor
    def verdict(costly: int) -> str:
        return ("open", "shut")[costly]

    nodes = [
        lampi.Node("Door", ["open", "shut"], table=[0.4, 0.6], link=link),
        lampi.Node("Cheap", [0, 1, 2], "Door", CHEAP, feature="cheap"),
        lampi.Node("Costly", ["open", "shut"], "Door", COSTLY, feature="verdict"),
    ]
    return lampi.Scenario(lampi.Network(nodes, rules=rules), [cheap, costly, verdict]), calls


def frames(count=120):
    random = np.random.default_rng(0)
    for index in range(count):
        state = index // 25 % 2
        image = np.zeros((1, 2, 3), np.uint8)
        image[0, :, 0] = random.choice(3, p=CHEAP[state]), random.choice(2, p=COSTLY[state])
        yield lampi.Frame(image, index, index / FPS, labels={"Door": ("open", "shut")[state]})


def chance_of(network, nodes, findings):
    prospects, advance = Prospects(network.model, nodes, ()), Advance([findings])
    work = time_slice(network.model).sweep(prospects.work(advance))
    return prospects.chance(advance, work, network.model.rules, {})


@pytest.mark.parametrize(("leaves", "tolerance"), [(1, 1e-12), (3, 1e-12), (6, 0.05)])
@pytest.mark.parametrize("rules", [[], [lampi.Rule("P(Door=open) > 0.8", "open")]])
def test_the_chance_of_a_change_is_that_of_enumeration(leaves, tolerance, rules):
    """Six leaves have too many answers to try them all, so those are sampled."""
    names = [f"Leaf{at}" for at in range(leaves)]
    nodes = [lampi.Node(name, [0, 1, 2], "Door", CHEAP) for name in ["Cheap", *names]]
    network = lampi.Network([lampi.Node("Door", ["open", "shut"], table=[0.1, 0.9]), *nodes], rules=rules)
    table = marginal(network, joint(network, {"Cheap": "0"}), "Door", *names)
    limit = 0.8 if rules else 0.5
    changes = (table[0] / table.sum(axis=0) > limit) != (table[0].sum() > limit)
    expected = table.sum(axis=0)[changes].sum()
    assert 0.1 < expected < 0.9
    assert chance_of(network, names, {"Cheap": 0}) == pytest.approx(expected, abs=tolerance)


def test_a_run_on_demand_calls_seldom_and_believes_what_was_measured():
    scenario, calls = door(on_demand=0.05, longest_skip=0.8)
    run = scenario.run(frames())
    results = list(run)
    assert calls[0] == 0 and max(np.diff(calls)) == 8 and min(np.diff(calls)) == 1 and len(calls) < 50
    assert [it.frame for it in results if "Costly" in it.findings] == calls
    assert not run.summary.problems
    assert f"called costly on {len(calls)} frames" in str(run.summary)
    nodes = scenario.model.nodes
    evidence = [{name: nodes[name].states[at] for name, at in it.findings.items()} for it in results]
    filtered = scenario.network.filter(evidence, [it.time for it in results])
    assert [it.beliefs["Door"]["open"] for it in results] == pytest.approx(
        [it["Door"]["open"] for it in filtered]
    )


@pytest.mark.parametrize("link", [None, LINK])
def test_each_point_of_the_curve_is_what_a_run_gives(link):
    scenario, calls = door(link, on_demand=0.07)
    evaluation = lampi.evaluate(scenario, lampi.observe(scenario, frames(60)))
    assert len(calls) == 60
    assert "on_demand=0.07 (as set)" in str(evaluation)
    assert len({it.calls["costly"] for it in evaluation.trades}) > 5
    for trade in evaluation.trades[::2]:
        calls.clear()
        results = scenario.with_settings(trade.settings).run(frames(60))
        true = np.array(
            [it.beliefs["Door"][of.labels["Door"]] for it, of in zip(results, frames(60), strict=True)]
        )
        assert trade.calls["costly"] == len(calls) / 60
        assert (trade.error, trade.log_loss) == pytest.approx(((true < 0.5).mean(), -np.log(true).mean()))


def test_an_answer_stands_between_calls_unless_a_link_carries_it():
    for link, heard in [(None, 12), (lampi.Link(persistence=3), 4)]:
        scenario, calls = door(link, every=0.3)
        results = list(scenario.run(frames(12)))
        assert calls == [0, 3, 6, 9]
        assert sum("Costly" in it.findings for it in results) == heard


def test_a_cut_or_a_still_never_gets_an_old_answer():
    scenario, calls = door(None, every=5)
    scenario.run(attrs.evolve(it, cut=it.index == 4) for it in frames(8)).finish()
    scenario.run(frames(3), stills=True).finish()
    assert calls == [0, 4, 0, 1, 2]


def test_a_rule_that_reads_the_answer_gets_it_whenever_it_is_reached():
    scenario, calls = door(None, [lampi.Rule(["cheap == 1", "verdict == open"], "open")], on_demand=1)
    scenario.run(frames(30), stills=True).finish()
    assert calls == [it.index for it in frames(30) if it.image[0, 0, 0] == 1]


def test_an_extractor_that_needs_a_skipped_one_is_skipped_too():
    scenario, calls = door(on_demand=0.2)
    run = scenario.with_settings({"verdict": {"on_demand": "0.001"}}).run(frames(20))
    reasons = {it.detail for result in run for it in result.events if it.subject == "verdict"}
    assert reasons == {"it needs costly"}
    assert run.summary.uncalled == {"costly": 20 - len(calls), "verdict": 20 - len(calls)}


def test_a_still_never_gets_the_answer_of_another_through_an_extractor_that_was_skipped():
    scenario, calls = door(None, on_demand=0.3)
    results = list(scenario.with_settings({"verdict": {"every": 5}}).run(frames(20), stills=True))
    assert 0 < len(calls) < 20
    assert [it.frame for it in results if "verdict" in it.values] == calls


def test_a_trace_explains_a_skip_and_can_be_replayed_and_resumed(tmp_path, lampi_command):
    scenario, calls = door(on_demand=True)
    whole = [it.as_record() for it in scenario.run(frames(30), trace=tmp_path / "whole.db")]
    count, skipped = len(calls), min(set(range(30)) - set(calls))
    why = " ".join(lampi_command("trace", "why", tmp_path / "whole.db", "--frame", skipped)[1].split())
    assert "Costly was not measured" in why and "costly was skipped, because its answer had" in why
    assert f"calls of costly {count} of 30" in " ".join(
        lampi_command("trace", "show", tmp_path / "whole.db")[1].split()
    )
    assert [it.as_record() for it in scenario.run(tmp_path / "whole.db")] == whole

    with scenario.run(frames(30), trace=tmp_path / "part.db") as run:
        first = list(itertools.islice(run, 13))
    with pytest.raises(lampi.InputError, match="options"):
        other = scenario.with_settings({"costly": {"on_demand": 0.2}})
        other.run(frames(30), trace=tmp_path / "part.db", resume=True).finish()
    rest = scenario.run(frames(30), trace=tmp_path / "part.db", resume=True)
    assert [it.as_record() for it in (*first, *rest)] == whole


def test_a_budget_counts_only_on_a_live_source():
    @lampi.extractor
    def slow(frame: lampi.Frame) -> float:
        time.sleep(0.005)
        return 1.0

    network = lampi.Network([lampi.Node("Level", feature="slow", bins=[0, 2, 4])])
    scenario = lampi.Scenario(network, [slow], settings={"slow": {"budget": 0.001}})
    summary = scenario.run(frames(5)).finish()
    assert not summary.uncalled and "not live" in str(summary)
    with scenario.start(fps=FPS) as session:
        assert all(session.step(frame).values["slow"] == 1 for frame in frames(10))
    assert session.summary.uncalled == {"slow": 8}


@pytest.mark.parametrize("setting", [{"every": -1}, {"on_demand": 5}, {"on_demand": "often"}, {"budget": 2}])
def test_a_bad_pace_is_refused_by_name(setting):
    with pytest.raises(lampi.InputError, match=f"setting costly.{next(iter(setting))}: expected"):
        door()[0].with_settings({"costly": setting}).run(frames(1))


def test_a_plugins_own_setting_keeps_its_name():
    @lampi.extractor
    def sampled(frame: lampi.Frame, every: int = 1) -> int:
        return every

    assert sampled.with_settings(every=4)(next(frames())) == 4
    assert not sampled.with_settings(every=4).pace.skips


@attrs.frozen
class Walker:
    where: lampi.Region
    score: float


@lampi.extractor
def eye(frame: lampi.Frame, score: float = 0.9) -> list[Walker]:
    return [Walker(lampi.Region.around(0.2 + 0.1 * frame.time, 0.5, 0.1, 0.3), score)]


def tracking(*plugins):
    return attrs.evolve(lampi.scenario("tracking"), plugins=plugins)


def test_a_second_detector_is_asked_only_about_objects_in_doubt():
    second = eye.named("second").with_settings(on_demand=True, longest_skip=9)
    sure, doubtful = (
        tracking(eye.with_settings(score=it), second).run(frames(20)).finish() for it in (0.9, 0.5)
    )
    assert sure.uncalled["second"] > 15 > doubtful.uncalled["second"]
    with pytest.raises(lampi.InputError, match="give second `every` instead"):
        tracking(second).run(frames(1)).finish()


def test_objects_move_on_while_their_detector_is_skipped(tmp_path):
    scenario = tracking(eye.with_settings(every=0.3))
    run = scenario.run(frames(40), trace=tmp_path / "walk.db")
    results = list(run)
    assert run.summary.uncalled["eye"] > 20
    for result in results[15:]:
        [walker] = result.as_record()["objects"]
        assert walker["id"] == 1 and walker["beliefs"]["Present"]["yes"] > 0.6
        assert walker["box"][0] == pytest.approx(0.15 + 0.1 * result.time, abs=0.004)
    assert [it.as_record() for it in scenario.run(tmp_path / "walk.db")] == [it.as_record() for it in results]
