"""`lampi query --cases`: a row of beliefs for each case of a table."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from lampi.errors import InputError
from lampi.files import printable
from lampi.inference.answers import Posteriors
from lampi.inference.queries import Queries
from lampi.inference.sequence_answers import SequenceBeliefs
from lampi.inference.temporal import solved
from lampi.network import EngineName, Network
from lampi.tables.joining import unused_notes
from lampi.tables.kinds import BELIEFS
from lampi.tables.node_columns import label_columns
from lampi.tables.reading import held, other_columns, read_findings_of_cases, read_in_parts
from lampi.tables.row_times import read_row_times
from lampi.tables.tabular import table_writer

Answers = Posteriors | SequenceBeliefs


def answers(
    network: Network,
    cases: Path,
    targets: list[str] | None,
    engine: EngineName,
    memory: float,
    stills: bool,
    smooth: bool,
) -> Iterator[Answers]:
    """With links and times, follow the cases as a run would. Otherwise read the file in pieces."""
    model, follows = network.model, network.model.is_linked and not stills
    table = held(cases, model) if follows else cases
    row_times = read_row_times(table, model) if follows else None
    if row_times and engine != "compiled":
        raise InputError("to follow a table through time with the node tasks, give it to `lampi run`")
    if row_times:
        found, labels = read_findings_of_cases(table, model), label_columns(model)
        for label in (name for name in found if name in labels):
            _tell(f"column {label!r} is a label, and not evidence")
        sequence, impossible = solved(model, found.columns(found.keys() - labels), row_times.elapsed)
        layout = Queries(model).targets(tuple(targets) if targets else None)[0]
        yield SequenceBeliefs(sequence, layout, smooth, impossible)
    elif smooth:
        raise InputError("--smooth needs a network with a link in time, and cases with a column of times")
    else:
        yield from (
            network.query_batch(it, targets, engine, memory=memory) for it in read_in_parts(table, model)
        )
        if follows:
            _tell(f"{cases.name} has no column of times, so each case was taken as a first frame")
    for note in unused_notes(other_columns(table, model, row_times.columns if row_times else ()), cases.name):
        _tell(note)


def write_table(pieces: Iterable[Answers], path: Path | None, overwrite: bool) -> None:
    """Write one row per case. An impossible case has empty beliefs."""
    count, impossible, writer = 0, 0, None
    shown = printable if path is None and sys.stdout.isatty() else str
    with contextlib.ExitStack() as stack:
        for found in pieces:
            table, empty = found.to_arrow(), found.impossible
            table = table.rename_columns(list(map(shown, table.column_names)))
            table = table.add_column(0, "case", [np.arange(len(empty)) + count + 1])
            writer = writer or stack.enter_context(table_writer(path, table.schema, BELIEFS, overwrite))
            writer.write_table(table)
            count, impossible = count + len(empty), impossible + int(empty.sum())
    if impossible:
        _tell(f"{impossible:,} of {count:,} cases are impossible and have no beliefs")


def _tell(note: str) -> None:
    print(f"lampi: {printable(note)}", file=sys.stderr)
