"""A Kalman filter for each object's box, and the camera's motion, which they share.

The centre, width and height each change at a steady rate, apart from noise. The noise is in seconds and in
the box's own size, so that the same numbers serve near and far objects of any shape, at any frame rate.
"""

import numpy as np

from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.sensing.association.columns import (
    AGE,
    BOX,
    CHANCE,
    COVARIANCE,
    ID,
    KIND,
    KIND_LEAD,
    NOISE,
    RATE,
    RATE_VARIANCE,
    SIGHTINGS,
    SMALLEST,
    SUPPORT,
    SURENESS,
    SURPRISE,
    TRACK_COLUMNS,
    TRACK_KIND,
    UNSEEN,
    VARIANCE,
    WEIGHT,
)
from lampi.sensing.objects import Ints

# Standard deviations for x, y, width and height: of a new object's rates, and of one second's changes.
FIRST_RATE = (7.0, 0.7, 0.4, 0.4)
DRIFT = (0.18, 0.08, 0.3, 0.03)
ACCELERATION = (0.5, 0.08, 0.15, 0.04)
CAMERA_DRIFT = 0.06
"""The same for the whole picture, in fractions of the frame."""
FEWEST_FOR_CAMERA = 3


@compiled
def predict(tracks: Floats, step: float) -> None:
    """Moves the tracks on by `step` seconds."""
    for row in range(len(tracks)):
        track = tracks[row]
        # What comes nearer grows and speeds up in the picture, and is harder to foresee.
        growth = track[RATE + 3] / max(track[3], SMALLEST)
        quickening = 1.0 if track[UNSEEN] else np.exp(1.5 * min(max(growth * step, -0.2), 0.2))
        for axis in range(4):
            track[RATE + axis] *= quickening
            moved = track[axis] + track[RATE + axis] * step
            track[axis] = moved if axis < 2 else max(moved, track[axis] / 2)
            added = (ACCELERATION[axis] ** 2 * (1 + 4 * track[SURPRISE] ** 2) + growth**2) * step
            covariance, rate_variance = track[COVARIANCE + axis], track[RATE_VARIANCE + axis]
            track[VARIANCE + axis] += step * (
                2 * covariance + step * (rate_variance + added / 3) + DRIFT[axis] ** 2
            )
            track[COVARIANCE + axis] += step * (rate_variance + added / 2)
            track[RATE_VARIANCE + axis] += added
        track[AGE] += step
        track[UNSEEN] += step


@compiled
def follow_camera(tracks: Floats, sightings: Floats, partner: Ints, step: float) -> float:
    """Shifts every track by what the matched ones have in common, and returns the length of that shift."""
    witnesses, length = 0, 0.0
    for column in partner:
        witnesses += column >= 0
    if witnesses < FEWEST_FOR_CAMERA or step == 0:
        return 0.0
    for axis in range(2):
        shift = 0.0
        for _ in range(3):  # a mean, weighted again each time against those that disagree with it
            total, weights = 0.0, 1 / (CAMERA_DRIFT**2 * step)
            for row in range(len(tracks)):
                if partner[row] >= 0:
                    track, sighting = tracks[row], sightings[partner[row]]
                    error, size = sighting[BOX + axis] - track[axis], max(track[2 + axis], SMALLEST)
                    variance = (track[VARIANCE + axis] + NOISE[axis] ** 2 / sighting[WEIGHT]) * size**2
                    weight = track[SURENESS] / (variance + (error - shift) ** 2 / 2.5)
                    total, weights = total + weight * error, weights + weight
            shift = total / weights
        for row in range(len(tracks)):
            tracks[row, axis] += shift
            tracks[row, RATE + axis] += shift * min(3.0, 0.7 / step)  # a turn tends to go on
        length += shift**2
    return np.sqrt(length)


