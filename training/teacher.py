"""DINOv2-small's description of each view, and small heads on it that label the unlabelled views."""

import numpy as np
import torch
from answers import FINE, Answers, detection_loss
from optimiser import optimise
from torch import nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModel
from views import STORED_SIDE, View

GRID = STORED_SIDE // 14


@torch.no_grad()
def describe(views: list[View]) -> torch.Tensor:
    """Tokens of each view as it is and turned half round: (views, 2, 1 + GRID², 384)."""
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    tokens = []
    for start in tqdm(range(0, len(views), 4), desc="DINOv2"):
        pictures = np.stack(
            [view.picture[..., ::-1] & view.mask[..., None] for view in views[start : start + 4]]
        )
        pixels = ((torch.from_numpy(pictures) / 255 - mean) / spread).permute(0, 3, 1, 2)
        upright, turned = model(torch.cat([pixels, pixels.flip(2, 3)])).last_hidden_state.chunk(2)
        turned_back = torch.cat([turned[:, :1], turned[:, 1:].flip(1)], 1)
        tokens.append(torch.stack([upright, turned_back], 1).half())
    return torch.cat(tokens)


def principal_components(tokens: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """What the student imitates: a map for each view, and a vector for the whole of it."""
    both = tokens.float().mean(1)
    # Taking the mean from each place removes the position code, which does not turn with a picture.
    both -= both.mean(0)
    reduced = []
    for part in (both[:, 1:], both[:, :1]):
        rows = part.flatten(0, 1)
        variances, axes = torch.linalg.eigh(rows.T @ rows / len(rows))
        projected = part @ (axes[:, -count:] / variances[-count:] ** 0.25)
        reduced.append(projected / projected.std())
    return reduced[0].mT.unflatten(2, (GRID, GRID)).contiguous(), reduced[1][:, 0]


def opinion(maps: torch.Tensor, answers: Answers, taught: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Each view's log-odds of lumen and map of the opening, by a head that knows only the `taught` rows."""
    head = nn.Sequential(
        nn.Dropout2d(0.2),
        nn.Conv2d(maps.shape[1], 32, 1),
        nn.GELU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.GELU(),
        nn.Conv2d(32, 2, 3, padding=1),
    )

    def judged(described: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        place, verdict = head(described).flatten(2).unbind(1)
        return place, (place.softmax(1) * verdict).sum(1) + place.logsumexp(1) - 5

    def loss() -> torch.Tensor:
        rows = np.random.choice(taught, 32)
        both = torch.cat([maps[rows], functional.adaptive_avg_pool2d(answers.places[rows, :1], GRID)], 1)
        both = (both.mT if np.random.rand() < 0.5 else both).rot90(np.random.randint(4), (2, 3))
        return detection_loss(*judged(both[:, :-1]), both[:, -1], answers.present[rows, 0])

    optimise(head, loss, steps=250, rate=4e-3)
    with torch.no_grad():
        place, log_odds = judged(maps)
    fine = functional.interpolate(place.view(-1, 1, GRID, GRID), FINE, mode="bilinear")
    return log_odds, fine.flatten(1).softmax(1).view(-1, FINE, FINE)
