"""lampi's own network file, which keeps everything and is laid out for people (docs/network-file.md)."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import attrs
import tomli  # unlike tomllib it reads TOML 1.1, in which users may have stored networks

from lampi.errors import InvalidNetwork, unknown
from lampi.model.bins import Bins
from lampi.model.classifier_scores import Scores
from lampi.model.link import Link
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.rules import Rule
from lampi.model.table import Floats, Table, frozen_floats
from lampi.model.tracking import Detector, Tracking

VERSION = 1

_Keys = Mapping[str, tuple[type, ...]]
_TEXT, _TEXTS, _NUMBER, _LIST, _SECTION = (str,), (list, str), (float, int), (list,), (dict,)
_KINDS = {str: "text", list: "a list", float: "a number", dict: "a section", bool: "true or false"}
_NETWORK_KEYS: _Keys = {
    "format": _NUMBER,
    "name": _TEXT,
    "description": _TEXT,
    "subject": _TEXT,
    "target": _TEXTS,
    "view": _TEXT,
    "cut": _TEXTS,
    "objects": _TEXTS,
    "nodes": _SECTION,
    "rules": _LIST,
    "tracking": _SECTION,
}
_TABLE_KEYS: _Keys = {"table": _LIST, "counts": _LIST, "sample_size": _NUMBER, "smoothing": _NUMBER}
_NODE_KEYS: _Keys = {
    "description": _TEXT,
    "states": _LIST,
    "parents": _TEXTS,
    "shared": (bool,),
    "feature": _TEXT,
    "bins": (list, int),
    "nothing": _TEXT,
    "scores": _TEXTS,
    "weights": _LIST,
    "logarithmic": (bool,),
    "link": _SECTION,
    "renewal": _NUMBER,
    "given": _SECTION,
    **_TABLE_KEYS,
}
_LINK_KEYS: _Keys = {
    "rates": _LIST,
    **dict.fromkeys(("persistence", "renewal", "trust", "smoothed_trust"), _NUMBER),
}
_RULE_KEYS: _Keys = {
    "when": _TEXTS,
    "interpretation": _TEXT,
    "advice": _TEXT,
    "after": _NUMBER,
    "linger": _NUMBER,
    "each": (bool,),
}
_TRACKING_KEYS: _Keys = {"patience": _NUMBER, "least_belief": _NUMBER, "detectors": _SECTION}
_DETECTOR_KEYS: _Keys = {
    "logits": (bool,),
    **dict.fromkeys(("slope", "offset", "noise", "recall"), _NUMBER),
    "bias": _LIST,
}


def loads(text: str) -> Model:
    try:
        document = tomli.loads(text)
    except (ValueError, RecursionError) as error:
        # Quoting the line shows characters that the eye misses, such as a pasted no-break space.
        place = re.search(r"\(at line (\d+), column \d+\)$", str(error))
        lines = text.split("\n")
        line = f" in {lines[int(place[1]) - 1]!r:.80}" if place else ""
        raise InvalidNetwork(f"not valid TOML: {error}{line}") from None
    version = document.get("format")
    if version is None:
        raise InvalidNetwork(f"a network file starts with the line `format = {VERSION}`")
    if version != VERSION:
        raise InvalidNetwork(f"the file has format {version!r}; this release reads `format = {VERSION}`")
    fields = _checked(document, _NETWORK_KEYS, "the network")
    del fields["format"]
    sections = fields.pop("nodes", {})
    rules = enumerate(fields.pop("rules", []), 1)
    fields["tracking"] = _tracking(fields.get("tracking", {}))
    model = Model(
        [_node(name, section) for name, section in sections.items()],
        rules=[Rule(**_checked(section, _RULE_KEYS, f"rule {number}")) for number, section in rules],
        **fields,
    )
    links = {name: section["link"] for name, section in sections.items() if "link" in section}
    if not links:
        return model
    return model.replace(nodes=[_linked(node, links.get(node.name)) for node in model.nodes.values()])


def _checked(section: object, keys: _Keys, where: str) -> dict[str, Any]:
    if not isinstance(section, dict):
        raise InvalidNetwork(f"{where} must be a section of keys, got {section!r:.60}")
    for key, value in section.items():
        if key not in keys:
            raise InvalidNetwork(str(unknown("key", key, keys, where)))
        if type(value) not in keys[key]:
            raise InvalidNetwork(f"{key!r} in {where} must be {_KINDS[keys[key][0]]}, got {value!r:.60}")
    return dict(section)


def _node(name: str, section: object) -> Node:
    where = f"node {name!r}"
    fields = _checked(section, _NODE_KEYS, where)
    fields.pop("link", None)
    for key in ("states", "parents"):
        if not all(type(each) in (str, int, float) for each in fields.get(key, ())):
            raise InvalidNetwork(f"{key!r} in {where} must be a list of names in quotes")
    if weighing := {key: fields.pop(key) for key in ("weights", "logarithmic") if key in fields}:
        try:
            fields["scores"] = Scores(fields["scores"], **weighing)
        except KeyError:
            raise InvalidNetwork(f"{where} has {next(iter(weighing))!r}, but no `scores`") from None
    own = {key: fields.pop(key) for key in _TABLE_KEYS if key in fields}
    given = fields.pop("given", {})
    if own and given:
        raise InvalidNetwork(f"{where} has `given` sections, so {next(iter(own))!r} belongs in those")
    tables = {parent: _table(each, f"{where} given {parent!r}") for parent, each in given.items()}
    return Node(name, table=_table(own, where) if own else tables or None, **fields)


def _table(section: object, where: str) -> Table:
    fields = _checked(section, _TABLE_KEYS, where)
    try:
        return Table(fields.pop("table", None), **fields)
    except (InvalidNetwork, OverflowError) as error:
        raise InvalidNetwork(f"{where}: {error}") from None


def _linked(node: Node, section: object) -> Node:
    if section is None:
        return node
    fields = _checked(section, _LINK_KEYS, f"the link of node {node.name!r}")
    try:
        rates = frozen_floats(fields.get("rates"))
        shape = node.tables[0].shape
        if rates is not None and rates.shape == (node.tables[0].probabilities.size, shape[-1]):
            rates = rates.reshape(*shape, shape[-1])
        link = Link(**dict[str, Any](fields, rates=rates))
    except (InvalidNetwork, OverflowError) as error:
        raise InvalidNetwork(f"node {node.name!r}: {error}") from None
    return node.replace(link=link)


def _tracking(section: object) -> Tracking:
    fields, detectors = _checked(section, _TRACKING_KEYS, "the section 'tracking'"), {}
    for name, each in fields.pop("detectors", {}).items():
        known = _checked(each, _DETECTOR_KEYS, f"detector {name!r}")
        try:
            detectors[name] = Detector(**known)
        except InvalidNetwork as error:
            raise InvalidNetwork(f"detector {name!r}: {error}") from None
    return Tracking(**fields, detectors=detectors)


def dumps(model: Model) -> str:
    lines = [
        *_keys(format=VERSION, name=model.name, description=model.description, subject=model.subject),
        *_keys(target=model.target, view=model.view, cut=[condition.text for condition in model.cut]),
        *([] if model.objects is None else [f"objects = {_value(model.objects)}"]),
    ]
    for node in model.nodes.values():
        lines += _node_lines(node, model)
    for rule in model.rules:
        lines += ["", "[[rules]]", *_keys(when=[condition.text for condition in rule.when])]
        outcomes = {"interpretation": rule.interpretation, "advice": rule.advice}
        lines += [f"{key} = {_value(text)}" for key, text in outcomes.items() if text is not None]
        lines += _keys(after=rule.after, linger=rule.linger, each=rule.each)
    if stated := _stated(attrs.evolve(model.tracking, detectors={})):
        lines += ["", "[tracking]", *stated]
    for name, detector in model.tracking.detectors.items():
        lines += ["", f"[tracking.detectors.{_key(name)}]", *_stated(detector)]
    return "\n".join(lines) + "\n"


def _stated(settings: Tracking | Detector) -> list[str]:
    """Lines for the settings that differ from their defaults."""
    usual = type(settings)()
    changed = attrs.asdict(settings, filter=lambda key, it: it != getattr(usual, key.name))
    return [f"{key} = {_value(value)}" for key, value in changed.items()]


def _node_lines(node: Node, model: Model) -> Iterator[str]:
    section = f"nodes.{_key(node.name)}"
    yield from ("", f"[{section}]")
    yield from _keys(
        description=node.description,
        states=None if node.is_named_by_bins or node.scores else node.states,
        parents=node.parents,
        shared=node.shared,
        feature=node.feature,
        bins=node.bins.edges if isinstance(node.bins, Bins) else node.bins,
        nothing=node.nothing,
        scores=node.scores and node.scores.names,
    )
    parents = [model.nodes[parent] for parent in node.parents]
    if node.renewal is not None:
        yield f"renewal = {_value(node.renewal)}"
    if node.link:
        stated = attrs.asdict(node.link, filter=lambda key, it: key.name != "rates" and it != key.default)
        yield from (f"link.{key} = {_value(value)}" for key, value in stated.items())
    if node.link and node.link.rates is not None:
        yield from _rows("link.rates", node.link.rates, [*parents, node])
    if node.scores and node.scores.weights is not None:
        yield f"logarithmic = {_value(node.scores.logarithmic)}"
        yield from _rows("weights", node.scores.weights, parents)
    if node.scores or all(map(_is_unlearned, node.tables)):
        return
    if node.shared:
        for parent, table in zip(parents, node.tables, strict=True):
            yield from ("", f"[{section}.given.{_key(parent.name)}]", *_table_lines(table, [parent]))
    else:
        yield from _table_lines(node.tables[0], parents)


def _is_unlearned(table: Table) -> bool:
    return (
        table.estimate is None and table.smoothing == 1 and not (table.counts is None or table.counts.any())
    )


def _table_lines(table: Table, parents: Sequence[Node]) -> Iterator[str]:
    for key, array in (("table", table.estimate), ("counts", table.counts)):
        if array is not None:
            yield from _rows(key, array, parents)
    yield from _keys(sample_size=table.sample_size)
    if table.smoothing != 1:
        yield f"smoothing = {_value(table.smoothing)}"


def _rows(key: str, array: Floats, given: Sequence[Node]) -> Iterator[str]:
    """One row per line, with a comment that gives the states of the parents."""
    rows = [f"[{', '.join(map(_number, row))}]" for row in array.reshape(-1, array.shape[-1]).tolist()]
    if not given:
        yield f"{key} = {rows[0]}"
        return
    labels = [[_value(f"{node.name}={state}")[1:-1] for state in node.states] for node in given]
    yield f"{key} = ["
    for row, states in zip(rows, itertools.product(*labels), strict=True):
        yield f"    {row},  # {', '.join(states)}"
    yield "]"


def _keys(**values: object) -> list[str]:
    """Lines for the values that are not empty."""
    return [f"{key} = {_value(value)}" for key, value in values.items() if value]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, str | bool):  # JSON spells these as TOML does, but leaves DEL unescaped
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    return f"[{', '.join(map(_value, value))}]" if isinstance(value, Iterable) else _number(float(value))


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")
