"""The part of a network that stands once for each object, and the features that lampi itself measures."""

import attrs

from lampi.model.model import Model

OBJECT = "object"
"""The start of the features of one object, as in `object.age`."""
OBJECTS = "objects"
"""The start of the features that count objects for the scene, as in `objects.count(Standing.yes)`."""
OBJECT_FIELDS = ("id", "where", "seen", "age", "unseen", "kind", "scores")
WHERE, SEEN, SCORES = f"{OBJECT}.where", f"{OBJECT}.seen", f"{OBJECT}.scores"
EACH_DETECTOR = f"{SCORES}.each"
"""A leaf with this feature stands for one leaf per detector of the source."""
NOBODY = -1
"""The id of the lane that no detector ever sees. It speaks for a frame that has no object."""


@attrs.frozen
class Count:
    """A feature that counts the believed objects of which every test holds."""

    name: str
    wants_any: bool
    beliefs: tuple[tuple[str, str], ...]
    """The nodes and states that an object must be believed to be in. The first says that it exists."""
    truths: tuple[str, ...]
    """The features that must be true of it."""


def counts_of(model: Model) -> list[Count]:
    """The counts that a tracking network's nodes and rules read."""
    found = []
    for feature in (it for it in model.features if model.objects and it.is_count):
        on_nodes = [it for it in feature.arguments if it.plugin in model.nodes]
        beliefs = [(it.plugin, ".".join(it.steps)) for it in on_nodes]
        truths = tuple(str(it) for it in feature.arguments if it not in on_nodes)
        found.append(Count(str(feature), feature.steps == ("any",), (existence(model), *beliefs), truths))
    return found


def scored_detectors(model: Model) -> set[str]:
    """The detectors whose scores the network reads by name."""
    named = (it for it in model.features if it.path.startswith(f"{SCORES}.") and it.path != EACH_DETECTOR)
    return {feature.steps[1] for feature in named}


def heard_detectors(model: Model) -> set[str] | None:
    """The detectors whose boxes count. None means all, since the network reads no one's scores."""
    named = scored_detectors(model)
    return {*named, *model.tracking.detectors, *(it.plugin for it in model.features)} if named else None


def existence(model: Model) -> tuple[str, str]:
    """The node and state which say that an object is real: the first state of the objects' subject."""
    assert model.objects
    name = model.subject if model.subject in model.each_object else model.objects[0]
    return model.copies[name][0], model.nodes[name].states[0]
