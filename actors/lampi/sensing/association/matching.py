"""Choosing which sighting continues which track."""

import numpy as np

from lampi.jit import compiled, helper
from lampi.model.table import Floats
from lampi.sensing.association.columns import (
    BOX,
    CHANCE,
    ID,
    KIND,
    NOISE,
    RATE,
    SIGHTINGS,
    SMALLEST,
    SUPPORT,
    SURENESS,
    TRACK_KIND,
    UNSEEN,
    VARIANCE,
    WEIGHT,
)
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.objects import Ints

ESTABLISHED = 0.3
"""The seconds of support after which a track has its full lead over newer ones."""
LONGEST_FIRST_LEAP = 0.15
"""The share of the frame that an object of unknown speed may cross between two frames."""
_SURE = 0.6


def matched(tracks: Floats, sightings: Floats, step: float) -> Ints:
    """For each track, the position of its sighting, or -1."""
    rows, columns, _ = touching(_reach(tracks, step), sightings)
    return partners(
        rows, columns, _gains(tracks, sightings, rows, columns, step), len(tracks), len(sightings)
    )


@compiled
def _reach(tracks: Floats, step: float) -> Floats:
    """For each track, a box that its sighting must touch."""
    reach = np.empty((len(tracks), 4))
    for row in range(len(tracks)):
        track = tracks[row]
        for axis in range(2):
            sizes = 0.5 + min(2 * np.sqrt(track[VARIANCE + axis]), 2.0)
            half = sizes * max(track[2 + axis], SMALLEST) + _leap(track, step)
            reach[row, axis], reach[row, 2 + axis] = track[axis] - half, track[axis] + half
    return reach


@compiled
def _gains(tracks: Floats, sightings: Floats, rows: Ints, columns: Ints, step: float) -> Floats:
    """For each pair, about the log-odds that the sighting shows that track and not something new."""
    gains = np.empty(len(rows))
    for pair in range(len(rows)):
        track, sighting = tracks[rows[pair]], sightings[columns[pair]]
        gains[pair] = 0
        if sighting[ID] >= 0:
            continue
        misfit, spread = 1.0, 1.0
        for axis in range(4):
            variance = min(track[VARIANCE + axis], 1.0) + NOISE[axis] ** 2 / sighting[WEIGHT]
            size = (max(track[2 + axis % 2], SMALLEST) + max(sighting[BOX + 2 + axis % 2], SMALLEST)) / 2
            misfit *= 1 + ((sighting[BOX + axis] - track[axis]) / size) ** 2 / variance / 3
            spread *= max(variance, 0.001)
        # Student's t, since one side is often far off. Spread counts extra, which favours the lately seen.
        gain = -2.5 - 4 * np.log(misfit) - 0.75 * np.log(spread)
        gain += np.log(track[SURENESS] * sighting[CHANCE] ** 2)
        if track[TRACK_KIND] != sighting[KIND] and min(track[TRACK_KIND], sighting[KIND]) >= 0:
            gains[pair] = 0.01 * _nearness(track, sighting, 0.0)  # detectors waver between car and truck
        elif gain > 0:
            gains[pair] = gain + 3 * min(track[SUPPORT] / ESTABLISHED, 1.0) * track[SURENESS]
        elif track[UNSEEN] <= max(step, 0.15):
            leap = _leap(track, step) if sighting[CHANCE] >= _SURE else 0.0
            gains[pair] = 0.02 * _nearness(track, sighting, leap)
    return gains


@helper()
def _leap(track: Floats, step: float) -> float:
    """How far from its prediction a sure object may turn up, if it has only just appeared or it bounces."""
    if track[UNSEEN] > step or track[SURENESS] < _SURE:
        return 0.0
    if track[SIGHTINGS] == 1:
        return min(5 * step, LONGEST_FIRST_LEAP)
    return 2.5 * step * np.sqrt(track[RATE] ** 2 + track[RATE + 1] ** 2)


@helper()
def _nearness(track: Floats, sighting: Floats, leap: float) -> float:
    """A last resort, where the filter expects no match. It is above 0 for a box of like size near by."""
    nearness = 1.0
    for axis in range(2):
        size = max(track[2 + axis], SMALLEST)
        nearness -= ((sighting[BOX + axis] - track[axis]) / (0.3 * size + leap)) ** 2
        nearness -= (np.log(max(sighting[BOX + 2 + axis], SMALLEST) / size) / 0.4) ** 2
    return nearness
