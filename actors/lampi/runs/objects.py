"""Settling, when a run begins, which nodes and rules stand for each object and which detectors they hear."""

from collections.abc import Mapping

import attrs
import numpy as np

from lampi.errors import InputError, InvalidNetwork, listed
from lampi.model.bins import Bins
from lampi.model.feature import Feature
from lampi.model.model import Model
from lampi.model.node import Node
from lampi.model.objects import EACH_DETECTOR, SCORES, counts_of, heard_detectors, scored_detectors
from lampi.model.rules import Rule
from lampi.model.tracking import Detector
from lampi.sensing.wiring import Wiring

ScoreRanges = Mapping[str, tuple[float, float]]
"""By detector, its lowest and highest score."""

_SUREST = 1e-3  # in place of the edges 0 and 1, which have no log-odds


def with_objects(model: Model, wiring: Wiring, stills: bool) -> Model:
    """The network with its `objects` and its rules' `each` filled in, or cleared if nothing is tracked."""
    features = {name: Feature.parse(node.feature) for name, node in model.nodes.items() if node.feature}
    readers = [name for name, feature in features.items() if wiring.is_per_object(feature)]
    own = model.joined_to([*readers, *(model.objects or ())])
    has_past = any(model.nodes[name].link for name in own) or any(
        feature.looks_back and wiring.is_per_object(feature) for feature in wiring.features
    )
    by_default = bool(own and wiring.places and has_past) and not stills and model.objects is None
    if not (wiring.needs_objects or by_default):
        rules = tuple(attrs.evolve(rule, each=False) for rule in model.rules)
        is_clear = not model.objects and rules == model.rules
        return model if is_clear else model.replace(objects=None, rules=rules)
    if not own or model.objects == ():
        raise InvalidNetwork(
            "the scenario reads tracked objects, but no node stands for each of them; give one a feature of "
            f"an object, such as {EACH_DETECTOR}, and do not leave `objects` empty"
        )
    for name in wiring.choosers.keys() - wiring.places.keys():
        raise InputError(f"the candidates of {name} cannot be tracked, since their type declares no Region")
    for name in own.intersection(name for name, feature in features.items() if wiring.is_count(feature)):
        raise InvalidNetwork(
            f"node {name!r} counts objects, so it belongs to the scene, and cannot be linked to their nodes"
        )
    roots = [name for name in model.order if name in own and not model.nodes[name].parents]
    tracked = model.replace(objects=model.objects or roots, rules=_marked(model.rules, own, wiring))
    if own != tracked.each_object:
        tracked = tracked.replace(objects=dict.fromkeys([*(model.objects or ()), *roots]))
    _check_counts(tracked)
    return tracked


def _marked(rules: tuple[Rule, ...], own: frozenset[str], wiring: Wiring) -> list[Rule]:
    """A rule with no conditions is the "otherwise" of the one before it."""
    marked, each = [], False
    for rule in rules:
        if rule.when:
            each = any(
                test.belief[0] in own
                if test.belief
                else wiring.is_per_object(Feature.parse(test.feature or ""))
                for test in rule.when
            )
        marked.append(attrs.evolve(rule, each=each))
    return marked


def _check_counts(model: Model) -> None:
    for count in counts_of(model):
        for node, state in count.beliefs[1:]:
            if node not in model.each_object:
                raise InvalidNetwork(f"{count.name}: node {node!r} does not stand for each object")
            model.nodes[node].index(state)


def with_detectors(model: Model, wiring: Wiring, given: ScoreRanges) -> tuple[Model, list[str]]:
    """A tracking network made ready for the detectors of a source and its own, and notes for the user."""
    if not model.objects:
        return model, ["the source has boxes, but no node stands for each object"] * bool(given)
    ranges = {**given, **dict.fromkeys(wiring.choosers, (0.0, 1.0))}
    if not ranges:
        raise InputError(
            "the scenario tracks objects, but nothing detects them; give it a file of boxes, or a detector "
            "as in --set onnx_detector.model=FILE"
        )
    expected, known, notes = scored_detectors(model), dict(model.tracking.detectors), []
    if len(expected) == len(ranges) == 1 and expected != ranges.keys():
        [old], [new] = expected, ranges
        nodes = (
            node.replace(feature=f"{SCORES}.{new}") if node.feature == f"{SCORES}.{old}" else node
            for node in model.nodes.values()
        )
        model, known = model.replace(nodes=nodes), {new: known[old]} if old in known else {}
        notes.append(f"the network knows the detector {old}, and took {new} for it")
    elif expected and expected.isdisjoint(ranges):
        raise InputError(
            f"the network reads the detectors {listed(sorted(expected))}, but the source has "
            f"{listed(list(ranges))}; rename them, or learn a network for these"
        )
    elif absent := sorted(expected - ranges.keys()):
        notes.append(f"the source has no boxes of {listed(absent)}, so that evidence was missing")
    detectors = {name: Detector.unlearned(*scores) for name, scores in ranges.items()} | known
    nodes = (copy for node in model.nodes.values() for copy in _for_each(node, model, ranges, detectors))
    model = model.replace(nodes=nodes, tracking=attrs.evolve(model.tracking, detectors=known))
    heard = heard_detectors(model)
    detectors = {name: it for name, it in detectors.items() if heard is None or name in heard}
    notes += [
        f"the scores of {name} are not from 0 to 1, so they were taken as log-odds; `lampi learn` does better"
        for name, detector in detectors.items()
        if detector.logits and name not in known
    ]
    return model.replace(tracking=attrs.evolve(model.tracking, detectors=detectors)), notes


def _for_each(node: Node, model: Model, names: ScoreRanges, detectors: Mapping[str, Detector]) -> list[Node]:
    """A leaf that reads every detector's score becomes one for each detector that has none yet."""
    if node.feature != EACH_DETECTOR:
        return [node]
    if model.children[node.name]:
        raise InvalidNetwork(f"node {node.name!r} reads {EACH_DETECTOR}, so it cannot have children")
    leaves = []
    for name in (name for name in names if name not in scored_detectors(model)):
        leaf = node.replace(
            name=f"{node.name} {name}" if name in model.nodes else name,
            feature=f"{SCORES}.{name}",
            description=node.description.replace("{detector}", name),
        )
        if detectors[name].logits and isinstance(node.bins, Bins):
            chances = np.clip(node.bins.edges, _SUREST, 1 - _SUREST)
            is_named_by_bins = node.states[: len(node.bins)] == node.bins.names
            edges = np.log(chances / (1 - chances)).round(2)
            leaf = leaf.replace(bins=edges, states=() if is_named_by_bins else node.states)
        leaves.append(leaf)
    return leaves
