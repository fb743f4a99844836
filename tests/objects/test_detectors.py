import attrs
import numpy as np
import pytest

import lampi
from lampi_tracking.crowd import crowd
from objects import yard

PICTURES = [np.zeros((20, 20, 3), np.uint8)] * 6


@attrs.frozen
class Ball:
    where: lampi.Region
    brightness: float


@lampi.extractor
def balls(frame: lampi.Frame) -> list[Ball]:
    """A bright slow one and a dim fast one, which swap places in the list."""
    found = [
        Ball(lampi.Region.around(0.2 + 0.01 * frame.index, 0.2, 0.1), 0.9),
        Ball(lampi.Region.around(0.2 + 0.03 * frame.index, 0.8, 0.1), 0.1),
    ]
    return found[:: -1 if frame.index % 2 else 1]


@lampi.extractor
def doubled(balls: Ball) -> float:
    return 2 * balls.brightness


def ball_network(**options):
    nodes = [
        lampi.Node("Ball", ["yes", "no"], table=[0.5, 0.5], link=lampi.Link(persistence=5, renewal=0)),
        lampi.Node("Bright", [], "Ball", [[0.2, 0.8], [0.7, 0.3]], feature="doubled", bins=[0, 1, 2]),
        lampi.Node("Pace", [], "Ball", feature="distance(balls.where, balls.where[-1])", bins=[0, 0.02, 1]),
    ]
    rules = [lampi.Rule("P(Ball=yes) > 0.5", "ball"), lampi.Rule([], "no ball")]
    return lampi.Network(nodes, rules=rules, **options)


def test_candidates_under_a_link_keep_their_own_beliefs_and_pasts():
    results = list(lampi.Scenario(ball_network(), [balls, doubled]).run(PICTURES, strict=True))
    for who, state, pace in [(0, "1..2", 0.01), (1, "0..1", 0.03)]:
        alone = ball_network().filter({"Bright": [state] * 6}, 1 / 25, ["Ball"])["Ball"][:, 0]
        assert [result.objects[who].belief for result in results] == pytest.approx(alone)
        paces = [
            result.objects[who].values.get("distance(balls.where, balls.where[-1])") for result in results
        ]
        assert paces == [None, *[pytest.approx(pace)] * 5]
    assert [each.interpretation for each in results[-1].objects] == ["ball", "no ball"]
    assert (results[-1].interpretation, results[-1].values["balls.brightness"]) == ("ball", 0.9)
    assert results[-1].target == pytest.approx((0.25, 0.2))


@pytest.mark.parametrize(("options", "stills"), [({"objects": []}, False), ({}, True)])
def test_tracking_can_be_declined_and_stills_have_none(options, stills, tmp_path):
    ball_network(**options).save(tmp_path / "balls.toml")
    *_, last = lampi.Scenario(tmp_path / "balls.toml", [balls, doubled]).run(PICTURES, stills=stills)
    assert "objects" not in last.as_record() and len(last.propagation.scores) == 2


def test_run_and_evaluate_agree_on_tracked_candidates():
    scenario = lampi.Scenario(ball_network(), [balls, doubled])
    frames = [lampi.Frame(it, labels={"Ball": "yes" if at else "no"}) for at, it in enumerate(PICTURES)]
    observed = lampi.observe(scenario, frames)
    run = [result.beliefs["Ball"]["yes"] for result in scenario.run(frames)]
    assert lampi.evaluate(scenario, observed).beliefs[:, 0] == pytest.approx(run)
    assert lampi.learn(scenario, observed).network.model.objects is None


def test_two_extractors_are_two_witnesses_of_one_object():
    leaves = [
        lampi.Node(
            name,
            [],
            "Ball",
            [[0.8, 0.2], [0.3, 0.7]],
            feature=f"{name}.brightness",
            bins=[0, 1],
            nothing="no",
        )
        for name in ("balls", "again")
    ]
    network = lampi.Network([lampi.Node("Ball", ["yes", "no"]), *leaves], objects="Ball")
    [result] = lampi.Scenario(network, [balls, balls.named("again")]).run(PICTURES[:1])
    assert [each.belief for each in result.objects] == pytest.approx([0.64 / 0.73] * 2)


def test_an_extractor_that_asks_for_beliefs_does_not_disturb_the_tracks():
    @lampi.extractor
    def curious(frame: lampi.Frame, beliefs: lampi.BeliefsSoFar | None) -> float:
        return beliefs["Ball"]["yes"]

    plain = lampi.Scenario(ball_network(), [balls, doubled])
    results = list(attrs.evolve(plain, plugins=[balls, doubled, curious]).run(PICTURES, strict=True))
    assert [it.as_record() for it in results] == [it.as_record() for it in plain.run(PICTURES)]
    assert [it.values["curious"] for it in results] == [it.beliefs["Ball"]["yes"] for it in results]


