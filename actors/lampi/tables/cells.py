"""What a cell of a table, or an argument of a command, says about a node."""

import contextlib
import functools
import math
import numbers
import re
import unicodedata
from collections.abc import Collection
from typing import Any

from lampi.errors import InputError
from lampi.files import spreadsheet_text
from lampi.model.node import Node
from lampi.model.values import Uncertain, plain_value

NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?"})
"""The spellings of a missing value, in lower case."""
NUMERIC = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?")
"""Text that is meant as a number, although `number` may refuse it as ambiguous."""

_DECIMAL_COMMA = re.compile(r"[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_THOUSANDS_SPACE = re.compile(
    r"(?<=\d)[\u00a0\u202f](?=\d{3})"
)  # the unbreakable ones that spreadsheets write


def read_cell(node: Node, cell: Any) -> Any:
    """Check a cell, and return a state's name, a measurement, scores, a likelihood or None."""
    cell = plain_value(cell)
    if node.scores and not (cell is None or (isinstance(cell, str) and matching(cell, node.states))):
        return node.score_vector(number(cell) if isinstance(cell, str) else cell).tolist()
    if isinstance(cell, str):
        cell = cell if cell in node.states else _read_text(node, cell.strip())
    if node.bins is not None and isinstance(cell, float | Uncertain | numbers.Real):
        return cell
    finding = node.finding(cell)
    return node.states[finding] if isinstance(finding, int) else finding


def _read_text(node: Node, text: str) -> str | float | None:
    if node.bins is not None and text not in node.states:
        try:  # not contextlib.suppress, which would double the time for a column of measurements
            return float(text)
        except ValueError:
            pass
    if state := matching(text, node.states):
        return state
    if text.casefold() in NO_VALUE:
        return None
    if node.bins is not None and any(map(str.isdigit, text)):
        try:
            return number(text)
        except InputError as error:
            raise InputError(f"node {node.name!r}: {error}") from None
    truth = {"true": True, "false": False}.get(text.casefold())
    with contextlib.suppress(InputError):
        return node.states[node.index(number(text) if truth is None else truth)]
    return text


def read_argument(node: Node, text: str) -> Any:
    """Read the VALUE of NODE=VALUE. It is a cell, or a likelihood such as 0.7,0.2,0.1 or [0,5]."""
    if not text.strip():
        raise InputError(f"no value is given for node {node.name!r}")
    weights, bare = text.strip("[] ").split(","), text.strip()
    if node.bins is not None and (_DECIMAL_COMMA.fullmatch(bare) or _THOUSANDS_COMMA.fullmatch(bare)):
        if len(weights) == len(node.states) and bare not in node.states:
            raise InputError(
                f"{node.name}={bare} may be a number or a likelihood; write a number without commas, "
                f"or a likelihood in brackets: [{bare}]"
            )
    elif len(weights) > 1 and not matching(text, node.states):
        with contextlib.suppress(ValueError):
            return list(map(float, weights))
    return read_cell(node, text)


def number(text: str) -> float:
    """Read a number with a decimal point or comma, or a percentage. A missing value gives NaN."""
    plain = _THOUSANDS_SPACE.sub("", text.strip().replace("−", "-"))
    if plain.casefold() in NO_VALUE:
        return math.nan
    plain, scale = (plain[:-1], 100) if plain.endswith("%") else (plain, 1)
    readings = []
    if _DECIMAL_COMMA.fullmatch(plain):
        readings.append(plain.replace(".", "").replace(",", "."))
    if _THOUSANDS_COMMA.fullmatch(plain):
        readings.append(plain.replace(",", ""))
    if len(readings) > 1:
        raise InputError(f"{text!r} may mean {' or '.join(readings)}; write it as one of those")
    try:
        return float(readings[0] if readings else plain) / scale
    except ValueError:
        raise InputError(f"expected a number, got {text!r:.60}") from None


def is_numeral(text: str) -> bool:
    """Whether it could be read as a number, or as a missing one."""
    try:
        number(text)
    except InputError:
        return False
    return True


def matching(text: str, names: Collection[str]) -> str | None:
    """Find the name that is this text, or else the only one that differs just in letter case or spaces."""
    return text if text in names else _by_folded(tuple(names)).get(folded(text))


@functools.lru_cache
def _by_folded(names: tuple[str, ...]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for name in names:
        found[folded(name)] = None if folded(name) in found else name
    return found


def folded(text: str) -> str:
    """Reduce text to what is compared. A saved table has an apostrophe before what looks like a formula."""
    return unicodedata.normalize("NFC", spreadsheet_text(text.strip()).casefold())


def cell_text(cell: object) -> str:
    """Write a cell as a file would hold it. pandas turns whole numbers into floats in a column with gaps."""
    cell = plain_value(cell)
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()
