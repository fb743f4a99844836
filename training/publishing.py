"""Calibrate the trained student, and write it and the folds' outputs where lampi reads them."""

import csv
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from augment import SIDE, plain
from sklearn.linear_model import LogisticRegression
from student import Student
from torch import Tensor, nn
from views import View

from lampi_colon.learned import MODEL, located

OUT_OF_FOLD = Path(__file__).with_name("out_of_fold.csv")
COLUMNS = ("file", "lumen", "pocket", "lost", "log_size", "x", "y", "pocket_x", "pocket_y")


class Calibrated(nn.Module):
    """A student whose log-odds of lumen are turned into a log likelihood ratio."""

    def __init__(self, student: Student, scale: float, offset: float) -> None:
        super().__init__()
        self.student = student
        self.scales, self.offsets = torch.tensor([[scale, 1, 1, 1], [offset, 0, 0, 0]]).float()

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        maps, summary = self.student(pictures)
        return maps, summary * self.scales + self.offsets


def publish(final: Student, students: list[Student], folds: list[list[View]]) -> None:
    """Calibrate `final` on the outputs of `students`, each of which never saw the labels of its fold."""
    views = [view for fold in folds for view in fold]
    outputs = np.concatenate([_outputs(*pair) for pair in zip(students, folds, strict=True)])
    labels = np.array([view.label for view in views])
    sure = labels != "unsure"
    # Weighing the classes alike divides the training prior out.
    fit = LogisticRegression(C=100, class_weight="balanced").fit(outputs[sure, :1], labels[sure] == "lumen")
    outputs[:, 0] = fit.decision_function(outputs[:, :1])
    rows = sorted([view.name, *row] for view, row in zip(views, outputs.round(3).tolist(), strict=True))
    with OUT_OF_FOLD.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    _export(Calibrated(final, fit.coef_.item(), fit.intercept_.item()).eval())


@torch.no_grad()
def _outputs(student: Student, views: list[View]) -> np.ndarray:
    maps, summaries = student(torch.from_numpy(np.stack([plain(view) for view in views])))
    places = [[*located(opening), *located(pocket)] for opening, pocket in maps.numpy()]
    return np.hstack([summaries.numpy(), places])


def _export(network: nn.Module) -> None:
    """Write ONNX with the weights in half precision, which halves the file."""
    buffer = io.BytesIO()
    example = (torch.zeros(1, 3, SIDE, SIDE),)
    torch.onnx.export(
        network, example, buffer, output_names=["maps", "summary"], opset_version=13, dynamo=False
    )
    model = onnx.load_from_string(buffer.getvalue())
    for weights in model.graph.initializer:
        if len(weights.dims) == 4:
            name, halved = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}/half"))
            widen = onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    onnx.save(model, MODEL)
