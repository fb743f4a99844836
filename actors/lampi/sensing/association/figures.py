"""How well objects were tracked: HOTA, MOTA and IDF1 as TrackEval computes them, and the beliefs' quality."""

from collections import Counter
from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.model.table import Floats
from lampi.sensing.association.pairs import paired, partners, touching
from lampi.sensing.association.truth import TRUE_OVERLAP, verdicts
from lampi.sensing.boxes import Boxes
from lampi.sensing.objects import Ints

Video = Sequence[tuple[Boxes, Boxes]]
_LEVELS = np.arange(1, 20) / 20 - 1e-9  # the overlaps over which HOTA is averaged


@attrs.frozen(eq=False)
class _Side:
    """A video's true or found boxes. Frames lie side by side, so that one search pairs the boxes of all."""

    corners: Floats
    scores: Floats
    ids: Ints
    frames: Ints

    @classmethod
    def of(cls, frames: Sequence[Boxes], pitch: float) -> "_Side":
        numbers = np.repeat(np.arange(len(frames)), [len(boxes) for boxes in frames])
        corners = np.concatenate([boxes.corners for boxes in frames])
        corners[:, ::2] += pitch * numbers[:, None]
        # A box without an id counts as an object of its own.
        ids = np.concatenate([np.full(len(each), -1) if each.ids is None else each.ids for each in frames])
        ids = np.where(ids < 0, -1 - np.arange(len(ids)), ids)
        scores = np.concatenate([boxes.scores for boxes in frames])
        return cls(corners, scores, np.unique(ids, return_inverse=True)[1], numbers)

    def only(self, chosen: np.ndarray) -> "_Side":
        return _Side(self.corners[chosen], self.scores[chosen], self.ids[chosen], self.frames[chosen])

    def off_distractors(self, truth: "_Side") -> "_Side":
        return self.only(verdicts(paired(self.corners, truth.corners, TRUE_OVERLAP), truth.scores) >= 0)


def tracking_figures(videos: Iterable[Video]) -> dict[str, float]:
    """`hota`, `mota`, `idf1`, `switches` and `breaks` of the objects believed above 0.5; `ap` of all objects;
    and `calibration`, the mean gap between belief and the share of true boxes, in ten bands above 0.5.

    A video holds each frame's true boxes and found boxes, both with ids. The found ones' scores are beliefs.
    """
    total: Counter[str] = Counter()
    hota, beliefs, hits = np.zeros((2, len(_LEVELS))), [], []
    for video in filter(len, videos):
        pitch = 1 + 2 * max(np.abs(boxes.corners).max(initial=0) for frame in video for boxes in frame)
        drawn, found = (_Side.of(side, pitch) for side in zip(*video, strict=True))
        truth, ranked = drawn.only(drawn.scores != 0), found.off_distractors(drawn)
        shown = found.only(found.scores > 0.5).off_distractors(drawn)
        rows, columns, overlaps = touching(truth.corners, shown.corners)
        hota += _hota_sums(truth, shown, rows, columns, overlaps)
        good = overlaps >= TRUE_OVERLAP
        rows, columns, overlaps = rows[good], columns[good], overlaps[good]
        total.update(_clear_counts(truth, shown, rows, columns, overlaps))
        total.update(true=len(truth.ids), shown=len(shown.ids))
        total.update(identified=_identified(truth.ids[rows], shown.ids[columns]))
        beliefs.append(ranked.scores)
        hits.append(_hits(truth, ranked))
    if not total["true"]:
        raise InputError("there are no true boxes to score against")
    boxes, errors = total["true"] + total["shown"], total["shown"] - total["matched"] + total["switches"]
    return {
        "hota": float(np.sqrt(hota[1] / (boxes - hota[0])).mean()),
        "mota": (total["matched"] - errors) / total["true"],
        "idf1": 2 * total["identified"] / boxes,
        **_belief_figures(np.concatenate(beliefs), np.concatenate(hits), total["true"]),
        "switches": total["switches"],
        "breaks": total["breaks"],
    }


