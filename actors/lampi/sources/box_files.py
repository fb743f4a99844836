"""How files of boxes are told from other sources, and which files belong to each."""

import functools
import itertools
import os
import re
from collections.abc import Collection
from pathlib import Path

from lampi.errors import InputError
from lampi.files import suffix_of
from lampi.sources.mot_folder import INFO, is_mot_folder
from lampi.tables.columns import plain
from lampi.tables.distinct import distinct
from lampi.tables.headers import resembling
from lampi.tables.kinds import is_table_file
from lampi.tables.places import Heading, heading
from lampi.tables.tabular import read_chunks

CORNERS = (("x_min", "y_min", "x_max", "y_max"), ("x0", "y0", "x1", "y1"), ("x1", "y1", "x2", "y2"))
SIDES = (("left", "top", "width", "height"), ("bb_left", "bb_top", "bb_width", "bb_height"))
SCORES = ("confidence", "conf", "score")
KINDS = ("class_name", "label", "class", "class_id", "cls")
IDS = ("tracker_id", "track_id", "id")

_SUPERVISION = {*CORNERS[0], "class_id", "confidence"}
_NAMES = {*itertools.chain(*CORNERS, *SIDES), *SCORES, *KINDS, *IDS}
_SIGN_OF_BOXES = re.compile(r"x.?min|x.?1|left", re.IGNORECASE)
_MOT_ROW = re.compile(r"\s*(([-+\d.e]+|nan|-?inf)[,; \t]+){5}[-+\d.n]", re.IGNORECASE)
_YOLO_ROW = re.compile(r"\s*[\d.]+([ \t]+(-?[01](\.\d+)?|[\d.]+e-\d+)(?!\S)){4}")
_CLASS_LISTS = ("classes.txt", "obj.names")

is_box_column = resembling(_NAMES)


def is_box_source(source: object) -> bool:
    """Whether it is a MOTChallenge folder, a file of boxes, or a folder with YOLO's files and no pictures."""
    if not (isinstance(source, str | os.PathLike) and os.access(source, os.R_OK)):
        return False
    path = Path(source)
    if path.is_dir():
        return is_mot_folder(path) or _holds_only_yolo(path)
    if not path.is_file():
        return False
    if is_table_file(path):
        return is_mot_text(path) or _has_a_row_per_box(path, path.stat().st_mtime_ns, path.stat().st_size)
    return suffix_of(path) in (".txt", ".json")


def is_mot_text(path: Path) -> bool:
    """Whether it starts with a row of numbers, or is a .txt file without the header of a table of boxes."""
    start = re.sub(r"(?m)^#.*", "", _start_of(path)).lstrip()
    return bool(_MOT_ROW.match(start)) or (suffix_of(path) == ".txt" and not _SIGN_OF_BOXES.search(start))


def is_yolo_text(path: Path) -> bool:
    return bool(_YOLO_ROW.match(_start_of(path)))


def files_of_boxes(path: Path) -> list[Path]:
    """All that is read for a file of boxes or a folder of YOLO's files."""
    found = [*yolo_files(path), class_list(path)] if path.is_dir() else [path, info_beside(path)]
    return [each for each in found if each and each.is_file()]


def info_beside(path: Path) -> Path | None:
    """The seqinfo.ini that describes a file in the det/ or gt/ of a MOTChallenge folder."""
    folder = path.absolute().parent
    return folder.parent / INFO if folder.name in ("det", "gt") and (folder.parent / INFO).is_file() else None


def yolo_files(folder: Path) -> list[Path]:
    labels = _labels_in(folder)
    return [labels / name for name in _yolo_names(labels)]


def class_list(folder: Path) -> Path | None:
    labels = _labels_in(folder).absolute()
    places = (place / name for place in (labels, labels.parent) for name in _CLASS_LISTS)
    return next((path for path in places if path.is_file()), None)


def column_named(wanted: str, names: Collection[str]) -> str | None:
    return next(filter(resembling([wanted]), names), None)


def box_columns(names: Collection[str]) -> tuple[list[str], bool] | None:
    """The four columns of a box, and whether the last two are its width and height."""
    for layout in (*CORNERS, *SIDES):
        if len(found := [name for each in layout if (name := column_named(each, names))]) == 4:
            return found, layout in SIDES
    return None


def frame_column(names: Collection[str]) -> Heading | None:
    return next((it for it in map(heading, names) if it and (it.role, it.counts) == ("at", "frames")), None)


def _labels_in(folder: Path) -> Path:
    return folder / "labels" if (folder / "labels").is_dir() else folder


def _yolo_names(labels: Path) -> list[str]:
    _, _, names = next(os.walk(labels), ("", [], []))
    return sorted(
        it for it in names if it.lower().endswith(".txt") and it[0] != "." and it not in _CLASS_LISTS
    )


def _holds_only_yolo(folder: Path) -> bool:
    labels = _labels_in(folder)
    filled = (labels / name for name in _yolo_names(labels) if _start_of(labels / name).strip())
    if not any(map(is_yolo_text, itertools.islice(filled, 1))):
        return False
    if all(name.endswith((".txt", ".names")) for name in os.listdir(folder)):  # noqa: PTH208 (it is quicker)
        return True
    from lampi.sources.folders import pictures_in, sources_in  # loads the decoders

    return not pictures_in(folder) and sources_in([folder]) == [folder]


@functools.lru_cache(64)
def _has_a_row_per_box(path: Path, *version: int) -> bool:
    """A table of frames may hold a box too, so it takes supervision's header or a frame with two rows."""
    if suffix_of(path) in (".csv", ".tsv") and not _SIGN_OF_BOXES.search(_start_of(path)):
        return False
    try:
        columns = next(read_chunks(path, also_known=is_box_column))
    except InputError:  # whichever reader takes it will name the fault
        return all(name in _start_of(path) for name in _SUPERVISION)
    if all(column_named(name, columns) for name in _SUPERVISION):
        return True
    if not (box_columns(columns) and (frame := frame_column(columns))):
        return False
    frames = distinct(plain(columns[frame.name]))[1]
    return bool((frames[1:] == frames[:-1]).any())


def _start_of(path: Path) -> str:
    if not (path.is_file() and os.access(path, os.R_OK)):  # its reader will say so
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2**13)
