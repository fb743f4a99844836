"""What a trace says about how its run was made."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lampi.errors import InputError, unknown
from lampi.sensing.plugin import AnyPlugin
from lampi.sensing.recorded import Recorded
from lampi.sensing.registry import find_plugin, version_of
from lampi.sensing.wiring import Settings, Wiring
from lampi.store.privacy import FOLDER, is_folder, private_json


def described_plugins(wiring: Wiring, earlier: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those that run, after the `earlier` ones whose values a trace gives."""
    return [it for it in earlier if it["name"] not in wiring.plugins] + [
        {
            "name": plugin.name,
            "version": version_of(plugin.__module__),
            "settings": _plain(plugin.settings | plugin.pace.stated),
        }
        for plugin in wiring.plugins.values()
    ]


def refuse_other_settings(
    given: Iterable[AnyPlugin], settings: Settings, wiring: Wiring, recorded: Recorded
) -> None:
    """A setting cannot change what an extractor has already measured."""
    known = {plugin.name: plugin for plugin in given}
    for name in settings.keys() - wiring.plugins.keys():
        if name not in recorded.settings:
            raise unknown("plugin", name, [*wiring.plugins, *recorded.settings], recorded.name)
        wanted = (known.get(name) or find_plugin(name)).with_settings(**settings[name]).chosen
        for setting in (it for it in settings[name] if it in wanted):  # a pace leaves the values as they are
            if private_json(_plain(wanted[setting])) != (then := recorded.settings[name].get(setting)):
                raise InputError(
                    f"{recorded.name} was measured with {name}.{setting} = {then!r}; for another value, run "
                    "the scenario on the source that was traced"
                )


def _plain(setting: Any) -> Any:
    """A setting as JSON that is the same on every run."""
    if isinstance(setting, os.PathLike):
        return Path(setting).name if Path(setting).suffix and not is_folder(setting) else FOLDER
    if isinstance(setting, str) and is_folder(setting):
        return FOLDER
    if isinstance(setting, list | tuple):
        return [_plain(each) for each in setting]
    if isinstance(setting, Mapping):
        return {str(key): _plain(each) for key, each in setting.items()}
    if (
        setting is None
        or isinstance(setting, str | int)
        or (isinstance(setting, float) and math.isfinite(setting))
    ):
        return setting
    text = repr(setting)
    return type(setting).__name__ if " at 0x" in text else text
