"""Which plugins and features are about one candidate or object, and whether they fit together."""

from collections.abc import Container, Iterable, Mapping

from lampi.errors import InputError, unknown
from lampi.model.feature import COUNTS, Feature
from lampi.model.model import TARGET
from lampi.model.objects import OBJECT, OBJECT_FIELDS, OBJECTS, SCORES
from lampi.sensing.outputs import check_path, declared_values
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.region import Region
from lampi.sensing.signature import alternatives, is_list


def candidate_families(plugins: Mapping[str, AnyPlugin], tracks: bool) -> dict[str, tuple[str, ...]]:
    """Each extractor that gives candidates, followed by those that take one of them at a time, in order."""
    extractors = {name: plugin for name, plugin in plugins.items() if plugin.kind == "extractor"}
    families = {name: [name] for name, plugin in extractors.items() if plugin.signature.gives_candidates}
    if len(families) > 1 and not tracks:
        raise InputError(
            f"only one extractor may return candidates, but {' and '.join(families)} do; to join them into "
            "objects, name in the network's `objects` the node that stands for each"
        )
    for name, plugin in extractors.items():
        inputs = plugin.signature.inputs
        single = {need for need, kind in inputs.items() if not (need in families and is_list(kind))}
        fed_by = [family for family in families.values() if not single.isdisjoint(family)]
        if len(fed_by) + (name in families) + bool(plugin.signature.objects) > 1:
            raise InputError(
                f"{name} takes one candidate of {fed_by[0][0]} at a time, so it can neither give candidates "
                "nor take lampi.Objects or another extractor's candidates"
            )
        if not plugin.signature.objects and (wide := [it for it in inputs if plugins[it].signature.objects]):
            raise InputError(f"{name} takes the output of {wide[0]}, so it must take lampi.Objects as well")
        for family in fed_by:
            family.append(name)
    return {name: tuple(family) for name, family in families.items()}


def needs_objects(
    features: Iterable[Feature], plugins: Mapping[str, AnyPlugin], built_in: Container[str]
) -> bool:
    """`built_in` holds those of lampi's own names that no plugin has taken."""
    reads_them = any(it.plugin in built_in and it.plugin != TARGET for it in features)
    return reads_them or any(plugin.signature.objects for plugin in plugins.values())


def varying_plugins(
    plugins: Mapping[str, AnyPlugin],
    families: Mapping[str, Iterable[str]],
    targets: Iterable[Feature],
    built_in: Container[str],
) -> frozenset[str]:
    """Those whose values differ from one candidate or object to the next."""
    own = {name for name, plugin in plugins.items() if plugin.signature.objects}.union(*families.values())
    own |= {OBJECT} if OBJECT in built_in else set()
    return frozenset(own | {TARGET for target in targets for part in target.parts() if part.plugin in own})


def regions_of(plugin: AnyPlugin, preferred: Iterable[Feature] = ()) -> list[str]:
    """The regions that an extractor declares, with the `preferred` ones first."""
    declared = declared_values(plugin.name, plugin.signature.output)
    first = set(map(str, preferred))
    return sorted(
        (path for path, kind in declared.items() if Region in alternatives(kind)),
        key=lambda it: it not in first,
    )


def check_built_in(feature: Feature) -> None:
    """Refuse a feature that starts with `object` or `objects`, but is not one of lampi's."""
    if feature.plugin == OBJECTS:
        if not feature.is_count:
            raise unknown("count", feature.path, COUNTS)
        return
    field, *rest = feature.steps or ("",)
    if field not in OBJECT_FIELDS or feature.arguments:
        raise unknown("field", field, OBJECT_FIELDS, repr(OBJECT))
    if field == "where":
        check_path(".".join([field, *rest]), Region)
    elif field == "scores" and len(rest) != 1:
        raise InputError(f"name one detector, as in {SCORES}.yolo, or write {SCORES}.each")
    elif field != "scores" and rest:
        raise InputError(f"{OBJECT}.{field} has no fields")
