"""Which of the file names in a table mean a source, or one of its pictures."""

import collections
import functools
import os
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import attrs

Parts = tuple[str, ...]


@attrs.frozen
class Footage:
    """What is known of a source before its frames are read."""

    path: Path | None = None
    rate: float | None = None
    count: int | None = None
    last_time: float | None = None
    names: Collection[str] = ()
    """Those of its pictures, if it is a folder that is not at hand."""

    @functools.cached_property
    def pictures(self) -> set[str]:
        """The names of the files in a folder, with and without their extensions."""
        files = self.path.iterdir() if self.path and self.path.is_dir() else ()
        return {name for file in (*self.names, *(file.name for file in files)) for name in names_of(file)}

    @functools.cached_property
    def spellings(self) -> list[Parts]:
        """The parts of its whole path, as it was given and with links followed."""
        paths = [os.path.abspath(self.path), os.path.realpath(self.path)] if self.path else []  # noqa: PTH100
        return list(map(_parts, paths))


class FileNames:
    """The file that each row names. They are indexed, because one table may serve thousands of sources."""

    def __init__(self, files: Iterable[str]) -> None:
        self.rows: dict[str, list[int]] = {}
        for at, file in enumerate(files):
            self.rows.setdefault(file, []).append(at)
        self._parts = {file: parts for file in self.rows if (parts := _parts(file))}
        self._by_name: dict[str, list[str]] = collections.defaultdict(list)
        self._by_folder: dict[Parts, set[str]] = collections.defaultdict(set)
        for file, parts in self._parts.items():
            self._by_name[parts[-1]].append(file)
            self._by_folder[parts[:-1]].add(file)

    def meaning(self, footage: Footage) -> set[str]:
        """Those that mean the source itself."""
        own = {name for spelling in footage.spellings if spelling for name in names_of(spelling[-1])}
        folders: dict[Parts, set[str]] = collections.defaultdict(set)
        for name in (name for name in own & self._by_name.keys() if name not in footage.pictures):
            for file in self._by_name[name]:
                folders[self._parts[file][:-1]].add(file)
        return _agreeing(folders, [spelling[:-1] for spelling in footage.spellings])

    def inside(self, footage: Footage, sources: set[str]) -> dict[str, str]:
        """Those besides the `sources` that may be its pictures, each with its name without folders."""
        if footage.path is None:  # frames from Python have names, but no folder
            found = set(self._parts)
        elif footage.pictures:
            folders = {folder: files for folder, files in self._by_folder.items() if not files <= sources}
            found = _agreeing(folders, footage.spellings) - sources
        else:
            found = set()
        return {file: self._parts[file][-1] for file in found}


def _agreeing(folders: Mapping[Parts, set[str]], ours: Sequence[Parts]) -> set[str]:
    """Pick the files whose folders, as far as they are written, are `ours`.

    A whole path that does not exist is from before the files were moved. It is taken if it ends more
    like our folder than any other one does.
    """
    shared = {folder: max(_shared_end(folder, own) for own in ours) for folder in folders}
    likeness, found = sorted([0, *shared.values()], reverse=True), set[str]()
    for folder, files in folders.items():
        if shared[folder] == len(folder):
            found |= files
        elif shared[folder] > likeness[1]:
            found.update(filter(_has_moved, files))
    return found


def _has_moved(file: str) -> bool:
    return bool(PureWindowsPath(file).root) and not os.path.isdir(os.path.dirname(file))  # noqa: PTH112, PTH120


def _shared_end(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))


def _parts(path: str) -> Parts:
    """Split a path of any system, in a form that ignores letter case and how accents are stored."""
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))


def names_of(file: str) -> set[str]:
    """Its name with and without its extension, in the form that is compared."""
    return {each for name in _parts(file)[-1:] for each in (name, PurePosixPath(name).stem)}
