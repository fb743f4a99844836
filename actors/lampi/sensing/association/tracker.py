"""One frame of association."""

from collections.abc import Mapping

import numpy as np

from lampi.errors import TooLarge
from lampi.model.tracking import Tracking
from lampi.sensing.association import motion
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.association.sightings import ID, pair_by_id, sighted
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Objects

MOST_OBJECTS = 4000
BESIDE_USER_IDS = 1_000_000_000
"""Once the user has given an id, association counts its own from here."""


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
    next_id = before.next_id if before is not None else 1
    kinds: dict[str | None, int] = {None: -1}
    if before is None or cut:
        step, ids, earlier = 0.0, np.empty(0, np.int64), np.empty((0, motion.COLUMNS))
    else:
        step, ids, earlier = max(float(time - before.time), 0.0), before.ids, before.tracks
    tracks, reach = motion.predicted(earlier, step)
    if before is not None and not cut and any(before.kinds):
        tracks[:, motion.TRACK_KIND] = [kinds.setdefault(kind, len(kinds) - 1) for kind in before.kinds]
    sightings = sighted(detections, settings, kinds)
    table = sightings.table

    rows, columns, _ = touching(reach, table)
    partner = partners(rows, columns, motion.fits(tracks, table, rows, columns), len(tracks), len(table))
    user_ids = any(boxes.ids is not None for boxes in detections.values()) and (table[:, ID] >= 0).any()
    if user_ids:
        pair_by_id(partner, ids, table[:, ID])
        next_id = max(next_id, BESIDE_USER_IDS, int(table[:, ID].max()) + 1)
    tracks, came_from, shown_by = motion.corrected(tracks, table, partner, step, float(settings.patience))
    if len(tracks) > MOST_OBJECTS:
        raise TooLarge(f"{len(tracks):,} objects are in view at once; the limit is {MOST_OBJECTS:,}")

    kept = int(np.count_nonzero(came_from >= 0))
    fresh = len(tracks) - kept
    ids = np.concatenate((ids[came_from[:kept]], np.arange(next_id, next_id + fresh)))
    if user_ids:
        given = table[shown_by[kept:], ID].astype(np.int64)
        np.copyto(ids[kept:], given, where=given >= 0)
    names = [*list(kinds)[1:], None]
    return Objects(
        ids=ids,
        corners=motion.corners_of(tracks),
        velocity=tracks[:, motion.RATE : motion.RATE + 2],
        seen=shown_by >= 0,
        age=tracks[:, motion.AGE],
        unseen=tracks[:, motion.UNSEEN],
        kinds=tuple([names[int(kind)] for kind in tracks[:, motion.TRACK_KIND].tolist()])
        if len(kinds) > 1
        else (None,) * len(tracks),
        matches=dict(zip(detections, sightings.boxes.take(shown_by, 1), strict=True)),
        scores=dict(zip(detections, sightings.scores.take(shown_by, 1), strict=True)),
        time=time,
        size=size,
        sureness=tracks[:, motion.SURENESS],
        tracks=tracks,
        next_id=next_id + fresh,
    )
