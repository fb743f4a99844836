"""The errors that lampi raises on purpose."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator, Sequence

_MOST_LISTED = 12


class LampiError(Exception):
    """The base of every lampi error. Its message names the cause."""


class InputError(LampiError, ValueError):
    """A file, name or value given by the caller cannot be used. Commands exit with status 2."""


class InvalidNetwork(InputError):
    """A network, or the file that holds it, is malformed."""


class UnknownName(InputError, KeyError):
    """No node, state, plugin or column has this name."""

    __str__ = Exception.__str__  # KeyError would quote the message


class ImpossibleEvidence(InputError):
    """The findings have probability zero under the network."""


class TooLarge(InputError):
    """The job exceeds a stated limit, so it was not started."""


class PluginError(LampiError):
    """A plugin could not be loaded, or failed in a strict run."""


@contextlib.contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the file, row or node that it concerns before the message of any `InputError` in this block."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error}") from None


def listed(items: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and c", or "a, b and 7 more"."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def unknown(kind: str, name: object, known: Iterable[str], where: str = "") -> UnknownName:
    """An error such as "no state 'Hihg' in node 'BP'; did you mean 'High'?"."""
    names = {choice.casefold(): choice for choice in known}
    near = difflib.get_close_matches(str(name).casefold(), names)
    problem = f"no {kind} {name!r}" + (f" in {where}" if where else "")
    if near:
        return UnknownName(f"{problem}; did you mean {' or '.join(repr(names[n]) for n in near)}?")
    some = ", ".join(map(repr, list(names.values())[:_MOST_LISTED])) or "none"
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return UnknownName(f"{problem}; there are: {some}{more}")
