"""Putting files of boxes together with their pictures, or with blank frames."""

import math
from collections.abc import Callable
from pathlib import Path

from lampi.sensing.boxes import detector_name
from lampi.sources import mot_folder
from lampi.sources.detections.mot import as_truth, read_mot
from lampi.sources.detections.sources import Blanks, WithBoxes
from lampi.sources.folders import footage_in
from lampi.sources.reading import Reading
from lampi.sources.source import DEFAULT_FPS, Source, Span


def open_mot_folder(
    folder: Path, reading: Reading, span: Span, open_footage: Callable[[Path, float | None], Source]
) -> Source:
    info, name = mot_folder.info_in(folder), folder.resolve().name
    found = {detector_name(path.stem): read_mot(path).checked() for path in mot_folder.detectors_in(folder)}
    truth_file = mot_folder.truth_in(folder) if reading.truth else None
    truth = as_truth(read_mot(truth_file)).checked() if truth_file else None
    fps, size = reading.fps or info.rate, info.size
    if footage := footage_in(folder):
        frames = open_footage(footage, fps)
    else:
        count = info.length or max((rows.length for rows in found.values()), default=0)
        width, height = (
            math.ceil(max((rows.corners[:, at].max(initial=1) for rows in found.values()), default=1))
            for at in (2, 3)
        )
        frames = Blanks(name, span, fps or DEFAULT_FPS, count, size or (width, height))
    return WithBoxes(name, frames, found, truth, size)
