"""Keeping folder names and passwords out of a trace, since they name people and places."""

import os
import re
from collections.abc import Mapping

FOLDER = "(folder)"

_ADDRESS = r"(?P<scheme>\b[A-Za-z][\w+-]+://)(?:\S*@)?(?P<host>[\w.:\[\]-]*)[^\s'\"]*"
# A path may hold spaces, commas and apostrophes, so only a quote, a colon or a line's end can end it.
_CLAUSE = r"""(?:(?!\b[A-Za-z][\w+-]+://)(?:[^'":\n]|(?<=\w)'(?=\w)|:(?=\S)))+"""
_PARTS = re.compile(f"{_ADDRESS}|{_CLAUSE}")
_SEPARATOR = re.compile(r"[\\/](?=\S)|(?<=\S)/")
_WORD_START = re.compile(r"^|(?<=[\s(\[=])")
_NOT_A_PATH = re.compile(
    r"(([a-z]{1,3}|[\d.]+)/([a-z]{1,3}|[\d.]+)|input/output)\b(?![\\/.]\w)", re.IGNORECASE
)
_FILE_NAME = re.compile(r"\w\.[A-Za-z]\w{0,11}\b")


def private(text: str) -> str:
    """The text with each path cut down to its file name, and each address to its host."""
    if "/" in text or "\\" in text:
        text = _PARTS.sub(_cut, text)
    return text.encode(errors="replace").decode()


def private_json(value: object, is_setting: bool = False) -> object:
    """The value as JSON can hold it, with all of its text made private. A setting is one path, or none."""
    if isinstance(value, Mapping):
        return {
            private(str(key)): private_json(each, is_setting or key == "settings")
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [private_json(each, is_setting) for each in value]
    if isinstance(value, int | float | None):
        return value
    text = str(value)
    return private(f'"{text}"')[1:-1] if is_setting else private(text)


def _cut(found: re.Match[str]) -> str:
    if found["scheme"]:
        return found["scheme"] + found["host"]
    clause = found[0]
    if not (separator := _SEPARATOR.search(clause)):
        return clause
    before = clause[: separator.start()]
    starts = [word.start() for word in _WORD_START.finditer(before)]
    # Where a relative path has spaces in its first folder, only quotes or the disk can show where it starts.
    on_disk = [start for start in starts if is_folder(before[start:])]
    is_quoted = found.string.endswith(("'", '"'), 0, found.start()) and not clause.startswith(" ")
    start = 0 if is_quoted else on_disk[0] if on_disk else starts[-1]
    path = clause[start:]
    name = re.split(r"[\\/]", path)[-1]
    if _FILE_NAME.search(name) and not is_folder(path):
        return clause[:start] + name
    return clause if _NOT_A_PATH.match(path) and not on_disk else clause[:start] + FOLDER  # as "km/h" is not


def is_folder(text: str | os.PathLike[str]) -> bool:
    return os.path.isdir(text)  # noqa: PTH112 (unlike Path.is_dir, it takes any text without an error)
