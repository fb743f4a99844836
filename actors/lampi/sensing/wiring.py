"""Which plugins a set of features needs, and the order to run them in."""

import contextlib
import functools
import graphlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from lampi.errors import InputError, UnknownName, about, unknown
from lampi.model.feature import Feature
from lampi.model.model import TARGET
from lampi.model.objects import OBJECT, OBJECTS, WHERE
from lampi.sensing.candidates import (
    candidate_families,
    check_built_in,
    needs_objects,
    regions_of,
    varying_plugins,
)
from lampi.sensing.outputs import check_path
from lampi.sensing.plugin import AnyPlugin, Plugin
from lampi.sensing.region import Region
from lampi.sensing.registry import find_plugin, installed_plugins, plugins_in

Settings = Mapping[str, Mapping[str, Any]]


@attrs.frozen(slots=False)
class Wiring:
    plugins: Mapping[str, AnyPlugin]
    """Every plugin, with its settings, after those whose outputs it takes."""
    features: tuple[Feature, ...]
    targets: tuple[Feature, ...]
    choosers: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    """Each extractor that gives candidates: first itself, then those that take one candidate at a time."""
    places: Mapping[str, str] = attrs.field(factory=dict)
    """For each of them whose candidates have a region, the feature that gives it."""
    per_object: frozenset[str] = frozenset()
    """The plugins, lampi's own among them, whose values differ from one candidate or object to the next."""
    informed: frozenset[str] = frozenset()
    """The extractors that take the beliefs so far, and those that depend on their outputs."""
    needs_objects: bool = False
    """Whether some feature or plugin makes sense only if objects are tracked."""
    reads_rows: bool = False
    """Whether a node that has no feature reads the column of its own name."""
    is_recorded: bool = False
    """Whether the frames are rows, whose values take the place of the extractors."""

    @functools.cached_property
    def extractors(self) -> list[AnyPlugin]:
        return [plugin for plugin in self.plugins.values() if plugin.kind == "extractor"]

    @functools.cached_property
    def over_objects(self) -> list[AnyPlugin]:
        """The extractors that take all the objects at once."""
        return [plugin for plugin in self.extractors if plugin.signature.objects]

    @functools.cached_property
    def recomputed(self) -> frozenset[str]:
        """The features of a trace that are worked out again, and not taken as they were recorded."""
        again = (it for it in self.features if it.looks_back or it.plugin in self.plugins)
        return frozenset([*map(str, again), f"{TARGET}.x", f"{TARGET}.y"])

    @functools.cached_property
    def paces(self) -> dict[str, dict[str, float]]:
        """The stated pace of each extractor that is not called on every frame."""
        return {plugin.name: plugin.pace.stated for plugin in self.extractors if plugin.pace.skips}

    def for_recorded(self) -> "Wiring":
        kept = {name: plugin for name, plugin in self.plugins.items() if plugin.needs_no_picture}
        return attrs.evolve(self, plugins=kept, informed=frozenset(), is_recorded=True)

    def depending_on(self, names: Iterable[str]) -> frozenset[str]:
        return _depending_on(names, self.plugins)

    def as_record(self) -> dict[str, Any]:
        """What a trace needs in order to serve as a source."""
        named = {"targets": list(map(str, self.targets)), "per_object": sorted(self.per_object)}
        return {"choosers": self.choosers, "places": self.places, **named}

    def is_count(self, feature: Feature) -> bool:
        return feature.is_count and OBJECTS not in self.plugins

    def is_per_object(self, feature: Feature) -> bool:
        return not self.is_count(feature) and any(part.plugin in self.per_object for part in feature.parts())

    def is_common(self, feature: Feature) -> bool:
        return not (self.is_count(feature) or self.is_per_object(feature))


def wire(
    given: Iterable[AnyPlugin],
    features: Iterable[Feature] = (),
    targets: Iterable[str] = (),
    settings: Settings | None = None,
    tracks: bool = False,
) -> Wiring:
    """Join the given plugins to the installed ones that they or the features name, and check the joints.

    `tracks` says that the network has nodes which stand for each object.
    """
    features, settings = tuple(features), settings or {}
    plugins = _gathered(given, features)
    built_in = {TARGET, OBJECT, OBJECTS} - plugins.keys()
    tracks = tracks or needs_objects(features, plugins, built_in)
    if tracks and (detectors := _detectors_among(settings.keys() - plugins.keys())):
        plugins = _gathered([*plugins.values(), *detectors], ())
    for name, chosen in settings.items():
        if name not in plugins:
            raise unknown("plugin", name, plugins, "this scenario")
        plugins[name] = plugins[name].with_settings(**chosen)
    check_features(features, plugins)
    try:
        order = graphlib.TopologicalSorter({name: _needs(plugin) for name, plugin in plugins.items()})
        plugins = {name: plugins[name] for name in order.static_order()}
    except graphlib.CycleError as error:
        raise InputError(f"plugins need each other's outputs: {' -> '.join(error.args[1])}") from None
    choosers = candidate_families(plugins, tracks)
    places = tuple(map(Feature.parse, targets)) or _default_target(plugins, features, choosers, tracks)
    regions = {name: found[0] for name in choosers if (found := regions_of(plugins[name], places))}
    varying = varying_plugins(plugins, choosers, places, built_in)
    return Wiring(plugins, features, places, choosers, regions, varying, _informed(plugins), tracks)


def check_features(features: Iterable[Feature], plugins: Mapping[str, AnyPlugin]) -> None:
    for feature in features:
        with about(f"feature {str(feature)!r}"):
            _check_feature(feature, plugins)


