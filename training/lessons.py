"""The student's two lessons: imitate the teacher's description, then answer the questions."""

import numpy as np
import torch
from answers import Answers, detection_loss
from augment import augmented
from optimiser import optimise
from student import Student, new_student
from teacher import GRID
from torch import Tensor
from torch.nn import functional
from views import View

BATCH = 32


def batch(views: list[View], rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
    """The augmented inputs, where each cell of their maps lies in the stored view, and the visible cells."""
    inputs, placements = zip(*(augmented(view, rng) for view in views), strict=True)
    pictures = torch.from_numpy(np.stack(inputs))
    affine = torch.from_numpy(np.stack(placements)).float()
    cells = functional.affine_grid(affine, [len(views), 1, GRID, GRID], align_corners=False)
    shown = (pictures[:, 1, 4::8, 4::8] != 0).float()
    return pictures.contiguous(memory_format=torch.channels_last), cells, shown


def resampled(maps: Tensor, cells: Tensor, beyond: str = "border") -> Tensor:
    return functional.grid_sample(maps, cells, padding_mode=beyond, align_corners=False)


def imitation_loss(
    student: Student, features: tuple[Tensor, Tensor], maps: Tensor, wholes: Tensor, shown: Tensor
) -> Tensor:
    errors = (student.patch_description(features[0]) - maps).square().mean(1)
    whole_error = functional.mse_loss(student.whole_description(features[1]), wholes)
    return (errors * shown).sum() / shown.sum() + 0.3 * whole_error


def imitate(views: list[View], maps: Tensor, wholes: Tensor, steps: int) -> Student:
    """The first lesson sees no labels, so every fold can start from it."""
    student, rng = new_student(), np.random.default_rng(0)

    def loss() -> Tensor:
        chosen = rng.choice(len(views), BATCH, replace=False)
        pictures, cells, shown = batch([views[i] for i in chosen], rng)
        wanted = resampled(maps[chosen], cells)
        return imitation_loss(student, student.features(pictures), wanted, wholes[chosen], shown)

    optimise(student, loss, steps, rate=6e-3)
    return student


def answer(
    student: Student,
    views: list[View],
    answers: Answers,
    shares: np.ndarray,
    maps: Tensor,
    wholes: Tensor,
    steps: int,
) -> None:
    """The second lesson, which learns the answers.

    Views are sampled in proportion to their `shares`. The first `len(maps)` views are real ones, and on
    those the student also goes on imitating the teacher.
    """
    rng = np.random.default_rng(steps)

    def loss() -> Tensor:
        chosen = np.sort(rng.choice(len(views), BATCH, p=shares / shares.sum()))
        pictures, cells, shown = batch([views[i] for i in chosen], rng)
        patches, whole = student.features(pictures)
        found, summary = student.outputs(patches, whole)
        right = answers[chosen]
        places = resampled(right.places, cells, "zeros") * shown[:, None]
        # Where cropping took most of a thing away, nobody can say whether it is in view.
        cropped = (places.sum((2, 3)) < 0.13) & (right.places.sum((2, 3)) > 0) & (right.present > 0.3)
        present = right.present.masked_fill(cropped, np.nan)
        real = chosen[chosen < len(maps)]
        described = patches[: len(real)], whole[: len(real)]
        size_error = (summary[:, 3] - right.log_size.nan_to_num()).abs() * (
            right.log_size.isfinite() & ~cropped[:, 0]
        )
        return (
            detection_loss(found[:, 0], summary[:, 0], places[:, 0], present[:, 0])
            + 0.7 * detection_loss(found[:, 1], summary[:, 1], places[:, 1], present[:, 1])
            + 0.3 * functional.binary_cross_entropy_with_logits(summary[:, 2], right.lost)
            + 0.3 * size_error.mean()
            + imitation_loss(
                student,
                described,
                resampled(maps[real], cells[: len(real)]),
                wholes[real],
                shown[: len(real)],
            )
        )

    optimise(student, loss, steps, rate=3e-3)
