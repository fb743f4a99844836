"""When each row of a table was seen, and where one sequence of rows ends and the next begins."""

import collections
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError
from lampi.model.model import Model
from lampi.model.table import Floats
from lampi.tables.cases import Ints
from lampi.tables.grouping import grouping_names
from lampi.tables.places import heading
from lampi.tables.reading import coded_column, other_columns, read_numbers, row_count
from lampi.tables.time_column import read_times

_FRACTION = re.compile(r"-?0?[.,]\d+")


@attrs.frozen(eq=False, slots=False)
class RowTimes:
    times: Floats
    starts: Ints
    """The first row of each sequence."""
    names: Sequence[str]
    """What each sequence is called. A table with no column for that is one sequence, called ""."""
    columns: tuple[str, ...]
    """The columns that were read for it."""

    @classmethod
    def of(
        cls, table: Any, model: Model, times: Floats, sequence: str | None = None, clock: str | None = None
    ) -> "RowTimes":
        """Find the sequences and check the times, which came from the column `clock` if there was one."""
        named = [sequence] if sequence else _sequence_columns(other_columns(table, model))
        found = {name: coded_column(table, name) for name in named}
        # A detector's score for the class "person" names no person.
        columns = [name for name in named if sequence or not any(map(_FRACTION.fullmatch, found[name][0]))]
        coded = [found[name] for name in columns]
        is_first = np.zeros(len(times), bool)
        is_first[:1] = True
        for _, codes in coded:
            is_first[1:] |= codes[1:] != codes[:-1]
        starts = np.flatnonzero(is_first)
        names = [" ".join(texts[codes[row]] for texts, codes in coded) for row in starts]
        row_times = cls(times, starts, names, (*columns, *filter(None, [clock])))
        row_times._check(" and ".join(map(repr, [*columns, clock or "time"])))
        return row_times

    @functools.cached_property
    def elapsed(self) -> Floats:
        """The seconds since the row before, or NaN where a sequence starts."""
        elapsed = np.empty(len(self.times))
        np.subtract(self.times[1:], self.times[:-1], out=elapsed[1:])
        elapsed[self.starts] = np.nan
        return elapsed

    def _check(self, order: str) -> None:
        if not (known := np.isfinite(self.times)).all():
            raise InputError(f"row {known.argmin() + 1} has no time")
        for name, count in collections.Counter(self.names).most_common(1):
            if count > 1:
                raise InputError(
                    f"the rows of sequence {name!r} are not together; sort the cases by {order}, "
                    "or rename a column that does not name sequences"
                )
        if (back := self.elapsed < 0).any():
            row = int(back.argmax())
            raise InputError(
                f"time goes back from {self.times[row - 1]:g} to {self.times[row]:g} in row {row + 1}; sort "
                f"the cases by {order}, or tell the recordings apart in a column named 'sequence'"
            )


def read_row_times(
    table: Any,
    model: Model,
    time: str | None = None,
    sequence: str | None = None,
    fps: float | None = None,
) -> RowTimes | None:
    """Read the columns with these names, or else those whose names say what they are.

    With `fps`, times come from the frame numbers, or else from the row numbers. None means that nothing
    says when the rows were seen.
    """
    others = other_columns(table, model)
    if fps and not time:
        numbered = _column_of(others, "frames")
        numbers = read_numbers(table, numbered) if numbered else np.arange(row_count(table, model))
        return RowTimes.of(table, model, numbers / fps, sequence, numbered)
    if (time := time or _column_of(others, "time")) is None:
        return None
    return RowTimes.of(table, model, read_times(table, time), sequence, time)


def _sequence_columns(names: Iterable[str]) -> list[str]:
    return [name for name in grouping_names(names) if name.casefold() != "case"]  # that one numbers the rows


def _column_of(names: Sequence[str], counts: str) -> str | None:
    found = [name for name in names if (it := heading(name)) and (it.role, it.counts) == ("at", counts)]
    found = [name for name in found if name.casefold() in ("time", "frame")] or found
    if len(found) > 1:
        raise InputError(f"the columns {found} may each say when a row was seen; keep only one of them")
    return found[0] if found else None
