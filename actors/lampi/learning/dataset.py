"""Cases with their context: which columns are labels, which rows share a frame, and how frames follow."""

from collections.abc import Collection, Mapping
from typing import Any, TypedDict, cast

import attrs
import numpy as np

from lampi.inference.candidates import highest_in_each_frame
from lampi.inference.lives import life_by_life
from lampi.learning.groups import coarsest, identifiers
from lampi.learning.objects import Lives
from lampi.model.graph import trees
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints, Mask
from lampi.tables.grouping import grouping_names
from lampi.tables.node_columns import evidence_columns, label_columns
from lampi.tables.reading import header_of, held, other_columns, read_cases, text_column
from lampi.tables.row_times import read_row_times


class Timing(TypedDict, total=False):
    """How the cases of a table follow one another (docs/tables.md)."""

    sequence: str | None
    time: str | None
    fps: float | None
    stills: bool


def timing_among(options: dict[str, Any]) -> Timing:
    """Take those options out of the others."""
    return cast(Timing, {name: options.pop(name) for name in Timing.__annotations__ if name in options})


@attrs.frozen(eq=False)
class Dataset:
    """Measurements and labels, with one row per candidate per frame. In a table, each case is a frame."""

    measured: Cases
    labels: Cases | None
    """None for a table, where any column may serve as the label."""
    frame: Ints
    """The position of each row's frame, rising from 0."""
    elapsed: Floats
    """For each frame, the seconds since the previous one, or NaN if the two are unrelated."""
    group: Ints | None = None
    """For each frame, the number of its patient, clip or the like. It is None if all frames are unrelated."""
    grouped_by: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    """The columns of a table that nothing reads."""
    lives: Lives | None = None

    @classmethod
    def of_table(
        cls,
        given: Any,
        model: Model,
        sequence: str | None = None,
        time: str | None = None,
        fps: float | None = None,
        stills: bool = False,
    ) -> "Dataset":
        """`sequence` and `time` name the columns that say where and when each case was seen.

        If the network has a link in time, they are found by their names too, unless the cases are `stills`.
        """
        table = held(given, model)
        cases, row_times = read_cases(table, model), None
        if not stills and (time or fps or model.is_linked):
            row_times = read_row_times(table, model, time, sequence, fps)
        names = grouping_names(name for name in header_of(table, model) if name != model.subject)
        columns = identifiers({name: text_column(table, name) for name in names}, model.nodes)
        if sequence or row_times:
            own = text_column(table, sequence) if sequence else ["all"] * cases.count
            columns = {sequence or "sequence": own} | columns
        return cls(
            cases,
            None,
            np.arange(cases.count),
            row_times.elapsed if row_times else np.full(cases.count, np.nan),
            *coarsest(columns, np.ones(cases.count, bool)),
            tuple(other_columns(table, model, [*columns, *(row_times.columns if row_times else ())])),
        )

    @property
    def frames(self) -> int:
        return len(self.elapsed)

    @property
    def truth(self) -> Cases:
        return self.measured if self.labels is None else self.labels

    def subset(self, frames: Mask) -> "Dataset":
        """Keep only these frames. A frame whose predecessor is dropped starts afresh."""
        rows = frames[self.frame]
        return Dataset(
            self.measured.rows(rows),
            None if self.labels is None else self.labels.rows(rows),
            (frames.cumsum() - 1)[self.frame[rows]],
            np.where(np.roll(frames, 1), self.elapsed, np.nan)[frames],
            None if self.group is None else self.group[frames],
            self.grouped_by,
            lives=self.lives and self.lives.rows(rows),
        )

    def untracked(self, rows: Mask) -> "Dataset":
        """Keep only these rows, of which every frame has at least one, as plain candidates."""
        measured, labels = self.measured.rows(rows), self.truth.rows(rows)
        return attrs.evolve(self, measured=measured, labels=labels, frame=self.frame[rows], lives=None)

    def by_object(self, kept: Mask) -> tuple["Dataset", Ints]:
        """Make each of these rows a frame, and each object's life a sequence. Also give each frame's row."""
        assert self.lives
        order, elapsed = life_by_life(self.lives.life[kept], self.elapsed[self.frame[kept]])
        rows = np.flatnonzero(kept)[order]
        group = None if self.group is None else self.group[self.frame[rows]]
        measured, labels = self.measured.rows(rows), self.truth.rows(rows)
        return Dataset(measured, labels, np.arange(len(rows)), elapsed, group, self.grouped_by), rows

    def cases(self, model: Model, unlabelled: bool = False) -> Cases:
        """What tables are learned from: the measurements, overruled by the labels.

        A frame counts for a tree only if it labels one of the tree's nodes, or if all of them are measured.
        """
        if self.labels is None:
            return self.measured
        labels = self.labels
        measured = self.measured.blanked(labels.informed)
        codes = {name: np.maximum(labels.code(name), measured.code(name)) for name in labels.codes}
        cases = Cases.side_by_side(measured.count, [measured, attrs.evolve(labels, codes=codes)])
        hide: dict[str, Mask] = {}
        for names in trees(model):
            counts = unlabelled or all(model.nodes[name].feature for name in names)
            hide |= dict.fromkeys(names, ~(np.any(list(map(labels.informed, names)), axis=0) | counts))
        return cases.columns(hide).blanked(hide.__getitem__)

    def evidence_nodes(self, model: Model, hide: Collection[str] = ()) -> set[str]:
        """Name the nodes that a run would observe, leaving out a table's columns in `hide`."""
        if self.labels is not None:
            return {name for name, node in model.nodes.items() if node.feature}
        labels = {*hide, *(() if np.isnan(self.elapsed).all() else label_columns(model))}
        return evidence_columns(model, self.measured) - labels

    def evidence(self, model: Model, hide: Collection[str] = ()) -> Cases:
        return self.measured.columns(self.evidence_nodes(model, hide)).binned(model.nodes)

    @property
    def bounds(self) -> Ints:
        """The first row of each frame, and then the number of rows."""
        return np.searchsorted(self.frame, np.arange(self.frames + 1))

    def label_of_each_frame(self, name: str) -> Ints:
        return self.truth.code(name)[self.truest(name)]

    def with_labels(self, codes: Mapping[str, Ints]) -> "Dataset":
        """The same with other states, one per row, for nodes that already have labels."""
        truth = attrs.evolve(self.truth, codes={**self.truth.codes, **codes})
        return attrs.evolve(self, measured=truth) if self.labels is None else attrs.evolve(self, labels=truth)

    def truest(self, subject: str) -> Ints:
        """Pick one row per frame: the candidate whose label comes first among the subject's states."""
        codes = self.truth.code(subject)
        return highest_in_each_frame(np.where(codes < 0, -np.inf, -codes), self.frame)
