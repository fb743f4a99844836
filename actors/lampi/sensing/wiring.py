"""Which plugins a set of features needs, and the order to run them in."""

import contextlib
import graphlib
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from lampi.errors import InputError, UnknownName, unknown
from lampi.model.feature import Feature
from lampi.model.model import TARGET
from lampi.sensing.outputs import check_path, declared_values
from lampi.sensing.plugin import AnyPlugin, Plugin
from lampi.sensing.region import Region
from lampi.sensing.registry import find_plugin, plugins_in
from lampi.sensing.signature import alternatives, is_list

Settings = Mapping[str, Mapping[str, Any]]


@attrs.frozen
class Wiring:
    plugins: Mapping[str, AnyPlugin]
    """Every plugin, with its settings, after those whose outputs it takes."""
    features: tuple[Feature, ...]
    targets: tuple[Feature, ...]
    chooser: str | None
    """The extractor that gives candidates."""
    per_candidate: frozenset[str]
    """The chooser, and the extractors that take one of its candidates at a time."""
    informed: frozenset[str]
    """The extractors that take the beliefs so far, and those that depend on their outputs."""
    reads_rows: bool = False
    """Whether the columns of a table take the place of the extractors."""

    @property
    def extractors(self) -> list[AnyPlugin]:
        return [plugin for plugin in self.plugins.values() if plugin.kind == "extractor"]


def wire(
    given: Iterable[AnyPlugin],
    features: Iterable[Feature] = (),
    targets: Iterable[str] = (),
    settings: Settings | None = None,
) -> Wiring:
    """Join the given plugins to the installed ones that they or the features name, and check the joints."""
    features = tuple(features)
    plugins = _gathered(given, features)
    for name, chosen in (settings or {}).items():
        if name not in plugins:
            raise unknown("plugin", name, plugins, "this scenario")
        plugins[name] = plugins[name].with_settings(**chosen)
    for feature in features:
        try:
            _check_feature(feature, plugins)
        except InputError as error:
            raise type(error)(f"feature {str(feature)!r}: {error}") from None
    try:
        order = graphlib.TopologicalSorter({name: _needs(plugin) for name, plugin in plugins.items()})
        plugins = {name: plugins[name] for name in order.static_order()}
    except graphlib.CycleError as error:
        raise InputError(f"plugins need each other's outputs: {' -> '.join(error.args[1])}") from None
    chooser, per_candidate = _candidates(plugins)
    places = tuple(map(Feature.parse, targets)) or _first_region(plugins, features, chooser)
    return Wiring(plugins, features, places, chooser, per_candidate, _informed(plugins))


def wire_for_rows(given: Iterable[AnyPlugin], features: tuple[Feature, ...], settings: Settings) -> Wiring:
    """Only relations are needed for a table. One that is not installed can be a column like the rest."""
    known, plugins = {plugin.name: plugin for plugin in given}, dict[str, AnyPlugin]()
    for name in sorted({feature.plugin for feature in features if feature.arguments}):
        with contextlib.suppress(UnknownName):
            plugins[name] = known.get(name) or find_plugin(name)
    plugins = {name: plugin.with_settings(**settings.get(name, {})) for name, plugin in plugins.items()}
    usable = tuple(it for it in features if it.looks_back or not it.arguments or it.plugin in plugins)
    return Wiring(plugins, usable, (), None, frozenset(), frozenset(), reads_rows=True)


def _informed(plugins: Mapping[str, AnyPlugin]) -> frozenset[str]:
    informed: set[str] = set()
    for name, plugin in plugins.items():
        if plugin.signature.beliefs and plugin.kind != "extractor":
            raise InputError(f"{name} is a relation, and only an extractor can take lampi.BeliefsSoFar")
        if plugin.signature.beliefs or informed.intersection(_needs(plugin)):
            informed.add(name)
    return frozenset(informed)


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
        if feature.plugin not in plugins and feature.plugin != TARGET:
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


def _candidates(plugins: Mapping[str, AnyPlugin]) -> tuple[str | None, frozenset[str]]:
    extractors = {name: plugin for name, plugin in plugins.items() if plugin.kind == "extractor"}
    choosers = [name for name, plugin in extractors.items() if plugin.signature.gives_candidates]
    if len(choosers) > 1:
        raise InputError(f"only one extractor may return candidates, but {' and '.join(choosers)} do")
    per_candidate = set(choosers)
    for name, plugin in extractors.items():
        for need, kind in plugin.signature.inputs.items():
            if need in per_candidate and not (need in choosers and is_list(kind)):
                per_candidate.add(name)
    return next(iter(choosers), None), frozenset(per_candidate)


def _first_region(
    plugins: Mapping[str, AnyPlugin], features: tuple[Feature, ...], chooser: str | None
) -> tuple[Feature, ...]:
    """The target of a network that names none."""
    for name in [chooser] if chooser else [feature.plugin for feature in features]:
        if name in plugins and plugins[name].kind == "extractor":
            for path, kind in declared_values(name, plugins[name].signature.output).items():
                if Region in alternatives(kind):
                    return (Feature(path),)
    return ()