def _id_pairs(true_ids: Ints, found_ids: Ints) -> tuple[Ints, Ints, Ints]:
    """The distinct pairs of ids, in order, and which of them each given pair is."""
    width = found_ids.max(initial=0) + 1
    distinct, which = np.unique(true_ids * width + found_ids, return_inverse=True)
    return distinct // width, distinct % width, which


def _hota_sums(truth: _Side, shown: _Side, rows: Ints, columns: Ints, overlaps: Floats) -> Floats:
    """For each level of overlap, the number of matches and the sum of their association scores."""
    true_ids, found_ids, which = _id_pairs(truth.ids[rows], shown.ids[columns])
    lives = np.bincount(truth.ids)[true_ids] + np.bincount(shown.ids)[found_ids]
    rivals = np.bincount(rows, overlaps)[rows] + np.bincount(columns, overlaps)[columns] - overlaps
    together = np.bincount(which, overlaps / np.maximum(rivals, 1e-12))
    gains = (together / (lives - together))[which] * overlaps
    chosen = partners(rows, columns, gains, len(truth.ids), len(shown.ids))[rows] == columns
    counts = np.array(
        [np.bincount(which[chosen & (overlaps >= level)], minlength=len(lives)) for level in _LEVELS]
    )
    return np.array([counts.sum(axis=1), (counts**2 / (lives - counts)).sum(axis=1)])


def _clear_counts(truth: _Side, shown: _Side, rows: Ints, columns: Ints, overlaps: Floats) -> dict[str, int]:
    """Matches frame by frame, keeping the pairs of the frame before where it can."""
    counts = {"matched": 0, "switches": 0, "breaks": 0}
    last_id, last_step = np.full((2, truth.ids.max(initial=0) + 1), -2)
    frames = np.intersect1d(truth.frames, shown.frames)
    starts, ends = (np.searchsorted(truth.frames[rows], frames, side) for side in ("left", "right"))
    for step, span in enumerate(map(slice, starts, ends)):
        if span.start == span.stop:
            continue
        who, id = truth.ids[rows[span]], shown.ids[columns[span]]
        gains = overlaps[span] + 1000 * ((last_id[who] == id) & (last_step[who] == step - 1))
        row, column = rows[span] - rows[span].min(), columns[span] - columns[span].min()
        chosen = partners(row, column, gains, row.max() + 1, column.max() + 1)[row] == column
        who, id = who[chosen], id[chosen]
        known = last_id[who] >= 0
        counts["matched"] += len(who)
        counts["switches"] += int((known & (last_id[who] != id)).sum())
        counts["breaks"] += int((known & (last_step[who] != step - 1)).sum())
        last_id[who], last_step[who] = id, step
    return counts


def _identified(true_ids: Ints, found_ids: Ints) -> int:
    """The most boxes that are right if each true id is given one found id for good."""
    rows, columns, which = _id_pairs(true_ids, found_ids)
    shared = np.bincount(which).astype(float)
    partner = partners(rows, columns, shared, int(rows.max(initial=0)) + 1, int(columns.max(initial=0)) + 1)
    return int(shared[partner[rows] == columns].sum())


def _hits(truth: _Side, found: _Side) -> Floats:
    """Whether each found box is true, when the most believed choose first."""
    rows, columns, overlaps = touching(found.corners, truth.corners)
    order = np.lexsort((-overlaps, rows, -found.scores[rows]))
    order = order[overlaps[order] >= TRUE_OVERLAP]
    hits, taken = np.zeros(len(found.ids)), set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if not hits[row] and column not in taken:
            hits[row] = 1
            taken.add(column)
    return hits


def _belief_figures(beliefs: Floats, hits: Floats, true: int) -> dict[str, float]:
    ranked = hits[np.argsort(-beliefs, kind="stable")]
    precision = np.maximum.accumulate((ranked.cumsum() / np.arange(1, len(ranked) + 1))[::-1])[::-1]
    shown = beliefs > 0.5
    bands = np.minimum((beliefs[shown] - 0.5) * 20, 9).astype(int)
    gap = np.abs(np.bincount(bands, (beliefs - hits)[shown])).sum() / max(shown.sum(), 1)
    return {"ap": float(precision @ ranked / true), "calibration": float(gap)}
