"""What a folder stands for: one sequence of pictures, or the videos and other folders below it."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import natsort
from numpy.typing import NDArray

from lampi.files import StrPath
from lampi.sources import dicom
from lampi.sources.mot_folder import info_in, is_mot_folder
from lampi.sources.pictures import Pictures, is_picture, read_picture

_VIDEO = re.compile(r"\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m2?ts|ts|wmv|flv|ogv|mxf|dv|3gp)", re.IGNORECASE)
_MOST_SNAPSHOTS = 10  # per video; more pictures than that are a sequence with a stray video beside it


def sources_in(sources: Iterable[StrPath], report: Callable[[str], object] = lambda note: None) -> list[Path]:
    """Each source once, with each folder replaced by the sources that it stands for.

    Where a folder mixes pictures and videos, `report` is called with a note on what was left out.
    """
    found: dict[Path, Path] = {}
    for source in map(Path, sources):
        # Unlike Path.is_dir, this raises no error, which would print the whole address of a stream.
        below, notes = _below(source) if os.path.isdir(source) else ([], [])  # noqa: PTH112
        for note in notes:
            report(note)
        for path in below or [source]:
            found.setdefault(path.resolve(), path)
    return list(found.values())


def _below(folder: Path) -> tuple[list[Path], list[str]]:
    """The sources in a folder, and the notes on what was left out."""
    if not os.access(folder, os.R_OK):  # it fails when its turn comes
        return [folder], []
    if is_mot_folder(folder):
        return [folder], []
    sources, notes, pictures = [], [], 0
    for path, frames in _contents(folder):
        if frames == 1:
            pictures += 1
        elif frames:
            sources.append(path)
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):  # a link may lead back up
            inner, inner_notes = _below(path)
            sources += inner
            notes += inner_notes
    videos = sum(not path.is_dir() for path in sources)
    if pictures > _MOST_SNAPSHOTS * videos and (pictures > 1 or not sources):
        return [folder], [
            f"{folder} is read as {pictures:,} pictures; {videos:,} video(s) were left out"
        ] * bool(videos)
    if pictures:
        notes.append(f"{pictures:,} picture(s) in {folder} were taken for snapshots, and left out")
    return sources, notes


def _contents(folder: Path) -> Iterator[tuple[Path, float]]:
    """Each entry with its number of frames: 1 for a picture, more for a video, and 0 for anything else."""
    for path in listed(folder):
        if path.is_dir():
            yield path, 0
        elif is_picture(path):
            yield path, 1
        elif _VIDEO.fullmatch(path.suffix):
            yield path, math.inf
        else:
            yield path, dicom.frames_in(path) if dicom.is_dicom(path) else 0


def listed(folder: Path) -> list[Path]:
    """The entries of the folder that are not hidden, in natural order: 1, 2, 10."""
    shown = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return natsort.natsorted(shown, key=lambda path: path.name, alg=natsort.ns.IGNORECASE | natsort.ns.PATH)


def pictures_in(folder: Path) -> list[Path]:
    """In natural order. DICOM files, whose names mean little, are in the order of their own numbers."""
    paths = [path for path, frames in _contents(folder) if frames == 1]
    return paths if any(map(is_picture, paths)) else sorted(paths, key=dicom.place_in_series)


def footage_in(sequence: Path) -> Path | None:
    """The folder of pictures in a MOTChallenge folder, or else its only video."""
    for place in (sequence / info_in(sequence).pictures, sequence):
        if place.is_dir() and len(pictures_in(place)) > (place == sequence):  # one beside det/ is a preview
            return place
    videos = [path for path, frames in _contents(sequence) if frames > 1]
    return videos[0] if len(videos) == 1 else None


def read_still(path: Path) -> NDArray[Any]:
    """The pixels of a picture file, or of a DICOM file with one frame."""
    return dicom.read_frame(path) if not is_picture(path) and dicom.is_dicom(path) else read_picture(path)


class Folder(Pictures):
    """One frame per file."""

    def _pixels(self, index: int) -> NDArray[Any]:
        return read_still(self._paths[index])
