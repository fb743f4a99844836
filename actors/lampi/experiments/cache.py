"""Measurements kept on disk, so that a second experiment need not run the plugins again."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import platformdirs

from lampi.errors import InputError
from lampi.files import Kind, replacing
from lampi.learning.progress import tracked
from lampi.runs.measuring import Measure
from lampi.runs.scenario import ReadingOptions, Scenario
from lampi.sensing.frame import Frame
from lampi.sensing.sensor import Measurement
from lampi.sources.content import content_digest, reading_digest
from lampi.sources.opening import open_source
from lampi.sources.reading import Reading

MOST_BYTES = 2**30
_WORTH_RETRYING = ("failure", "timeout")


@attrs.define
class _Cached:
    """What one source gave under one set of plugins and options."""

    files: str | None = None
    """A digest of the source's files, if every measurement is fit to keep."""
    measurements: list[Measurement] = attrs.field(factory=list)
    stills: dict[bytes, Measurement] = attrs.field(factory=dict)
    """The same measurements by a digest of each frame, if the frames are unrelated."""


def remembered(scenario: Scenario, source: Path, options: Mapping[str, Any]) -> list[Measurement] | None:
    """What these very files gave before, under the same plugins and settings."""
    file = _file(scenario, source, options)
    entry = _load(file) if file else _Cached()
    return entry.measurements if entry.files and entry.files == content_digest(source) else None


def measured(scenario: Scenario, source: Any, options: Mapping[str, Any], cache: bool) -> list[Measurement]:
    """`scenario.measure`, or what it gave before for the same frames, plugins and settings.

    Unchanged files are not even decoded. Among stills, only those that changed are measured again.
    """
    source = scenario.frames(source)
    place = Path(source) if isinstance(source, str | os.PathLike) else None
    file = _file(scenario, place, options) if cache else None
    if file is None:
        return _measure(scenario, source, place, options)
    old, new = _load(file), _Cached(content_digest(place))
    if new.files and new.files == old.files:
        return old.measurements

    async def recalled(frame: Frame, measure: Measure) -> Measurement:
        digest = _frame_digest(frame)
        measurement = old.stills.get(digest) or await measure(frame)
        if _sound(measurement):
            new.stills[digest] = measurement
        return measurement

    found = _measure(scenario, source, place, {**options, "through": recalled if options["stills"] else None})
    if new.files and all(map(_sound, found)):
        new.measurements = found
    else:
        new.files = None
    if new.files or new.stills:
        _store(file, new)
    return found


def _measure(
    scenario: Scenario, source: Any, place: Path | None, options: Mapping[str, Any]
) -> list[Measurement]:
    total = None
    if place:
        with contextlib.closing(open_source(place, reading_in(options))) as opened:
            total = opened.length
    return list(
        tracked(scenario.measure(source, **options), f"Measuring {place.name if place else 'frames'}", total)
    )


def reading_in(options: Mapping[str, Any]) -> Reading:
    return Reading(**{name: options[name] for name in options.keys() & ReadingOptions.__annotations__})


def _file(scenario: Scenario, source: Path | None, options: Mapping[str, Any]) -> Path | None:
    fingerprint = scenario.for_source(source).fingerprint()
    boxes = reading_digest(reading_in(options))
    key = hashlib.sha256(
        repr((fingerprint, source and source.resolve(), sorted(options.items()), boxes)).encode()
    )
    folder = os.environ.get("LAMPI_CACHE") or platformdirs.user_cache_dir("lampi")
    return Path(folder, "features", key.hexdigest()) if fingerprint else None


def _sound(measurement: Measurement) -> bool:
    return not any(event.kind in _WORTH_RETRYING for event in measurement.events)


def _frame_digest(frame: Frame) -> bytes:
    digest = hashlib.sha256(
        repr((frame.index, frame.time, frame.source, frame.labels, frame.image.shape)).encode()
    )
    for pixels in (frame.image, frame.visible):
        if pixels is not None:
            digest.update(np.ascontiguousarray(pixels).data)
    return digest.digest()


def _load(path: Path) -> _Cached:
    """Only this user writes to the folder, so its pickles are as trusted as the plugins are."""
    try:
        entry: _Cached = pickle.loads(path.read_bytes())
        path.touch()
    except Exception:  # absent, or damaged in any way: measure again
        return _Cached()
    return entry


def _store(path: Path, entry: _Cached) -> None:
    """Keep the entry, and forget the least recently used beyond the limit. A full disk only costs time."""
    with contextlib.suppress(OSError, InputError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path, Kind("cache entry"), overwrite=True) as file:
            file.write(pickle.dumps(entry))
        total = 0
        for other in sorted(path.parent.glob("[!.]*"), key=os.path.getmtime, reverse=True):
            total += other.stat().st_size
            if total > MOST_BYTES and other != path:
                other.unlink()
