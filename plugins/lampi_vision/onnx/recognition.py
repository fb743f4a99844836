"""Telling a detector's layout and classes from its metadata and from its outputs for a blank picture."""

import math

import lampi
from lampi_vision.onnx.coco import COCO, COCO_BY_ID
from lampi_vision.onnx.layouts import (
    LAYOUTS,
    TENSORFLOW_OUTPUTS,
    LayoutName,
    Listed,
    cells,
    rows_of,
    scores_and_boxes,
)
from lampi_vision.onnx.model import Model, from_0_to_1
from lampi_vision.onnx.pictures import Array

_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32))
_MOST_QUERIES = 1000  # a model with more boxes than this has anchors
_TASKS_REFUSED = {"obb": "finds turned boxes (OBB)", "classify": "is a classifier"}


def layout_of(model: Model, given: LayoutName | None, class_count: int) -> LayoutName:
    """The layout that the model shows, or else the one given. `class_count` is 0 if unknown."""
    evident = _evident_layout(model)
    if evident and given and evident != given:
        raise lampi.InputError(f"layout: got {given}, but this is a {evident} model; leave the setting out")
    return evident or given or _likely_layout(model, class_count)


def classes_of(model: Model, layout: LayoutName, named: tuple[str, ...]) -> tuple[str, ...]:
    """The name of each class number, once the outputs are seen to fit the layout and the names."""
    count = _class_count(model, layout)
    if named and count and count != len(named):
        raise _refusal(model, f"has {count} classes if its layout is {layout}, but {len(named)} are named")
    if named:
        return ("", *named) if layout == "tensorflow" else named  # it counts from 1
    if count == len(COCO):
        model.notes.append("the ONNX model does not name its 80 classes, so they are taken to be COCO's")
        return COCO
    if (layout, count) == ("detr", len(COCO_BY_ID)) or layout in ("torchvision", "tensorflow"):
        model.notes.append(
            "the ONNX model does not name its classes, so their numbers are taken to be COCO's ids"
        )
        return COCO_BY_ID
    counted = f"{count} classes" if count else "classes"
    raise lampi.InputError(f"classes: the model does not name its {counted}; list them in order")


def _evident_layout(model: Model) -> LayoutName | None:
    task = model.metadata.get("task")
    if model.is_ultralytics and task not in (None, "detect", "segment", "pose"):
        raise _refusal(
            model, f"{_TASKS_REFUSED.get(task, f'has the task {task}')}, and cannot serve as a detector"
        )
    first, *others = model.trial
    if {name.removesuffix(":0") for name in model.output_names}.issuperset(TENSORFLOW_OUTPUTS):
        return "tensorflow"
    list_types = sorted(each.dtype.kind for each in others[:2] if each.ndim == 1)
    if first.shape[1:] == (4,) and list_types == ["f", "i"]:
        return "torchvision"
    if first.ndim == 4 and (first.shape[1], first.shape[3]) == (1, 7):
        raise _refusal(model, "is an SSD in Caffe's form, which cannot be read")
    if first.ndim > 3:
        raise _refusal(model, "gives maps and no boxes, as a segmentation model or a bare YOLO head does")
    if not _is_pair(model):
        return _layout_of_table(model, rows_of(first))
    scores, boxes = scores_and_boxes(model.trial)
    if len(boxes) > _MOST_QUERIES or not _are_fractions(boxes) or _are_fractions(scores):
        raise _refusal(
            model, "looks like an SSD or YOLO-NAS without its post-processing; export it with that"
        )
    return None


def _layout_of_table(model: Model, rows: Array) -> LayoutName | None:
    height, width = rows.shape
    has_queries = height > width > 4 and _are_fractions(rows[:, :4])
    if has_queries and (model.is_ultralytics or width == 4 + len(COCO)):
        return "rtdetr"
    if model.is_ultralytics:
        return "corners" if width == 6 + _extra_columns(model) and height > width else None
    grids = [len(cells(model.size, each)) for each in _STRIDES if math.gcd(*model.size) % max(each) == 0]
    if height in grids and width > 5:
        return "yolov5" if (rows[:, 4] == 1).all() else "yolox"  # YOLOv6 has an objectness of 1
    if height / 3 in grids and width > 5:  # three anchors in each cell
        return "yolov5"
    return "yolov8" if width in grids and width > height else None


def _likely_layout(model: Model, class_count: int) -> LayoutName:
    """Judged by the number of classes, which proves too little to overrule a setting."""
    if _is_pair(model):
        width = scores_and_boxes(model.trial)[0].shape[1]
        if width not in (len(COCO), len(COCO_BY_ID) + 1):
            raise _refusal(model, "looks like DETR or RT-DETR; set layout to detr or rtdetr")
        return "rtdetr" if width == len(COCO) else "detr"
    height, width = rows_of(model.trial[0]).shape
    numbers = class_count + _extra_columns(model)
    if class_count and height == 4 + numbers:
        return "yolov8"
    if "names" in model.metadata and width == 5 + numbers > 6:  # 6 could be finished boxes
        return "yolov5"
    raise _refusal(model, f"does not show its layout; if it is one of {', '.join(LAYOUTS)}, set layout")


def _is_pair(model: Model) -> bool:
    """Whether it has one output of scores and one of boxes."""
    shapes = [each.shape for each in model.trial[:2]]
    return [len(shape) for shape in shapes] == [3, 3] and any(shape[2] == 4 for shape in shapes)


def _class_count(model: Model, layout: LayoutName) -> int | None:
    """None where only each box's best class is given."""
    extra = _extra_columns(model)
    if layout == "corners" and rows_of(model.trial[0]).shape[1] != 6 + extra:
        raise _refusal(model, "does not have the 6 numbers per box of the layout corners")
    try:
        trial = LAYOUTS[layout].decode(model.trial, model)
    except (ValueError, LookupError):
        raise _refusal(model, f"does not have the layout {layout}") from None
    count = None if isinstance(trial, Listed) else trial.by_class.shape[1] - extra
    scores = trial.scores if isinstance(trial, Listed) else trial.by_class[:, :count]
    if (count is not None and count < 1) or not from_0_to_1(scores):
        raise _refusal(
            model,
            f"has no scores from 0 to 1 where the layout {layout} has them; a pose, OBB or segmentation "
            "model needs its metadata and all its outputs",
        )
    return count


def _extra_columns(model: Model) -> int:
    """How many numbers for a mask or for key points end each row."""
    return _mask_count(model) + math.prod(model.metadata.get("kpt_shape", [0]))


def _mask_count(model: Model) -> int:
    return next((each.shape[1] for each in model.trial[1:2] if each.ndim == 4), 0)


def _are_fractions(values: Array) -> bool:
    return bool(values.any()) and from_0_to_1(values)


def _refusal(model: Model, problem: str) -> lampi.InputError:
    return lampi.InputError(f"the model, whose outputs are {model.describe_outputs()}, {problem}")
