"""How good beliefs are, given the truth, and how sure those figures are."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from lampi.model.table import Floats
from lampi.tables.cases import Ints

LEAST_BELIEF = 1e-15  # keeps the log loss finite
_RESAMPLES = 1000
_MOST_UNITS = 2000
_RUNS = 20
_BANDS = 10


@attrs.frozen
class Figure:
    """A mean over `cases`, with its 95% interval."""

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


def brier_scores(beliefs: Floats, truth: Ints) -> Floats:
    """Half the squared distance from certainty of the truth. With two states this is equation 25."""
    return np.asarray(((beliefs - (truth[:, None] == np.arange(beliefs.shape[1]))) ** 2).sum(axis=1) / 2)


def balanced_error(beliefs: Floats, truth: Ints) -> float:
    """The share of wrong decisions, averaged over the states that occur."""
    wrong = decisions(beliefs) != truth
    return float(np.mean([wrong[truth == state].mean() for state in np.unique(truth)]))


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


def calibration_gap(beliefs: Floats, truth: Ints) -> float:
    """The mean gap between the highest belief and how often it is right, in ten bands."""
    sure, right = beliefs.max(axis=1), decisions(beliefs) == truth
    band = np.minimum(sure * _BANDS, _BANDS - 1).astype(int)
    return float(np.abs(np.bincount(band, sure - right)).sum() / len(truth))


def units(groups: Ints | None, count: int) -> Ints:
    """Number the units that count as independent: cases, whole groups, or runs of a lone group's cases."""
    if groups is None:
        return np.arange(count)
    distinct, numbers = np.unique(groups, return_inverse=True)
    return numbers if len(distinct) > 1 else np.arange(count) * min(_RUNS, count) // count


def standard_error(values: Floats, unit: Ints) -> float:
    """Return the standard error of the mean, when only cases from different units are independent."""
    deviations = np.bincount(unit, values - values.mean())
    return float(np.sqrt((deviations**2).sum() * len(deviations) / max(len(deviations) - 1, 1)) / len(values))


def paired(differences: Floats, unit: Ints) -> Figure:
    """The mean of the differences between two scores of the same cases, with Student's interval."""
    from scipy.special import stdtrit

    mean, freedom = float(differences.mean()), max(len(np.unique(unit)) - 1, 1)
    margin = float(stdtrit(freedom, 0.975)) * standard_error(differences, unit)
    return Figure(mean, mean - margin, mean + margin, len(differences))


def figures(
    beliefs: Floats, truth: Ints, states: Sequence[str], unit: Ints, others: Mapping[str, Floats]
) -> dict[str, Figure]:
    """Each state's rate, and the overall scores. `others` are more values to average, NaN where absent."""
    resampled, right = _Bootstrap(unit).resampled, (decisions(beliefs) == truth) * 1.0
    rates = {states[at]: resampled(np.where(truth == at, right, np.nan)) for at in np.unique(truth)}
    found = {f"right:{state}": rate.figure for state, rate in rates.items()}
    found["balanced_error"] = _balanced(list(rates.values()), balanced_error(beliefs, truth)).figure
    found["accuracy"] = resampled(right).figure
    if len(rates) > 1:
        found["auc"] = _area_under_roc(beliefs, truth, resampled).figure
    found["brier"] = resampled(brier_scores(beliefs, truth)).figure
    # Log loss has no upper limit, so its limit is the loss if each least believed state had been true.
    worst = float(log_losses(beliefs, beliefs.argmin(axis=1)).mean())
    found["log_loss"] = resampled(log_losses(beliefs, truth), worst).figure
    return found | {name: resampled(each).figure for name, each in others.items() if not np.isnan(each).all()}


@attrs.frozen
class _Resampled:
    """A mean, and its value in each resample: as drawn, and with one more unit at either limit."""

    value: float
    cases: int
    drawn: Floats
    lowered: Floats
    raised: Floats

    @property
    def figure(self) -> Figure:
        low, high = np.quantile(self.lowered, 0.025), np.quantile(self.raised, 0.975)
        return Figure(self.value, float(low), float(high), self.cases)


class _Bootstrap:
    """A Bayesian bootstrap that allows for one unseen unit, as bad or as good as a unit can be.

    A plain bootstrap can only repeat what was seen, so 20 right out of 20 would look certain. With the unseen
    unit, a rate over independent cases gets the Clopper-Pearson interval.
    """

    def __init__(self, unit: Ints) -> None:
        self._unit = unit
        weights = np.random.default_rng(0).exponential(
            size=(min(int(unit.max()) + 1, _MOST_UNITS) + 1, _RESAMPLES)
        )
        self._unseen, self._weights = weights[0], weights[1:]

    def resampled(self, values: Floats, most: float = 1.0) -> _Resampled:
        """`values` lie between 0 and about `most`, and are NaN for the cases that have none."""
        known = ~np.isnan(values)
        unit, values = self._unit[known], values[known]
        total, cases = (
            np.bincount(unit % _MOST_UNITS, each, len(self._weights)) @ self._weights
            for each in (values, None)
        )
        unseen = self._unseen * np.bincount(unit)[unit].mean()  # as large as the unit of a typical case
        lowered, raised = ((total + limit * unseen) / (cases + unseen) for limit in (0, most))
        return _Resampled(float(values.mean()), len(values), total / cases, lowered, raised)


def _balanced(rates: list[_Resampled], error: float) -> _Resampled:
    """The balanced error. Its one unseen unit goes to the state whose rate it moves most."""
    drawn = 1 - np.mean([rate.drawn for rate in rates], axis=0)
    better = np.max([rate.raised - rate.drawn for rate in rates], axis=0) / len(rates)
    worse = np.max([rate.drawn - rate.lowered for rate in rates], axis=0) / len(rates)
    return _Resampled(
        error, sum(rate.cases for rate in rates), drawn, (drawn - better).clip(min=0), drawn + worse
    )


def _area_under_roc(beliefs: Floats, truth: Ints, resampled: Callable[[Floats], _Resampled]) -> _Resampled:
    """Each state that occurs against the rest, averaged.

    A case's placement is the share of the other side's cases that it is ranked rightly against, as in
    DeLong's method. The area is either side's mean placement, and a resample moves it by both their shifts.
    """
    states, sides = np.unique(truth), []
    for state in states[:1] if beliefs.shape[1] == 2 else states:
        rank, is_state = np.unique(beliefs[:, state], return_inverse=True)[1], truth == state
        for own, ranks in ((is_state, rank), (~is_state, rank.max() - rank)):
            others = np.bincount(ranks, ~own)
            placement = (others.cumsum() - others / 2) / others.sum()  # a tie counts half
            sides.append(resampled(np.where(own, placement[ranks], np.nan)))
    area, share = float(np.mean([side.value for side in sides])), 2 / len(sides)
    drawn = area + share * np.sum([side.drawn - side.value for side in sides], axis=0)
    better = share * np.max([side.raised - side.drawn for side in sides], axis=0)
    worse = share * np.max([side.drawn - side.lowered for side in sides], axis=0)
    return _Resampled(area, len(truth), drawn, (drawn - worse).clip(0, 1), (drawn + better).clip(0, 1))
