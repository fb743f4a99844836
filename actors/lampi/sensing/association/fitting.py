"""Learning what association needs to know about each detector, from true boxes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import attrs
import numpy as np
from scipy.special import expit, logit

from lampi.model.table import Floats
from lampi.model.tracking import Detector, Tracking
from lampi.sensing.association.pairs import paired
from lampi.sensing.association.sightings import SUREST_SCORE
from lampi.sensing.association.truth import TRUE_OVERLAP, verdicts
from lampi.sensing.boxes import Boxes

FEWEST_TRUE_BOXES = 20
"""A detector with fewer keeps the settings that it has."""


def fitted(settings: Tracking, frames: Iterable[tuple[Mapping[str, Boxes], Boxes]]) -> Tracking:
    """`settings` with each detector's calibration, bias, noise and recall, from frames' boxes and truth."""
    scores, labels, errors = (defaultdict[str, list[np.ndarray]](list) for _ in range(3))
    findable = Counter[str]()
    for detections, truth in frames:
        found_by_any: set[int] = set()
        for name, boxes in detections.items():
            partner = paired(boxes.corners, truth.corners, TRUE_OVERLAP)
            verdict = verdicts(partner, truth.scores)
            true = boxes.corners[verdict > 0]
            sizes = np.tile(np.maximum(true[:, 2:] - true[:, :2], 1e-9), 2)
            errors[name].append((true - truth.corners[partner[verdict > 0]]) / sizes)
            scores[name].append(boxes.scores[verdict >= 0])
            labels[name].append(verdict[verdict >= 0])
            found_by_any.update(partner[verdict > 0].tolist())
        findable.update(dict.fromkeys(detections, len(found_by_any)))
    detectors = dict(settings.detectors)
    for name in scores:
        found = (np.concatenate(each[name]) for each in (scores, labels, errors))
        detectors[name] = _detector(detectors.get(name, Detector()), findable[name], *found)
    return attrs.evolve(settings, detectors=detectors)


def _detector(known: Detector, findable: int, scores: Floats, true: Floats, errors: Floats) -> Detector:
    if len(errors) < FEWEST_TRUE_BOXES:
        return known
    bias = np.median(errors, axis=0).clip(-0.4, 0.4)
    noise = max(float(np.sqrt(((errors - bias) ** 2).mean())), 0.02)
    recall = round(min(len(errors) / findable, 0.95), 3)
    known = attrs.evolve(
        known, noise=_short(noise), recall=recall, bias=[_short(side) for side in bias.round(3)]
    )
    scores, true = scores[np.isfinite(scores)], true[np.isfinite(scores)]
    if not len(scores):
        return known
    logits = Detector.unlearned(scores.min(), scores.max()).logits
    slope, offset = _logistic(scores if logits else logit(scores.clip(1 - SUREST_SCORE, SUREST_SCORE)), true)
    return attrs.evolve(known, logits=logits, slope=_short(slope), offset=_short(offset))


def _logistic(scores: Floats, true: Floats) -> tuple[float, float]:
    """Logistic regression by Newton's method. A slight penalty keeps it finite if the scores never err."""
    middle, spread = scores.mean(), scores.std() if np.ptp(scores) else 1.0
    inputs, weights = np.column_stack([(scores - middle) / spread, np.ones(len(scores))]), np.zeros(2)
    for _ in range(25):
        chances = expit(inputs @ weights)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + np.eye(2)
        weights += np.linalg.solve(curvature, inputs.T @ (true - chances) - weights)
    return weights[0] / spread, weights[1] - weights[0] * middle / spread


def _short(number: float) -> float:
    return float(f"{number:.5g}") + 0.0