def test_a_plugin_over_all_objects_must_give_a_value_for_each():
    @lampi.extractor
    def short(objects: lampi.Objects) -> list[float]:
        return [1.0]

    scenario = attrs.evolve(yard.scenario([lampi.Rule("short > 0", "one")]), plugins=[short])
    results = list(scenario.run(yard.frames(12)))
    assert results[9].objects[0].interpretation == "one" and not results[9].events
    assert "a value for each object" in results[10].events[0].detail
    with pytest.raises(lampi.PluginError, match="a value for each object"):
        lampi.check_plugin(short)
    lampi.check_plugin("zone", polygon=[(0, 0), (1, 0), (1, 1)])


def test_steps_take_arrays_in_pixels_and_several_detectors():
    frames, scenario = list(crowd(frames=12, pictures=False)), lampi.scenario("tracking")
    with scenario.start(size=frames[0].size, fps=25) as session:
        for frame, expected in zip(frames, scenario.run(frames), strict=True):
            rows = {
                name: np.column_stack([boxes.corners * np.tile(frame.size, 2), boxes.scores])
                for name, boxes in frame.detections.items()
            }
            result = session.step(detections=rows)
            assert [each.belief for each in result.objects] == pytest.approx(
                [it.belief for it in expected.objects]
            )
        with pytest.raises(lampi.InputError, match=r"start\(detectors="):
            session.step(time=9, detections={"third": []})
    assert {"careful", "eager"} <= set(result.findings)


def test_the_users_own_ids_are_kept_even_if_they_come_back(tmp_path):
    with lampi.scenario("tracking").start(trace=tmp_path / "t.db") as session:
        for time, ids in [(0, [0, 7]), (0.1, [7, 0]), (9, []), (9.1, [7])]:
            boxes = lampi.Boxes([yard.box(0.1), yard.box(0.6)][: len(ids)], [0.9] * len(ids), ids=ids)
            result = session.step(time=time, detections=boxes)
            assert sorted(each.id for each in result.objects) == sorted(ids)
    with lampi.open_trace(tmp_path / "t.db") as trace:
        own = trace.object(7)
        assert own.frames == [0, 1, 3] and own[3].beliefs == own[0].beliefs
        assert [it.event for it in own.changes()] == ["start", "end", "start", "end"]


def test_a_scenario_that_tracks_says_what_it_lacks():
    with pytest.raises(lampi.InputError, match=r"onnx_detector\.model"):
        lampi.scenario("tracking").run(PICTURES).finish()
    with lampi.scenario("tracking").start() as session, pytest.raises(lampi.InputError, match="frame's size"):
        session.step(detections=[[10, 10, 50, 90, 0.9]])
    renamed = [attrs.evolve(it, detections={"other": it.detections["eye"]}) for it in yard.frames(3)]
    assert "took other for it" in str(yard.scenario().run(renamed).finish())
    both = [
        attrs.evolve(it, detections={"a": it.detections["eye"], **it.detections}) for it in yard.frames(3)
    ]
    assert "no leaf for a" in str(yard.scenario().run(both).finish())


def rescaled(frames):
    for frame in frames:
        found = {name: attrs.evolve(it, scores=700 * it.scores + 50) for name, it in frame.detections.items()}
        yield attrs.evolve(frame, detections=found)


def test_learning_takes_any_scale_of_scores_and_evaluate_agrees_with_a_run(tmp_path):
    from lampi.sensing.association.figures import tracking_figures

    scenario = lampi.scenario("tracking")
    lessons, test = (list(rescaled(crowd(seed, 150, pictures=False))) for seed in (1, 2))
    lampi.learn(scenario, lampi.observe(scenario, lessons)).network.save(tmp_path / "learned.toml")
    learned, observed = scenario.with_network(tmp_path / "learned.toml"), lampi.observe(scenario, test)
    found = lampi.evaluate(learned, observed, against=scenario.network)
    assert found.figures["mota"] > 0.75 and found.figures["mota"] > found.other["mota"] + 0.05
    video = [
        (
            frame.truth,
            lampi.Boxes(
                [attrs.astuple(it.box) for it in objects],
                [it.belief for it in objects],
                ids=[it.id for it in objects],
            ),
        )
        for frame, objects in zip(test, (result.objects for result in learned.run(test)), strict=True)
    ]
    assert found.figures == pytest.approx(tracking_figures([video]), abs=1e-4)  # rounding reorders ties


def test_the_scene_learns_from_the_counts_of_the_learned_objects():
    scene = [node.replace(table=None, link=None) for node in yard.scene_nodes()]
    scenario = lampi.Scenario(lampi.Network([*yard.object_nodes(), *scene]))
    frames = [
        attrs.evolve(it, labels={"Busy": "yes" if 10 <= at < 25 else "no"})
        for at, it in enumerate(yard.frames())
    ]
    network = lampi.learn(scenario, lampi.observe(scenario, frames), density="histogram").network
    crowded = np.array([result.values["objects.count"] > 1 for result in scenario.run(frames)])
    busy = np.array([frame.labels["Busy"] == "yes" for frame in frames])
    expected = [[np.sum((busy == a) & (crowded == b)) for b in (False, True)] for a in (True, False)]
    assert network.nodes["Count"].tables[0].counts.tolist() == expected
