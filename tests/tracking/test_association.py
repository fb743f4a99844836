import attrs
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import lampi
from lampi.model.tracking import Detector
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.association.tracker import BESIDE_USER_IDS, follow
from lampi_tracking.crowd import crowd
from tracking.following import SIZE, boxes, followed


def ids_of_boxes(objects):
    matches = objects.matches["only"]
    return objects.ids[matches >= 0][matches[matches >= 0].argsort()].tolist()


def test_pairs_are_the_best_assignment():
    rng = np.random.default_rng(0)
    for _ in range(500):
        gains = rng.normal(size=rng.integers(1, 9, 2)).round(rng.integers(3))
        rows, columns = (each.copy() for each in np.nonzero(gains > -0.5))
        partner = partners(rows, columns, gains[rows, columns], *gains.shape)
        chosen, useful = partner[partner >= 0], gains.clip(0)
        assert len(set(chosen)) == len(chosen)
        assert gains[partner >= 0, chosen].sum() == pytest.approx(
            useful[linear_sum_assignment(-useful)].sum()
        )


@pytest.mark.parametrize("largest", [0.05, 0.9])
def test_the_sweep_finds_every_pair_that_touches(largest):
    rng = np.random.default_rng(1)
    first, second = (
        np.hstack([low, low + rng.uniform(0, largest, (60, 2))]) for low in rng.random((2, 60, 2))
    )
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    rows, columns, overlaps = touching(first, second)
    assert sorted(zip(rows, columns, strict=True)) == list(map(tuple, np.argwhere((sides >= 0).all(axis=2))))
    shared = sides[rows, columns].prod(axis=1)
    areas = [(each[:, 2:] - each[:, :2]).prod(axis=1) for each in (first[rows], second[columns])]
    assert overlaps == pytest.approx(shared / (sum(areas) - shared))


def test_in_a_crowd_every_box_has_one_object_and_every_object_one_unbroken_life():
    frames, gone, before = [it.detections for it in crowd(frames=150, pictures=False)], set(), []
    for detections, objects in zip(frames, followed(frames), strict=True):
        ids = objects.ids.tolist()
        for name, found in detections.items():
            matches = objects.matches[name]
            assert sorted(matches[matches >= 0]) == list(range(len(found)))
            assert (objects.scores[name][matches >= 0] == found.scores[matches[matches >= 0]]).all()
        assert ids == sorted(set(ids)) and gone.isdisjoint(ids)
        gone |= set(before) - set(ids)
        before = ids
    assert gone


def test_following_leaves_the_frame_before_alone():
    frames = [it.detections for it in crowd(frames=20, pictures=False)]
    before = followed(frames[:-1])[-1]
    first, second = (follow(before, frames[-1], lampi.Tracking(), 0.76, SIZE) for _ in range(2))
    assert (first.tracks == second.tracks).all() and (first.ids == second.ids).all()


def test_a_cut_ends_all_objects_and_no_id_comes_back():
    [before] = followed([boxes((0.2, 0.5), (0.7, 0.5))])
    after = follow(before, {"only": boxes((0.2, 0.5))}, lampi.Tracking(), 0.04, SIZE, cut=True)
    assert (before.ids.tolist(), after.ids.tolist()) == ([1, 2], [3])


@pytest.mark.parametrize("fps", [5, 10, 60])
def test_two_who_cross_keep_their_ids_although_one_is_hidden(fps):
    times = np.arange(0, 4, 1 / fps)
    frames = [
        boxes(*[(0.3 + t / 10, 0.5), (0.7 - t / 10, 0.49)][: 1 if abs(t - 2) < 0.4 else 2]) for t in times
    ]
    history = followed(frames, fps)
    assert ids_of_boxes(history[-1]) == [1, 2]
    hidden = history[2 * fps]
    assert hidden.seen.tolist() == [True, False]
    assert hidden.corners[1] == pytest.approx(boxes((0.5, 0.49)).corners[0], abs=0.005)
    assert hidden.velocity[:, 0] == pytest.approx([0.1, -0.1], abs=0.01)


def test_an_unseen_object_lasts_as_long_as_it_has_earned():
    frames = [boxes((0.2, 0.5))] * 25 + [boxes((0.2, 0.5), (0.8, 0.5))] + [boxes()] * 40
    history = followed(frames, settings=lampi.Tracking(patience=1.0))
    assert [history[index].ids.tolist() for index in (26, 35, 49, 52)] == [[1, 2], [1], [1], []]


