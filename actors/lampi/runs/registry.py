"""Finding scenarios by their registered name, or in a script or network file."""

import importlib.metadata
import os
from pathlib import Path

import attrs

from lampi.errors import InputError
from lampi.files import StrPath
from lampi.runs.scenario import Scenario
from lampi.sensing.registry import SCENARIO_GROUP, Entry, choose, load_entry, load_script


def installed_scenarios(name: str | None = None) -> list[Entry]:
    points = importlib.metadata.entry_points(group=SCENARIO_GROUP)
    entries = [load_entry(point) for point in points if name in (None, point.name)]
    return [
        entry
        if entry.error or isinstance(entry.loaded, Scenario)
        else attrs.evolve(entry, error="not a lampi.Scenario")
        for entry in entries
    ]


def scenario(reference: StrPath) -> Scenario:
    """The scenario registered under this name, defined by this script, or made of this network file.

    A script is Python, and is run. A network file is only read; its plugins must be installed.
    """
    name, path = os.fspath(reference), Path(reference)
    registered = importlib.metadata.entry_points(group=SCENARIO_GROUP).names
    if name in registered or not path.suffix:
        found = choose("scenario", name, installed_scenarios(name=name), lambda: sorted(registered))
        return attrs.evolve(found, name=name, reference=name)
    found = _in_script(path) if path.suffix.lower() == ".py" else Scenario(path)
    return attrs.evolve(found, name=found.name or path.stem, reference=str(path.resolve()))


def _in_script(path: Path) -> Scenario:
    found = {name: item for name, item in vars(load_script(path)).items() if isinstance(item, Scenario)}
    if "scenario" in found:
        return found["scenario"]
    if len(set(found.values())) == 1:
        return found.popitem()[1]
    has = f"it has {', '.join(found)}" if found else "it has none"
    raise InputError(f"{path} must define one lampi.Scenario at its top level, or name one `scenario`; {has}")
