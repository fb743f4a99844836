"""Each family of detectors is decoded, or refused by name when it is loaded."""

import attrs
import cv2
import numpy as np
import pytest
from onnx_models import constant, times_red

import lampi
from lampi_vision.onnx import OnnxDetector

RED = np.full((30, 50, 3), (0, 0, 255), np.uint8)
WIDE = lampi.Frame(np.zeros((64, 192, 3), np.uint8))  # it fills half the height of a 96x64 input
CELLS = 12 * 8 + 6 * 4 + 3 * 2
DOG, DOG_ID = 16, 18  # among COCO's 80 classes, and in its ids
ULTRALYTICS = {"author": "Ultralytics", "task": "detect", "names": {0: "cat", 1: "dog"}}

# One dog with a score of 0.8, from (0.25, 0.25) to (0.5, 0.75) of the frame, as each model would write it.
CENTRED, TOP_LEFT, STRETCHED = [36, 32, 24, 16], [36, 16, 24, 16], [0.375, 0.5, 0.25, 0.5]


def table(count, row, at=0, rest=0.0):
    rows = np.full((1, count, len(row)), rest, np.float32)
    rows[0, at] = row
    return rows


def columns(count, row):
    return table(count, row).transpose(0, 2, 1)


def one_of(count, at, score=0.8, rest=0.0):
    return np.where(np.arange(count) == at, score, rest).tolist()


