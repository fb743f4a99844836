"""Cases with their context: which columns are labels, which rows share a frame, and how frames follow."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.formats.files import is_evidence_file
from lampi.inference.candidates import highest_in_each_frame
from lampi.learning.groups import coarsest, grouping_names, identifiers
from lampi.model.graph import trees
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Cases, Ints, Mask
from lampi.tables.reading import chunks_of, read_cases, read_rows, text_column
from lampi.tables.timing import read_times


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

    @classmethod
    def of_table(
        cls, given: Any, model: Model, sequence: str | None = None, time: str | None = None
    ) -> "Dataset":
        """`sequence` and `time` name the columns that say where and when each case was seen."""
        given = _rereadable(given, model)
        cases, columns = read_cases(given, model), {}
        elapsed, sequences = np.full(cases.count, np.nan), None
        if sequence or time:
            names = text_column(given, sequence) if sequence else [""] * cases.count
            columns[sequence or "sequence"] = names if sequence else ["all"] * cases.count
            sequences = np.unique(names, return_inverse=True)[1]
        if time and sequences is not None:
            times = read_times(given, time)
            follows = np.diff(sequences) == 0
            elapsed[1:] = np.where(follows, np.diff(times), np.nan)
            if (elapsed < 0).any() or np.count_nonzero(~follows) > sequences.max(initial=0):
                raise InputError(f"sort the cases by {f'{sequence!r} and ' if sequence else ''}{time!r}")
        groups = coarsest({**columns, **_grouping_columns(given, model)}, np.ones(cases.count, bool))
        return cls(cases, None, np.arange(cases.count), elapsed, *groups)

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
        )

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
        """Name the nodes that a run would observe.

        Those are the nodes with features. If no node has a feature, they are all the columns of the table,
        except those in `hide`.
        """
        nodes = model.nodes
        names = {name for name, node in nodes.items() if node.feature}
        if self.labels is None:
            names = {name for name in names or nodes if name in self.measured.codes} - set(hide)
        return names

    def evidence(self, model: Model, hide: Collection[str] = ()) -> Cases:
        return self.measured.columns(self.evidence_nodes(model, hide)).binned(model.nodes)

    def truest(self, subject: str) -> Ints:
        """Pick one row per frame: the candidate whose label comes first among the subject's states."""
        codes = self.truth.code(subject)
        return highest_in_each_frame(np.where(codes < 0, -np.inf, -codes), self.frame)


def _rereadable(given: Any, model: Model) -> Any:
    """Hold the rows of a pipe or an iterator, which could be read only once."""
    if isinstance(given, str | os.PathLike) and Path(given).is_fifo():
        return read_rows(given, model.nodes)
    return list(given) if isinstance(given, Iterator) else given


def _grouping_columns(given: Any, model: Model) -> dict[str, Sequence[str]]:
    if isinstance(given, str | os.PathLike) and is_evidence_file(given):
        return {}
    header = next(iter(chunks_of(given, model.nodes)), {})
    names = grouping_names(name for name in header if name != model.subject)
    return identifiers({name: text_column(given, name) for name in names}, model.nodes)
