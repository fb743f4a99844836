"""The events file: a line for each start and end, written the moment that it is known."""

import collections
import contextlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Self

from lampi.files import Kind, StrPath, is_stream, replacing
from lampi.results.events import Change

_LINE_START = b'{"event": "'


def _has_events(path: Path) -> bool:
    """Only the start is looked at, because a killed run may have left half a line."""
    with path.open("rb") as file:
        return file.read(len(_LINE_START)) == _LINE_START


EVENTS = Kind("events file", _has_events, (".jsonl", ".ndjson", ".json", ".txt", ".log", ".out", ""))


class EventsWriter:
    """Unlike other outputs, this file grows in place, so that another program can follow it.

    An earlier file is untouched until the first call to `add`. With `resume`, the caller adds all the changes
    from the beginning, and the lines that are already in the file stay as they are.
    """

    def __init__(self, path: StrPath, overwrite: bool = False, resume: bool = False) -> None:
        self.is_stream = is_stream(path)
        self._path, self._overwrite, self._resume = Path(path), overwrite, resume
        self._stack = contextlib.ExitStack()
        self._written: collections.deque[bytes] = collections.deque()
        """The lines that the interrupted run wrote, and that this one has not yet come to."""
        self._file = self._stack.enter_context(replacing(path, EVENTS)) if self.is_stream else None

    def add(self, changes: Iterable[Change]) -> None:
        file = self._file = self._file or self._open()
        for change in changes:
            line = json.dumps(change.as_record()).encode() + b"\n"
            if self._written and self._written[0] == line:
                file.seek(len(self._written.popleft()), 1)
            else:
                self.drop_the_rest()
                file.write(line)
                file.flush()

    def drop_the_rest(self) -> None:
        """Remove what the interrupted run wrote beyond this point, such as half a line."""
        if self._file and self._written:
            self._file.truncate()
            self._written.clear()

    def _open(self) -> BinaryIO:
        if self._resume and self._path.exists():
            self._written.extend(self._path.read_bytes().splitlines(keepends=True))
        else:
            with replacing(self._path, EVENTS, self._overwrite):
                pass
        return self._stack.enter_context(self._path.open("r+b"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
