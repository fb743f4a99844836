"""Reading the caller's evidence, and saying which findings cannot hold together."""

from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any

from lampi.errors import InputError, TooLarge, unknown
from lampi.model.model import Model
from lampi.model.node import Finding, Node
from lampi.tables.columns import named_cells

Evidence = Mapping[str, Any]
"""By node: a state, a number for its bins, a likelihood, or None."""
Findings = Mapping[str, Finding]
Times = float | timedelta | Iterable[Any] | None
"""The time between frames, or the time of each: in seconds, or as durations or dates."""

_MOST_PROBES = 100
_MOST_NAMED = 20


def node_named(model: Model, name: str) -> Node:
    """A node of the network, or one copy of a shared leaf."""
    if name in model.copies:
        return model.nodes[name]
    if name in model.split.nodes:
        return model.split.nodes[name]
    raise unknown("node", name, [*model.nodes, *model.split.nodes])


def stated(evidence: Evidence | None) -> Iterable[tuple[str, Any]]:
    """List the names and values in a mapping, or in a row of a data frame."""
    if (items := [] if evidence is None else named_cells(evidence)) is None:
        raise InputError(f"evidence maps each node's name to a state or a likelihood, got {evidence!r}")
    return items


def read_findings(model: Model, evidence: Evidence | None) -> dict[str, Finding]:
    """Read the findings under the caller's names, and leave out the missing ones."""
    read = ((name, node_named(model, name).finding(value)) for name, value in stated(evidence))
    return {name: finding for name, finding in read if finding is not None}


def conflict(model: Model, findings: Findings, possible: Callable[[Findings], bool]) -> str:
    """Name findings that cannot hold together, leaving out those that a short search shows to be harmless."""
    names, probes = list(findings), 0
    width = len(names)
    try:
        while width > 1:
            width, at = (width + 1) // 2, 0
            while at < len(names) and probes < _MOST_PROBES:
                rest, probes = names[:at] + names[at + width :], probes + 1
                if possible({name: findings[name] for name in rest}):
                    at += width
                else:
                    names = rest
    except TooLarge:  # fewer findings may need larger cliques
        pass
    listed = ", ".join(_spelled(node_named(model, name), findings[name]) for name in names[:_MOST_NAMED])
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"the network gives probability 0 to {listed}{more}"


def _spelled(node: Node, finding: Finding) -> str:
    return f"{node.name} = {node.states[finding] if isinstance(finding, int) else finding.tolist()}"
