"""MOTChallenge text: frame, id, left, top, width, height, and then a score or a flag, and a class."""

import contextlib
import re
from collections.abc import Collection
from pathlib import Path

import attrs
import numpy as np

from lampi.errors import InputError, listed
from lampi.model.table import Floats
from lampi.sources.detections.rows import Rows, corners_of, kind_names, text_of

_PEDESTRIAN = "1"
_DISTRACTORS = ("2", "7", "8", "12")  # a person on a vehicle, a still person, a likeness and a reflection


def read_mot(path: Path) -> Rows:
    table = _numbers(path)
    table = np.pad(table, ((0, 0), (0, max(8 - table.shape[1], 0))), constant_values=-1)
    scores, classes = table[:, 6], table[:, 7]
    # Before 2016, the eighth column was a position in the world. It is -1 where it is not used.
    has_classes = (classes >= 0).any() and (classes == np.floor(classes)).all()
    rows = Rows(
        path,
        table[:, 0],
        corners_of(table[:, 2:6]),
        np.full(len(table), np.nan) if (scores == -1).all() else scores,
        kind_names(classes, {}) if has_classes else None,
        table[:, 1],
        first=1,
    )
    if (rows.frames == 0).any():
        return attrs.evolve(rows, first=0).noting("it has a frame 0, so its frames are counted from 0")
    return rows


def as_truth(rows: Rows, kinds: Collection[str] = ()) -> Rows:
    """Keep the objects that count, with a score of 1, and those that are to be passed over, with 0."""
    counted = rows.scores != 0
    rows = attrs.evolve(rows, scores=counted.astype(float))
    if rows.kinds is None:
        return rows
    present = set(np.unique(rows.kinds[counted]).tolist())
    wanted = present & set(kinds) or present & {_PEDESTRIAN} or present
    is_true = counted & np.isin(rows.kinds, list(wanted))
    passed_over = np.isin(rows.kinds, _DISTRACTORS) if wanted == {_PEDESTRIAN} else ~counted
    if present - wanted and not present & set(kinds):
        rows = rows.noting(f"only class 1 counts, not {listed(sorted(present - wanted))}; `kinds` chooses")
    return attrs.evolve(rows, scores=is_true.astype(float), kinds=None).where(is_true | passed_over)


def _numbers(path: Path) -> Floats:
    text = text_of(path).replace('"', "")
    # A spreadsheet that separates with semicolons writes decimal commas.
    if ";" in text and re.search(r"(?m)^\d+;", text):
        text = text.replace(",", ".").replace(";", ",")
    lines = [line.partition("#")[0].rstrip(", \t") for line in text.splitlines()]
    if not (rows := list(filter(None, lines))):
        return np.empty((0, 8))
    separator = "," if "," in rows[-1] + rows[0] else None
    with contextlib.suppress(ValueError):
        if (table := np.loadtxt(rows, delimiter=separator, ndmin=2)).shape[1] >= 6:
            return table
    width = max(len(rows[0].split(separator)), 6)
    at = next((at for at, line in enumerate(lines) if line and not _is_row(line, separator, width)), 0)
    raise InputError(
        f"{path}, line {at + 1}: expected {width} numbers that start with MOTChallenge's "
        f"frame,id,left,top,width,height, got {lines[at]!r:.80}"
    )


def _is_row(line: str, separator: str | None, width: int) -> bool:
    with contextlib.suppress(ValueError):
        return np.loadtxt([line], delimiter=separator).size == width
    return False
