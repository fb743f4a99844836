"""Tracked objects as MOTChallenge text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from lampi.files import Kind
from lampi.results.result import Result

# The format has no header and no comments, so only these numbers of decimals tell our file from another's.
_ROW = "{},{},{:.3f},{:.3f},{:.3f},{:.3f},{:.9f},-1,-1,-1\n"
_OWN_ROW = re.compile(rb"\d+,\d+,(-?\d+\.\d{3},){4}[01]\.\d{9},-1,-1,-1\n")


def _is_own(path: Path) -> bool:
    """In a sequence's folders of detections and ground truth, even an export has become something else."""
    with path.open("rb") as file:
        return path.resolve().parent.name not in ("det", "gt") and all(map(_OWN_ROW.fullmatch, file))


TRACKS = Kind("export of tracks", _is_own)


def write_tracks(results: Iterable[Result], file: BinaryIO) -> None:
    """Frame from 1, id, left, top, width and height in pixels, and the belief that the object is real."""
    for result in results:
        assert result.crowd
        width, height = result.crowd.values.size
        for each in result.objects:
            box = each.box
            place = box.x0 * width, box.y0 * height, box.width * width, box.height * height
            file.write(_ROW.format(result.frame + 1, each.id, *place, each.belief).encode())
