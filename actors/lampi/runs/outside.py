"""Measurements from outside the pictures, such as an odometer's, joined to frames by number, file or time."""

import bisect
import itertools
import math
from collections.abc import Callable, Mapping
from pathlib import PureWindowsPath

import numpy as np

from lampi.errors import InputError
from lampi.files import StrPath
from lampi.inference.evidence import Findings
from lampi.model.model import Model
from lampi.model.node import Finding, Node
from lampi.sensing.frame import Frame
from lampi.tables.cells import number, read_cell
from lampi.tables.headers import refuse_misspelt
from lampi.tables.tabular import read_rows

_KEYS = ("frame", "time", "file")
_ROUNDING = 0.001  # times are often written to the millisecond

_Row = Mapping[str, str]
_Table = dict[str | float, dict[str, Finding]]


def read_outside(path: StrPath, model: Model) -> Callable[[Frame], Findings]:
    """Read a table with a `frame`, `time` or `file` column, and columns named `Node` or `Node=state`."""
    named = {f"{node.name}={state}": node for node in model.nodes.values() for state in node.states}
    named |= model.nodes
    rows = read_rows(path, [*_KEYS, *named])
    columns = rows[0].keys() if rows else ()
    key = next((key for key in _KEYS if key in columns), None)
    nodes = list({named[column].name: named[column] for column in columns if column in named}.values())
    try:
        refuse_misspelt([column for column in columns if column not in _KEYS], named)
        if key is None or not nodes:
            raise InputError(
                "it needs rows under a column frame, time or file, and a column named after a node"
            )
        table = _keyed(rows, key, nodes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if key == "time":
        return _latest(table)
    return lambda frame: table.get(frame.index if key == "frame" else _file_name(frame.source), {})


def _keyed(rows: list[dict[str, str]], key: str, nodes: list[Node]) -> _Table:
    table: _Table = {}
    for row in rows:
        try:
            findings = table.setdefault(
                _file_name(row[key]) if key == "file" else _position(row[key], key), {}
            )
            for node in nodes:
                found = _finding(node, row)
                if found is not None and not np.array_equal(findings.setdefault(node.name, found), found):
                    raise InputError(f"an earlier row gives {node.name!r} another value")
        except ValueError as error:
            raise InputError(f"row with {key} {row[key]!r}: {error}") from None
    return table


def _latest(table: _Table) -> Callable[[Frame], Findings]:
    """Let each row hold until the next one. The last row holds for as long as the longest gap."""
    times = sorted(map(float, table))
    end = times[-1] + max((later - earlier for earlier, later in itertools.pairwise(times)), default=math.inf)

    def latest(frame: Frame) -> Findings:
        at = bisect.bisect_right(times, frame.time + _ROUNDING)
        return table[times[at - 1]] if at and frame.time + _ROUNDING < end else {}

    return latest


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name.casefold()  # which splits at either kind of slash


def _position(cell: str, key: str) -> float:
    value = number(cell) if cell else math.nan
    if not (value.is_integer() if key == "frame" else math.isfinite(value)):
        raise InputError("expected a whole number" if key == "frame" else "expected a number of seconds")
    return value


def _finding(node: Node, row: _Row) -> Finding | None:
    weights = {state: number(cell) for state in node.states if (cell := row.get(f"{node.name}={state}"))}
    return node.finding(weights or read_cell(node, row.get(node.name, "")))
