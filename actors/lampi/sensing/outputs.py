"""Reading named values out of what a plugin returns, and out of the type that it declares."""

import dataclasses
import functools
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from lampi.errors import unknown
from lampi.model.values import Likelihood, Uncertain
from lampi.sensing.region import Region
from lampi.sensing.signature import alternatives, type_hints

VALUE_TYPES = (bool, int, float, str, Region, Likelihood, Uncertain, types.NoneType)
MISSING: Any = float("nan")
"""What a plugin gives for a value that it could not measure, so that its node gets no evidence."""
_DEEPEST = 4
_NEVER_MISSING = frozenset(VALUE_TYPES) - {float}


@functools.cache
def field_names(kind: type) -> tuple[str, ...]:
    """The public fields of an attrs class, dataclass or named tuple that is not itself a value."""
    if kind in VALUE_TYPES:
        return ()
    if attrs.has(kind):
        names = [field.name for field in attrs.fields(kind)]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        names = list(getattr(kind, "_fields", ()))
    return tuple(name for name in names if not name.startswith("_"))


def as_value(item: object) -> Any:
    """The item as a plain value; MISSING for NaN, and for things such as arrays that only plugins read."""
    if type(item) in _NEVER_MISSING:
        return item
    if isinstance(item, np.generic):
        item = item.item()
    return item if isinstance(item, VALUE_TYPES) and item == item else MISSING


def flatten(name: str, output: object, values: dict[str, Any], depth: int = 0) -> None:
    """Put every value of an output into `values`, under names such as "glare.fraction"."""
    if (value := as_value(output)) is not MISSING:
        values[name] = value
    elif depth < _DEEPEST:
        fields = [(field, getattr(output, field)) for field in field_names(type(output))]  # type: ignore[arg-type]
        for field, item in output.items() if isinstance(output, dict) else fields:
            if type(item) in _NEVER_MISSING or (type(item) is float and item == item):
                values[f"{name}.{field}"] = item
            elif type(item) is not np.ndarray:
                flatten(f"{name}.{field}", item, values, depth + 1)


def follow(output: object, steps: Sequence[str]) -> Any:
    """The value at the end of a path of fields, properties or keys. Every field of None is None."""
    for step in steps:
        if output is None:
            break
        output = output[step] if isinstance(output, Mapping) else getattr(output, step)
    value = as_value(output)
    if value is MISSING and not isinstance(output, float | np.floating):
        raise TypeError(
            f"expected a number, text, None, Region, Likelihood or Uncertain, got {type(output).__name__}"
        )
    return value


def declared_values(name: str, kind: Any, depth: int = 0) -> dict[str, Any]:
    """The names that `flatten` will give for this type, each with its declared type."""
    found: dict[str, Any] = {}
    for option in alternatives(kind):
        if isinstance(option, type) and field_names(option) and depth < _DEEPEST:
            hints = type_hints(option)
            for field in field_names(option):
                found |= declared_values(f"{name}.{field}", hints.get(field, Any), depth + 1)
    is_value = all(
        option in VALUE_TYPES or option is Any or typing.get_origin(option) is typing.Literal
        for option in alternatives(kind)
    )
    return {name: kind} if is_value else found


def check_path(path: str, kind: Any) -> None:
    """Refuse a path such as "glare.fracton" that the declared type rules out."""
    at, *steps = path.split(".")
    for step in steps:
        options = [option for option in alternatives(kind) if option is not types.NoneType]
        if len(options) != 1 or not isinstance(options[0], type):
            return
        record = options[0]
        if not (record in VALUE_TYPES or field_names(record)):
            return
        hints = type_hints(record)
        properties = [
            name
            for name in dir(record)
            if isinstance(getattr(record, name, None), property | functools.cached_property)
        ]
        if step not in hints and step not in field_names(record) and not hasattr(record, step):
            raise unknown("field", step, [*(field_names(record) or hints), *properties], repr(at))
        at, kind = f"{at}.{step}", hints.get(step, Any)
    options = [option for option in alternatives(kind) if option is not types.NoneType]
    if options and all(isinstance(option, type) and field_names(option) for option in options):
        raise unknown("single value", path, declared_values(path, kind))
