import attrs
import numpy as np
import pytest

import lampi
from lampi_vision.neighbours import RelativeHeight, covered, nearest, view
from lampi_vision.objects import in_frame, speed
from lampi_vision.places import Crossing, Zone
from tracking.following import boxes, followed

SQUARE = [(0.4, 0.4), (0.6, 0.4), (0.6, 0.6), (0.4, 0.6)]


def walking(*places, fps=10):
    """One object, whose box is exactly about each place in turn."""
    history = followed([boxes(place, ids=[1]) for place in places], fps)
    return [attrs.evolve(it, corners=boxes(at).corners) for it, at in zip(history, places, strict=True)]


def test_a_zone_counts_seconds_through_a_brief_step_outside():
    inside, outside, zone = (0.5, 0.45), (0.7, 0.45), Zone(SQUARE, grace=0.25)
    found = [zone(it) for it in walking(outside, inside, inside, outside, inside, *[outside] * 4, inside)]
    assert [bool(it.inside[0]) for it in found] == [0, 1, 1, 0, 1, 0, 0, 0, 0, 1]
    assert [it.seconds[0] for it in found] == pytest.approx([0, 0, 0.1, 0, 0.3, 0, 0, 0, 0, 0])


def test_a_zone_may_be_hollow_and_reads_feet_or_centre():
    letter_u = [(0, 0), (0.3, 0), (0.3, 0.7), (0.7, 0.7), (0.7, 0), (1, 0), (1, 1), (0, 1)]
    [objects] = followed([boxes((0.1, 0.3), (0.5, 0.3), (0.5, 0.65), (0.9, 0.98))])
    assert Zone(letter_u)(objects).inside.tolist() == [True, False, True, True]
    assert Zone(letter_u, "centre")(objects).inside.tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("polygon", "cause"), [(SQUARE[:2], "3 different"), (np.multiply(SQUARE, 640), "pixels")]
)
def test_a_bad_polygon_is_refused(polygon, cause):
    with pytest.raises(lampi.InputError, match=cause):
        Zone(polygon)


def test_trembling_on_a_line_is_one_crossing_and_going_round_it_is_none():
    crossing = Crossing([(0.5, 0.8), (0.5, 0.3)], "centre")
    across = [(x, 0.5) for x in (0.45, 0.503, 0.497, 0.504, 0.53, 0.497, 0.53, 0.4)]
    found = [crossing(it) for it in walking(*across, (0.4, 0.1), (0.6, 0.1))]
    assert {at: it.direction[0] for at, it in enumerate(found) if it.crossed[0]} == {
        4: "rightwards",
        7: "leftwards",
    }
    assert found[-1].side == ["right"]


def test_speed_is_missing_at_first_and_then_true():
    history = followed([boxes((0.1 + 0.004 * index, 0.5)) for index in range(25)])
    assert np.isnan(speed(history[0])[0])
    assert speed(history[-1]) == pytest.approx([0.1], rel=0.02)
    assert speed(history[-1], in_heights=True) == pytest.approx([0.1 * 640 / (0.15 * 480)], rel=0.02)


def test_nearest_agrees_with_all_distances_and_passes_over_doubtful_objects():
    rng = np.random.default_rng(0)
    places, scores = rng.random((80, 2)), rng.choice([0.2, 0.9], 80)
    [objects] = followed([boxes(*places, score=scores)])
    apart = np.linalg.norm(places[:, None] - places, axis=2) + 9 * (np.eye(80) + (scores < 0.5))
    found = nearest(objects)
    assert (
        found.distance == pytest.approx(apart.min(axis=1)) and found.id == (apart.argmin(axis=1) + 1).tolist()
    )
    assert nearest(objects, kind="dog").id == [None] * 80


def test_views_and_shares():
    everyone = [(0.2, 0.5), (0.2, 0.485), (0.5, 0.5), (0.505, 0.5), (0.8, 0.5), (1.0, 0.5)]
    before = boxes(*everyone, score=[0.9, 0.9, 0.9, 0.6, 0.9, 0.9])
    now = boxes(*np.array(everyone)[[0, 2, 3, 5]], score=[0.9, 0.9, 0.6, 0.9])
    objects = followed([before] * 10 + [now])[-1]
    assert view(objects) == ["clear", "hidden", "clear", "doubled", "vanished", "clear"]
    assert (covered(objects).hidden[1], covered(objects).doubled[3]) == pytest.approx((0.9, 9 / 11))
    assert in_frame(objects) == pytest.approx([1, 1, 1, 1, 1, 0.5])


def test_height_is_judged_against_the_ground_and_the_kind():
    feet = np.array([0.4, 0.5, 0.7, 0.9, 0.45, 0.6])
    heights = (feet - 0.2) / 3 * np.array([1, 1, 1, 1, 2, 0.3])
    left = np.arange(6) / 6
    corners = np.column_stack([left, feet - heights, left + 0.05, feet])
    [objects] = followed([lampi.Boxes(corners, [0.9] * 4 + [0.02, 0.9], ["person"] * 5 + ["dog"])])
    assert RelativeHeight()(objects) == pytest.approx([1, 1, 1, 1, 2, 1], rel=0.01)


def test_no_objects_give_no_values():
    [nobody] = followed([boxes()])
    line = Crossing(SQUARE[:2])
    found = [speed(nobody), view(nobody), in_frame(nobody), nearest(nobody).id, RelativeHeight()(nobody)]
    assert not any(map(len, [*found, Zone(SQUARE)(nobody).seconds, line(nobody).side]))


def test_a_zone_and_a_line_feed_rules_in_a_run():
    rules = [
        lampi.Rule("crossing.direction == rightwards", "crossed"),
        lampi.Rule("zone.seconds > 0.55", "stays"),
    ]
    settings = {"zone": {"polygon": str([*map(list, SQUARE)])}, "crossing": {"line": [[0.3, 1], [0.3, 0]]}}
    scenario = lampi.Scenario(lampi.scenario("tracking").network, rules=rules, settings=settings)
    places = (boxes((0.205 + index / 100, 0.45)) for index in range(45))
    frames = [
        lampi.Frame.blank(*(64, 48), index=i, time=i / 10, detections={"a": it})
        for i, it in enumerate(places)
    ]
    said = [result.objects[0].interpretation for result in scenario.run(frames)]
    assert said[11] == "crossed" and said.count("crossed") == 1
    assert [index for index, it in enumerate(said) if it == "stays"] == list(range(26, 40))
