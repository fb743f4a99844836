"""Train the learned extractor, and record its out-of-fold outputs on the labelled frames.

    python training/train_extractor.py LABELLED_FOLDER POLYP_FOLDER

It takes about an hour on one core. Finished stages are kept in --cache, so a rerun goes on from there.
"""

import argparse
import copy
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import teacher
import torch
from answers import labelled_answers
from lessons import answer, imitate
from publishing import publish
from student import DESCRIPTION, Student, new_student
from views import View, out_of_focus, read_views, view_of

from lampi_colon.simulator.flights import stills

HERE = Path(__file__).parent
FOLDS = 4
IMITATION_STEPS, FOLD_STEPS, FINAL_STEPS = 7000, 1100, 5500
T = TypeVar("T")


class Course:
    """The views and what the teacher knows of them, in the order: labelled, polyps, simulated, blurred."""

    def __init__(self, labelled: list[View], polyps: list[View], tokens: torch.Tensor) -> None:
        rng = np.random.default_rng(0)
        simulated = [view for f in stills(seed=1, frames=3000) if (view := view_of("", f.image, f.labels))]
        blurred = [out_of_focus(view, rng) for view in polyps if view.label == "wall"]
        self.views = labelled + polyps + simulated + blurred
        self.answers = labelled_answers(self.views)
        self.maps, self.wholes = teacher.principal_components(tokens, DESCRIPTION)
        self.fuller_maps, _ = teacher.principal_components(tokens, 2 * DESCRIPTION)
        self.shares = np.array(
            [(0.5 if view.label == "unsure" else 1) * (3 if len(view.pockets) else 1) for view in labelled]
            + [0.8 if view.label in ("lumen", "wall") else 0.35 for view in polyps]
            + [0.11] * len(simulated)
            + [0.25] * len(blurred)
        )

    def teach(self, student: Student, held_out: np.ndarray, steps: int) -> Student:
        """A copy of the student, taught with no use of the labels of the `held_out` rows."""
        real = len(self.maps)
        answers, shares = copy.deepcopy(self.answers), self.shares.copy()
        shares[held_out] = 0
        label = answers.present[:real, 0]
        taught = np.flatnonzero(label.isfinite().numpy() & (shares[:real] > 0))
        log_odds, places = teacher.opinion(self.fuller_maps, answers, taught)
        guess = (log_odds / 1.5).sigmoid()
        answers.present[:real, 0] = torch.where(label.isnan(), guess, 0.85 * label + 0.15 * guess)
        boxed = answers.log_size[:real, None, None].isfinite()
        answers.places[:real, 0] = torch.where(boxed, answers.places[:real, 0], places)
        student = copy.deepcopy(student)
        answer(student, self.views, answers, shares, self.maps, self.wholes, steps)
        return student


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="the frames that train.csv lists")
    parser.add_argument("polyps", type=Path, help="more frames, some of which polyps.csv lists")
    parser.add_argument("--cache", type=Path, default=HERE / "cache")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    torch.set_flush_denormal(True)  # they slow the backward pass
    torch.manual_seed(0)
    np.random.seed(0)

    def stage(name: str, work: Callable[[], T]) -> T:
        path = options.cache / f"{name}.pt"
        if not path.exists():
            torch.save(work(), path)
        return torch.load(path)

    def student_stage(name: str, work: Callable[[], Student]) -> Student:
        student = new_student()
        student.load_state_dict(stage(name, lambda: work().state_dict()))
        return student.eval()

    labelled = read_views(options.labelled, HERE / "train.csv")
    polyps = read_views(options.polyps, HERE / "polyps.csv")
    course = Course(labelled, polyps, stage("tokens", lambda: teacher.describe(labelled + polyps)))
    start = student_stage(
        "imitation", lambda: imitate(labelled + polyps, course.maps, course.wholes, IMITATION_STEPS)
    )
    folds = [np.arange(fold, len(labelled), FOLDS) for fold in range(FOLDS)]
    students = [
        student_stage(f"fold-{fold}", lambda rows=rows: course.teach(start, rows, FOLD_STEPS))
        for fold, rows in enumerate(folds)
    ]
    final = student_stage("final", lambda: course.teach(averaged(students), np.arange(0), FINAL_STEPS))
    publish(final, students, [[labelled[row] for row in rows] for rows in folds])


def averaged(students: list[Student]) -> Student:
    """Average the folds' weights, so that their training is not wasted. This works as they share a start."""
    states = [student.state_dict() for student in students]
    mean = new_student()
    mean.load_state_dict({name: sum(state[name] for state in states) / len(states) for name in states[0]})
    return mean


if __name__ == "__main__":
    main()
