"""Video made of real colonoscopy stills, each moved smoothly for a while."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import lampi
from lampi_colon.field import field
from lampi_colon.outline import Pixels


def footage(
    folder: Path, size: tuple[int, int], frames: int, per_still: int = 50, border_moves: bool = False
) -> Iterator[Pixels]:
    """Pan, zoom and turn the folder's first stills, one after another, and add a sensor's grain.

    As in a real scope, only the tissue moves, unless `border_moves` takes the border and the insets along.
    """
    grain = np.random.default_rng(0).integers(0, 6, (7, size[1], size[0], 3), dtype=np.uint8)
    for first, path in zip(range(0, frames, per_still), sorted(folder.glob("*.jpg")), strict=False):
        still = cv2.resize(cv2.imread(path), size, interpolation=cv2.INTER_CUBIC)
        view = _view(still)
        for index in range(first, min(first + per_still, frames)):
            motion = _motion(size, index, least_zoom=1.0 if border_moves else 1.15)
            moved, moved_view = (cv2.warpAffine(each, motion, size) for each in (still, view))
            cv2.add(moved, grain[index % len(grain)], moved, mask=moved_view)
            yield moved if border_moves else cv2.copyTo(moved, view & moved_view, still.copy())


def _view(still: Pixels) -> Pixels:
    """A mask of the tissue, at the size of the picture."""
    found, view = field(lampi.Frame(still)), np.zeros(still.shape[:2], np.uint8)
    if found.region:
        box = found.region.slices(view.shape)
        view[box] = cv2.resize(found.mask, view[box].shape[::-1], interpolation=cv2.INTER_NEAREST)
    return view


def _motion(size: tuple[int, int], index: int, least_zoom: float) -> Pixels:
    zoom = least_zoom + 0.05 * (1 + math.sin(index / 13))
    motion = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), 3 * math.sin(index / 17), zoom)
    motion[:, 2] += 0.03 * size[0] * math.sin(index / 9), 0.03 * size[1] * math.cos(index / 11)
    return motion
