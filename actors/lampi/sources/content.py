"""The files that a source is read from, and a digest of what they hold."""

import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from lampi.sources.box_files import files_of_boxes, is_box_source
from lampi.sources.mot_folder import files_in, is_mot_folder

if TYPE_CHECKING:  # it loads OpenCV
    from lampi.sources.reading import Reading

_CHUNK_BYTES = 2**23  # large, because after each chunk the thread must queue for the interpreter's lock


def paths_of(source: object) -> list[Path]:
    """The files and folders behind a source, or a list of sources. Arrays, cameras and streams have none."""
    if isinstance(source, list | tuple):
        return [path for each in source for path in paths_of(each)]
    if not (isinstance(source, str | os.PathLike) and os.access(source, os.R_OK)):
        return []
    path = Path(source)
    if not path.is_dir():
        return files_of_boxes(path)  # any other file is alone
    from lampi.sources.folders import footage_in, pictures_in  # loads the decoders

    if is_mot_folder(path):
        footage = footage_in(path)
        pictures = pictures_in(footage) if footage and footage.is_dir() else paths_of(footage)
        return [path, *files_in(path), *pictures]
    return [path, *(pictures_in(path) or (files_of_boxes(path) if is_box_source(path) else []))]


def paths_in(reading: "Reading") -> list[Path]:
    """The files and folders of boxes that the options name."""
    return [each for _, path in _box_paths(reading) for each in dict.fromkeys([path, *files_of_boxes(path)])]


def content_digest(source: object, is_wanted: Callable[[], bool] = lambda: True) -> str | None:
    """The SHA-256 of a file, or of the names and contents of a folder's files. None for other sources.

    Every byte is read, because names, sizes and dates are often equal where the contents are not.
    """
    if not (isinstance(source, str | os.PathLike) and (paths := paths_of(source))):
        return None
    if len(paths) == 1 and paths[0].is_file():
        return _file_digest(paths[0], is_wanted)
    files = paths[1:] if paths[0].is_dir() else paths
    listing = [(path.name, _file_digest(path, is_wanted)) for path in files if is_wanted()]
    return _digest(listing) if listing and is_wanted() else None


def reading_digest(reading: "Reading") -> str:
    """The SHA-256 of the names and contents of the files of boxes that the options name."""
    return _digest(
        [
            (
                name,
                path.name,
                [(file.name, _file_digest(file, lambda: True)) for file in files_of_boxes(path)],
            )
            for name, path in _box_paths(reading)
        ]
    )


def _box_paths(reading: "Reading") -> list[tuple[str | None, Path]]:
    return [*reading.detections, *([(None, reading.truth_file)] if reading.truth_file else [])]


def _digest(listing: object) -> str:
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _file_digest(path: Path, is_wanted: Callable[[], bool]) -> str | None:
    digest = hashlib.sha256()
    try:
        with path.open("rb", buffering=0) as file:
            while chunk := file.read(_CHUNK_BYTES):
                if not is_wanted():
                    return None
                digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()


class Digesting:
    """Takes the digest of a source in a thread, so that a run need not wait for it."""

    def __init__(self, source: object, deliver: Callable[[str], object]) -> None:
        self._is_wanted = True

        def work() -> None:
            if digest := content_digest(source, lambda: self._is_wanted):
                deliver(digest)

        self._thread = threading.Thread(target=work, name="lampi digest", daemon=True)
        self._thread.start()

    def finish(self, patience: float | None) -> None:
        """Wait this many seconds for the digest, and then give it up."""
        try:
            self._thread.join(patience)
        finally:
            self._is_wanted = False