@pytest.mark.parametrize("size", [0.0, 0.02])
def test_a_small_ball_keeps_its_id_as_it_bounces(size):
    times = np.arange(0, 2.4, 1 / 30)
    path = np.column_stack([0.05 + 0.9 * abs((1.5 * times) % 2 - 1), 0.9 - 0.8 * abs(np.sin(3 * times))])
    history = followed([boxes(place, size=(size, size), score=None) for place in path], 30)
    assert {ids_of_boxes(objects)[0] for objects in history} == {1}
    assert abs([objects.corners[0, :2] + size / 2 for objects in history] - path).max() < 0.02


@pytest.mark.parametrize("seen_for", [1, 20])
def test_one_that_appears_far_away_is_new(seen_for):
    history = followed([boxes((0.2, 0.5))] * seen_for + [boxes((0.6, 0.5))])
    assert ids_of_boxes(history[-1]) == [2]


def test_a_weak_box_keeps_its_own_id_and_steals_none():
    history = followed([boxes((0.5, 0.5), (0.51, 0.5), score=[0.9, 0.15])] * 20 + [boxes((0.508, 0.5))])
    assert [ids_of_boxes(objects) for objects in history[-2:]] == [[1, 2], [1]]


def test_a_hidden_object_moves_with_the_camera():
    places = np.array([(0.2, 0.5), (0.4, 0.4), (0.6, 0.6), (0.8, 0.5), (0.5, 0.2)])
    history = followed([boxes(*places)] * 20 + [boxes(*places[:4] + np.array([0.02, 0]))])
    assert history[-1].corners[4] == pytest.approx(boxes((0.52, 0.2)).corners[0], abs=0.004)


def test_uneven_and_zero_steps():
    times = np.cumsum([0, 0, 0.04, 0, 0.3, 0.01, 0.5, 0, 0.04, 1.0])
    history = followed([boxes((0.1 + t / 10, 0.5), (0.5, 0.2), (0.8, 0.8)) for t in times], times=times)
    assert all(objects.ids.tolist() == [1, 2, 3] and np.isfinite(objects.tracks).all() for objects in history)


def test_detectors_are_merged_by_their_noise_and_without_their_bias():
    fine, coarse = boxes((0.5, 0.5)), boxes((0.9, 0.5), (0.51, 0.5))
    known = {"fine": Detector(noise=0.02), "coarse": Detector(noise=0.04)}
    [objects] = followed([{"fine": fine, "coarse": coarse}], settings=lampi.Tracking(detectors=known))
    assert {name: it.tolist() for name, it in objects.matches.items()} == {"fine": [0, -1], "coarse": [1, 0]}
    assert objects.corners[0, 0] == pytest.approx(fine.corners[0, 0] + 0.01 / 5)
    known["coarse"] = attrs.evolve(known["coarse"], bias=(0.2, 0, 0.2, 0))
    [objects] = followed([{"fine": fine, "coarse": coarse}], settings=lampi.Tracking(detectors=known))
    assert objects.corners[0] == pytest.approx(fine.corners[0])


def test_a_kind_may_waver_but_another_kind_near_by_is_another_object():
    kinds = ["car", "car", "truck", "car", "truck", "truck", "truck", "truck"]
    history = followed(
        [boxes((0.5, 0.5), kinds=[kind]) for kind in kinds] + [boxes((0.52, 0.5), kinds=["dog"])]
    )
    assert [objects.kinds for objects in history[3:]] == [("car",)] * 3 + [("truck",)] * 2 + [
        ("truck", "dog")
    ]


def test_the_users_ids_take_the_place_of_association():
    here, there, third = (0.48, 0.5), (0.52, 0.5), (0.5, 0.2)
    frames = [
        boxes(here, there, ids=[7, 0]),
        boxes(here, there, third, ids=[0, 7, -1]),
        boxes(there, ids=[2]),
    ]
    _, swapped, last = followed(frames)
    assert ids_of_boxes(swapped)[:2] == [0, 7] and ids_of_boxes(swapped)[2] >= BESIDE_USER_IDS
    assert ids_of_boxes(last) == [2] and last.ids[:2].tolist() == [7, 0]


def test_too_many_objects_are_refused():
    places = np.random.default_rng(0).random((3, 1500, 2))
    with pytest.raises(lampi.TooLarge, match="4,000"):
        followed([{name: boxes(*it, size=(1e-4, 1e-4)) for name, it in zip("abc", places, strict=True)}])
