"""Comparing two runs of one source, frame by frame."""

import heapq
import math
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from lampi.errors import InputError, listed
from lampi.explain.why import Why
from lampi.model.model import Model
from lampi.model.rules import Values
from lampi.results.layout import BeliefLayout
from lampi.results.result import Result
from lampi.results.wording import decision
from lampi.store.reader import TraceReader

_ROUNDING = 1e-9
_WORST_FRAMES = 5
_ABSENT = "missing"


@attrs.define
class Gap:
    """How much one belief or feature differed between the runs, and on how many frames.

    A difference between values that are not both numbers has size 0.
    """

    name: str
    frames: int = 0
    largest: float = -1.0
    frame: int = 0
    """The frame with the largest difference. `first` and `second` are the two values there."""
    first: Any = None
    second: Any = None

    def add(self, frame: int, size: float, first: Any, second: Any) -> None:
        self.frames += 1
        if size > self.largest:
            self.largest, self.frame, self.first, self.second = size, frame, first, second


@attrs.define
class Disagreement:
    """Successive frames on which the runs made the same two different decisions."""

    start: int
    end: int
    first: str
    second: str
    frames: int = 1


@attrs.frozen
class Mending:
    """How two runs fare against labels. A frame is right if the labelled state is the most believed."""

    node: str
    labelled: int
    right: tuple[int, int]
    """How many of the labelled frames each run has right."""
    mended: tuple[int, ...]
    """The frames that only the second run has right."""
    broken: tuple[int, ...]
    """The frames that only the first run has right."""


@attrs.frozen
class Difference:
    """Two traces compared frame by frame."""

    traces: tuple[str, str]
    setup: tuple[str, ...]
    """What differs between the networks, plugins and options."""
    frames: int
    """How many frames both have."""
    unmatched: tuple[int, int]
    """How many frames only the first has, and only the second."""
    decisions: tuple[Disagreement, ...]
    beliefs: tuple[Gap, ...]
    features: tuple[Gap, ...]
    worst_frames: tuple[int, ...]
    """The frames on which the beliefs differ most."""
    node: str | None
    objects: tuple[Gap, ...] = ()
    """By object, how the belief that it is real differs, or its decision. One that a run lacks is missing."""
    mending: Mending | None = None
    """If labels were given, the frames that were put right and those that were made wrong."""
    why: Why | None = None
    """When a single frame is compared, the causes of the difference in the belief."""

    @property
    def same(self) -> bool:
        return not (self.decisions or self.beliefs or self.features or self.objects or any(self.unmatched))


def compare(
    first: TraceReader, second: TraceReader, node: str | None = None, frame: int | None = None
) -> Difference:
    """Compare all frames and all reported beliefs, unless `frame` or `node` names just one."""
    watched = _common_states(first, second, node)
    beliefs: dict[str, Gap] = {}
    features: dict[str, Gap] = {}
    objects: dict[int, Gap] = {}
    decisions: list[Disagreement] = []
    worst: list[tuple[float, int]] = []
    count, previous = 0, -1
    for one, other in paired(first, second) if frame is None else [(first[frame], second[frame])]:
        count += 1
        widest = 0.0
        for label, here, there in watched:
            p, q = float(one.propagation.beliefs[here]), float(other.propagation.beliefs[there])
            if abs(p - q) > _ROUNDING:
                beliefs.setdefault(label, Gap(label)).add(one.frame, abs(p - q), p, q)
                widest = max(widest, abs(p - q))
        if widest:
            worst = heapq.nlargest(_WORST_FRAMES, [*worst, (widest, -one.frame)])
        for name, size, old, new in _unequal(_inputs(first.layout, one), _inputs(second.layout, other)):
            features.setdefault(name, Gap(name)).add(one.frame, size, old, new)
        for who, size, old, new in _unequal_objects(one, other):
            objects.setdefault(who, Gap(f"object {who}")).add(one.frame, size, old, new)
        said = decision(one.interpretation, one.advice), decision(other.interpretation, other.advice)
        if decisions and (decisions[-1].end, decisions[-1].first, decisions[-1].second) == (previous, *said):
            decisions[-1].end, decisions[-1].frames = one.frame, decisions[-1].frames + 1
        elif said[0] != said[1]:
            decisions.append(Disagreement(one.frame, one.frame, *said))
        previous = one.frame
    if not count:
        raise InputError(f"{first.path} and {second.path} have no frame number in common")
    return Difference(
        traces=(str(first.path), str(second.path)),
        setup=(
            *_header_changes(first.header, second.header),
            *_content_changes(first, second),
            *_network_changes(first.model, second.model),
        ),
        frames=count,
        unmatched=(len(first) - count, len(second) - count) if frame is None else (0, 0),
        decisions=tuple(decisions),
        beliefs=tuple(sorted(beliefs.values(), key=lambda gap: -gap.largest)),
        features=tuple(sorted(features.values(), key=lambda gap: -gap.frames)),
        worst_frames=tuple(-negated for _, negated in worst),
        node=node,
        objects=tuple(sorted(objects.values(), key=lambda gap: -gap.largest)),
    )


