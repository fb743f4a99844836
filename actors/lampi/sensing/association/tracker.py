"""One frame of association."""

from collections.abc import Mapping

import numpy as np

from lampi.errors import TooLarge
from lampi.model.table import Floats
from lampi.model.tracking import Tracking
from lampi.sensing.association import motion
from lampi.sensing.association.columns import (
    AGE,
    ID,
    RATE,
    SURENESS,
    SURPRISE,
    TRACK_COLUMNS,
    TRACK_KIND,
    UNSEEN,
)
from lampi.sensing.association.matching import matched
from lampi.sensing.association.sightings import pair_by_id, sighted
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Ints, Objects

MOST_OBJECTS = 4000
BESIDE_USER_IDS = 1_000_000_000
"""Once the user has given an id, association counts its own from here."""
_SLIGHT_SHIFT = 0.001  # of the frame; after less, matching again would change little


def follow(
    before: Objects | None,
    detections: Mapping[str, Boxes],
    settings: Tracking,
    time: float,
    size: tuple[int, int],
    cut: bool = False,
) -> Objects:
    """The objects at `time`, given those of the frame before, which are left as they are.

    Every box belongs to one object. The objects that go on keep their order, and new ones follow them.
    A cut ends them all.
    """
    next_id = 1 if before is None else before.next_id
    kinds: dict[str | None, int] = {None: -1}
    if before is None or cut:
        step, ids, tracks = 0.0, np.empty(0, np.int64), np.empty((0, TRACK_COLUMNS))
    else:
        step = max(float(time - before.time), 0.0)
        ids, tracks = before.ids, before.tracks.copy()
        motion.predict(tracks, step)
        if any(before.kinds):
            tracks[:, TRACK_KIND] = [kinds.setdefault(kind, len(kinds) - 1) for kind in before.kinds]
    sightings, boxes, scores = sighted(detections, settings, kinds)
    has_ids = any(found.ids is not None for found in detections.values()) and (sightings[:, ID] >= 0).any()

    def partners() -> Ints:
        partner = matched(tracks, sightings, step)
        if has_ids:
            pair_by_id(partner, ids, sightings[:, ID])
        return partner

    partner = partners()
    if motion.follow_camera(tracks, sightings, partner, step) > _SLIGHT_SHIFT:
        partner = partners()
    tracks, corners, shown_by, kept = motion.corrected(
        tracks, sightings, partner, step, float(settings.patience)
    )
    if len(tracks) > MOST_OBJECTS:
        raise TooLarge(f"{len(tracks):,} objects are in view at once; the limit is {MOST_OBJECTS:,}")

    if has_ids:
        next_id = max(next_id, BESIDE_USER_IDS, int(sightings[:, ID].max()) + 1)
    new_ids = np.arange(next_id, next_id + len(tracks) - len(kept))
    if has_ids:
        given = sightings[shown_by[len(kept) :], ID].astype(np.int64)
        np.copyto(new_ids, given, where=given >= 0)
    return Objects(
        ids=np.concatenate((ids[kept], new_ids)),
        corners=corners,
        velocity=tracks[:, RATE : RATE + 2],
        seen=shown_by >= 0,
        age=tracks[:, AGE],
        unseen=tracks[:, UNSEEN],
        kinds=_named(tracks[:, TRACK_KIND], kinds),
        matches=dict(zip(detections, boxes.take(shown_by, 1), strict=True)),
        scores=dict(zip(detections, scores.take(shown_by, 1), strict=True)),
        time=time,
        size=size,
        sureness=tracks[:, SURENESS],
        surprise=tracks[:, SURPRISE],
        tracks=tracks,
        next_id=next_id + len(new_ids),
    )


def _named(numbers: Floats, kinds: Mapping[str | None, int]) -> tuple[str | None, ...]:
    if len(kinds) == 1:
        return (None,) * len(numbers)
    names = {number: kind for kind, number in kinds.items()}
    return tuple(map(names.__getitem__, numbers.tolist()))
