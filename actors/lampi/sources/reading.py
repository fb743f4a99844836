"""The options that say which frames of a source to read, and how."""

import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.model.values import as_names
from lampi.sources.source import Span

_NAMED_PATH = re.compile(r"([\w-]+)=(.+)", re.DOTALL)


def _named_paths(given: Any) -> tuple[tuple[str, Path], ...]:
    if isinstance(given, Mapping):
        given = given.items()
    elif isinstance(given, str) or not isinstance(given, Iterable):
        given = () if given is None else [given]
    return tuple(map(_named_path, given))


def _named_path(given: Any) -> tuple[str, Path]:
    if isinstance(given, str) and (named := _NAMED_PATH.fullmatch(given)) and not os.access(given, os.F_OK):
        return named[1], Path(named[2]).expanduser()  # a shell leaves a ~ that follows the = as it is
    name, path = given if isinstance(given, tuple) and len(given) == 2 else ("", given)
    if not (isinstance(path, str | os.PathLike) and isinstance(name, str)):
        raise InputError(f"detections are paths, or paths by the detector's name, got {given!r:.60}")
    return name, Path(path)


def _size(given: Any) -> tuple[int, int] | None:
    if given is None:
        return None
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    if not (sides := re.fullmatch(r"\s*([1-9]\d{0,8})\s*[xX×,]\s*([1-9]\d{0,8})\s*", text)):
        raise InputError(f"size must be a width and a height in pixels, such as 1920x1080, got {given!r:.60}")
    return int(sides[1]), int(sides[2])


def _kinds(given: Any) -> tuple[str, ...]:
    return as_names(given if given is None or isinstance(given, Iterable) else [given])


@attrs.frozen(kw_only=True)
class Reading:
    """How to read a source. A value that cannot be used raises InputError at once."""

    fps: float | None = None
    """Frames per second. It times the pictures of a folder, and replaces a video's own timestamps."""
    start: int | str | None = None
    """The first frame: a frame number, or a time such as "12.5s"."""
    end: int | str | None = None
    """The frame number or time to stop before."""
    stride: int = 1
    """Take one frame in this many."""
    bit_depth: int | None = None
    """How many bits of 16-bit pixels are used. By default this is found from the pixels."""
    live: bool = False
    """Play a recording at its own pace, and drop frames as a camera does."""
    time: str | None = None
    """The column of a table that gives each row's time, if its name does not say so."""
    sequence: str | None = None
    """Likewise, the column that names each row's sequence."""
    without: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    """Further nodes whose columns in a table are labels, and not evidence."""
    detections: tuple[tuple[str, Path], ...] = attrs.field(default=(), converter=_named_paths)
    """Files of boxes, one for each detector: a path or "NAME=PATH", a list of those, or paths by name."""
    size: tuple[int, int] | None = attrs.field(default=None, converter=_size)
    """The size of the pictures in which the boxes were found, such as "1920x1080"."""
    kinds: tuple[str, ...] = attrs.field(default=(), converter=_kinds)
    """Keep only the boxes of these classes."""
    truth_file: Path | None = attrs.field(default=None, converter=attrs.converters.optional(Path))
    """A file of true boxes, which are read into `Frame.truth`."""
    truth: bool = False
    """Read the true boxes of a MOTChallenge folder too, into `Frame.truth`."""

    def __attrs_post_init__(self) -> None:
        self.span()  # checks the start, end and stride
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"fps must be a number above 0, got {self.fps}")
        if self.bit_depth is not None and self.bit_depth not in range(1, 33):
            raise InputError(f"the bit depth must be from 1 to 32, got {self.bit_depth}")

    def span(self, first: int = 0) -> Span:
        """The frames that are wanted, leaving out those before frame number `first`."""
        return Span.parse(self.start, self.end, self.stride, first)

    def non_defaults(self) -> dict[str, Any]:
        """The options that differ from their defaults, by name. The header of a trace stores these.

        Files of boxes are only counted, since a path may be private. The truth changes no result.
        """
        options = attrs.asdict(self, filter=lambda field, value: value != field.default)
        counted = {"detections": len(self.detections)} if self.detections else {}
        return {name: value for name, value in options.items() if not name.startswith("truth")} | counted
