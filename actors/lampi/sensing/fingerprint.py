"""Digests of all that the plugins' output depends on."""

import hashlib
import inspect
import os
import pickle
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from lampi.sensing.plugin import AnyPlugin, Plugin
from lampi.sensing.plugin_files import LIBRARIES, PluginFiles

_CONSTANTS = (bool, int, float, str, bytes, tuple, os.PathLike, np.ndarray)
_MOST_GUESSED_BYTES = 2**20


def fingerprint(plugins: Iterable[AnyPlugin], files: PluginFiles) -> dict[str, str | None]:
    """A digest of the plugins' code, settings, data and surroundings. One that cannot be known is None.

    The surroundings may or may not affect the output. They are the libraries, the files that lie near the
    plugins, and the values that the plugins' functions hold in memory.
    """
    ordered = sorted(plugins, key=lambda plugin: plugin.name)
    in_memory = _contents([each.function for each in ordered], set())
    settings = [[each.name, _without_folders(each.settings)] for each in ordered]
    return {
        "code": _digest(map(_whole, files.code)) if files.is_complete else None,
        "settings": _digest(_contents(settings, set())),
        "data": _digest(map(_whole, files.data)),
        "surroundings": _digest(in_memory, map(_glanced, [*files.nearby, *files.libraries])),
    }


def _digest(*groups: Iterable[bytes]) -> str | None:
    digest = hashlib.sha256()
    try:
        for group in groups:
            for part in group:
                digest.update(part)
    except Exception:  # a file that cannot be read, or a value that cannot be pickled, whatever it raises
        return None
    return digest.hexdigest()


def _whole(file: Path) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def _glanced(file: Path) -> bytes:
    """A library, or a large file that may well be unrelated, is known by the time of its last change."""
    status = file.stat()
    if status.st_size > _MOST_GUESSED_BYTES or file.is_relative_to(LIBRARIES):
        return b"%d %d" % (status.st_size, status.st_ctime_ns)
    return _whole(file)


def _without_folders(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A file that a setting names counts by its content, as data, and not by where it lies."""
    return {
        name: os.fsencode(Path(value).name) if _is_file(value) else value
        for name, value in sorted(settings.items())
    }


def _is_file(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and os.path.isfile(value)  # noqa: PTH113 (any text may come)


def _contents(item: Any, seen: set[int]) -> Iterator[bytes]:
    """The code and values as they are in memory, which a factory or a notebook may have set."""
    if isinstance(item, Plugin):
        yield from _contents([item.function, *sorted(item.chosen.items())], seen)
    elif isinstance(item, list | tuple | dict):
        yield b"[%d" % len(item)
        for each in item.items() if isinstance(item, dict) else item:
            yield from _contents(each, seen)
    elif isinstance(item, CodeType):
        yield item.co_code
        yield from _contents(item.co_consts, seen)
    elif isinstance(item, FunctionType | type):
        if id(item) not in seen:
            seen.add(id(item))
            yield from _contents(_parts(item), seen)
    elif isinstance(item, set | frozenset):
        yield repr(sorted(map(repr, item))).encode()
    elif not isinstance(item, ModuleType):
        yield pickle.dumps(item)
        if _is_file(item):
            yield _glanced(Path(item))


def _parts(item: FunctionType | type) -> list[Any]:
    if isinstance(item, type):
        return [each for name, each in vars(item).items() if name in ("__init__", "__call__", "reset")]
    if item.__code__.co_filename.startswith(("<", str(LIBRARIES))) and not item.__closure__:
        return [item.__qualname__]
    used = inspect.getclosurevars(item)
    own = [
        value
        for _, value in sorted(used.globals.items())
        if isinstance(value, _CONSTANTS)
        or (isinstance(value, FunctionType) and value.__module__ == item.__module__)
    ]
    return [item.__code__, *used.nonlocals.values(), *own]
