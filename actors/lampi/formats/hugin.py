"""Hugin's NET language. In `data` the node's own state changes fastest, its first parent slowest."""

import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from lampi.errors import InputError, InvalidNetwork
from lampi.formats.draft import (
    Draft,
    Shape,
    identifiers,
    normalised,
    numbers,
    places,
    refuse_names,
    row_texts,
    shaped,
)
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.table import Floats

_STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_BLOCK = re.compile(r"([^{}]*+)\{([^{}]*+)\}")
_NODE = re.compile(r"((?:[a-z]+\s+){0,3})(node|decision|utility|function|instance)\s+([^\s(|]+)")
_POTENTIAL = re.compile(r"potential\s*\(\s*([^\s()|]+)\s*(?:\|([^()|]*))?\)")
_TRUE_NAME = "lampi_name"
_KEYWORDS = ("net", "node", "potential", "data", "experience")  # pyAgrum cannot read these as names


def loads(text: str) -> Model:
    return _Reader(text).model()


class _Reader:
    def __init__(self, text: str) -> None:
        self._strings: list[str] = []
        self._draft = Draft()
        self._at = 0
        # Strings are replaced by numbers and comments are dropped, so that the rest is easy to split.
        end = text.find("\n", text.rfind('"')) + 1 or len(text) if '"' in text else 0
        self._text = re.sub(rf'{_STRING}|"|%[^\n]*', self._set_aside, text[:end]) + re.sub(
            "%.*", "", text[end:]
        )

    def _set_aside(self, found: re.Match[str]) -> str:
        if found[0] == '"':
            line = found.string.count("\n", 0, found.start()) + 1
            raise InvalidNetwork(f"line {line}: a quotation mark is never closed")
        if found[0].startswith("%"):
            return ""
        self._strings.append(found[0][1:-1])
        return f' "{len(self._strings) - 1}" '

    def _values(self, text: str) -> list[str]:
        words = text.replace("(", " ").replace(")", " ").replace(",", " ").split()
        return [_unescaped(self._strings[int(word[1:-1])]) if word[0] == '"' else word for word in words]

    def model(self) -> Model:
        try:
            self._read()
        except InputError as error:
            line = self._text.count("\n", 0, self._at) + 1
            raise type(error)(f"line {line}: {error}") from None
        return self._draft.model()

    def _read(self) -> None:
        potentials = []
        for head, attributes in self._blocks():
            if node := _NODE.match(head):
                self._declare(node, attributes)
            elif potential := _POTENTIAL.fullmatch(head):
                potentials.append((self._at, potential, attributes))
            elif head == "net":
                self._draft.name = " ".join(self._values(attributes.get("name", "")))
            else:
                raise InvalidNetwork(f"expected `net`, `node NAME` or `potential (...)`, got {head!r:.60}")
        for self._at, potential, attributes in potentials:
            self._define(potential[1], (potential[2] or "").split(), attributes)

    def _blocks(self) -> Iterator[tuple[str, dict[str, str]]]:
        text, end = self._text, 0
        if wrapper := re.match(r"\s*class\s+(\w+)\s*\{", text):  # as Hugin saves a network with no instances
            self._draft.name, end = wrapper[1], wrapper.end()
            text = text.rstrip().removesuffix("}")
        while block := _BLOCK.match(text, end):
            head = block[1].rpartition(";")[2] if wrapper else block[1]
            self._at, end = block.end(1) - len(head.lstrip()), block.end()
            *statements, rest = block[2].split(";")
            if rest.strip():
                raise InvalidNetwork(f"expected a semicolon after {rest.strip()!r:.60}")
            pairs = (statement.partition("=") for statement in statements)
            yield head.strip(), {key.strip(): value for key, _, value in pairs}
        if rest := text[end:].lstrip():
            self._at = len(text) - len(rest)
            raise InvalidNetwork(f"expected a block that is closed with }}, got {rest!r:.60}")

    def _declare(self, head: re.Match[str], attributes: dict[str, str]) -> None:
        name = head[3]
        if kinds := [word for word in (*head[1].split(), head[2]) if word not in ("discrete", "node")]:
            raise InvalidNetwork(f"{name!r} is a {kinds[0]} node; lampi takes only discrete chance nodes")
        states = self._values(attributes.get("states", ""))
        if not all(states):  # numbered and interval nodes may leave their labels empty
            values = self._values(attributes.get("state_values", ""))
            if len(values) == len(states) + 1:
                values = [f"{low}..{high}" for low, high in itertools.pairwise(values)]
            names = values if len(values) == len(states) else map(str, range(len(states)))
            states = [state or stand_in for state, stand_in in zip(states, names, strict=True)]
        self._draft.declare(name, states)
        if _TRUE_NAME in attributes:
            self._draft.true_names[name] = [" ".join(self._values(attributes[_TRUE_NAME]))]
        if (label := self._values(attributes.get("label", ""))) != self._draft.true_names.get(name, [name]):
            self._draft.descriptions[name] = " ".join(label)

    def _define(self, name: str, parents: list[str], attributes: dict[str, str]) -> None:
        data = attributes.get("data")
        if data is None and "model_data" in attributes:
            raise InvalidNetwork(f"node {name!r} is given by expressions; save its table with the network")
        if data is None and attributes:
            raise InvalidNetwork(f"the potential of {name!r} has {list(attributes)!r:.60}, but no `data`")
        self._draft.define(name, parents, functools.partial(_entries, data), data)


def _entries(data: str | None, shape: Shape) -> Floats:
    """NET allows weights that do not sum to 1, and takes a missing table to be all ones."""
    weights = np.ones(shape) if data is None else numbers(data.replace("(", " ").replace(")", " "))
    return normalised(shaped(weights, shape))


def _unescaped(text: str) -> str:
    return re.sub(r'\\([\\"n])', lambda found: found[1].replace("n", "\n"), text) if "\\" in text else text


def dumps(model: Model) -> str:
    refuse_names(model, "\r", "carriage returns")
    ids = identifiers(model.nodes, keywords=_KEYWORDS)
    lines = ["net", "{", "    node_size = (100 40);", f"    name = {_quoted(model.name or 'unknown')};", "}"]
    positions = places(model)
    for name, node in model.nodes.items():
        lines += ["", f"node {ids[name]}", "{", f"    label = {_quoted(node.description or name)};"]
        lines.append("    position = ({} {});".format(*positions[name]))
        lines.append(f"    states = ({' '.join(map(_quoted, node.states))});")
        lines += [f"    {_TRUE_NAME} = {_quoted(name)};", "}"] if ids[name] != name else ["}"]
    for name, node in model.nodes.items():
        given = f" | {' '.join(ids[parent] for parent in node.parents)}" if node.parents else ""
        lines += ["", f"potential ({ids[name]}{given})", "{", f"    data = {_nested(node)};", "}"]
    return "\n".join(lines) + "\n"


def _nested(node: Node) -> str:
    groups = [f"({row})" for row in row_texts(node)]
    for size in node.table.shape[-2::-1]:
        groups = ["(" + "\n        ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
    return groups[0]


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "") + '"'
