import json

import attrs
import numpy as np
import pytest

import lampi
from objects import yard


@pytest.mark.parametrize("who", [1, 2])
def test_an_object_is_believed_as_if_it_were_alone(trace, who):
    evidence, times = yard.own_findings(trace.object(who), ["Score", "Place"])
    alone = lampi.Network(yard.object_nodes())
    for name in ("Present", "High"):
        found = [result.beliefs[name]["yes"] for result in trace.object(who)]
        assert found == pytest.approx(alone.filter(evidence, times, [name])[name][:, 0])
        later = [result.beliefs[name]["yes"] for result in trace.object(who).smoothed()]
        assert later == pytest.approx(alone.smooth(evidence, times, [name])[name][:, 0])
    sequence = trace.object(who).most_probable_sequence().values()
    assert [it["Present"] for it in sequence] == [
        it["Present"] for it in alone.most_probable_sequence(evidence, times)
    ]


@pytest.mark.parametrize("smoothed", [False, True])
def test_the_scene_counts_the_believed_objects_of_the_same_frame(trace, smoothed):
    results = list(trace.smoothed() if smoothed else trace)
    counts = [sum(each.belief > 0.5 for each in result.objects) for result in results]
    assert [result.values["objects.count"] for result in results] == counts and set(counts) >= {1, 2}
    scene = lampi.Network(yard.scene_nodes())
    expected = (scene.smooth if smoothed else scene.filter)({"Count": counts}, 1 / yard.FPS, ["Busy"])["Busy"]
    assert [result.beliefs["Busy"]["yes"] for result in results] == pytest.approx(expected[:, 0])


def test_counts_take_beliefs_and_truths():
    tests = ["objects.count(High.yes) == 1", "objects.any(High.no, object.seen) == true"]
    results = list(yard.scenario([lampi.Rule(tests, "one of each")]).run(yard.frames()))
    assert [it.frame for it in results if it.interpretation and it.frame < 25] == [
        10,
        11,
        12,
        13,
        14,
        *range(17, 25),
    ]


def test_an_unseen_object_goes_on_until_its_belief_has_fallen(trace):
    gap = trace[16].objects[0]
    assert (gap.id, gap.seen) == (1, False) and gap.box.x0 == pytest.approx(0.18, abs=0.01)
    assert trace[17].objects[0].id == 1
    network = yard.scenario().network.replace(tracking=lampi.Tracking(patience=5, least_belief=0.4))
    results = list(lampi.Scenario(network).run(yard.frames()))
    tail = [each.belief for result in results[24:] for each in result.objects if each.id == 2]
    assert 1 < len(tail) < 14 and tail == sorted(tail, reverse=True) and tail[-1] >= 0.4
    assert 2 in results[24 + len(tail)].crowd.values.ids  # association still looks for it


def test_the_top_level_is_the_best_object(trace):
    for result in trace:
        best = max(result.objects, key=lambda each: each.belief)
        assert result.beliefs["Present"] == best.beliefs["Present"] and "Busy" not in best.beliefs
        assert result.target == (best.box.x, best.box.y)


def test_a_frame_without_objects_has_a_result():
    nothing = lampi.Frame.blank(60, 40, detections={"eye": lampi.Boxes([])})
    [result] = yard.scenario().run([nothing])
    assert result.objects == [] and result.target is None and result.as_record()["objects"] == []
    assert result.beliefs["Present"]["yes"] == pytest.approx(0.4 * 0.2 / (0.4 * 0.2 + 0.6 * 0.6))


