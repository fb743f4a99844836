"""What one detector found in one frame."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from lampi.errors import InputError, TooLarge
from lampi.model.feature import as_name
from lampi.model.table import Floats

MOST_BOXES = 2000
"""The most boxes that one detector may give for a frame."""
MOST_FRAMES = 10**7
"""The most frames that a file of boxes may number."""
LONE_DETECTOR = "detector"
"""The name of a detector that was given none."""

Size = tuple[int, int]
"""The width and height of a frame, in pixels."""

_WIDEST = 3  # if every box is wider and higher than this many frames, the corners are pixels


def _numbers(given: Any, what: str) -> Floats:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError, RuntimeError) as error:  # the last is torch's, for a tensor with gradients
        raise InputError(f"cannot read the {what} of boxes as an array of numbers: {error}") from None


def _corners(given: Any) -> Floats:
    corners = _numbers(given, "corners")
    return np.atleast_2d(corners) if corners.size else np.empty((0, 4))


def _scores(given: Any, boxes: Any) -> Floats:
    return np.full(len(boxes.corners), np.nan) if given is None else np.atleast_1d(_numbers(given, "scores"))


def _kinds(given: Any) -> tuple[str, ...] | None:
    if given is None:
        return None
    kinds = np.ravel(given).tolist()
    if not all(isinstance(each, str | int | float) for each in kinds):
        raise InputError(f"the class of a box is a name or a number, got {given!r:.60}")
    return tuple(each if isinstance(each, str) else f"{each:.15g}" for each in kinds)


def _ids(given: Any) -> NDArray[np.int64] | None:
    if given is None:
        return None
    ids = np.nan_to_num(np.atleast_1d(_numbers(given, "ids")), nan=-1)
    if (ids % 1).any() or (abs(ids) >= 2**53).any():
        raise InputError(f"the ids of boxes must be whole numbers below 2**53, got {given!r:.60}")
    return np.maximum(ids, -1).astype(np.int64)


@attrs.frozen(eq=False)
class Boxes:
    """Boxes side by side: each field has an entry for every box, and may be given as a list."""

    corners: Floats = attrs.field(converter=_corners)
    """A row of x0, y0, x1, y1 for each box, in fractions of the frame. A box may reach outside it."""
    scores: Floats = attrs.field(default=None, converter=attrs.Converter(_scores, takes_self=True))  # type: ignore[misc]
    """On the detector's own scale, where higher is surer; NaN if it gives none."""
    kinds: tuple[str, ...] | None = attrs.field(default=None, converter=_kinds)
    """The name of each box's class."""
    ids: NDArray[np.int64] | None = attrs.field(default=None, converter=_ids)
    """The user's own track ids, which take the place of association; -1 for a box that has none."""

    def __attrs_post_init__(self) -> None:
        _check_corners(self.corners)
        for name, field in (("scores", self.scores), ("kinds", self.kinds), ("ids", self.ids)):
            if field is not None and (len(field) != len(self) or getattr(field, "ndim", 1) != 1):
                raise InputError(
                    f"there are {len(self)} boxes, but their {name} have shape {np.shape(field)}"
                )
        if np.isinf(self.scores).any():
            raise InputError("the score of a box is infinite")
        if self.ids is not None and len(set(known := self.ids[self.ids >= 0].tolist())) < len(known):
            raise InputError(f"two boxes of one frame have the id {max(known, key=known.count)}")

    def __len__(self) -> int:
        return len(self.corners)

    @classmethod
    def unchecked(
        cls,
        corners: Floats,
        scores: Floats,
        kinds: tuple[str, ...] | None = None,
        ids: NDArray[np.int64] | None = None,
    ) -> "Boxes":
        """Boxes from arrays that are known to be sound, without the time that checking takes."""
        boxes, put = object.__new__(cls), object.__setattr__
        put(boxes, "corners", corners)
        put(boxes, "scores", scores)
        put(boxes, "kinds", kinds)
        put(boxes, "ids", ids)
        return boxes

    @classmethod
    def of(cls, given: Any, size: Size | None = None) -> "Boxes":
        """Take rows of x0, y0, x1, y1 and perhaps a score and a class, or supervision's `Detections`.

        The corners are pixels of a frame of this width and height. If none is over 1.5, they are fractions.
        """
        if isinstance(given, Boxes):
            return given
        corners, scores, kinds, ids = _attributes(given) if hasattr(given, "xyxy") else _columns(given)
        if not are_fractions(corners):
            if size is None:
                raise InputError("the boxes are in pixels, so give the picture or the frame's size with them")
            corners = corners / np.tile(size, 2) if corners.shape[1:] == (4,) else corners
        # The copies are made because a detector may refill its arrays while this frame is still in use.
        return cls(corners.copy(), None if scores is None else _numbers(scores, "scores").copy(), kinds, ids)


