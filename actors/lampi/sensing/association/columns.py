"""The columns of the two tables that association's kernels share."""

# A sighting: its corners; the same box as centre and size; the precision of those; the chance that it is
# real; and its kind and the user's id, or -1.
BOX, WEIGHT, CHANCE, KIND, ID = 4, 8, 9, 10, 11
SIGHTING_COLUMNS = 12

# A track: its box, and four columns each for its rates of change and the Kalman filter's variances.
RATE, VARIANCE, COVARIANCE, RATE_VARIANCE = 4, 8, 12, 16
AGE, UNSEEN, SIGHTINGS = 20, 21, 22
SUPPORT = 23
"""The seconds for which it has been seen, each counted by the chance that the sighting was real."""
SURENESS = 24
SURPRISE = 25
"""How far its last few sightings were from the predictions, as a mean square in standard deviations."""
TRACK_KIND, KIND_LEAD = 26, 27
TRACK_COLUMNS = 28

SMALLEST = 0.01
"""Variances are in box sizes. A box smaller than this share of the frame, such as a point, counts as this."""
NOISE = (1.0, 0.8, 2.0, 1.0)
"""The error of a sighting's centre, width and height, relative to its detector's `noise`."""
