"""The Interchange Format for Bayesian Networks, versions 0.1 and 0.15 (Cozman, JavaBayes)."""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from lampi.errors import InputError, InvalidNetwork, unknown
from lampi.formats.draft import Draft, Shape, names_of, numbers, refuse_names, row_texts, shaped
from lampi.model.model import Model
from lampi.model.table import Floats

_STRING = r'"[^"\n]*+"'
# A property is free text up to a semicolon. The brackets tell it from a node or state named "property".
_PROPERTY = (
    r"property(?<![^\s;{/]property)\s++(?![,|){}])"
    r'(?:"[^"]*+"|\([^();]{0,999}+\)|\{[^{};]{0,999}+\}|[^;(){}]){0,999}+;'
)
_ASIDE = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)|{_PROPERTY}", re.DOTALL)
_BLOCK = re.compile(r"\b(?:(network|variable)\s*+([^\s{}();]{0,999}+)|probability\s*+\(([^(){}]*+)\))\s*+\{")
_VARIABLE = re.compile(r"\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{([^{}]*+)\}[\s;]*+\}")
_GENERAL = re.compile(r";\s*+(table|default)\b([^;()]*+)(?=;)")
_BARE = re.compile(r"[\w.-]+")
# Other tools take these names for keywords, with or without quotes.
_KEYWORDS = ("network", "variable", "probability", "property", "type", "discrete", "table", "default")
_RENAMED = re.compile(r"// lampi_name ([\w.-]+) = ([\w.-]+)")


def loads(text: str) -> Model:
    return _Reader(text).model()


class _Reader:
    def __init__(self, text: str) -> None:
        self._strings: list[str] = []
        plain = not any(mark in text for mark in ('"', "/", "property"))
        self._text = text if plain else _ASIDE.sub(self._set_aside, text)
        self._true_names = dict(_RENAMED.findall(text))
        self._draft = Draft()
        self._at = 0

    def _set_aside(self, found: re.Match[str]) -> str:
        """Drop a comment or property, or replace a string by a number, so that the rest is easy to split."""
        if not found[0].startswith('"'):
            return " " + "\n" * found[0].count("\n")
        self._strings.append(found[0][1:-1])
        return f' "{len(self._strings) - 1}" '

    def model(self) -> Model:
        try:
            self._read_tables(list(self._read_declarations()))
        except InputError as error:
            line = self._text.count("\n", 0, self._at) + 1
            raise type(error)(f"line {line}: {error}") from None
        if not self._draft.states:
            raise InvalidNetwork("it declares no variable; is it a BIF file?")
        return self._draft.model()

    def _read_declarations(self) -> Iterator[tuple[int, str, str]]:
        """Declare the variables, and yield the position, head and body of each probability block."""
        end = 0
        while block := _BLOCK.search(self._text, end):
            self._at, end = block.start(), self._text.find("}", block.end())
            if end < 0:
                raise InvalidNetwork("the block is never closed")
            if block[1] == "network":
                self._draft.name = self._name(block[2])
            elif block[1] == "variable":
                self._declare(self._name(block[2]), block.end())
            else:
                yield self._at, block[3], self._text[block.end() : end]

    def _declare(self, name: str, at: int) -> None:
        variable = _VARIABLE.match(self._text, at)
        if not variable:
            got = self._text[at : at + 200].partition(";")[0].strip()
            raise InvalidNetwork(
                f"variable {name!r} must read `type discrete [ N ] {{ states }};`, got {got!r:.60}"
            )
        self._draft.declare(name, self._names(variable[2], int(variable[1])))
        if self._true_names:
            written = name, *self._draft.states[name]
            self._draft.true_names[name] = [self._true_names.get(each, each) for each in written]

    def _name(self, word: str) -> str:
        return self._strings[int(word[1:-1])] if word[:1] == '"' and re.fullmatch(r'"\d+"', word) else word

    def _words(self, text: str) -> list[str]:
        words = text.replace(",", " ").replace("|", " ").split()
        return list(map(self._name, words)) if '"' in text else words

    def _names(self, text: str, count: int) -> list[str]:
        names = self._words(text)
        if len(names) > count and '"' not in text:  # some writers leave names with spaces unquoted
            names = [name.strip() for name in text.split(",")]
        if len(names) != count:
            raise InvalidNetwork(f"expected {count} state(s), got {names!r:.200}")
        return names

    def _read_tables(self, blocks: list[tuple[int, str, str]]) -> None:
        for self._at, head, body in blocks:
            name, *parents = self._words(head) or [""]
            key = body, *map(self._draft.states.get, parents)
            self._draft.define(name, parents, functools.partial(self._entries, body, parents), key)

    def _entries(self, body: str, parents: list[str], shape: Shape) -> Floats:
        entries = np.full((math.prod(shape[:-1]), shape[-1]), np.nan)
        if body.count(";") != body.count(")"):
            general = {
                kind: numbers(values.replace(",", " ")) for kind, values in _GENERAL.findall(f";{body}")
            }
            body = _GENERAL.sub("", f";{body}")[1:]
            if "default" in general:
                entries[:] = shaped(general["default"], shape[-1:])
            if "table" in general:  # the node's own state changes slowest
                entries[:] = shaped(general["table"], entries.shape[::-1]).T
        *pieces, rest = body.replace(";", ")").split(")")
        if rest.strip() or len(pieces) != 2 * body.count(";"):
            statements = body.split(";")
            wrong = next((each for each in statements[:-1] if each.count(")") != 1), statements[-1])
            raise InvalidNetwork(
                f"expected (states), `table` or `default`, then numbers and `;`, got {wrong.strip()!r:.60}"
            )
        if labels := list(map(str.lstrip, pieces[::2])):
            entries[self._positions(labels, parents)] = _rows(pieces[1::2], labels, shape[-1])
        if math.isnan(entries[absent := entries[:, 0].argmax(), 0]):  # argmax stops at the first NaN
            places = zip(parents, np.unravel_index(absent, shape[:-1]), strict=True)
            raise InvalidNetwork(
                f"it has no probabilities for ({', '.join(self._draft.states[p][at] for p, at in places)})"
            )
        return entries

    def _positions(self, labels: list[str], parents: list[str]) -> list[int]:
        """The row that each label, such as "(yes, no", stands for."""
        states = [self._draft.states[parent] for parent in parents]
        if parents and math.prod(map(len, states)) == len(labels):
            spellings = map(", ".join, itertools.product([f"({state}" for state in states[0]], *states[1:]))
            with contextlib.suppress(KeyError):  # they are not spaced in the usual way, or are wrong
                return list(map(dict(zip(spellings, itertools.count())).__getitem__, labels))
        indices = [{state: at for at, state in enumerate(each)} for each in states]
        positions = []
        for label in labels:
            if not label.startswith("("):
                raise InvalidNetwork(f"expected (states), got {label!r:.60}")
            at = 0
            for parent, index, state in zip(
                parents, indices, self._names(label[1:], len(parents)), strict=True
            ):
                if state not in index:
                    raise InvalidNetwork(str(unknown("state", state, index, f"its parent {parent!r}")))
                at = at * len(index) + index[state]
            positions.append(at)
        return positions


