"""One answer as a row of a label file, in the layout that the file already has."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.files import spreadsheet_text
from lampi.tables.cells import cell_text, folded
from lampi.tables.file_names import Footage
from lampi.tables.joining import Join
from lampi.tables.places import Heading, Places

OBJECT_COLUMNS = OBJECT, OBJECT_FRAME, OBJECT_BOX = "object", "object_frame", "object_box"
"""A row about one object gives its id, and its box in one frame, by which it is found if the ids change."""


@attrs.frozen
class Label:
    """The `column`, which is usually a node's name, has this `state` from frame `first` to frame `last`."""

    source: str
    """The path of the video or folder. It is empty for frames that come from Python."""
    first: int
    last: int
    column: str
    state: str
    object: int | None = None
    box: Sequence[float] | None = None
    """The object's x0, y0, x1, y1, in fractions of the frame."""
    box_frame: int | None = None
    """The frame in which the object has that box, if it is not the first."""
    picture: str = ""
    """The file of a single frame in a folder. Its name holds when pictures are added, unlike its number."""
    seconds: tuple[float, float] | None = None
    """The times of the first and last frame. A file whose rows give times is refused without them."""


def new_header(label: Label) -> list[str]:
    return [*["file"] * bool(label.source), "start_frame", "end_frame"]


def cells_of(label: Label, places: Places, folder: Path) -> dict[str, str]:
    """The cells by column, of which the file may lack some. Paths start from the label file's `folder`."""
    cells = {}
    if places.files and (label.source or label.picture):
        cells[places.files[0]] = _path(label, folder)
    by_frames = {role: column for (role, counts), column in places.headings.items() if counts == "frames"}
    if by_frames or not (cells and label.picture):
        cells |= _frames(label, by_frames)
    cells[label.column] = spreadsheet_text(label.state)
    if label.object is not None:
        cells[OBJECT] = str(label.object)
    if label.box is not None:
        cells[OBJECT_FRAME] = str(label.first if label.box_frame is None else label.box_frame)
        # A leading minus sign would make a spreadsheet take the cell for a formula.
        cells[OBJECT_BOX] = spreadsheet_text(" ".join(f"{edge:.4f}" for edge in label.box))
    return cells


def refuse_contradiction(label: Label, rows: Sequence[Mapping[str, Any]], places: Places) -> None:
    """A file that gives one frame two states cannot be learned from, so it must not be written."""
    footage = Footage(Path(label.source) if label.source else None, names={label.picture} - {""})
    join = Join(places, footage, lambda times: [(time - 1e-3, time + 1e-3) for time in times])
    if join.whole or (join.timed and not label.seconds):
        what = "is about all the frames" if join.whole else "gives a time, where frame numbers are needed"
        raise InputError(f"{places.describe([*join.whole, *join.timed][0])} {what}; give another label file")
    first, last = label.seconds or (0.0, 0.0)
    spans = {at: place.frames for at, place in join.rows.items() if place.frames}
    touched = [
        *join.rows_of(label.first, label.picture, first),
        *(at for at, (start, end) in spans.items() if start <= label.last and label.first <= end),
        *(at for at, (start, end) in join.timed.items() if start <= last and first < end),
    ]
    for at in touched:
        said, is_about_it = cell_text(rows[at].get(label.column)), cell_text(rows[at].get(OBJECT))
        differs = label.state and said and folded(said) != folded(label.state)
        if differs and is_about_it in ("", cell_text(label.object)):
            raise InputError(
                f"{places.describe(at)} already gives {label.column} {said!r}; change that row if it is wrong"
            )


def _path(label: Label, folder: Path) -> str:
    whole = os.path.abspath(os.path.join(label.source, label.picture))  # noqa: PTH100, PTH118
    path = PurePath(os.path.relpath(whole, folder) if label.source else label.picture)
    text = (PurePath(whole) if path.name in ("", "..") else path).as_posix()
    return text if spreadsheet_text(text) == text and not text.startswith("#") else f"./{text}"


def _frames(label: Label, columns: Mapping[str, Heading]) -> dict[str, str]:
    def number(column: Heading, frame: int) -> str:
        return str(frame - int(column.frame("0")))  # the column may count from 1

    if (start := columns.get("start")) and (end := columns.get("end")):
        return {start.name: number(start, label.first), end.name: number(end, label.last)}
    if start and (duration := columns.get("duration")):
        return {start.name: number(start, label.first), duration.name: str(label.last - label.first + 1)}
    at = columns.get("at", Heading("frame", "at", "frames"))
    return {at.name: " to ".join(number(at, frame) for frame in sorted({label.first, label.last}))}
