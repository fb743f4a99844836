"""Frames cut to their field of view, with their labels in the cut picture's fractions."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lampi_colon.outline import SIDE, Pixels, cut_out, cut_out_mask, outline, survey

STORED_SIDE = 168  # twelve of DINOv2's patches


@dataclass
class View:
    name: str
    picture: Pixels
    mask: Pixels
    label: str  # lumen, wall, lost, unsure, or empty
    opening: NDArray[np.float64] | None  # x0, y0, x1, y1
    pockets: NDArray[np.float64]  # a row of x, y for each


def view_of(name: str, image: Pixels, row: Mapping[str, Any]) -> View | None:
    found = outline(survey(image))
    if found is None:
        return None
    mask, box = found
    picture, mask = cut_out(image, box, STORED_SIDE), cut_out_mask(mask, box, STORED_SIDE)
    origin, extent = np.reshape(box, (2, 2)) / SIDE
    opening = None
    if row.get("view") == "lumen" and row.get("x0") not in (None, ""):
        corners = np.array([row[key] for key in ("x0", "y0", "x1", "y1")], float).reshape(2, 2)
        opening = ((corners - origin) / extent).ravel()
    pockets = np.array(str(row.get("pockets") or "").replace("|", " ").split(), float).reshape(-1, 2)
    return View(
        name,
        picture,
        mask,
        row.get("view", ""),
        opening,
        (pockets - origin) / extent,
    )


def read_views(folder: Path, labels: Path | None = None) -> list[View]:
    lines = labels.read_text(encoding="utf-8").splitlines() if labels else []
    rows = {row["file"]: row for row in csv.DictReader(lines)}
    paths = sorted(folder.glob("*.jpg"))
    views = (view_of(path.name, cv2.imread(str(path)), rows.get(path.name, {})) for path in paths)
    return [view for view in views if view]


def out_of_focus(view: View, rng: np.random.Generator) -> View:
    """A stand-in for the lost views that real stills rarely show: a wall too near to focus on."""
    left, top = rng.integers(20, 70, 2)
    near = cv2.resize(view.picture[top : top + 70, left : left + 70], (STORED_SIDE, STORED_SIDE))
    picture = cv2.GaussianBlur(near, (0, 0), rng.uniform(3, 8))
    return View(view.name, picture, view.mask, "lost", None, np.zeros((0, 2)))
