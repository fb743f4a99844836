"""Reading a file of boxes in any format, and keeping the classes that are wanted."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from lampi.errors import InputError, listed
from lampi.files import suffix_of
from lampi.sources.box_files import is_mot_text, is_yolo_text
from lampi.sources.detections.coco import read_json
from lampi.sources.detections.mot import as_truth, read_mot
from lampi.sources.detections.rows import Rows
from lampi.sources.detections.table import read_table
from lampi.sources.detections.yolo import read_yolo
from lampi.sources.reading import Reading
from lampi.tables.kinds import is_table_file


def read_boxes(path: Path, reading: Reading, is_truth: bool = False) -> Rows:
    suffix, truth_file = suffix_of(path), reading.truth_file
    if not path.exists():
        raise InputError(f"cannot read {path}: no such file or folder")
    if path.is_dir():
        rows = read_yolo(path)
    elif suffix == ".json":
        rows = read_json(
            path, is_truth, truth_file if truth_file and suffix_of(truth_file) == suffix else None
        )
    elif not (path.is_file() and (suffix == ".txt" or is_table_file(path))):
        raise InputError(
            f"{path} is no file of boxes; give a .txt, .csv or .json file, or a folder of YOLO text"
        )
    elif is_yolo_text(path):
        raise InputError(f"{path} is YOLO text, which has a file for each frame; give its folder")
    elif is_mot_text(path):
        rows = read_mot(path)
        if is_truth:
            return as_truth(rows, reading.kinds).checked()
    else:
        rows = read_table(path)
    if is_truth:
        rows = attrs.evolve(rows, scores=(rows.scores != 0).astype(float))
    return rows.checked()


def of_kinds(rows: Rows, kinds: Sequence[str]) -> Rows:
    if rows.kinds is None or not (kinds and len(rows.kinds)):
        return rows
    present, wanted = np.unique(rows.kinds).tolist(), {kind.strip().casefold() for kind in kinds}
    if found := [kind for kind in present if kind.casefold() in wanted]:
        return rows.where(np.isin(rows.kinds, found))
    problem = f"no box is of the class {listed(kinds)}; the classes are {listed(present, 12)}"
    if not {kind.isdecimal() for kind in present} & {kind.isdecimal() for kind in wanted}:
        raise InputError(f"{rows.path}: {problem}")  # names were asked of a file with numbers, or the reverse
    return rows.where(np.zeros(len(rows.kinds), bool)).noting(problem)