def test_each_object_has_its_own_events(trace):
    lines = [json.loads(line) for line in trace.path.with_name("events.jsonl").read_text().splitlines()]
    assert lines == [change.as_record() for change in trace.changes()]
    starts = [(it["object"], it["interpretation"], it["frame"]) for it in lines if it["event"] == "start"]
    assert (
        (1, "low", 0) in starts and (2, "high", 10) in starts and (1, "high") not in [it[:2] for it in starts]
    )
    assert {it[1] for it in starts if it[0] is None} == {"busy"}
    for who in (None, 1, 2):
        kinds = [it["event"] for it in lines if it["object"] == who]
        assert kinds == ["start", "end"] * (len(kinds) // 2) != []
    for who in (1, 2):
        assert [it.as_record() for it in trace.object(who).changes()] == [
            it for it in lines if it["object"] == who
        ]
        stretches = [it for it in trace.object(who).episodes() if it.what]
        together = [it for it in trace.episodes() if it.object == who]
        assert [attrs.astuple(it)[:6] for it in together] == [attrs.astuple(it)[:6] for it in stretches]


def test_the_trace_and_the_results_file_hold_what_the_run_gave(trace):
    records = [result.as_record() for result in yard.scenario().run(yard.frames(), backend="asyncio")]
    written = trace.path.with_name("results.jsonl").read_text().splitlines()
    assert records == [result.as_record() for result in trace] == list(map(json.loads, written))
    assert set(records[12]["objects"][1]) == {"id", "box", "seen", "beliefs", "interpretation", "advice"}
    assert [life[:2] for life in trace.lives()] == [(1, 0), (2, 10)]


@pytest.mark.parametrize("frame", [10, 11, 16, 26])
def test_every_question_can_be_asked_of_an_object(trace, frame):
    own = trace.object(2)
    belief = own[frame].beliefs["Present"]["yes"]
    why = own.why(frame, "Present", "yes", "no")
    assert sum(it.log_odds for it in why.reasons) == pytest.approx(abs(np.log(belief / (1 - belief))))
    assert min((at for it in why.reasons for at in it.frames), default=10) >= 10
    same = own.what_if(frame, {})
    assert same.propagation.beliefs == pytest.approx(own[frame].propagation.beliefs)
    assert same.interpretation == own[frame].interpretation
    assert own.what_if(frame, {"Score": 0.9}).beliefs["Present"]["yes"] >= belief - 1e-12
    assert own.numbers(frame, "Present").replayed_belief == pytest.approx(belief)
    assert own.messages(frame, "Present") != trace.object(1).messages(frame, "Present")


def test_the_top_level_is_explained_by_the_past_of_the_best_object(trace):
    for result in trace:
        if result.frame in (10, 16, 20):
            own = trace.object(result.crowd.best_id)
            assert trace.why(result.frame).reasons == own.why(result.frame).reasons
            assert trace.why(result.frame, "Busy").reasons == own.why(result.frame, "Busy").reasons
            assert trace.what_if(result.frame, {}).interpretation == result.interpretation
    with pytest.raises(lampi.InputError, match="frame 10 is the first of object 2"):
        trace.object(2).why_changed(10)


def test_commands_take_an_object(trace, lampi_command):
    status, out, _ = lampi_command("trace", "why", trace.path, "--frame", 20, "--object", 2, "--event")
    assert status == 0 and "“high, alert” lasted from 1.00 s (frame 10)" in out
    assert (
        "was followed in frames 10 to"
        in lampi_command("trace", "why", trace.path, "--frame", 3, "--object", 2)[2]
    )
    assert "no object 9" in lampi_command("trace", "messages", trace.path, "--object", 9)[2]


def test_diff_names_the_objects_that_differ(trace, tmp_path):
    frames = list(yard.frames(pictures=True))
    frames[20].detections["eye"].scores[1] = 0.1
    yard.scenario().run(frames, trace=tmp_path / "other.db").finish()
    with lampi.open_trace(tmp_path / "other.db") as other:
        assert [(gap.name, gap.frame) for gap in trace.diff(other).objects] == [("object 2", 20)]
        assert trace.object(2).diff(other.object(2)).beliefs[0].frame == 20
        assert "Present" not in " ".join(gap.name for gap in trace.object(1).diff(other.object(1)).beliefs)


def test_a_resumed_run_equals_an_unbroken_one(trace, tmp_path):
    outputs = {"trace": tmp_path / "t.db", "events": tmp_path / "events.jsonl"}
    for result in yard.scenario().run(yard.frames(pictures=True), **outputs):
        if result.frame == 17:
            break
    yard.scenario().run(yard.frames(pictures=True), resume=True, **outputs).finish()
    with lampi.open_trace(tmp_path / "t.db") as resumed:
        assert resumed.diff(trace).same and resumed.lives() == trace.lives()
    assert outputs["events"].read_text() == trace.path.with_name("events.jsonl").read_text()
    with pytest.raises(lampi.InputError, match="differs"):
        yard.scenario().run(yard.frames(seed=1, pictures=True), resume=True, **outputs).finish()


def test_a_cut_ends_every_object():
    frames = [attrs.evolve(frame, cut=at == 20) for at, frame in enumerate(yard.frames(22))]
    results = list(yard.scenario().run(frames))
    assert [each.id for each in results[20].objects] == [3, 4]
    assert {(it.event, it.object) for it in results[20].changes} >= {("end", 1), ("end", 2)}


def test_impossible_findings_of_one_object_harm_no_other():
    place = lampi.Node("Place", [], "High", [[0, 1], [0, 1]], feature="object.where.y", bins=[0, 0.4, 1])
    nodes = [*yard.object_nodes()[:3], place, *yard.scene_nodes()]
    results = list(lampi.Scenario(lampi.Network(nodes)).run(yard.frames(12)))
    expected = list(lampi.Scenario(lampi.Network(nodes)).run(attrs.evolve(it, detections={
        "eye": lampi.Boxes(it.detections["eye"].corners[:1], it.detections["eye"].scores[:1])
    }) for it in yard.frames(12)))  # fmt: skip
    assert results[11].beliefs == expected[11].beliefs
    assert [event.kind for event in results[10].events] == ["impossible"]
    assert results[10].objects[1].belief == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (lampi.Node("X", bins=[0, 1], parents="Present", feature="objects.count"), "belongs to the scene"),
        (lampi.Node("X", bins=[0, 1], feature="objects.count[-1]"), "no feature can use a count"),
        (lampi.Node("X", bins=[0, 1], feature="objects.count(Present.yse)"), "did you mean 'yes'"),
        (lampi.Node("X", bins=[0, 1], feature="object.agee"), "did you mean 'age'"),
        (lampi.Node("X", bins=[0, 1], feature="object.scores"), "name one detector"),
    ],
)
def test_mistakes_in_the_network_are_named(node, message):
    with pytest.raises(lampi.InputError, match=message):
        lampi.Scenario(lampi.Network([*yard.object_nodes(), node])).run(yard.frames(1)).finish()
