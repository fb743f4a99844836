"""JSON: a COCO data set, a list of COCO results, or the list that supervision's `JSONSink` writes."""

import collections
import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.sources.detections.rows import Rows, corners_of, kind_names, text_of
from lampi.sources.detections.table import rows_of, stem_of


def read_json(path: Path, is_truth: bool, data_set: Path | None) -> Rows:
    """The ids in a list of results stand for the images and categories of `data_set`, if that is given."""
    content = _loaded(path)
    try:
        if isinstance(content, dict):
            return _read(path, content["annotations"], content, is_truth)
        if content and "bbox" not in content[0]:
            return rows_of(path, [{name: [row.get(name) for row in content] for name in content[0]}])
        about = _loaded(data_set) if data_set else {}
        return _read(path, content, about if isinstance(about, dict) else {}, is_truth)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} does not hold boxes in COCO's format: {problem}") from None


def _loaded(path: Path) -> Any:
    try:
        return json.loads(text_of(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None


def _read(path: Path, boxes: list[Any], about: dict[str, Any], is_truth: bool) -> Rows:
    boxes = [box for box in boxes if is_truth or not box.get("iscrowd")]
    if any(len(box["bbox"]) != 4 for box in boxes):
        raise ValueError("a bbox is not the four numbers left, top, width and height")
    scores = [not box.get("iscrowd") if is_truth else box.get("score") for box in boxes]
    categories = {each["id"]: str(each["name"]) for each in about.get("categories", ())}
    has_classes = all("category_id" in box for box in boxes)
    rows = Rows(
        path,
        np.zeros(0),
        corners_of(np.array([box["bbox"] for box in boxes], float).reshape(-1, 4)),
        np.array(scores, float),
        kind_names(np.array([box["category_id"] for box in boxes], float), categories)
        if has_classes
        else None,
        np.array([_track_of(box) for box in boxes], float),
    )
    image_ids = [box["image_id"] for box in boxes]
    if about.get("images"):
        return _in_images(rows, image_ids, about["images"])
    if all(isinstance(each, int | float) for each in image_ids):
        return attrs.evolve(rows, frames=np.array(image_ids, float), usual_first=1)
    names, frames = np.unique(list(map(str, image_ids)), return_inverse=True)
    return attrs.evolve(rows, frames=frames, names=list(map(stem_of, names.tolist())))


def _track_of(box: dict[str, Any]) -> Any:
    """COCO itself has no tracks. These are the places in which its extensions for video keep them."""
    attributes = box.get("attributes")
    inner = attributes.get("track_id") if isinstance(attributes, dict) else None
    return box.get("track_id", box.get("instance_id", inner))


def _in_images(rows: Rows, image_ids: list[Any], images: list[Any]) -> Rows:
    names = [stem_of(str(image.get("file_name", image["id"]))) for image in images]
    name, count = collections.Counter(names).most_common(1)[0]
    if count > 1 or len({image.get("video_id") for image in images}) > 1:
        sign = f"{count} pictures are named {name!r}" if count > 1 else "the pictures differ in video_id"
        raise InputError(f"{rows.path} holds several videos, as {sign}; give each a file of its own")
    positions = {image["id"]: at for at, image in enumerate(images)}
    if strays := [each for each in image_ids if each not in positions]:
        raise InputError(
            f"{rows.path}: a box has the image_id {strays[0]!r:.60}, which none of the images has"
        )
    frames = np.array([positions[each] for each in image_ids], int)
    rows = attrs.evolve(rows, frames=frames, names=names, looked_at=range(len(names)))
    sizes = np.array([[image.get("width") or 0, image.get("height") or 0] for image in images], int)
    if (sizes <= 0).any():
        return rows
    corners = rows.corners / np.tile(sizes, 2)[frames]
    return attrs.evolve(rows, corners=corners, in_fractions=True, size=tuple(sizes[0].tolist()))
