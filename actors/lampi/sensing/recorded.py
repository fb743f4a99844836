"""Wiring a network to the values that a trace holds, in place of the extractors that measured them."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from lampi.errors import InputError, UnknownName, listed
from lampi.model.feature import Feature
from lampi.model.model import TARGET
from lampi.model.objects import OBJECT, OBJECTS, WHERE
from lampi.sensing.candidates import needs_objects, varying_plugins
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.region import Region
from lampi.sensing.registry import find_plugin
from lampi.sensing.wiring import Settings, Wiring, check_features


@attrs.frozen
class Recorded:
    """What a trace holds."""

    name: str
    values: frozenset[str]
    """The names of all that was measured in any frame."""
    choosers: Mapping[str, tuple[str, ...]]
    places: Mapping[str, str]
    targets: tuple[str, ...]
    """These three are as in the run's `Wiring`."""
    settings: Mapping[str, Mapping[str, Any]]
    is_table: bool
    stills: bool
    from_scripts: frozenset[str]
    """The plugins that came from no package. An installed one of the same name is another plugin."""

    def gives(self, feature: Feature) -> bool:
        """A region also gives its fields."""
        whole, _, field = feature.path.rpartition(".")
        is_of_region = not feature.arguments and whole in self.values and hasattr(Region, field)
        return str(feature) in self.values or is_of_region


def wire_for_recorded(
    given: Iterable[AnyPlugin],
    features: tuple[Feature, ...],
    targets: tuple[str, ...],
    settings: Settings,
    tracks: bool,
    recorded: Recorded,
) -> Wiring:
    """Relations, and plugins that need only the objects, run again. Other values must have been recorded."""
    known, plugins = {plugin.name: plugin for plugin in given}, dict[str, AnyPlugin]()
    for name in sorted({feature.plugin for feature in features} - {TARGET, OBJECT, OBJECTS}):
        if name in recorded.from_scripts and name not in known:
            continue
        try:
            plugin = known.get(name) or find_plugin(name)
        except UnknownName:
            continue
        if plugin.needs_no_picture:
            plugins[name] = plugin.with_settings(**settings.get(name, {}))
    ours = {TARGET} | {OBJECT, OBJECTS} - recorded.settings.keys()
    live = [it for it in features if it.plugin in plugins or it.plugin in ours]
    check_features(live, plugins)
    if lacking := [str(it) for it in features if not (it in live or it.looks_back or recorded.gives(it))]:
        raise InputError(
            f"{recorded.name} does not hold {listed(lacking)}; run the scenario on the source that was traced"
        )
    tracks = tracks or len(recorded.choosers) > 1 or needs_objects(features, plugins, ours)
    places = tuple(map(Feature.parse, targets or ([WHERE] if tracks else recorded.targets)))
    return Wiring(
        plugins,
        features,
        places,
        recorded.choosers,
        recorded.places,
        varying_plugins(plugins, recorded.choosers, places, ours),
        needs_objects=tracks,
        reads_rows=recorded.is_table,
        is_recorded=True,
    )
