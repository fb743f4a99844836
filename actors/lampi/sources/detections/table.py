"""A table with a row for each box, such as supervision's `CSVSink` writes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, about, listed
from lampi.model.table import Floats
from lampi.sources.box_files import IDS, KINDS, SCORES, box_columns, column_named, frame_column, is_box_column
from lampi.sources.detections.rows import Rows, corners_of
from lampi.tables.cells import cell_text, number
from lampi.tables.columns import plain
from lampi.tables.distinct import distinct
from lampi.tables.places import file_rank
from lampi.tables.tabular import read_chunks

_DECIMAL_COMMA = re.compile(r",(?!\d{3}\b)|(^|[^\d,])(0|\d{4,}),")  # one that cannot mark thousands
_ONE_VIDEO = ("video", "video_id", "video_name", "sequence", "camera", "camera_id")


def read_table(path: Path) -> Rows:
    return rows_of(path, list(read_chunks(path, also_known=is_box_column)))


def rows_of(path: Path, chunks: Sequence[Mapping[str, Any]]) -> Rows:
    """Read the pieces of a table, each of which has its columns by name."""
    with about(path):
        return _Table(chunks).rows(path)


def stem_of(file_name: str) -> str:
    path = PureWindowsPath(file_name)  # it takes both kinds of slash
    return path.stem if path.suffix[1:].isalpha() else path.name


class _Table:
    def __init__(self, chunks: Sequence[Mapping[str, Any]]) -> None:
        self._chunks, self._names = chunks, list(chunks[0])

    def rows(self, path: Path) -> Rows:
        if not (found := box_columns(self._names)):
            raise InputError(
                f"boxes need the columns x_min, y_min, x_max and y_max; it has {listed(self._names)}"
            )
        for name in self._among(_ONE_VIDEO):
            if len(videos := np.unique(self._texts(name)).tolist()) > 1:
                raise InputError(f"column {name!r} has {listed(videos)}; give each a file of its own")
        numbers = np.column_stack([self._numbers(name) for name in found[0]])
        scores, ids = (next(map(self._numbers, self._among(names)), None) for names in (SCORES, IDS))
        kinds = next((texts for texts in map(self._texts, self._among(KINDS)) if any(texts)), None)
        corners = corners_of(numbers) if found[1] else numbers
        rows = Rows(
            path,
            np.zeros(0),
            corners,
            np.full(len(corners), np.nan) if scores is None else scores,
            kinds,
            ids,
        )
        return self._with_frames(rows).where(~np.isnan(numbers).all(1))  # a row may stand for an empty frame

    def _with_frames(self, rows: Rows) -> Rows:
        if frame := frame_column(self._names):
            first = -int(frame.frame("0")) if frame.origin else None
            is_mot = bool(self._among(["bb_left"]))
            return attrs.evolve(rows, frames=self._numbers(frame.name), first=first, usual_first=int(is_mot))
        if files := [name for name in self._names if file_rank(name) in range(5)]:  # up to "picture"
            names, frames = np.unique(self._texts(files[0]), return_inverse=True)
            return attrs.evolve(rows, frames=frames, names=list(map(stem_of, names.tolist())))
        raise InputError(
            "no column says which frame a box is in; "
            'with supervision, write `sink.append(detections, {"frame_index": index})`'
        )

    def _among(self, wanted: Sequence[str]) -> list[str]:
        return [name for each in wanted if (name := column_named(each, self._names))]

    def _texts(self, name: str) -> NDArray[np.str_]:
        pieces = (distinct(plain(chunk[name])) for chunk in self._chunks)
        return np.concatenate([np.array(list(map(cell_text, cells)), str)[at] for cells, at in pieces])

    def _numbers(self, name: str) -> Floats:
        with about(f"column {name!r}"):
            pieces = (distinct(plain(chunk[name])) for chunk in self._chunks)
            return np.concatenate([_as_numbers(cells)[at] for cells, at in pieces])


def _as_numbers(cells: list[Any]) -> Floats:
    try:
        return np.array(cells, float).reshape(len(cells))
    except (ValueError, TypeError):
        texts = list(map(cell_text, cells))
    if any(map(_DECIMAL_COMMA.search, texts)):  # so 123,456 is not ambiguous in this column
        texts = [text.replace(".", "").replace(",", ".") if "," in text else text for text in texts]
    return np.array(list(map(number, texts)), float)
