"""Putting files of boxes together with their pictures, or with blank frames."""

import contextlib
import itertools
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import natsort
import numpy as np

from lampi.errors import InputError, TooLarge
from lampi.sensing.boxes import LONE_DETECTOR, Size, check_detector_name, detector_name, score_range
from lampi.sensing.frame import Frame
from lampi.sources.box_files import info_beside, is_box_source
from lampi.sources.detections.files import of_kinds, read_boxes
from lampi.sources.detections.placing import Target, placed, series_in
from lampi.sources.detections.rows import Rows
from lampi.sources.detections.sources import Blanks, Lookup, WithBoxes
from lampi.sources.mot_folder import Info, detectors_in, info_in, is_mot_folder, truth_in
from lampi.sources.pixels import MOST_PIXELS
from lampi.sources.reading import Reading
from lampi.sources.source import DEFAULT_FPS, Source, Span

OpenFrames = Callable[[Any, Span, float | None], Source]

_USUAL_SIZE = 1920, 1080
_MOST_OUTSIDE = 0.05  # if a larger share of boxes is outside the frame, they were found at another size


@attrs.frozen
class _Parts:
    """What a source brings of itself."""

    footage: Any = None
    detectors: Sequence[tuple[str, Path]] = ()
    truth: Path | None = None
    info: Info = Info()


def open_with_boxes(source: Any, reading: Reading, span: Span, open_frames: OpenFrames) -> Source:
    parts = _parts_of(source)
    name = Path(source).resolve().name if isinstance(source, str | os.PathLike) else "frames"
    fps, size = reading.fps or parts.info.rate, reading.size or parts.info.size
    paths = _by_name(parts.detectors, reading.detections)
    truth_file = reading.truth_file or (parts.truth if reading.truth else None)
    files = [read_boxes(path, reading) for path in paths.values()]
    files += [read_boxes(truth_file, reading, is_truth=True)] if truth_file else []
    if parts.footage is None:
        target, shown = Target(name, parts.info.length, _unnumbered_names(files)), None
    else:
        target, shown = _survey(parts.footage, open_frames)
    files = [_noting_outside(placed(rows, target), size or shown) for rows in files]
    # Classes are chosen last, so that the choice does not change the frames' numbers or size.
    kept = [of_kinds(rows, reading.kinds).with_sound_ids() for rows in files]
    detectors, truth = dict(zip(paths, kept, strict=False)), kept[-1] if truth_file else None
    opened: Source
    if parts.footage is None:
        count = target.count or len(target.pictures) or max(map(_length, files), default=0)
        if not count:
            raise InputError(f"{source} has no boxes, so its frames are not known")
        size, notes = _blank_size(name, size, files, files[: len(paths)])
        opened = Blanks(name, span, fps or DEFAULT_FPS, count, size, Lookup(detectors, truth, size))
        opened.notes += notes
        if not fps:
            opened.notes.append(f"{name} has no times, so it was read at {DEFAULT_FPS:g} frames per second")
    else:
        opened = WithBoxes(name, open_frames(parts.footage, span, fps), Lookup(detectors, truth, size))
    opened.detectors |= {detector: score_range(rows.scores) for detector, rows in detectors.items()}
    opened.notes += [note for rows in kept for note in rows.notes]
    return opened


def _parts_of(source: Any) -> _Parts:
    if not is_box_source(source):
        return _Parts(source)
    path = Path(source)
    if is_mot_folder(path):
        from lampi.sources.folders import footage_in  # loads the decoders

        return _Parts(
            footage_in(path), [(it.stem, it) for it in detectors_in(path)], truth_in(path), info_in(path)
        )
    if info := info_beside(path):
        return _Parts(detectors=[(path.stem, path)], info=info_in(info.parent))
    return _Parts(detectors=[(LONE_DETECTOR, path)])


def _by_name(own: Sequence[tuple[str, Path]], given: Sequence[tuple[str, Path]]) -> dict[str, Path]:
    """A lone file is not named after itself, so that what is learned from it fits the next one too."""
    chosen = [name for name, _ in given if name]
    for name in chosen:
        check_detector_name(name)
        if chosen.count(name) > 1:
            raise InputError(f"two detectors are named {name!r}")
    is_lone, paths = len(own) + len(given) == 1, {}
    suggestions = [("", *each) for each in own]
    suggestions += [(name, LONE_DETECTOR if is_lone else path.resolve().stem, path) for name, path in given]
    for name, stem, path in suggestions:
        names = (detector_name(stem if at == 1 else f"{stem}_{at}") for at in itertools.count(1))
        paths[name or next(it for it in names if it not in paths and it not in chosen)] = path
    return paths


def _survey(footage: Any, open_frames: OpenFrames) -> tuple[Target, Size | None]:
    """Look at the whole of the footage, and at the size of its first frame."""
    if not isinstance(footage, str | os.PathLike):
        is_listed = isinstance(footage, list | tuple)
        names = (
            [Path(each).stem for each in footage if isinstance(each, str | os.PathLike)] if is_listed else []
        )
        return Target("the frames", len(footage) if is_listed else None, names), None
    from lampi.sources.folders import pictures_in

    path = Path(footage)
    with contextlib.closing(open_frames(path, Span(), None)) as whole:
        first = next(iter(whole))
    names = [each.stem for each in pictures_in(path)] if path.is_dir() else [path.stem] * (whole.length == 1)
    return Target(whole.name, whole.length, names), first.size if isinstance(first, Frame) else None


def _unnumbered_names(files: Sequence[Rows]) -> list[str]:
    """Names that do not number their frames stand for the pictures, in the order that a folder would have."""
    names = list({name for rows in files for name in rows.names or ()})
    is_numbered = any(len(numbers) > 1 or len(names) == 1 for numbers in series_in(names).values())
    return (
        [] if is_numbered else natsort.natsorted(sorted(names), alg=natsort.ns.IGNORECASE | natsort.ns.PATH)
    )


def _noting_outside(rows: Rows, size: Size | None) -> Rows:
    if size and not rows.in_fractions and len(rows.frames):
        share = (rows.corners[:, :2] >= size).any(1).mean()
        if share > _MOST_OUTSIDE:
            return rows.noting(
                f"{share:.0%} of its boxes are outside the frame of {size[0]}x{size[1]}; "
                "if they were found in larger pictures, give their `size`"
            )
    return rows


def _length(rows: Rows) -> int:
    listed = rows.looked_at if isinstance(rows.looked_at, set) else ()
    return max([int(rows.frames.max(initial=-1)), *listed]) + 1


def _blank_size(
    name: str, size: Size | None, files: Sequence[Rows], detectors: Sequence[Rows]
) -> tuple[Size, list[str]]:
    size, notes = size or next((rows.size for rows in files if rows.size), None), []
    if size is None:
        # The truth has no say, so that the frames are the same with it and without it.
        ends = [
            rows.corners[:, 2:].max(0) for rows in detectors if len(rows.frames) and not rows.in_fractions
        ]
        width, height = (max(math.ceil(side), 1) for side in (np.max(ends, 0) if ends else _USUAL_SIZE))
        size, reason = (width, height), ", the least that holds its boxes" * bool(ends)
        notes = [f"the frames of {name} are taken to be {width}x{height}{reason}; `size` gives the true size"]
    if size[0] * size[1] > MOST_PIXELS:
        raise TooLarge(
            f"{name} needs frames of {size[0]:.7g}x{size[1]:.7g}, over the limit of {MOST_PIXELS:,} pixels"
        )
    return size, notes
