"""A Kalman filter for each object's box, and how well a sighting fits it.

The centre, width and height each move at a steady rate, apart from noise. Variances are in units of the
box's own size, so that the same numbers serve near and far objects of any shape.
"""

import numpy as np

from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.sensing.association.sightings import CHANCE, ID, KIND, WEIGHT
from lampi.sensing.objects import Ints

# The columns of a track. The first five each have four: for x, y, width and height.
VALUE, RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = 0, 4, 8, 12, 16
AGE, UNSEEN, SIGHTINGS, SUPPORT, SURENESS, TRACK_KIND, KIND_LEAD = range(20, 27)
COLUMNS = 27

SMALLEST = 0.01
"""A box smaller than this share of the frame, such as a point, is taken to be this uncertain."""
FIRST_RATE = (3.0, 0.5, 0.3, 0.3)
DRIFT = (0.2, 0.06, 0.15, 0.06)
ACCELERATION = (1.0, 0.2, 0.2, 0.1)
NOISE = (1.5, 0.7, 2.0, 1.0)


@helper()
def _unit(track: Floats, axis: int) -> float:
    return max(track[VALUE + 2 + axis % 2], SMALLEST)


@helper()
def _measured(sighting: Floats, axis: int) -> float:
    low, high = sighting[axis % 2], sighting[2 + axis % 2]
    return (low + high) / 2 if axis < 2 else high - low


@compiled
def predicted(before: Floats, step: float) -> tuple[Floats, Floats]:
    """The tracks `step` seconds later, and for each a box that its sighting must touch."""
    tracks, reach = before.copy(), np.empty((len(before), 8))
    for row in range(len(tracks)):
        track = tracks[row]
        for axis in range(4):
            change = track[RATE + axis] * step
            track[axis] = track[axis] + change if axis < 2 else max(track[axis] + change, track[axis] / 2)
            swerve = (0.5 * change / _unit(track, axis)) ** 2
            added = ACCELERATION[axis] ** 2 * step
            track[VARIANCE + axis] += step * (
                2 * track[COVARIANCE + axis] + step * track[RATE_VARIANCE + axis]
            )
            track[VARIANCE + axis] += DRIFT[axis] ** 2 * step + added * step**2 / 3 + swerve
            track[COVARIANCE + axis] += step * track[RATE_VARIANCE + axis] + added * step / 2
            track[RATE_VARIANCE + axis] += added
        for axis in range(2):
            half = _unit(track, axis) * (0.5 + min(2 * np.sqrt(track[VARIANCE + axis]), 2.0))
            reach[row, axis], reach[row, 2 + axis] = track[axis] - half, track[axis] + half
        track[AGE] += step
        track[UNSEEN] += step
    return tracks, reach


@compiled
def fits(tracks: Floats, sightings: Floats, rows: Ints, columns: Ints) -> Floats:
    """For each pair, about the log-odds that the sighting shows that track and not something new."""
    gains = np.zeros(len(rows))
    for pair in range(len(rows)):
        track, sighting = tracks[rows[pair]], sightings[columns[pair]]
        if sighting[ID] >= 0:
            continue
        misfit, spread = 0.0, 1.0
        for axis in range(4):
            variance = min(track[VARIANCE + axis], 1.0) + NOISE[axis] ** 2 / sighting[WEIGHT]
            unit = (_unit(track, axis) + max(_measured(sighting, 2 + axis % 2), SMALLEST)) / 2
            misfit += ((_measured(sighting, axis) - track[axis]) / unit) ** 2 / variance
            spread *= variance
        gain = 2 - 5 * np.log(1 + misfit / 6) - np.log(spread) / 2
        gain += np.log(track[SURENESS] * sighting[CHANCE])
        if track[TRACK_KIND] != sighting[KIND] and min(track[TRACK_KIND], sighting[KIND]) >= 0:
            gain = gain / 10 if misfit < 6 else 0.0
        gains[pair] = gain
    return gains


@compiled
def corrected(
    tracks: Floats, sightings: Floats, partner: Ints, step: float, patience: float
) -> tuple[Floats, Ints, Ints]:
    """The tracks that go on, then the new ones; for each, its row in `tracks` and its sighting, or -1."""
    room = len(tracks) + len(sightings)
    after, came_from, shown_by = np.zeros((room, COLUMNS)), np.empty(room, np.int64), np.empty(room, np.int64)
    taken, count = np.zeros(len(sightings)), 0
    for row in range(room):
        old = row < len(tracks)
        column = partner[row] if old else row - len(tracks)
        if not old and taken[column]:
            continue
        track = after[count]
        if old:
            for each in range(COLUMNS):
                track[each] = tracks[row, each]
        if column >= 0:
            taken[column] = 1
            _correct(track, sightings[column], step)
        elif track[UNSEEN] > min(patience, 0.05 + 4 * track[SUPPORT]):
            for each in range(COLUMNS):
                track[each] = 0
            continue
        came_from[count], shown_by[count] = row if old else -1, column
        count += 1
    return after[:count], came_from[:count], shown_by[:count]


@helper()
def _correct(track: Floats, sighting: Floats, step: float) -> None:
    for axis in range(4):
        noise, error = NOISE[axis] ** 2 / sighting[WEIGHT], _measured(sighting, axis) - track[axis]
        if not track[SIGHTINGS]:
            track[axis], track[VARIANCE + axis], track[RATE_VARIANCE + axis] = (
                error,
                noise,
                FIRST_RATE[axis] ** 2,
            )
            continue
        total = track[VARIANCE + axis] + noise
        track[axis] += error * track[VARIANCE + axis] / total
        track[RATE + axis] += error * track[COVARIANCE + axis] / total
        track[RATE_VARIANCE + axis] -= track[COVARIANCE + axis] ** 2 / total
        track[COVARIANCE + axis] *= noise / total
        track[VARIANCE + axis] *= noise / total
    track[SIGHTINGS] += 1
    track[UNSEEN] = 0
    track[SUPPORT] += sighting[CHANCE] * step
    track[SURENESS] += (sighting[CHANCE] - track[SURENESS]) * max(1 / track[SIGHTINGS], min(step, 1.0))
    if track[KIND_LEAD] <= 0:
        track[TRACK_KIND] = sighting[KIND]
    if sighting[KIND] >= 0:
        track[KIND_LEAD] += 1 if sighting[KIND] == track[TRACK_KIND] else -1


@compiled
def corners_of(tracks: Floats) -> Floats:
    corners = np.empty((len(tracks), 4))
    for row in range(len(tracks)):
        for axis in range(2):
            half = tracks[row, 2 + axis] / 2
            corners[row, axis], corners[row, 2 + axis] = tracks[row, axis] - half, tracks[row, axis] + half
    return corners