def _rows(rows: Sequence[str], labels: Sequence[str], width: int) -> Floats:
    distinct = dict(zip(dict.fromkeys(rows), itertools.count()))
    # A NaN closes each row, so that one pass both reads them and shows that all have the right length.
    flat = numbers(" nan ".join([*distinct, ""]).replace(",", " "))
    if flat.size != len(distinct) * (width + 1) or np.isnan(flat.reshape(-1, width + 1)[:, :-1]).any():
        for label, row in zip(labels, rows, strict=True):
            if len(row.replace(",", " ").split()) != width:
                raise InvalidNetwork(
                    f"the row for {label:.60}) needs {width} entries, got {row.strip()!r:.60}"
                )
        raise InvalidNetwork("a table's entries must be finite")
    return flat.reshape(-1, width + 1).take(list(map(distinct.__getitem__, rows)), axis=0)[:, :-1]


def dumps(model: Model) -> str:
    refuse_names(model, r'["\r\n]', "quotation marks or line breaks")
    title = re.sub(r'["\r\n]', " ", model.name) or "unknown"
    lines = [
        f"network {title if title.isidentifier() and title not in _KEYWORDS else _quoted(title)} {{",
        "}",
    ]
    names = names_of(model)
    word = {name: name if _BARE.fullmatch(name) else _quoted(name) for name in names}
    for name in filter(names.__contains__, _KEYWORDS):
        word[name] = name
        while word[name] in names:
            word[name] += "_"
        lines.append(f"// lampi_name {word[name]} = {name}")
    states = {name: [word[state] for state in node.states] for name, node in model.nodes.items()}
    for name, words in states.items():
        lines += [
            f"variable {word[name]} {{",
            f"  type discrete [ {len(words)} ] {{ {', '.join(words)} }};",
            "}",
        ]
    for name, node in model.nodes.items():
        given = f" | {', '.join(word[parent] for parent in node.parents)}" if node.parents else ""
        labels = itertools.product(*(states[parent] for parent in node.parents))
        lines.append(f"probability ( {word[name]}{given} ) {{")
        for label, row in zip(labels, row_texts(node, ", "), strict=True):
            lines.append(f"  ({', '.join(label)}) {row};" if label else f"  table {row};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _quoted(name: str) -> str:
    return f'"{name}"'
