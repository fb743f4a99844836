"""The two things that an experiment takes: a network or scenario, and cases or observed frames."""

from typing import Any, Unpack

import attrs

from lampi.errors import InputError
from lampi.learning.dataset import Dataset, Timing
from lampi.model.model import Model
from lampi.network import Network
from lampi.tables.grouping import grouping_names
from lampi.tables.joining import unused_notes
from lampi.tables.reading import other_columns


def model_of(network: Any) -> Model:
    model = getattr(network, "model", None)
    if not isinstance(model, Model):
        raise InputError(f"expected a lampi.Network or a lampi.Scenario, got {network!r:.60}")
    return model


def are_frames(data: Any) -> bool:
    """Compare the type by name, so that work on tables need not import the plugins' machinery."""
    return type(data).__name__ == "Observations"


def has_objects(data: Any) -> bool:
    return are_frames(data) and any(frame.objects is not None for frame in data)


def scenario_of(network: Any, data: Any) -> Any:
    """The scenario that is given, or else that of the observations, with the network that is given."""
    if isinstance(network, Network):
        return data.scenario.with_network(network)
    return attrs.evolve(network, recorded=data.scenario.recorded) if data.scenario.recorded else network


def for_detectors(network: Any, data: Any) -> Any:
    """The network or scenario, with a leaf for each detector if the data are tracked objects."""
    if not has_objects(data):
        return network
    from lampi.experiments.objects import ready_for

    return ready_for(scenario_of(network, data), list(data))


def notes_on(data: Any, found: object, model: Model) -> tuple[str, ...]:
    """Say what was left out of the data. `found` is what was read from it."""
    if are_frames(data):
        is_unreplayed = has_objects(data) and data.scenario.wiring.paces
        skips = "every extractor was called on every frame, so a run that skips calls may do worse"
        return (*data.notes, *[skips] * bool(is_unreplayed))
    unused = found.unused if isinstance(found, Dataset) else other_columns(data, model)
    return tuple(unused_notes([name for name in unused if not grouping_names([name])], "the cases"))


def dataset(network: Any, data: Any, model: Model | None = None, **timing: Unpack[Timing]) -> Dataset:
    """The data as cases for `model`, which is the network's own unless given."""
    model = model or model_of(network)
    if not are_frames(data):
        return Dataset.of_table(data, model, **timing)
    for name in (name for name, value in timing.items() if value):
        raise InputError(f"`{name}` is for a table of cases; observed frames know their own times")
    found: Dataset = data.dataset(scenario_of(network, data).with_network(Network.of(model)))
    return found