@compiled
def corrected(
    tracks: Floats, sightings: Floats, partner: Ints, step: float, patience: float
) -> tuple[Floats, Floats, Ints, Ints]:
    """The tracks that go on, then the new ones, with their corners and the position of each one's sighting.

    The last array holds the rows that the former had in `tracks`.
    """
    room = len(tracks) + len(sightings)
    after, corners = np.empty((room, TRACK_COLUMNS)), np.empty((room, 4))
    shown_by, came_from = np.empty(room, np.int64), np.empty(room, np.int64)
    taken, count, kept = np.empty(len(sightings), np.int64), 0, 0
    for column in range(len(sightings)):
        taken[column] = 0
    for row in range(room):
        old = row < len(tracks)
        column, track = partner[row] if old else row - len(tracks), after[count]
        if (column < 0 and _has_ended(tracks[row], patience)) or (not old and taken[column]):
            continue
        if old:
            came_from[kept], kept = row, kept + 1
        for each in range(TRACK_COLUMNS):
            track[each] = tracks[row, each] if old else 0.0
        if column >= 0:
            taken[column] = 1
            _correct(track, sightings[column], step)
        for axis in range(2):
            half = track[2 + axis] / 2
            corners[count, axis], corners[count, 2 + axis] = track[axis] - half, track[axis] + half
        shown_by[count] = column
        count += 1
    return after[:count], corners[:count], shown_by[:count], came_from[:kept]


@helper()
def _has_ended(track: Floats, patience: float) -> bool:
    """Whether an unseen track has left the frame, or has been sought for as long as its support merits."""
    outside = max(abs(track[0] - 0.5) - track[2] / 2, abs(track[1] - 0.5) - track[3] / 2) > 0.5
    return outside or track[UNSEEN] > min(patience, 0.05 + 4 * track[SUPPORT])


@helper()
def _correct(track: Floats, sighting: Floats, step: float) -> None:
    surprise, since = 0.0, track[UNSEEN]
    for axis in range(4):
        noise, error = NOISE[axis] ** 2 / sighting[WEIGHT], sighting[BOX + axis] - track[axis]
        if not track[SIGHTINGS]:
            track[axis], track[VARIANCE + axis] = sighting[BOX + axis], noise
            track[RATE_VARIANCE + axis] = FIRST_RATE[axis] ** 2
            continue
        squared = (error / max(track[2 + axis % 2], SMALLEST)) ** 2
        misfit = squared / (track[VARIANCE + axis] + noise)
        surprise += misfit / 4
        if axis >= 2:
            noise *= 1 + misfit / 5  # a sudden change of size is mostly a box on a part, or on two objects
        elif since > 0 and squared > 0.25 and misfit > 10:
            # It has leapt, so its speed is taken afresh from this step.
            track[VARIANCE + axis] += squared
            track[COVARIANCE + axis] += squared / since
            track[RATE_VARIANCE + axis] += squared / since**2
        total = track[VARIANCE + axis] + noise
        track[axis] += error * track[VARIANCE + axis] / total
        track[RATE + axis] += error * track[COVARIANCE + axis] / total
        track[RATE_VARIANCE + axis] -= track[COVARIANCE + axis] ** 2 / total
        track[COVARIANCE + axis] *= noise / total
        track[VARIANCE + axis] *= noise / total
    track[SIGHTINGS] += 1
    track[UNSEEN] = 0
    track[SUPPORT] += sighting[CHANCE] * step if sighting[ID] < 0 else np.inf  # the user vouches for it
    track[SURENESS] += (sighting[CHANCE] - track[SURENESS]) * max(1 / track[SIGHTINGS], min(step, 1.0))
    track[SURPRISE] += (min(surprise, 10.0) - track[SURPRISE]) * min(step / 0.2, 1.0)
    # The kind changes once another has outvoted it.
    if track[KIND_LEAD] == 0 and (sighting[KIND] >= 0 or track[SIGHTINGS] == 1):
        track[TRACK_KIND] = sighting[KIND]
    if sighting[KIND] >= 0:
        track[KIND_LEAD] += 1 if sighting[KIND] == track[TRACK_KIND] else -1
