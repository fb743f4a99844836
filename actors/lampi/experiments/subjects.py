"""The two things that an experiment takes: a network or scenario, and cases or observed frames."""

from typing import Any

from lampi.errors import InputError
from lampi.learning.dataset import Dataset
from lampi.learning.groups import grouping_names
from lampi.model.model import Model
from lampi.network import Network
from lampi.tables.joining import unused_notes
from lampi.tables.reading import unused_columns


def model_of(network: Any) -> Model:
    model = getattr(network, "model", None)
    if not isinstance(model, Model):
        raise InputError(f"expected a lampi.Network or a lampi.Scenario, got {network!r:.60}")
    return model


def are_frames(data: Any) -> bool:
    """Compare the type by name, so that work on tables need not import the plugins' machinery."""
    return type(data).__name__ == "Observations"


def notes_on(data: Any, model: Model, *used: object) -> tuple[str, ...]:
    """Say what was left out of the data. `used` may name columns that are read though they are no node's."""
    if are_frames(data):
        return tuple(data.notes)
    unused = unused_columns(data, model, [name for name in used if isinstance(name, str)])
    grouping = grouping_names(unused)
    return tuple(unused_notes([name for name in unused if name not in grouping], "the cases"))


def dataset(
    network: Any, data: Any, sequence: str | None, time: str | None, model: Model | None = None
) -> Dataset:
    """The data as cases for `model`, which is the network's own unless given."""
    model = model or model_of(network)
    if not are_frames(data):
        return Dataset.of_table(data, model, sequence, time)
    if sequence or time:
        raise InputError("`sequence` and `time` name columns of a table of cases; frames know their own")
    scenario = data.scenario if isinstance(network, Network) else network
    found: Dataset = data.dataset(scenario.with_network(Network.of(model)))
    return found
