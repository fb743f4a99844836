"""The right answers for each view, and how far a network's outputs are from them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from views import View

FINE = 24  # cells per side of the maps that answers are stored on
_POCKET_SPREAD = 0.035


@dataclass
class Answers:
    """The right answers, with one row per view. NaN means that the answer is unknown."""

    present: Tensor  # the probabilities of an opening and of a pocket
    places: Tensor  # a map for each of the two, which sums to 1 or is empty
    lost: Tensor
    log_size: Tensor  # of the opening

    def __getitem__(self, rows: np.ndarray) -> "Answers":
        return Answers(self.present[rows], self.places[rows], self.lost[rows], self.log_size[rows])


def labelled_answers(views: list[View]) -> Answers:
    present = torch.tensor(
        [[{"lumen": 1, "wall": 0, "lost": 0}.get(v.label, np.nan), len(v.pockets) > 0] for v in views]
    )
    places, log_size = torch.zeros(len(views), 2, FINE, FINE), torch.full([len(views)], np.nan)
    for row, view in enumerate(views):
        if view.opening is not None:
            corner, extent = view.opening[:2], view.opening[2:] - view.opening[:2]
            places[row, 0] = _blob(corner + extent / 2, extent / 5 + 0.015)
            log_size[row] = np.log(extent.prod()) / 2
        for pocket in view.pockets:
            places[row, 1] += _blob(pocket, np.full(2, _POCKET_SPREAD)) / len(view.pockets)
    return Answers(present, places, torch.tensor([float(view.label == "lost") for view in views]), log_size)


def _blob(centre: np.ndarray, spread: np.ndarray) -> Tensor:
    axis = (torch.arange(FINE) + 0.5) / FINE
    across, down = (
        (-0.5 * ((axis - at) / by) ** 2).softmax(0) for at, by in zip(centre, spread, strict=True)
    )
    return down[:, None] * across


def detection_loss(maps: Tensor, log_odds: Tensor, places: Tensor, present: Tensor) -> Tensor:
    """The loss for saying whether an opening or pocket is in view and, if it is, where."""
    places = functional.normalize(places.flatten(1), p=1)
    misplaced = -(places * maps.flatten(1).log_softmax(1)).sum(1) * present.nan_to_num()
    wrong = functional.binary_cross_entropy_with_logits(log_odds, present.nan_to_num(), ~present.isnan())
    return wrong + 0.5 * misplaced.mean()
