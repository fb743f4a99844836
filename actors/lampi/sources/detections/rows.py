"""All the boxes of one file, whatever its format."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, TooLarge
from lampi.model.table import Floats
from lampi.sensing.boxes import MOST_BOXES, MOST_FRAMES, Size, are_fractions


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
    first: int | None = None
    """The number that the file gives to the first frame, if that is certain."""
    usual_first: int = 0
    """What it is in most such files."""
    names: Sequence[str] | None = None
    """The pictures without their suffixes, if the file names them. `frames` are then positions in it."""
    looked_at: Collection[int] | None = None
    """The frames that the file speaks of, if it does not speak of all."""
    in_fractions: bool = False
    size: Size | None = None
    """The size of the pictures, if the file states it."""
    notes: tuple[str, ...] = ()

    def where(self, kept: Any) -> "Rows":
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
        in_fractions = self.in_fractions or are_fractions(corners)
        rows = attrs.evolve(
            self, frames=frames.astype(np.int64), ids=ids.astype(np.int64), in_fractions=in_fractions
        )
        rows = rows.where(np.argsort(frames, kind="stable"))
        rows._refuse(
            rows.frames[MOST_BOXES:] == rows.frames[:-MOST_BOXES],
            f"a frame may have at most {MOST_BOXES:,} boxes; leave out those with the lowest scores",
            TooLarge,
        )
        return rows

    def with_sound_ids(self) -> "Rows":
        """Checked rows, without their ids unless those can be tracks."""
        pairs = np.column_stack([self.frames, self.ids])  # type: ignore[list-item]
        pairs = pairs[pairs[:, 1] >= 0]
        pairs = pairs[np.lexsort(pairs.T)]
        twice = pairs[1:][(pairs[1:] == pairs[:-1]).all(1)]
        rows = self if len(pairs) and not len(twice) else attrs.evolve(self, ids=None)
        if len(twice):
            return rows.noting(f"its ids are not used, as two boxes of one frame have the id {twice[0, 1]}")
        return rows

    def _refuse(self, wrong: Any, problem: str, error: type[InputError] = InputError) -> None:
        if wrong.any():
            frame = self.frames[wrong.argmax()]
            place = self.names[int(frame)] if self.names else f"frame {frame:.15g}"
            raise error(f"{self.path}, {place}: {problem}")


def corners_of(left_top_width_height: Floats) -> Floats:
    low, sides = left_top_width_height[:, :2], left_top_width_height[:, 2:]
    return np.hstack([low, low + sides])


def kind_names(numbers: Floats, names: Mapping[Any, str]) -> NDArray[np.str_]:
    """The name of each box's class, or else its number as text."""
    classes, positions = np.unique(numbers, return_inverse=True)
    return np.array([names.get(each, f"{each:.15g}") for each in classes.tolist()], str)[positions]


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
