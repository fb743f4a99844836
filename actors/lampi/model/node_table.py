"""A node's table as text or HTML, with a row for each combination of its parents' states."""

import html
import itertools
import math
from collections.abc import Iterator, Sequence

from lampi.files import printable
from lampi.model.table import Floats

_MOST_ROWS = 200

Axis = tuple[str, Sequence[str]]
"""A node's name and its states."""


def as_text(axes: Sequence[Axis], table: Floats) -> str:
    """`axes` has the parents, and then the node itself."""
    rows = [list(map(printable, row)) for row in _rows(axes, table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = "  ".join(f"{{:{'<' if at < len(axes) - 1 else '>'}{width}}}" for at, width in enumerate(widths))
    lines = (line.format(*row) for row in rows)
    return "\n".join([printable(_title(axes)), *lines, *_left_out(table)])


def as_html(axes: Sequence[Axis], table: Floats) -> str:
    lines = [f"<caption>{html.escape(', '.join([_title(axes), *_left_out(table)]))}</caption>"]
    for at, row in enumerate(_rows(axes, table)):
        tags = ("td" if at and column >= len(axes) - 1 else "th" for column in range(len(row)))
        cells = (f"<{tag}>{html.escape(cell)}</{tag}>" for tag, cell in zip(tags, row, strict=True))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f"<table>{''.join(lines)}</table>"


def _title(axes: Sequence[Axis]) -> str:
    *parents, name = (name for name, _ in axes)
    return f"P({name} | {', '.join(parents)})" if parents else f"P({name})"


def _rows(axes: Sequence[Axis], table: Floats) -> Iterator[list[str]]:
    *parents, (_, states) = axes
    yield [*(name for name, _ in parents), *states]
    shown = table.reshape(-1, len(states))[:_MOST_ROWS].tolist()
    for given, row in zip(itertools.product(*(own for _, own in parents)), shown, strict=False):
        yield [*given, *(f"{p:.1e}" if 0 < p < 5e-5 else f"{p:.4f}" for p in row)]


def _left_out(table: Floats) -> list[str]:
    more = math.prod(table.shape[:-1]) - _MOST_ROWS
    return [f"and {more:,} more rows"] * (more > 0)
