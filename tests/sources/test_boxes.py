from types import SimpleNamespace

import numpy as np
import pytest

import lampi
from lampi import Boxes, Frame
from lampi.sensing.boxes import MOST_BOXES, detections_of
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading

SIZE = 200, 100
ROW, FRACTIONS = [20, 10, 60, 50], [[0.1, 0.1, 0.3, 0.5]]


class Tensor:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self._values, dtype)


@pytest.mark.parametrize(
    ("given", "score", "kinds"),
    [
        ([ROW], np.nan, None),
        (ROW, np.nan, None),
        (FRACTIONS, np.nan, None),
        (np.array([[*ROW, 0.5]], np.float32), 0.5, None),
        (Tensor([[*ROW, 0.5, 2]]), 0.5, ("2",)),
        ([(*ROW, 0.5, "car")], 0.5, ("car",)),
        (SimpleNamespace(xyxy=[ROW], confidence=None, class_id=np.array([7]), data={}), np.nan, ("7",)),
        (SimpleNamespace(xyxy=Tensor([ROW]), conf=Tensor([0.5]), cls=Tensor([2.0]), id=None), 0.5, ("2",)),
    ],
)
def test_boxes_are_taken_as_detectors_give_them(given, score, kinds):
    boxes = Boxes.of(given, SIZE)
    np.testing.assert_allclose(boxes.corners, FRACTIONS)
    np.testing.assert_equal(boxes.scores, [score])
    assert (boxes.kinds, boxes.ids) == (kinds, None)


def test_names_and_track_ids_are_kept():
    data = {"class_name": np.array(["car", "bus"])}
    given = SimpleNamespace(xyxy=[ROW, ROW], class_id=[2, 5], tracker_id=np.array([4, -1]), data=data)
    boxes = Boxes.of(given, SIZE)
    assert (boxes.kinds, boxes.ids.tolist()) == (("car", "bus"), [4, -1])


@pytest.mark.parametrize("given", [[], np.empty((0, 6)), np.empty(0), SimpleNamespace(xyxy=np.empty((0, 4)))])
def test_no_boxes(given):
    boxes = Boxes.of(given, None)
    assert (boxes.corners.shape, boxes.scores.shape) == ((0, 4), (0,))


def test_a_detector_may_refill_its_array():
    rows = np.array([[*FRACTIONS[0], 0.5]])
    boxes = Boxes.of(rows, SIZE)
    rows[:] = 0
    assert (boxes.corners.tolist(), boxes.scores.tolist()) == (FRACTIONS, [0.5])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Boxes.of([[20, 10, np.nan, 50]], SIZE), "NaN"),
        (lambda: Boxes.of([[20, 10, 5, 50]], SIZE), "not a width"),
        (lambda: Boxes.of([[1, 2, 3]], SIZE), r"shape \(1, 3\)"),
        (lambda: Boxes.of(np.ones((2, 7)), SIZE), r"shape \(2, 7\)"),
        (lambda: Boxes.of([ROW, [1, 2]], SIZE), "array of numbers"),
        (lambda: Boxes.of("boxes.csv", SIZE), "array of numbers"),
        (lambda: Boxes.of([ROW] * (MOST_BOXES + 1), SIZE), "at most 2,000"),
        (lambda: Boxes.of([ROW], None), "in pixels"),
        (lambda: Boxes.of([[*ROW, 0.5, None]], SIZE), "class"),
        (lambda: Boxes([ROW]), "for pixels, use"),
        (lambda: Boxes(FRACTIONS, [0.5, 0.6]), "scores have shape"),
        (lambda: Boxes(FRACTIONS, [np.inf]), "infinite"),
        (lambda: Boxes(FRACTIONS, ids=[1.5]), "whole numbers"),
        (lambda: Boxes(FRACTIONS * 2, ids=[3, 3]), "the id 3"),
        (lambda: detections_of({"each": []}, SIZE), "'each_'"),
        (lambda: detections_of({"yolo v8.1": []}, SIZE), "'yolo_v8_1'"),
    ],
)
def test_bad_boxes_are_refused(make, message):
    with pytest.raises(lampi.InputError, match=message):
        make()


def test_detectors_by_name():
    assert list(detections_of([ROW], SIZE)) == ["detector"]
    assert list(detections_of({"fast": [], "slow": None}, SIZE)) == ["fast"]


def test_frames_from_python_tell_their_detectors():
    frames = [Frame.blank(*SIZE, detections={"a": Boxes(FRACTIONS, [score])}) for score in (2, -1, 5)]
    assert (
        open_source(frames).detectors == open_source(frames, Reading(live=True)).detectors == {"a": (-1, 5)}
    )
    peeked = open_source(iter(frames))
    assert list(peeked.detectors) == ["a"]
    assert [frame.detections["a"].scores[0] for frame in peeked] == [2, -1, 5]
