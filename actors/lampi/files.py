"""The guard that every output goes through, and text that is safe to show in terminals and spreadsheets."""

import contextlib
import errno
import functools
import itertools
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import attrs

from lampi.errors import InputError, LampiError

StrPath = str | os.PathLike[str]
Inputs = Iterable[StrPath | None]
"""The files and folders that a job reads. Entries that name nothing on disk are ignored."""

_SCRATCH = ".lampi-{}.part"
_MARKED_BYTES = 2**16
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


@attrs.frozen
class Kind:
    """A kind of output. Each is defined beside the code that writes it."""

    name: str
    recognises: Callable[[Path], object] = lambda path: False
    """Whether the content of an existing file shows that it is of this kind."""
    suffixes: tuple[str, ...] = ()
    """The endings that its name may have, if they are limited. "" stands for a name without one."""
    precious: bool = False
    """Whether even a file of this kind is kept, unless the caller asks to overwrite it."""

    @classmethod
    def marked(cls, name: str, *suffixes: str) -> "Kind":
        """A kind whose writer puts `mark` in the metadata, which formats keep at a file's start or end."""
        return cls(name, lambda path: cls(name).mark.encode() in _both_ends(path), suffixes)

    @property
    def mark(self) -> str:
        return f"{self.name} written by lampi"

    def matches(self, path: Path) -> bool:
        try:
            return bool(self.recognises(path))
        except (OSError, EOFError, ValueError):
            return False


def check_output(path: StrPath, kind: Kind, overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Raise InputError unless `path` may be written. Call it before long work whose result goes there.

    An input is never replaced. Any other file is replaced only if it is empty or of the same kind, or with
    `overwrite`. Every file in an input folder counts as an input, unless it is of the kind being written.
    """
    if problem := _objection(Path(path), kind, overwrite, inputs):
        raise InputError(f"cannot write {os.fspath(path)}: {problem}")


def _objection(path: Path, kind: Kind, overwrite: bool, inputs: Inputs) -> str | None:
    if path.is_dir():
        return "it is a folder"
    exists = path.is_file()
    read = [Path(each) for each in inputs if each and os.path.exists(each)] if exists else []  # noqa: PTH110
    if any(map(path.samefile, read)):
        return "it is an input of this run"
    if is_stream(path):
        return None
    if kind.suffixes and suffix_of(path) not in kind.suffixes:
        *some, last = filter(None, kind.suffixes)
        return f"the name of a {kind.name} ends in {', '.join(some)}{' or ' * bool(some)}{last}"
    folder = next(each for each in path.resolve().parents if each.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        return f"{folder} is not a folder that you may write to"
    if not exists or not path.stat().st_size:
        return None
    is_among_inputs = any(path.resolve().is_relative_to(each.resolve()) for each in read)
    if overwrite and not is_among_inputs:  # without reading it, which may be most of the time for saving
        return None
    is_own = kind.matches(path)
    if is_among_inputs and not is_own:
        return "it is in a folder that is an input of this run"
    if overwrite or (is_own and not kind.precious):
        return None
    what = f"that {kind.name} exists" if is_own else f"it exists, and is not an earlier {kind.name}"
    return f"{what}; give another name, or ask to overwrite it"


@contextlib.contextmanager
def replacing(path: StrPath, kind: Kind, overwrite: bool = False, inputs: Inputs = ()) -> Iterator[BinaryIO]:
    """Check the output, and yield an open file that takes the place of `path` only if the block succeeds.

    A pipe, a device or the standard output is written to directly.
    """
    check_output(path, kind, overwrite, inputs)
    try:
        with _open_stream(path) if is_stream(path) else _scratch_for(Path(path).resolve()) as file:
            yield file
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise LampiError(f"cannot write {os.fspath(path)}: {os.strerror(error.errno)}") from error
        raise


def claim_name(stem: str, suffix: str) -> Path:
    """Create an empty file with a new name, numbered if need be. No other process can get the same name."""
    numbers = itertools.count(2)
    path = Path(stem + suffix)
    while True:
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            path = Path(f"{stem}-{next(numbers)}{suffix}")
        else:
            return path


def suffix_of(path: StrPath) -> str:
    """The ending that names a file's format, such as ".csv" or ".csv.gz". "run-0.5" has none."""
    found = re.search(r"(?<=.)\.[a-z][a-z0-9]*(\.gz)?$", Path(path).name.lower())
    return found[0] if found else ""


def is_stream(path: StrPath) -> bool:
    """Whether it is a pipe, a device, or a file that the shell has opened for this process."""
    path = Path(path)
    return path.exists() and not path.is_dir() and (not path.is_file() or descriptor_of(path) is not None)


def descriptor_of(path: StrPath) -> int | None:
    """The open file descriptor that the path stands for: 1 for /dev/stdout, or 3 for /dev/fd/3."""
    if named := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", os.fspath(path)):
        return int(named[1])
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _open_stream(path: StrPath) -> BinaryIO:
    descriptor = descriptor_of(path)
    # Opening /dev/stdout by its name would empty a file that the shell opened with >>.
    return Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


@contextlib.contextmanager
def _scratch_for(target: Path) -> Iterator[BinaryIO]:
    """The scratch file is locked while it is in use."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _clear_scratch(target.parent)
    scratch = target.with_name(_SCRATCH.format(os.urandom(8).hex()))
    with contextlib.ExitStack() as stack:
        stack.callback(scratch.unlink, missing_ok=True)
        while not scratch.exists():  # another process may clear it away just before it is locked
            scratch.touch()
            with contextlib.suppress(OSError):  # some file systems have no locks
                stack.enter_context(_locked(scratch, wait=True))
        with scratch.open("wb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            yield file
        scratch.replace(target)


@functools.lru_cache(4)  # listing the folder for each of its thousands of pictures would take minutes
def _clear_scratch(folder: Path) -> None:
    """A scratch file that is not locked was left by a killed process."""
    for other in folder.glob(_SCRATCH.format("*")):
        with contextlib.suppress(OSError), _locked(other):
            other.unlink()


@contextlib.contextmanager
def _locked(path: Path, wait: bool = False) -> Iterator[None]:
    if sys.platform == "win32":  # where a file that is open cannot be deleted anyway
        yield
        return
    import fcntl

    with path.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def _both_ends(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(_MARKED_BYTES)
        file.seek(max(path.stat().st_size - _MARKED_BYTES, 0))
        return start + file.read()


def printable(text: str) -> str:
    """Text from a file, a network or a plugin, without the characters that would command a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else "?" for each in text)


def spreadsheet_text(text: str) -> str:
    """`text` as a CSV cell that a spreadsheet shows instead of evaluating."""
    if not text.startswith(("=", "+", "-", "@", "\t", "\r")):
        return text
    try:
        float(text)
    except ValueError:
        return f"'{text}"
    return text