def _common_states(first: TraceReader, second: TraceReader, node: str | None) -> list[tuple[str, int, int]]:
    """Each state that both runs have, with its position in the beliefs of each.

    Of a node with two states only the first is listed, since the other would repeat its difference.
    """
    names = [name for name in first.layout.reported if name in second.layout.spans]
    common = []
    for name in names if node is None else [second.layout.resolve(first.layout.resolve(node))]:
        here, there = (trace.layout.nodes[name].states for trace in (first, second))
        for at, state in enumerate(here[:1] if len(here) == len(there) == 2 else here):
            if state in there:
                places = (
                    first.layout.spans[name].start + at,
                    second.layout.spans[name].start + there.index(state),
                )
                common.append((f"P({name}={state})", *places))
    return common


def paired(first: TraceReader, second: TraceReader) -> Iterator[tuple[Result, Result]]:
    others = iter(second)
    other = next(others, None)
    for one in first:
        while other and other.frame < one.frame:
            other = next(others, None)
        if other and other.frame == one.frame:
            yield one, other


def _inputs(layout: BeliefLayout, result: Result) -> Values:
    """The plugins' values, and the findings that came from outside."""
    findings = result.findings
    given = ((layout.input_of(name, findings), findings[name]) for name in result.outside if name in findings)
    told = {node.name: it.tolist() if isinstance(it, np.ndarray) else node.states[it] for node, it in given}
    return {**result.values, **told}


def _unequal(first: Values, second: Values) -> Iterator[tuple[str, float, Any, Any]]:
    for name in {**first, **second} if first != second else ():
        old, new = first.get(name, _ABSENT), second.get(name, _ABSENT)
        if isinstance(old, int | float) and isinstance(new, int | float):
            if not math.isclose(old, new, rel_tol=_ROUNDING):
                yield name, abs(new - old), old, new
        elif old != new:
            yield name, 0.0, old, new


def _unequal_objects(first: Result, second: Result) -> Iterator[tuple[int, float, Any, Any]]:
    ours, theirs = (
        {it.id: it for it in result.objects if result.object is None} for result in (first, second)
    )
    for who in ours | theirs:
        old, new = ours.get(who), theirs.get(who)
        if not (old and new):
            either = old or new
            assert either
            yield who, either.belief, old.belief if old else _ABSENT, new.belief if new else _ABSENT
        elif abs(old.belief - new.belief) > _ROUNDING:
            yield who, abs(old.belief - new.belief), old.belief, new.belief
        elif (old.interpretation, old.advice) != (new.interpretation, new.advice):
            yield who, 0.0, decision(old.interpretation, old.advice), decision(new.interpretation, new.advice)
        elif old.beliefs != new.beliefs or old.box != new.box:
            yield who, 0.0, old.belief, new.belief


def _header_changes(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[str]:
    def flat(header: Mapping[str, Any]) -> dict[str, Any]:
        entries = {key: value for key, value in header.items() if key not in ("options", "plugins")}
        for plugin in header.get("plugins", ()):
            entries[f"plugin {plugin['name']}"] = plugin["version"] or "used"
        return entries | dict(header.get("options", {}))

    old, new = flat(first), flat(second)
    theirs = {plugin["name"]: plugin["settings"] for plugin in second.get("plugins", ())}
    for plugin in first.get("plugins", ()):
        if (name := plugin["name"]) in theirs:
            old |= {f"{name}.{setting}": value for setting, value in plugin["settings"].items()}
            new |= {f"{name}.{setting}": value for setting, value in theirs[name].items()}
    for key in old | new:
        if old.get(key) != new.get(key):
            yield f"{key}: {old.get(key, 'none')} → {new.get(key, 'none')}"


def _content_changes(first: TraceReader, second: TraceReader) -> Iterator[str]:
    """What differs although its name may be the same."""
    parts = {"source": "source", "code": "plugins' code", "data": "plugins' data", "evidence": "evidence"}
    if "replays" in {*first.header, *second.header}:  # it ran no extractor, so it has no digest of theirs
        del parts["code"], parts["data"]
    for part, words in parts.items():
        if (old := first.identity.get(part)) and (new := second.identity.get(part)) and old != new:
            yield f"the content of the {words} differs"


def _network_changes(first: Model, second: Model) -> Iterator[str]:
    old, new = first.nodes, second.nodes
    for what, names in {
        "nodes removed": [name for name in old if name not in new],
        "nodes added": [name for name in new if name not in old],
        "nodes changed": [name for name in old if name in new and old[name] != new[name]],
    }.items():
        if names:
            yield f"{what}: {listed(names, 8)}"
    if first.rules != second.rules:
        yield "the rules differ"
    if first.tracking != second.tracking:
        yield "the settings of association differ"
