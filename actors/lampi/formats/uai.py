"""The format of the UAI inference competitions. In a table the last variable of the scope changes fastest.

It has no names, so nodes and states are named by number from 0, unless lampi's file of names is beside it.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from lampi.errors import InputError, InvalidNetwork, TooLarge
from lampi.formats.draft import Draft, names_in, numbers, row_texts
from lampi.formats.factors import Factor, conditionals
from lampi.model.model import MOST_PARENTS, MOST_TABLE_ENTRIES, Model
from lampi.model.node import MOST_STATES
from lampi.model.table import ROW_TOLERANCE, Floats

_REWRITTEN = "The normalised product of a UAI file's functions. Its links need not be those of the file."


class _Numbers:
    """The numbers of a file, taken in order."""

    def __init__(self, text: str) -> None:
        self._values = numbers(text)
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._values) - self._at

    def take(self, count: int, what: str) -> Floats:
        if count > self.left:
            raise InvalidNetwork(f"the file ends within {what}")
        self._at += count
        return self._values[self._at - count : self._at]

    def whole(self, count: int, what: str, least: int, most: int) -> list[int]:
        values = self.take(count, what).tolist()
        for value in values:
            if not (value.is_integer() and least <= value <= most):
                raise InvalidNetwork(f"{what}: expected a whole number from {least} to {most}, got {value:g}")
        return list(map(int, values))

    def counted(self, what: str, least: int, most: int) -> list[int]:
        """A count, and then so many whole numbers."""
        return self.whole(self.count(what), what, least, most)

    def count(self, what: str) -> int:
        return self.whole(1, f"the length of {what}", 0, MOST_TABLE_ENTRIES)[0]


def loads(text: str, names: str = "") -> Model:
    kind, *rest = _without_comments(text).split(None, 1) or [""]
    if kind.upper() not in ("BAYES", "MARKOV"):
        raise InvalidNetwork(f"a UAI file starts with BAYES or MARKOV, got {kind!r:.60}")
    sizes, factors = _functions(_Numbers("".join(rest)))
    draft = Draft()
    if kind.upper() == "MARKOV" or not _are_tables(factors, len(sizes)):
        draft.description, factors = _REWRITTEN, list(conditionals(sizes, factors))
    states = {size: tuple(map(str, range(size))) for size in set(sizes)}
    for variable, size in enumerate(sizes):
        draft.declare(str(variable), states[size])
    for (*parents, variable), entries in factors:
        draft.define(str(variable), list(map(str, parents)), entries.reshape)
    digest, *lines = names.splitlines() or [""]
    if digest == _digest(text):  # otherwise they are the names of a file that was since replaced
        draft.true_names = dict(zip(draft.states, map(names_in, lines), strict=False))
    return draft.model()


def _without_comments(text: str) -> str:
    """The specification has no comments, but aGrUM writes `#`, and other solvers start lines with `c`."""
    return re.sub(r"(?m)#.*|^[ \t]*c\b.*", "", text) if "#" in text or "c" in text else text


def _functions(values: _Numbers) -> tuple[list[int], list[Factor]]:
    sizes = values.counted("the variables' sizes", 1, MOST_STATES)
    if sum(sizes) > MOST_TABLE_ENTRIES:
        raise TooLarge(f"its tables need more than {MOST_TABLE_ENTRIES:,} entries")
    count = values.count("the list of functions")
    scopes = [values.counted(f"the scope of function {at}", 0, len(sizes) - 1) for at in range(count)]
    factors = []
    for at, scope in enumerate(scopes):
        if len(set(scope)) < len(scope) or len(scope) > MOST_PARENTS + 1:
            raise InvalidNetwork(
                f"the scope of function {at} must list at most {MOST_PARENTS + 1} variables, once each"
            )
        shape = [sizes[variable] for variable in scope]
        if (given := values.count(f"table {at}")) != math.prod(shape):
            raise InvalidNetwork(f"table {at} has {given} entries, but its scope needs {math.prod(shape)}")
        factors.append((tuple(scope), values.take(given, f"table {at}").reshape(shape)))
    if values.left:
        raise InvalidNetwork(f"{values.left} number(s) follow the last table")
    return sizes, factors


def _are_tables(factors: Sequence[Factor], count: int) -> bool:
    """Many BAYES files have evidence multiplied into their tables, whose rows then do not sum to 1."""
    if sorted(scope[-1:] for scope, _ in factors) != [(variable,) for variable in range(count)]:
        return False
    return all(np.abs(entries.sum(axis=-1) - 1).max() <= ROW_TOLERANCE for _, entries in factors)


def dumps(model: Model) -> str:
    nodes = model.nodes.values()
    positions = {name: at for at, name in enumerate(model.nodes)}
    lines = ["BAYES", str(len(nodes)), " ".join(str(len(node.states)) for node in nodes), str(len(nodes))]
    lines += [_counted([positions[name] for name in (*node.parents, node.name)]) for node in nodes]
    for node in nodes:
        lines += ["", str(node.table.size), *row_texts(node)]
    return "\n".join(lines) + "\n"


def dump_names(model: Model, text: str) -> str:
    """What `loads` needs to restore the names of the network that was written as `text`; "" if nothing."""
    rows = [[name, *node.states] for name, node in model.nodes.items()]
    if all(row == list(map(str, [at, *range(len(row) - 1)])) for at, row in enumerate(rows)):
        return ""
    return "\n".join([_digest(text), *map(json.dumps, rows)]) + "\n"


def _digest(text: str) -> str:
    return "sha256 " + hashlib.sha256(" ".join(text.splitlines()).encode()).hexdigest()


def _counted(values: Sequence[int]) -> str:
    return " ".join(map(str, [len(values), *values]))


def load_evidence(text: str, model: Model) -> list[dict[str, str]]:
    """The cases of an evidence file: one, or a count of cases and then each. Positions count from 0."""
    text = _without_comments(text).strip() or "0"
    values, nodes = _Numbers(text), list(model.nodes.values())
    # A single case has an odd count of numbers. So has a list of an even number of cases, which is told
    # apart by having one line per case.
    first, *later = (line.split() for line in text.splitlines() if line.strip())
    line_per_case = later and first == [str(len(later))] and all(len(line) % 2 for line in later)
    count = values.count("the list of cases") if line_per_case or values.left % 2 == 0 else 1
    cases = []
    for _ in range(count):
        case: dict[str, str] = {}
        for _ in range(values.count("the findings")):
            node = nodes[values.whole(1, "a finding's variable", 0, len(nodes) - 1)[0]]
            state = node.states[values.whole(1, f"the state of {node.name!r}", 0, len(node.states) - 1)[0]]
            if case.setdefault(node.name, state) != state:
                raise InputError(f"node {node.name!r} is given two states")
        cases.append(case)
    if values.left:
        raise InputError(f"{values.left} number(s) follow the last finding")
    return cases


def dump_evidence(case: Mapping[str, object], model: Model) -> str:
    """One case of hard findings. A finding on a shared leaf goes to each of its copies."""
    split = model.split.nodes
    positions = {name: at for at, name in enumerate(split)}
    pairs = [
        f"{positions[copy]} {split[copy].index(state)}"
        for name, state in case.items()
        for copy in model.copies.get(name) or [split[name].name]
    ]
    return " ".join([str(len(pairs)), *pairs]) + "\n"
