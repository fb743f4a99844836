"""All the boxes of one file, whatever its format."""

import functools
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, TooLarge
from lampi.model.table import Floats
from lampi.sensing.boxes import MOST_BOXES, Boxes, Size
from lampi.sources.source import MOST_FRAMES


@attrs.frozen(eq=False)
class Rows:
    """Each array has an entry for every box."""

    path: Path
    frames: NDArray[Any]
    """As the file numbers them."""
    corners: Floats
    scores: Floats
    kinds: NDArray[np.str_] | None = None
    ids: NDArray[Any] | None = None
    first: int = 0
    """The number that the file gives to the first frame."""
    notes: tuple[str, ...] = ()

    def where(self, kept: NDArray[Any]) -> "Rows":
        arrays = {name: getattr(self, name) for name in ("frames", "corners", "scores", "kinds", "ids")}
        return attrs.evolve(self, **{name: each[kept] for name, each in arrays.items() if each is not None})

    def noting(self, note: str) -> "Rows":
        return attrs.evolve(self, notes=(*self.notes, f"{self.path.name}: {note}"))

    def checked(self) -> "Rows":
        """The same boxes in the order of their frames, with whole numbers for frames and ids."""
        frames, corners = self.frames, self.corners
        self._refuse(
            ~(frames >= 0) | (frames != np.floor(frames)), "the frame must be a whole number from 0 up"
        )
        self._refuse(frames > MOST_FRAMES, f"a file may have at most {MOST_FRAMES:,} frames", TooLarge)
        self._refuse(~np.isfinite(corners).all(1), "a box lacks one of its four numbers")
        self._refuse((corners[:, 2:] < corners[:, :2]).any(1), "a box has a negative width or height")
        self._refuse(np.isinf(self.scores), "a score is infinite")
        ids = np.full(len(frames), -1) if self.ids is None else np.nan_to_num(self.ids, nan=-1).clip(-1)
        self._refuse((ids % 1 != 0) | (ids >= 2**53), "an id must be a whole number below 2**53")
        rows = attrs.evolve(self, frames=frames.astype(np.int64), ids=ids.astype(np.int64))
        rows = rows.where(np.argsort(frames, kind="stable"))
        rows._refuse(
            rows.frames[MOST_BOXES:] == rows.frames[:-MOST_BOXES],
            f"a frame may have at most {MOST_BOXES:,} boxes; leave out those with the lowest scores",
            TooLarge,
        )
        return rows._with_sound_ids()

    def _with_sound_ids(self) -> "Rows":
        pairs = np.column_stack([self.frames, self.ids])  # type: ignore[list-item]
        pairs = pairs[pairs[:, 1] >= 0]
        pairs = pairs[np.lexsort(pairs.T)]
        twice = pairs[1:][(pairs[1:] == pairs[:-1]).all(1)]
        rows = self if len(pairs) and not len(twice) else attrs.evolve(self, ids=None)
        if len(twice):
            return rows.noting(f"its ids are not used, as frame {twice[0, 0]} has the id {twice[0, 1]} twice")
        return rows

    def _refuse(self, wrong: Any, problem: str, error: type[InputError] = InputError) -> None:
        if wrong.any():
            raise error(f"{self.path}, frame {self.frames[wrong.argmax()]:.15g}: {problem}")

    @property
    def length(self) -> int:
        """The number of frames up to the last that has a box."""
        return int(self.frames.max(initial=self.first - 1)) + 1 - self.first


def corners_of(left_top_width_height: Floats) -> Floats:
    low, sides = left_top_width_height[:, :2], left_top_width_height[:, 2:]
    return np.hstack([low, low + sides])


class ByFrame:
    """Looks up the boxes of a frame in rows that have been checked."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._kinds = None if rows.kinds is None else tuple(rows.kinds.tolist())
        indices, starts, counts = np.unique(rows.frames - rows.first, return_index=True, return_counts=True)
        self._places = dict(
            zip(indices.tolist(), map(slice, starts.tolist(), (starts + counts).tolist()), strict=True)
        )

    def at(self, index: int, size: Size) -> Boxes:
        rows, place = self._rows, self._places.get(index, slice(0))
        return Boxes.unchecked(
            rows.corners[place] / _scale(size),
            rows.scores[place],
            self._kinds and self._kinds[place],
            None if rows.ids is None else rows.ids[place],
        )


@functools.lru_cache(4)
def _scale(size: Size) -> Floats:
    return np.tile(size, 2).astype(float)
