"""What a plugin's parameters and annotations say that it takes and gives."""

import collections.abc
import contextlib
import functools
import inspect
import json
import os
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import cattrs
import cattrs.errors

from lampi.errors import InputError
from lampi.sensing.beliefs import BeliefsSoFar
from lampi.sensing.frame import Frame
from lampi.sensing.objects import Objects

_EMPTY = inspect.Parameter.empty
_MISREADINGS = (
    ValueError,
    TypeError,
    KeyError,
    OverflowError,
    cattrs.errors.CattrsError,
)


def _exactly(value: object, kind: type) -> object:
    # By default cattrs would read "no" as True and 2.7 as 2.
    if kind is bool and isinstance(value, str):
        return {"true": True, "yes": True, "false": False, "no": False}[value.lower()]
    if kind is str and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    converted = kind(value)
    if converted != value or isinstance(value, bool) != (kind is bool):
        raise ValueError(value)
    return converted


_converter = cattrs.Converter()
for _kind in (bool, int, float, str):
    _converter.register_structure_hook(_kind, _exactly)


@attrs.frozen
class Setting:
    kind: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is _EMPTY

    def read(self, value: object) -> Any:
        """The value as this setting's type. Text may spell a number, a truth, null or a list, as in JSON."""
        readings = [value]
        if isinstance(value, str):
            with contextlib.suppress(ValueError):
                readings.append(json.loads(value))
        for reading in readings:
            for kind in alternatives(self.kind):
                if kind is Any or (type(reading) is kind and kind not in (list, tuple)):
                    return reading
                if isinstance(reading, str) and is_list(kind):  # it would be taken letter by letter
                    continue
                with contextlib.suppress(*_MISREADINGS):
                    return _converter.structure(reading, kind)
        raise InputError(f"expected {describe(self.kind)}, got {value!r}")


@attrs.frozen
class Signature:
    frame: str | None
    """The parameter that receives the frame."""
    beliefs: str | None
    """The parameter that receives the beliefs so far."""
    objects: str | None
    """The parameter that receives all the tracked objects at once."""
    inputs: Mapping[str, Any]
    """The other parameters without defaults, and their types."""
    rest: Any
    """The type of `*args`; None if it takes none."""
    settings: Mapping[str, Setting]
    returns: Any
    is_async: bool

    @property
    def gives_candidates(self) -> bool:
        kinds = () if self.objects else alternatives(self.returns)
        return any(list in (kind, typing.get_origin(kind)) for kind in kinds)

    @property
    def output(self) -> Any:
        """The type of what is returned, or of one candidate."""
        for kind in alternatives(self.returns):
            if list in (kind, typing.get_origin(kind)):
                return next(iter(typing.get_args(kind)), Any)
        return self.returns


def read_signature(function: Callable[..., Any]) -> Signature:
    call = function.__call__ if inspect.isclass(function) else function
    hints = type_hints(call)
    parameters = list(inspect.signature(call).parameters.values())[inspect.isclass(function) :]
    frame, beliefs, objects, inputs, rest = None, None, None, {}, None
    for parameter in parameters:
        kind = hints.get(parameter.name, Any)
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = kind
        elif kind is Frame or (kind is Any and parameter.name == "frame"):
            frame = parameter.name
        elif BeliefsSoFar in alternatives(kind):
            beliefs = parameter.name
        elif kind is Objects:
            objects = parameter.name
        elif parameter.default is _EMPTY and parameter.kind is not parameter.VAR_KEYWORD:
            inputs[parameter.name] = kind
    if inspect.isclass(function):
        settings = _settings(
            list(inspect.signature(function).parameters.values()), type_hints(function.__init__)
        )
    else:
        settings = _settings(
            [each for each in parameters if each.default is not _EMPTY and each.name != beliefs], hints
        )
    return Signature(
        frame,
        beliefs,
        objects,
        inputs,
        rest,
        settings,
        hints.get("return", Any),
        inspect.iscoroutinefunction(call),
    )


def _settings(parameters: list[inspect.Parameter], hints: Mapping[str, Any]) -> dict[str, Setting]:
    return {
        each.name: Setting(
            hints.get(
                each.name, Any if each.default is None or each.default is _EMPTY else type(each.default)
            ),
            each.default,
        )
        for each in parameters
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def type_hints(annotated: Any) -> dict[str, Any]:
    """Resolved annotations. A name that exists only for type checkers, or in a function, is read as Any."""
    unresolved: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(annotated, localns=unresolved or None)
        except NameError as error:
            unresolved[error.name or ""] = Any
        except (TypeError, AttributeError):
            return {}


def alternatives(kind: Any) -> tuple[Any, ...]:
    return typing.get_args(kind) if typing.get_origin(kind) in (typing.Union, types.UnionType) else (kind,)


@functools.cache
def allows_none(kind: Any) -> bool:
    return types.NoneType in alternatives(kind)


def is_list(kind: Any) -> bool:
    """Whether it is a list, or else None."""
    origins = {typing.get_origin(each) or each for each in alternatives(kind)} - {types.NoneType}
    return bool(origins) and origins <= {list, tuple, collections.abc.Sequence}


def describe(kind: Any) -> str:
    """A type as a person would write it."""
    if len(alternatives(kind)) > 1:
        return " | ".join(map(describe, alternatives(kind)))
    if kind is types.NoneType:
        return "None"
    name = getattr(kind, "__name__", None)
    if name is None:
        return "..." if kind is Ellipsis else repr(kind)
    arguments = typing.get_args(kind)
    return f"{name}[{', '.join(map(describe, arguments))}]" if arguments else name
