"""Reading and writing a network in the format that its file's extension names."""

import codecs
import contextlib
import gc
import gzip
import importlib
import io
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import ModuleType

from lampi.errors import InputError, InvalidNetwork, TooLarge, about
from lampi.files import Inputs, Kind, StrPath, check_output, replacing
from lampi.formats.draft import names_of
from lampi.model.model import Model

MOST_BYTES = 256 * 2**20

_MODULES = {
    ".toml": "toml",
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "hugin",
    ".xdsl": "xdsl",
    ".uai": "uai",
}
_DECLARE_THEIR_ENCODING = ("xmlbif", "xdsl")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


def is_network_file(path: StrPath) -> bool:
    return _extension(path) in _MODULES


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """A parser makes many objects and no garbage; the collector's passes over them can double its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@_without_collecting()
def read_model(path: StrPath) -> Model:
    name = format_of(path)
    with _reading(path) as data:
        if name in _DECLARE_THEIR_ENCODING:
            return _module(name).loads(data)
        # Other tools leave bytes of other encodings in comments and labels. They matter only in names.
        contents = [_text(data, "strict" if name == "toml" or data.startswith(_UTF16_MARKS) else "replace")]
        if name == "uai" and names_file(path).is_file():
            contents.append(_text(_read(names_file(path))))
        model: Model = _module(name).loads(*contents)
        if _UNDECODED in contents[0] and any(_UNDECODED in each for each in names_of(model)):
            _text(data)  # raises, unless the name really has that character
    return model


NETWORK = Kind("network file", read_model)
_NAMES = Kind("file of names", lambda path: _read(path).startswith(b"sha256 "))


def check_network_output(path: StrPath, overwrite: bool, inputs: Inputs = ()) -> None:
    if format_of(path) == "uai":
        check_output(names_file(path), _NAMES, overwrite)
    check_output(path, NETWORK, overwrite, inputs)


def write_model(model: Model, path: StrPath, overwrite: bool = False) -> None:
    """Replace the file only once all of it is written. Only TOML keeps more than nodes and probabilities."""
    name = format_of(path)
    try:
        text = _module(name).dumps(model if name == "toml" else model.split)
        data = text.encode()
    except (InputError, UnicodeEncodeError) as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error}") from None
    with replacing(path, NETWORK, overwrite) as file:
        file.write(gzip.compress(data, compresslevel=6, mtime=0) if _is_gzipped(path) else data)
        if name == "uai" and (names := _module(name).dump_names(model.split, text)):
            file.flush()  # so that a full disk leaves both files as they were
            with replacing(names_file(path), _NAMES, overwrite) as beside:
                beside.write(names.encode())


def names_file(path: StrPath) -> Path:
    """Where the names are kept for a UAI file, which has none."""
    return Path(f"{os.fspath(path)}.names")


def is_evidence_file(path: StrPath) -> bool:
    return _extension(path) == ".evid"


def read_evidence(path: StrPath, model: Model) -> list[dict[str, str]]:
    """The cases of a UAI evidence file, by the names of nodes and states."""
    from lampi.formats.uai import load_evidence

    with _reading(path) as data:
        return load_evidence(_text(data, "replace"), model.split)


def write_evidence(case: Mapping[str, object], model: Model, path: StrPath) -> None:
    """Hard findings as a UAI evidence file, for the UAI file that this network is saved as."""
    from lampi.formats.uai import dump_evidence

    kind = Kind(
        "UAI evidence file", lambda earlier: is_evidence_file(earlier) and read_evidence(earlier, model)
    )
    with replacing(path, kind) as file:
        file.write(dump_evidence(case, model).encode())


def format_of(path: StrPath) -> str:
    if not is_network_file(path):
        raise InputError(
            f"cannot tell the format of {os.fspath(path)}; the name of a network file ends with "
            f"{', '.join(_MODULES)}, and then .gz if it is compressed"
        )
    return _MODULES[_extension(path)]


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"lampi.formats.{name}")


def _extension(path: StrPath) -> str:
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def _is_gzipped(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


@contextlib.contextmanager
def _reading(path: StrPath) -> Iterator[bytes]:
    with about(os.fspath(path)):
        yield _read(path)


def _read(path: StrPath) -> bytes:
    try:
        with gzip.open(path) if _is_gzipped(path) else Path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InvalidNetwork(f"cannot decompress it: {error}") from None
    except OSError as error:
        raise InputError(error.strerror) from None
    if len(data) > MOST_BYTES:
        raise TooLarge(f"a network file may hold at most {MOST_BYTES // 2**20} MiB")
    return data


def _text(data: bytes, errors: str = "strict") -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidNetwork(f"line {line} is not UTF-8 text; save the file as UTF-8") from None
