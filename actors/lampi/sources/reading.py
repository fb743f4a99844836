"""The options that say which frames of a source to read, and how."""

import math
from typing import Any

import attrs

from lampi.errors import InputError
from lampi.model.values import as_names
from lampi.sources.source import Span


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
        """The options that differ from their defaults, by name. The header of a trace stores these."""
        return attrs.asdict(
            self, filter=lambda field, value: value != field.default and field.name != "truth"
        )
