"""The files that plugins depend on: their code, their data, and what lies beside them."""

import ast
import contextlib
import functools
import importlib.util
import itertools
import mimetypes
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from lampi.sensing.plugin import AnyPlugin

LIBRARIES = Path(sysconfig.get_path("purelib"))

_MODEL = re.compile(
    r".+\.(onnx|data|pth?|pb|tflite|h5|keras|safetensors|ckpt|weights|caffemodel|engine|bin|model|np[yz]|pkl"
    r"|pickle|joblib)",
    re.IGNORECASE,
)
_STARTS_OF_OUTPUTS = (
    b"format = ",
    b"frame,source,",
    b"frame\tsource\t",
    b'{"frame": ',
    b'{"event": ',
    b"SQLite format",
)
_TABLES_AND_PLOTS = re.compile(r"\.(csv|tsv|gz|parquet|pq|xlsx|xlsm|jsonl|dcm|pdf|md|ipynb)", re.IGNORECASE)
_ONNX_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f])")  # protobuf: a key, and its value's length
_MOST_BELOW = 2000  # files that are looked at in one folder and those below it


@attrs.define
class PluginFiles:
    code: list[Path] = attrs.field(factory=list)
    """The plugins' modules or packages, and the local ones that they import."""
    data: list[Path] = attrs.field(factory=list)
    """The files that settings name, and the other files in those packages."""
    nearby: list[Path] = attrs.field(factory=list)
    """Files that a plugin may read: those that its module names, and the likely ones beside it."""
    libraries: list[Path] = attrs.field(factory=list)
    """One file of each installed library that they import, and all of lampi's code."""
    is_complete: bool = True
    """False if some plugin has no file, as when it was typed into a notebook."""

    @property
    def certain(self) -> list[Path]:
        """The code, data and models, which no output may replace."""
        return [*self.code, *self.data, *(file for file in self.nearby if _MODEL.fullmatch(file.name))]


def files_of(plugins: Iterable[AnyPlugin]) -> PluginFiles:
    found, packages = PluginFiles(), {}
    for plugin in plugins:
        package = plugin.__module__.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None)
        if file and Path(file).is_file():
            packages[package] = Path(file)
        else:
            found.is_complete = False
        for path in _paths_in(plugin.settings):
            if path.is_file():
                found.data += [path, *_weights_of(path)]
            else:
                found.nearby += filter(_may_be_data, _below(path))
        held = vars(sys.modules.get(plugin.__module__, sys)).values()
        found.nearby += filter(
            _may_be_data, _paths_in([each for each in held if isinstance(each, str | Path)])
        )
    _add_packages(found, packages)
    found.nearby = sorted({file.resolve() for file in found.nearby})
    return found


def _weights_of(model: Path) -> list[Path]:
    """The files in which an ONNX model may keep its weights: x.onnx.data, and any that it names."""
    names = {f"{model.name}.data"}
    if model.suffix.lower() == ".onnx" and os.access(model, os.R_OK):
        content = model.read_bytes()
        for entry in _ONNX_LOCATION.finditer(content):
            names.add(content[entry.end() : entry.end() + ord(entry[1])].decode(errors="replace"))
    return [model.parent / name for name in sorted(names) if (model.parent / name).is_file()]


def _add_packages(found: PluginFiles, packages: dict[str, Path]) -> None:
    waiting, seen = sorted(packages.items()), {*packages, "lampi", *sys.stdlib_module_names}
    found.libraries += _code_of_lampi()
    while waiting:
        package, entry = waiting.pop()
        if entry.is_relative_to(LIBRARIES) and package not in packages:
            found.libraries.append(entry)
            continue
        folder = entry.parent if entry.stem == "__init__" else entry
        for file in sorted(folder.rglob("*")) if folder.is_dir() else [entry]:
            if file.suffix != ".py":
                found.data += [file] if "__pycache__" not in file.parts and _may_be_data(file) else []
                continue
            # The program that calls lampi is often edited between runs, if only to add resume=True.
            (found.nearby if package == "__main__" else found.code).append(file)
            imports, texts = _imports_and_texts(file.read_bytes() if os.access(file, os.R_OK) else b"")
            found.nearby += (it for it in _beside(file, texts) if _may_be_data(it, it.parent == file.parent))
            for name in sorted(imports - seen):
                seen.add(name)
                waiting += [(name, place) for place in _places(name)]


@functools.cache
def _code_of_lampi() -> list[Path]:
    return sorted(Path(__file__).parents[1].rglob("*.py"))


def _places(package: str) -> list[Path]:
    with contextlib.suppress(ValueError, ImportError):
        if spec := importlib.util.find_spec(package):
            return list(map(Path, [spec.origin] if spec.origin else spec.submodule_search_locations or ()))
    return []


@functools.lru_cache(256)
def _imports_and_texts(code: bytes) -> tuple[set[str], set[str]]:
    """The packages that a module imports, and its strings that could be the names of files."""
    imports: set[str] = set()
    texts: set[str] = set()
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                imports.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                imports.add(node.module)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.strip("./"):
                texts.add(node.value)
    return {name.partition(".")[0] for name in imports}, texts


def _beside(module: Path, texts: set[str]) -> Iterator[Path]:
    """The files that the module names, and the others in its own folder or below a folder that it names.

    Pictures and tables are left out unless they are named, since they are usually a run's inputs.
    """
    places = [os.path.join(base, text) for base in (module.parent, "") for text in texts]  # noqa: PTH118
    named = list(_paths_in(places))
    yield from named
    below = (file for folder in named if folder.is_dir() for file in _below(folder))
    for file in [*_listed(module.parent), *below]:
        is_input = _TABLES_AND_PLOTS.fullmatch(file.suffix) or _media_of(file) == "image"
        if not is_input or not texts.isdisjoint([file.name, file.stem]) or file.stem == module.stem:
            yield file


def _below(folder: Path) -> list[Path]:
    return sorted(itertools.islice(folder.rglob("[!.]*"), _MOST_BELOW))


def _media_of(file: Path) -> str:
    return (mimetypes.guess_type(file.name)[0] or "").partition("/")[0]


def _paths_in(value: Any) -> Iterator[Path]:
    """The existing files and folders that a value names."""
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(each)
    elif isinstance(value, str | os.PathLike) and os.path.exists(value):  # noqa: PTH110 (any text may come)
        yield Path(value)


def _listed(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if folder.is_dir() and os.access(folder, os.R_OK | os.X_OK) else []


def _may_be_data(file: Path, is_beside_code: bool = False) -> bool:
    """False for code, logs, videos and lampi's own outputs, which change without changing a plugin."""
    if file.suffix in (".py", ".pyc", ".log", ".out", ".db-journal") or file.name.startswith("."):
        return False
    if _media_of(file) == "video" or not (file.suffix or is_beside_code):
        return False
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as opened:
                return bool(start := opened.read(16)) and not start.startswith(_STARTS_OF_OUTPUTS)
    return False