MASK, PROTOTYPES = [-3.0] * 32, np.zeros((1, 32, 16, 24))
LOGITS = table(20, one_of(80, DOG, np.log(4), -9), rest=-9)
DETR_LOGITS = table(20, [*one_of(91, DOG_ID, np.log(4), -30), 0], rest=-30)
BOXES, LABELS = [[24, 16, 48, 48]], np.array([DOG_ID])
FAMILIES = {
    "yolov8": ([columns(CELLS, [*CENTRED, 0, 0.8])], ULTRALYTICS),
    "yolov8 without metadata": ([columns(CELLS, CENTRED + one_of(80, DOG))], {}),
    "yolov8 of open size": (
        [columns(CELLS, [*CENTRED, 0, 0.8])],
        ULTRALYTICS | {"shape": ["n", 3, "h", "w"], "imgsz": [64, 96]},
    ),
    "segmentation": (
        [columns(CELLS, [*CENTRED, 0, 0.8, *MASK]), PROTOTYPES],
        ULTRALYTICS | {"task": "segment"},
    ),
    "segmentation without metadata": ([columns(CELLS, CENTRED + one_of(80, DOG) + MASK), PROTOTYPES], {}),
    "pose": (
        [columns(CELLS, [*CENTRED, 0, 0.8, 30, 30, 1, 40, 40, 1])],
        ULTRALYTICS | {"task": "pose", "kpt_shape": [2, 3]},
    ),
    "end to end": ([table(300, [24, 24, 48, 40, 0.8, 1])], ULTRALYTICS),
    "end to end with masks": ([table(300, [24, 24, 48, 40, 0.8, 1, *MASK]), PROTOTYPES], ULTRALYTICS),
    "yolov5": ([table(3 * CELLS, [*CENTRED, 0.8, 0, 1])], {"names": ["cat", "dog"]}),
    "yolov5 with other grids": ([table(90, [*CENTRED, 0.8, 0, 1])], {"names": ["cat", "dog"]}),
    # The cell in column 2 and row 1 of the grid of stride 16.
    "yolox": ([table(CELLS, [0.25, 0, np.log(1.5), 0, 1, *one_of(80, DOG)], at=96 + 6 + 2)], {}),
    "yolox decoded": ([table(CELLS, [*TOP_LEFT, 0.8, *one_of(80, DOG, 1)])], {}),
    "rtdetr": ([LOGITS, table(20, STRETCHED)], {}),
    "rtdetr with boxes first": ([table(20, STRETCHED), LOGITS], {}),
    "rtdetr of ultralytics": ([table(300, [*STRETCHED, 0.8, 1])], ULTRALYTICS),
    "rtdetr of older ultralytics": ([table(300, [*STRETCHED, 0.1, 0.8])], ULTRALYTICS),
    "rtdetr without metadata": ([table(300, STRETCHED + one_of(80, DOG))], {}),
    "detr": ([DETR_LOGITS, table(20, STRETCHED)], {"more_inputs": [("pixel_mask", ["n", 64, 64], np.int64)]}),
    "torchvision ssd": ([BOXES, [0.8], LABELS], {}),
    "torchvision r-cnn": ([BOXES, LABELS, [0.8]], {}),
    "tensorflow ssd": (
        {
            "num_detections:0": [1],
            "detection_classes:0": [[DOG_ID]],
            "detection_boxes:0": [[[0.25, 0.25, 0.75, 0.5]]],
            "detection_scores:0": [[0.8]],
        },
        {"shape": [1, 64, 96, 3], "dtype": np.uint8},
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_needs_no_settings(tmp_path, family):
    outputs, declared = FAMILIES[family]
    detect = OnnxDetector(constant(tmp_path, outputs, **declared))
    [dog] = detect(WIDE)
    assert dog.kind == "dog"
    assert (*attrs.astuple(dog.where), dog.score) == pytest.approx((0.25, 0.25, 0.5, 0.75, 0.8), abs=1e-5)
    assert ["COCO" in note for note in detect.notes] == ([] if "names" in declared else [True])


def family(name, **changes):
    return FAMILIES[name][0], FAMILIES[name][1] | changes


REFUSED = [
    (family("yolox"), {"layout": "yolov5"}, "this is a yolox model"),
    (family("yolov8"), {"classes": ("dog", "cat")}, "classes: .* declares"),
    (family("yolov8"), {"size": (640, 640)}, r"size: .* declares \(96, 64\)"),
    (family("yolov8"), {"layout": "detr"}, "does not have the layout detr"),
    (family("yolov8", task="obb"), {}, "OBB"),
    (family("yolov8", task="classify"), {}, "is a classifier"),
    (family("yolox"), {"wanted": ("persons",)}, "no class 'persons'; the nearest are 'person'"),
    (family("yolox"), {"classes": ("a", "b")}, "has 80 classes .* but 2 are named"),
    (family("yolox"), {"most": 0}, "most"),
    (family("yolox"), {"threshold": 25}, "threshold"),
    (family("rtdetr", more_inputs=[("orig_target_sizes", [1, 2], np.int64)]), {}, "RT-DETR"),
    ((FAMILIES["pose"][0], {}), {}, "pose"),
    ((FAMILIES["end to end"][0], {}), {}, "set layout"),
    (([columns(CELLS, [*CENTRED, 0, 0.8])], {}), {}, "does not name its 2 classes"),
    (([table(20, [-2, 1, 3]), table(20, STRETCHED)], {}), {}, "DETR or RT-DETR"),
    (([table(3000, one_of(21, 3)), table(3000, STRETCHED)], {}), {}, "SSD"),
    (([np.zeros((1, 1, 100, 7))], {}), {}, "SSD"),
    (([np.zeros((1, 21, 64, 96))], {}), {}, "segmentation"),
    (([[[2, -1]]], {}), {"classes": ("a",), "layout": "corners"}, "6 numbers per box"),
]


@pytest.mark.parametrize(("model", "settings", "message"), REFUSED)
def test_what_cannot_be_decoded_is_refused_when_loaded(tmp_path, model, settings, message):
    with pytest.raises(lampi.InputError, match=message):
        OnnxDetector(constant(tmp_path, model[0], **model[1]), **settings)


@pytest.mark.parametrize(
    ("layout", "output"),
    [
        ("yolov8", np.transpose([[10, 10, 8, 4, 0, 0.8], [11, 10, 8, 4, 0, 0.7], [30, 10, 4, 4, 0.5, 0]])),
        ("yolov5", [[10, 10, 8, 4, 0.8, 0, 1], [11, 10, 8, 4, 1, 0, 0.7], [30, 10, 4, 4, 1, 0.5, 0]]),
        ("corners", [[6, 8, 14, 12, 0.8, 1], [7, 8, 15, 12, 0.7, 1], [28, 8, 32, 12, 0.5, 0]]),
    ],
)
def test_a_model_described_by_settings(tmp_path, layout, output):
    settings = {"model": times_red(tmp_path / "m.onnx", output), "size": (40, 20), "fit": "stretch"}
    settings |= {"classes": ("cat", "dog"), "layout": layout, "prior": 0.2}
    dog, cat = OnnxDetector(**settings)(lampi.Frame(RED))
    assert (dog.kind, cat.kind) == ("dog", "cat")
    assert attrs.astuple(dog.where) == pytest.approx((0.15, 0.4, 0.35, 0.6), abs=1e-5)
    assert dog.present.weights["yes"] == pytest.approx(16 / 17, abs=1e-5)
    assert [found.kind for found in OnnxDetector(**settings, wanted=("cat",))(lampi.Frame(RED))] == ["cat"]
    assert [found.kind for found in OnnxDetector(**settings, most=1)(lampi.Frame(RED))] == ["dog"]
    assert OnnxDetector(**settings)(lampi.Frame(RED * 0)) == []
    lampi.check_plugin(OnnxDetector, **settings)


def listing(tmp_path, rows, **settings):
    model = constant(tmp_path, [[rows]])
    return OnnxDetector(model, classes=("person", "bicycle"), layout="corners", **settings)(WIDE)


def test_suppression_is_by_class(tmp_path):
    rows = [[0, 0, 50, 50, 0.9, 0], [0, 0, 50, 36.5, 0.8, 1], [0, 0, 36.5, 50, 0.7, 0]]  # overlaps of 0.73
    assert [found.kind for found in listing(tmp_path, rows)] == ["person", "bicycle"]


def test_boxes_in_the_padding_or_without_numbers_are_dropped(tmp_path):
    rows = [[0, 0, 20, 10, 0.9, 0], [np.nan, 20, 9, 30, 0.8, 0], [40, 8, 48, 32, 0.7, 0]]
    [found] = listing(tmp_path, rows, fit="letterbox")
    assert attrs.astuple(found.where) == pytest.approx((40 / 96, 0, 0.5, 0.5))


def test_a_class_without_a_name_is_an_error(tmp_path):
    with pytest.raises(lampi.InputError, match="class number 2"):
        listing(tmp_path, [[0, 0, 20, 10, 0.9, 2]])


def test_yolox_finds_the_labelled_people(shared):
    folder = shared / "tracking" / "video"
    _, image = cv2.VideoCapture(str(folder / "pets09.avi")).read()
    found = OnnxDetector(shared / "models" / "yolox_nano.onnx", wanted=("person",))(lampi.Frame(image))
    truth = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",")
    people = truth[truth[:, 0] == 1, 2:6]
    centres = (people[:, :2] + people[:, 2:] / 2) / image.shape[1::-1]
    best = sorted((each.where.x, each.where.y) for each in found[:3] if each.score > 0.7)
    np.testing.assert_allclose(best, sorted(centres.tolist()), atol=0.015)


def test_the_most_boxes_are_the_first_of_all_however_many_are_suppressed(tmp_path):
    rng = np.random.default_rng(0)
    low = rng.uniform(0, (80, 50), (12, 2)).repeat(25, axis=0) + rng.normal(0, 0.2, (300, 2))
    rows = np.c_[low, low + 12, np.linspace(0.9, 0.2, 300), np.zeros(300)][rng.permutation(300)]
    every = listing(tmp_path, rows, most=300)
    assert 5 < len(every) <= 12
    for most in (1, 5, 20):
        assert listing(tmp_path, rows, most=most) == every[:most]
