"""Which objects are true, by the boxes that people drew."""

import numpy as np

from lampi.model.table import Floats
from lampi.sensing.association.pairs import partners, touching
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Ints, Objects

TRUE_OVERLAP = 0.5 - 1e-9
"""A box is true at this intersection over union. The margin keeps an exact half from being rounded away."""


def are_true(objects: Objects, truth: Boxes) -> Ints:
    """For each object 1 if it is true, 0 if it is false, and -1 if it lies on a distractor.

    A true box makes one object true. Where several lie on it, a surer and older one is preferred, so that
    the label does not flicker between an object and its short-lived double.
    """
    rows, columns, overlaps = touching(objects.corners, truth.corners)
    gains = (overlaps + objects.standing[rows]) * (overlaps >= TRUE_OVERLAP)
    return verdicts(partners(rows, columns, gains, len(objects), len(truth)), truth.scores)


def verdicts(partner: Ints, true_scores: Floats) -> Ints:
    """The same for boxes that have these partners among the true ones."""
    return np.append(np.where(true_scores == 0, -1, 1), 0)[partner]
