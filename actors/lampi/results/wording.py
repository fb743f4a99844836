"""Putting values into words, for people, and into JSON, for programs."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from lampi.model.values import Likelihood, Uncertain
from lampi.sensing.region import Region

_PLAIN_WIDTH = 110


def spoken(value: object) -> str:
    """A plugin's value in a few characters."""
    match value:
        case None:
            return "nothing"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
        case Uncertain():
            return f"{spoken(value.value)} ± {spoken(value.spread)}"
        case Region():
            return f"x {value.x0:.2f}..{value.x1:.2f}, y {value.y0:.2f}..{value.y1:.2f}"
        case Likelihood(weights=dict() as weights):
            heaviest = sorted(weights, key=lambda state: -weights[state])[:3]
            return ", ".join(
                f"{state} {weight:.2g}" for state, weight in weights.items() if state in heaviest
            )
        case Likelihood():
            return ", ".join(f"{weight:.2g}" for weight in value.weights)
    return str(value)


def jsonable(value: Any) -> Any:
    """The value in strict JSON. Infinities become strings, and a record keeps the fields in its repr."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Region):
        return list(attrs.astuple(value))
    if attrs.has(type(value)):
        shown = (field.name for field in attrs.fields(type(value)) if field.repr)
        return {name: jsonable(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): jsonable(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [jsonable(each) for each in value]
    return value


def signed(log_odds: float) -> str:
    return f"{log_odds:+.2f}".replace("inf", "∞").replace("-0.00", "0.00").replace("+0.00", "0.00")


def chance(probability: float) -> str:
    """Three decimals, but never 0 or 1 for what is not certain."""
    if 0 < probability < 0.0005:
        return "<0.001"
    return ">0.999" if 0.9995 <= probability < 1 else f"{probability:.3f}"


def believed(event: str, probability: float) -> str:
    """Such as "P(yes) = 0.980" or "P(yes) > 0.999"."""
    number = chance(probability)
    return f"P({event}) {number[0]} {number[1:]}" if number[0] in "<>" else f"P({event}) = {number}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def decision(interpretation: str | None, advice: str | None) -> str:
    return ", ".join(filter(None, [interpretation, advice])) or "no advice"


def plain(renderable: object) -> str:
    """What rich would show, without colour."""
    from rich.console import Console

    console = Console(width=_PLAIN_WIDTH, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(renderable)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())
