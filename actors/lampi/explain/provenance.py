"""Where a finding came from: the value that was measured, its bin, its plugin and its region."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from lampi.model.feature import Feature
from lampi.model.model import Model
from lampi.model.node import Finding, Node
from lampi.model.rules import Values
from lampi.model.values import Likelihood, Uncertain
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import spoken
from lampi.sensing.region import Region

_MOST_SCORES = 2


@attrs.frozen
class Provenance:
    """Where one node's evidence came from in one frame."""

    name: str = attrs.field(repr=False)
    """The name of the finding. One finding may reach several nodes."""
    feature: str | None
    """Or the column of a table. None if the finding came from the caller or an evidence file."""
    value: Any
    state: str | None
    """The state or bin that was observed; None for a likelihood or a missing finding."""
    likelihood: Mapping[str, float] | None
    plugins: tuple[str, ...] = ()
    regions: Mapping[str, Region] = attrs.field(factory=dict)
    outside_bins: bool = False
    remark: str = ""
    """Why it is missing, if a plugin failed."""

    @property
    def missing(self) -> bool:
        return self.state is None and self.likelihood is None

    @property
    def reading(self) -> str:
        """The finding in words, such as "0.12 in 0.1..0.25"."""
        if self.missing:
            return "missing"
        if isinstance(self.value, Uncertain):
            return spoken(self.value)
        if isinstance(self.value, dict):
            highest = sorted(self.value, key=self.value.__getitem__, reverse=True)[:_MOST_SCORES]
            return ", ".join(f"{name} {spoken(self.value[name])}" for name in highest)
        if self.state is None:
            return f"({spoken(Likelihood(self.likelihood or {}))})"
        binned = type(self.value) in (int, float) and spoken(self.value) != self.state
        return (
            f"{spoken(self.value)} {'beyond' if self.outside_bins else 'in'} {self.state}"
            if binned
            else self.state
        )


def provenance_of(layout: BeliefLayout, name: str, result: Result) -> Provenance | None:
    """Where the node's finding came from, or None if it has no finding and no feature to give one."""
    node = layout.input_of(name, result.findings)
    finding = result.findings.get(node.name)
    state, likelihood = _observed(node, finding)
    if node.name in result.outside or not (node.feature or node.has_value(result.values)):
        return None if finding is None else Provenance(node.name, None, None, state, likelihood)
    parts, plugins = _origins(node.feature)
    regions = {name: it for name, it in result.values.items() if isinstance(it, Region) and "[" not in name}
    events = [
        event for event in result.events if event.kind in ("failure", "timeout") and event.subject in plugins
    ]
    return Provenance(
        name=node.name,
        feature=node.reads,
        value=node.value_in(result.values),
        state=state,
        likelihood=likelihood,
        plugins=plugins,
        regions={name: it for part in parts if regions for name, it in _regions_of(part, regions).items()},
        outside_bins=any((event.kind, event.subject) == ("outside", node.name) for event in result.events),
        remark="; ".join(f"{event.kind} of {event.subject}" for event in events if finding is None),
    )


def regions_in(model: Model, values: Values) -> dict[str, Region]:
    """The regions to draw on a frame. The field of view and regions from earlier frames are left out."""
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, Region) and value != values.get(model.view or "") and "[" not in name
    }


def _observed(node: Node, finding: Finding | None) -> tuple[str | None, dict[str, float] | None]:
    if isinstance(finding, np.ndarray):
        return None, dict(zip(node.states, finding.tolist(), strict=True))
    return None if finding is None else node.states[finding], None


@functools.lru_cache(4096)
def _origins(feature: str | None) -> tuple[tuple[Feature, ...], tuple[str, ...]]:
    """All that a feature is computed from, and their plugins, the feature's own first."""
    parts = tuple(Feature.parse(feature).parts()) if feature else ()
    return parts, tuple(dict.fromkeys(part.plugin for part in reversed(parts)))


def _regions_of(part: Feature, regions: Mapping[str, Region]) -> dict[str, Region]:
    """The nearest regions in the plugin's output: for `a.b.size`, `a.b.where` before `a.where`."""
    path = part.path
    while path:
        if near := {name: it for name, it in regions.items() if path in (name, name.rpartition(".")[0])}:
            return near
        path = path.rpartition(".")[0]
    return {name: region for name, region in regions.items() if name.startswith(f"{part.plugin}.")}
