"""YOLO text: a file for each frame, whose rows give a class and a box in fractions of the frame."""

import contextlib
import itertools
from pathlib import Path

import numpy as np

from lampi.errors import InputError
from lampi.model.table import Floats
from lampi.sources.box_files import class_list, yolo_files
from lampi.sources.detections.rows import Rows, kind_names, text_of

_FORM = "class, centre x, centre y, width, height, and perhaps a score and an id"


def read_yolo(folder: Path) -> Rows:
    if not (files := yolo_files(folder)):
        raise InputError(f"the folder {folder} has no .txt files of boxes")
    table = _numbers(files)
    centres, sides, scores, ids = table[:, 2:4], table[:, 4:6], table[:, 6], table[:, 7]
    if (too_large := (table[:, 2:6] > 2).any(1)).any():
        raise InputError(
            f"{files[int(table[too_large.argmax(), 0])]}: YOLO's boxes are fractions, not pixels"
        )
    # A tracker that saves no scores writes the id in the score's place.
    if np.isnan(ids).all() and (scores > 1).any() and not (scores % 1 > 0).any():
        scores, ids = ids, scores
    names = text_of(path).splitlines() if (path := class_list(folder)) else []
    return Rows(
        folder,
        table[:, 0],
        np.hstack([centres - sides / 2, centres + sides / 2]),
        scores,
        kind_names(table[:, 1], dict(enumerate(map(str.strip, names)))),
        ids,
        names=[file.stem for file in files],
        in_fractions=True,
    )


def _numbers(files: list[Path]) -> Floats:
    """A row for each box: its file's position, and seven numbers, of which the last two may be NaN."""
    lines = [[line for line in text_of(file).splitlines() if line.strip()] for file in files]
    positions = np.repeat(np.arange(len(files)), list(map(len, lines)))
    with contextlib.suppress(ValueError):  # if the rows differ in length, or one is wrong
        if len(positions):
            table = np.loadtxt(itertools.chain.from_iterable(lines), comments=None, ndmin=2)
            if 5 <= table.shape[1] <= 7:
                return np.column_stack([positions, table, np.full((len(table), 7 - table.shape[1]), np.nan)])
    return np.array([[at, *row] for at, file in enumerate(files) for row in _rows_in(file)]).reshape(-1, 8)


def _rows_in(file: Path) -> list[list[float]]:
    rows = []
    for at, line in enumerate(text_of(file).splitlines(), 1):
        try:
            row = list(map(float, line.split()))
        except ValueError:
            raise InputError(f"{file}, line {at}: expected numbers ({_FORM}), got {line!r:.60}") from None
        if len(row) not in (0, 5, 6, 7):
            other = "; outlines, poses and turned boxes are not read" * (len(row) > 7)
            raise InputError(f"{file}, line {at}: expected {_FORM}, got {len(row)} numbers{other}")
        if row:
            rows.append(row + [np.nan] * (7 - len(row)))
    return rows