def _detectors_among(names: Iterable[str]) -> list[AnyPlugin]:
    """An installed detector joins a scenario that tracks as soon as it is given a setting."""
    found = [entry.loaded for entry in installed_plugins() if entry.name in names and not entry.error]
    return [plugin for plugin in found if plugin.kind == "extractor" and plugin.signature.gives_candidates]


def wire_for_rows(given: Iterable[AnyPlugin], features: tuple[Feature, ...], settings: Settings) -> Wiring:
    """Only relations are needed for a table. One that is not installed can be a column like the rest."""
    known, plugins = {plugin.name: plugin for plugin in given}, dict[str, AnyPlugin]()
    for name in sorted({feature.plugin for feature in features if feature.arguments}):
        with contextlib.suppress(UnknownName):
            plugins[name] = known.get(name) or find_plugin(name)
    plugins = {name: plugin.with_settings(**settings.get(name, {})) for name, plugin in plugins.items()}
    usable = tuple(it for it in features if it.looks_back or not it.arguments or it.plugin in plugins)
    return Wiring(plugins, usable, (), reads_rows=True, is_recorded=True)


def _informed(plugins: Mapping[str, AnyPlugin]) -> frozenset[str]:
    askers = [name for name, plugin in plugins.items() if plugin.signature.beliefs]
    for name in (name for name in askers if plugins[name].kind != "extractor"):
        raise InputError(f"{name} is a relation, and only an extractor can take lampi.BeliefsSoFar")
    return _depending_on(askers, plugins)


def _depending_on(names: Iterable[str], plugins: Mapping[str, AnyPlugin]) -> frozenset[str]:
    """These extractors, and all that take their outputs at first or second hand."""
    found = set(names)
    for name, plugin in plugins.items():
        if not found.isdisjoint(_needs(plugin)):
            found.add(name)
    return frozenset(found)


def _needs(plugin: AnyPlugin) -> list[str]:
    return list(plugin.signature.inputs) if plugin.kind == "extractor" else []


def _gathered(given: Iterable[AnyPlugin], features: tuple[Feature, ...]) -> dict[str, AnyPlugin]:
    plugins: dict[str, AnyPlugin] = {}
    for plugin in given:
        if not isinstance(plugin, Plugin):
            raise InputError(
                f"{plugin!r} is not a plugin; decorate it with lampi.extractor or lampi.relation"
            )
        if plugins.setdefault(plugin.name, plugin) is not plugin:
            raise InputError(
                f"two plugins are named {plugin.name!r}: {plugins[plugin.name].origin} and {plugin.origin}"
            )
    for feature in features:
        if feature.plugin not in plugins and not _is_built_in(feature.plugin):
            plugins[feature.plugin] = _found(feature.plugin, plugins, f"the feature {str(feature)!r}")
    waiting = list(plugins.values())
    while waiting:
        plugin = waiting.pop()
        for name in _needs(plugin):
            if name not in plugins:
                module = sys.modules.get(plugin.__module__)
                beside = [each for each in plugins_in(module) if each.name == name] if module else []
                asker = f"{plugin.name}'s parameter {name!r}, being neither a lampi.Frame nor a setting,"
                plugins[name] = beside[0] if beside else _found(name, plugins, asker)
                waiting.append(plugins[name])
            if plugins[name].kind != "extractor":
                raise InputError(f"{plugin.name} takes the output of {name!r}, which is not an extractor")
    return plugins


def _is_built_in(name: str) -> bool:
    """An installed plugin keeps its name, even if lampi has features that start with it."""
    return name == TARGET or (
        name in (OBJECT, OBJECTS) and all(it.name != name for it in installed_plugins())
    )


def _found(name: str, plugins: Iterable[str], asker: str) -> AnyPlugin:
    try:
        return find_plugin(name, also=plugins)
    except UnknownName as error:
        raise UnknownName(
            f"{asker} needs a plugin that is installed or in `plugins=[...]`: {error}"
        ) from None


def _check_feature(feature: Feature, plugins: Mapping[str, AnyPlugin]) -> None:
    if feature.plugin == TARGET:
        check_path(feature.path, Region)
        return
    if any(part.is_count and OBJECTS not in plugins for part in list(feature.parts())[:-1]):
        raise InputError("objects are counted after the plugins have run, so no feature can use a count")
    if feature.plugin not in plugins:
        check_built_in(feature)
        return
    plugin = plugins[feature.plugin]
    signature = plugin.signature
    if plugin.kind == "extractor":
        if feature.arguments:
            raise InputError(f"{plugin.name} is an extractor, and takes no arguments")
        check_path(feature.path, signature.output)
        return
    given, needed = len(feature.arguments), len(signature.inputs)
    if (
        feature.path != plugin.name
        or not given
        or given < needed
        or (given > needed and signature.rest is None)
    ):
        more = ["..."] * (signature.rest is not None)
        raise InputError(f"the relation is written {plugin.name}({', '.join([*signature.inputs, *more])})")


def _default_target(
    plugins: Mapping[str, AnyPlugin], features: tuple[Feature, ...], choosers: Iterable[str], tracks: bool
) -> tuple[Feature, ...]:
    if tracks:
        return (Feature(WHERE),)
    for name in list(choosers) or [feature.plugin for feature in features]:
        if name in plugins and plugins[name].kind == "extractor" and (found := regions_of(plugins[name])):
            return (Feature(found[0]),)
    return ()
