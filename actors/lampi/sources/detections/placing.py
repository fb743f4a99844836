"""Finding the frame of the source that each box belongs to."""

import collections
import re
from collections.abc import Sequence

import attrs
import numpy as np

from lampi.errors import InputError, listed
from lampi.sensing.boxes import MOST_FRAMES
from lampi.sources.detections.rows import Rows

_NUMBERED = re.compile(r"(.*?)(\d{1,18})")
_ENOUGH_FOR_A_STRIDE = 20  # frames with boxes, which would hardly be evenly spaced by chance


@attrs.frozen
class Target:
    """What is known of the frames that the boxes belong to."""

    name: str
    count: int | None = None
    pictures: Sequence[str] = ()
    """Their names without suffixes, if each has one."""


def placed(rows: Rows, target: Target) -> Rows:
    """The same boxes, with their frames counted from 0 as the source counts them."""
    rows = _by_picture(rows, target) or _from_zero(_numbered(rows, target), target)
    if target.count and (late := rows.frames >= target.count).any():
        problem = f"after the last of the {target.count:,} frames of {target.name}"
        if late.all():
            raise InputError(f"{rows.path}: all its boxes come {problem}")
        rows = rows.noting(f"{late.sum():,} of its boxes come {problem}")
    frames = np.unique(rows.frames)
    if rows.looked_at is None and len(frames) >= _ENOUGH_FOR_A_STRIDE:
        stride = int(np.gcd.reduce(np.diff(frames)))
        if stride > 1:
            rows = attrs.evolve(rows, looked_at=range(frames[0] % stride, MOST_FRAMES + 1, stride))
            return rows.noting(
                f"it has boxes in one frame in {stride}, so it is taken to say nothing of the rest"
            )
    return rows


def series_in(names: Sequence[str]) -> dict[str, dict[int, int]]:
    """Group names such as clip_12 by what is before the number. Each group has the numbers by position."""
    series: dict[str, dict[int, int]] = collections.defaultdict(dict)
    for at, found in enumerate(map(_NUMBERED.fullmatch, names)):
        if found and int(found[2]) <= MOST_FRAMES:
            series[found[1]][at] = int(found[2])
    return series if sum(map(len, series.values())) == len(names) else {}


def _by_picture(rows: Rows, target: Target) -> Rows | None:
    places = {name: at for at, name in enumerate(target.pictures)}
    if rows.names is None:
        # COCO's results give a picture such as 000139.jpg the image_id 139.
        by_number = {int(name): at for name, at in places.items() if name.isdecimal()}
        is_named = (
            rows.path.suffix.lower() == ".json"
            and rows.usual_first
            and by_number
            and set(rows.frames.tolist()) <= by_number.keys()
        )
        return _moved(rows, by_number) if is_named else None
    found = {at: places[name] for at, name in enumerate(rows.names) if name in places}
    if strays := [name for name in rows.names if name not in places]:
        rows = rows.noting(f"{target.name} has no picture named {listed(strays, 3)}")
    return _moved(rows, found) if found else None


def _numbered(rows: Rows, target: Target) -> Rows:
    """Take the numbers of the frames from the ends of their names."""
    if not rows.names:
        return rows
    names, series, own = rows.names, series_in(rows.names), f"{target.name.rpartition('.')[0]}_"
    if own not in series and len(series) != 1:
        problem = (
            "are of several videos" if 0 < len(series) < len(names) else f"match no frames of {target.name}"
        )
        examples = [names[min(numbers)] for numbers in series.values()] or names
        raise InputError(f"{rows.path}: the names {listed(examples, 3)} {problem}")
    prefix = own if own in series else next(iter(series))
    # Ultralytics counts from 1 and adds no leading zeros. Tools that add them start from either.
    is_ultralytics = prefix.endswith("_") and not any(name.startswith(f"{prefix}0") for name in names)
    is_of_other_video = is_ultralytics and target.count and own not in ("_", prefix)
    if target.pictures or is_of_other_video:
        rows = rows.noting(
            f"names such as {names[0]} do not fit {target.name}, so only their numbers are used"
        )
    first = 0 if 0 in series[prefix].values() else 1 if is_ultralytics else None
    return attrs.evolve(_moved(rows, series[prefix]), first=first, usual_first=1)


def _from_zero(rows: Rows, target: Target) -> Rows:
    first = rows.first
    if first is None and len(rows.frames):
        lowest = rows.frames.min()
        first = 0 if lowest == 0 else 1 if rows.frames.max() == target.count else None
        if first is None and (rows.usual_first or lowest == 1):
            advice = "" if rows.usual_first else "; if they count from 1, name the column 'frame (from 1)'"
            rows = rows.noting(
                f"it has no frame 0, and its frames are taken to count from {rows.usual_first}{advice}"
            )
    first = rows.usual_first if first is None else first
    if (rows.frames < first).any():
        raise InputError(
            f"{rows.path}: its frames count from {first}, but it has a frame {rows.frames.min()}"
        )
    looked_at = rows.looked_at and {frame - first for frame in rows.looked_at}
    return attrs.evolve(rows, frames=rows.frames - first, looked_at=looked_at)


def _moved(rows: Rows, places: dict[int, int]) -> Rows:
    """Give each frame its new number, and leave out those that have none."""
    frames = np.array([places.get(frame, -1) for frame in rows.frames.tolist()], int)
    looked_at = rows.looked_at and set(places.values())
    rows = attrs.evolve(rows, frames=frames, names=None, looked_at=looked_at)
    return rows.where(np.argsort(frames, kind="stable")[(frames < 0).sum() :])
