"""What a trace says about how its run was made."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lampi.sensing.registry import version_of
from lampi.sensing.wiring import Wiring
from lampi.store.privacy import FOLDER, is_folder


def described_plugins(wiring: Wiring) -> list[dict[str, Any]]:
    return [
        {"name": plugin.name, "version": version_of(plugin.__module__), "settings": _plain(plugin.settings)}
        for plugin in wiring.plugins.values()
    ]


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
