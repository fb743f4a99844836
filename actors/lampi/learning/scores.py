"""How good beliefs are, given the truth, and how sure those figures are."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

from lampi.model.table import Floats
from lampi.tables.cases import Ints

LEAST_BELIEF = 1e-15  # keeps the log loss finite
_RESAMPLES = 1000
_MOST_UNITS = 2000
_FEWEST_SEQUENCES = 5
_RUNS = 20
_BANDS = 10


@attrs.frozen
class Figure:
    """A mean over `cases`, with its 95% bootstrap interval."""

    value: float
    low: float
    high: float
    cases: int

    def __float__(self) -> float:
        return self.value


@attrs.frozen
class Band:
    """The cases whose belief lies from `low` to `high`: their mean belief, and how often it came true."""

    low: float
    high: float
    cases: int
    believed: float
    came_true: float


def decisions(beliefs: Floats) -> Ints:
    """The most believed state. A tie goes to the later one, so that "yes" needs more than a half."""
    return np.asarray(beliefs.shape[1] - 1 - beliefs[:, ::-1].argmax(axis=1))


def belief_in_truth(beliefs: Floats, truth: Ints) -> Floats:
    return beliefs[np.arange(len(truth)), truth]


def log_losses(beliefs: Floats, truth: Ints) -> Floats:
    return np.asarray(-np.log(belief_in_truth(beliefs, truth).clip(min=LEAST_BELIEF)))


def confusion(beliefs: Floats, truth: Ints) -> Ints:
    """Counts by true state, then by decision."""
    states = beliefs.shape[1]
    return np.bincount(truth.astype(int) * states + decisions(beliefs), minlength=states**2).reshape(
        states, -1
    )


def calibration(beliefs: Floats, truth: Ints) -> list[Band]:
    """Compare belief with frequency, for the first of two states or else for the most believed state."""
    claim = np.zeros(len(truth), int) if beliefs.shape[1] == 2 else decisions(beliefs)
    belief = belief_in_truth(beliefs, claim)
    band = np.minimum(belief * _BANDS, _BANDS - 1).astype(int)
    return [
        Band(
            at / _BANDS,
            (at + 1) / _BANDS,
            int(rows.sum()),
            float(belief[rows].mean()),
            float((claim == truth)[rows].mean()),
        )
        for at in range(_BANDS)
        if (rows := band == at).any()
    ]


def units(sequences: Ints | None, count: int) -> Ints:
    """Group the cases into independent units: whole sequences, or runs of frames if sequences are few."""
    if sequences is None:
        return np.arange(count)
    distinct, numbers = np.unique(sequences, return_inverse=True)
    return numbers if len(distinct) >= _FEWEST_SEQUENCES else np.arange(count) * min(_RUNS, count) // count


def standard_error(values: Floats, unit: Ints) -> float:
    """Return the standard error of the mean, when only cases from different units are independent."""
    deviations = np.bincount(unit, values - values.mean())
    return float(np.sqrt((deviations**2).sum() * len(deviations) / max(len(deviations) - 1, 1)) / len(values))


def figures(
    beliefs: Floats, truth: Ints, states: Sequence[str], unit: Ints, others: Mapping[str, Floats]
) -> dict[str, Figure]:
    """Each state's rate, and the overall scores. `others` are more values to average, NaN where absent."""
    unit = unit % _MOST_UNITS
    count = int(unit.max()) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), draws])

    def means(values: Floats) -> tuple[Floats, int]:
        """The mean of the cases, and then of each resample."""
        known = ~np.isnan(values)
        totals, cases = (weights @ np.bincount(unit[known], each, count) for each in (values[known], None))
        return totals / np.where(cases, cases, np.nan), int(known.sum())

    right = (decisions(beliefs) == truth) * 1.0
    found = {f"right:{states[at]}": means(np.where(truth == at, right, np.nan)) for at in np.unique(truth)}
    found |= {
        "balanced_error": (1 - np.nanmean([rate for rate, _ in found.values()], axis=0), len(truth)),
        "accuracy": means(right),
        "brier": means((1 - belief_in_truth(beliefs, truth)) ** 2),  # equation 25
        "log_loss": means(log_losses(beliefs, truth)),
    }
    found |= {name: means(values) for name, values in others.items() if not np.isnan(values).all()}
    return {name: _figure(each, cases) for name, (each, cases) in found.items()}


def _figure(means: Floats, cases: int) -> Figure:
    low, high = np.nanquantile(means[1:], [0.025, 0.975]).tolist()
    return Figure(float(means[0]), low, high, cases)
