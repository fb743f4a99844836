"""Numbers, names and values as a trace's records hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lampi.model.table import Floats
from lampi.model.values import Likelihood, Uncertain
from lampi.sensing.region import Region

DOUBLE = np.dtype("<f8")


class NameIds(dict[str, int]):
    """Numbers each name when it is first asked for, so that a frame need not spell out its features."""

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self)
        return number


def pack_floats(floats: Floats) -> bytes:
    return floats.astype(DOUBLE, copy=False).tobytes()


def unpack_floats(packed: bytes) -> Floats:
    return np.frombuffer(packed, DOUBLE)


def plain_value(value: object) -> object:
    """What MessagePack stores in place of a value that it does not know."""
    match value:
        case Region():
            return {"r": (value.x0, value.y0, value.x1, value.y1)}
        case Likelihood():
            return {"l": value.weights}
        case Uncertain():
            return {"u": (value.value, value.spread)}
        case np.ndarray() | np.generic():
            return value.tolist()
        case int():  # past 64 bits
            return float(value)
    raise TypeError(f"a trace cannot hold a value of type {type(value).__name__}")


def rich_value(stored: Any) -> Any:
    if type(stored) is not dict:
        return stored
    if "r" in stored:
        return Region(*stored["r"])
    return Likelihood(stored["l"]) if "l" in stored else Uncertain(*stored["u"])


def rich_values(stored: Mapping[int, Any], names: Mapping[int, str]) -> dict[str, Any]:
    return {names[at]: rich_value(value) for at, value in stored.items()}
