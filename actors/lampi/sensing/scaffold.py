"""A new plugin package that works as it stands."""

import importlib.resources
import importlib.util
import keyword
import re
import string
from pathlib import Path

from lampi.errors import InputError
from lampi.files import Kind, replacing
from lampi.model.model import TARGET
from lampi.sensing.registry import installed_plugins

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "__init__.py": "src/$package/__init__.py",
    "plugins.py": "src/$package/plugins.py",
    "scenario.py": "src/$package/scenario.py",
    "network.toml": "src/$package/network.toml",
    "test.py": "tests/test_$identifier.py",
}
_NAMES_IN_THE_TEMPLATE = (TARGET, "attrs", "cv2", "lampi", "np", "math", "scenario", "frame", "float", "int")


def create_package(folder: Path, overwrite: bool = False) -> None:
    name = folder.name
    identifier = name.replace("-", "_")
    package = f"lampi_{identifier.lower()}"
    if not re.fullmatch(r"[A-Za-z]([\w-]*[A-Za-z0-9])?", name, re.ASCII):
        raise InputError(f"a plugin's name is letters, digits, - and _, starting with a letter; got {name!r}")
    if keyword.iskeyword(identifier) or identifier in _NAMES_IN_THE_TEMPLATE:
        raise InputError(f"{name!r} is a reserved word here; choose another name")
    if any(entry.name == name for entry in installed_plugins()) or importlib.util.find_spec(package):
        raise InputError(f"a plugin or package named {name!r} is already installed; choose another name")
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not overwrite):
        raise InputError(f"{folder} exists and is not empty")
    names = {"name": name, "identifier": identifier, "package": package}
    templates = importlib.resources.files(__package__) / "template"
    for template, place in _FILES.items():
        text = string.Template((templates / f"{template}.txt").read_text("utf-8")).substitute(names)
        with replacing(
            folder / string.Template(place).substitute(names), Kind("template"), overwrite
        ) as file:
            file.write(text.encode())