def detections_of(given: Any, size: Size | None) -> dict[str, Boxes]:
    """The boxes of one detector, or of several in a mapping by name. One that did not look gives None."""
    by_name = given if isinstance(given, Mapping) else {LONE_DETECTOR: given}
    for name in by_name:
        check_detector_name(name)
    return {name: Boxes.of(boxes, size) for name, boxes in by_name.items() if boxes is not None}


def check_detector_name(name: object) -> None:
    if name != (nearest := detector_name(str(name))):
        raise InputError(f"{name!r} cannot name a detector; use a name such as {nearest!r}")


def detector_name(text: str) -> str:
    """The nearest name that can be part of a feature. In a feature, "each" stands for every detector."""
    return "each_" if text == "each" else as_name(text)


def are_fractions(corners: Floats) -> bool:
    """As pixels, all such boxes would be specks on the frame's top left corner."""
    return not (abs(corners) > 1.5).any()


def score_range(scores: Floats) -> tuple[float, float]:
    """The lowest and the highest, or 0 and 1 if there are none."""
    known = scores[~np.isnan(scores)]
    return (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)


def _columns(given: Any) -> tuple[Floats, Any, Any, Any]:
    kinds: Any
    if isinstance(given, list | tuple) and all(
        isinstance(row, list | tuple) and len(row) == 6 for row in given
    ):
        rows, kinds = _corners([row[:5] for row in given]), [row[5] for row in given] or None  # perhaps names
    else:
        rows = _corners(given)
        kinds = rows[:, 5] if rows.shape[1:] == (6,) else None
    if rows.shape[1:] not in ((4,), (5,), (6,)):
        raise InputError(
            f"a box is a row of x0, y0, x1, y1 and perhaps a score and a class; got shape {rows.shape}"
        )
    return rows[:, :4], rows[:, 4] if rows.shape[1] > 4 else None, kinds, None


def _attributes(given: Any) -> tuple[Floats, Any, Any, Any]:
    """The fields as supervision names them, or else as Ultralytics does."""

    def first(*names: str) -> Any:
        return next((field for name in names if (field := getattr(given, name, None)) is not None), None)

    data = first("data")
    kinds = (
        data["class_name"] if isinstance(data, Mapping) and "class_name" in data else first("class_id", "cls")
    )
    return _corners(given.xyxy), first("confidence", "conf"), kinds, first("tracker_id", "id")


def _check_corners(corners: Floats) -> None:
    if corners.shape[1:] != (4,):
        raise InputError(f"the corners of boxes are rows of x0, y0, x1, y1; got shape {corners.shape}")
    if len(corners) > MOST_BOXES:
        raise TooLarge(f"a detector may give at most {MOST_BOXES:,} boxes for a frame, got {len(corners):,}")
    if not np.isfinite(corners).all():
        raise InputError("a corner of a box is NaN or infinite")
    shortest = (corners[:, 2:] - corners[:, :2]).min() if len(corners) else 0
    if shortest < 0:
        raise InputError("a box ends before it starts; give x0, y0, x1, y1, and not a width and a height")
    if shortest > _WIDEST:
        raise InputError("`Boxes` takes fractions of the frame; for pixels, use `Boxes.of(rows, size)`")
