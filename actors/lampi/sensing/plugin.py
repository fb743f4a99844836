"""The decorators that make a plain typed function, or a class, into a plugin."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, overload

import attrs

from lampi.errors import InputError, LampiError, PluginError, about, unknown
from lampi.model.model import TARGET
from lampi.sensing.pace import PACE_SETTINGS, Pace
from lampi.sensing.signature import Signature, read_signature

P = ParamSpec("P")
R = TypeVar("R")


class CannotLook(LampiError):
    """Raised by a plugin that has nothing to measure in this frame: missing evidence, but no failure."""


@attrs.frozen(eq=False, slots=False, repr=False)
class Plugin(Generic[P, R]):
    """An extractor or relation. Calling it calls the function, or builds the class, that it was made from."""

    function: Callable[P, R]
    kind: str
    name: str
    memory: int | None = None
    timeout: float | None = None
    chosen: Mapping[str, Any] = attrs.field(factory=dict)
    """The settings that differ from the function's defaults."""
    pace: Pace = Pace()
    parallel: bool = False

    def __attrs_post_init__(self) -> None:
        if self.name == TARGET or not re.fullmatch(r"[^\W\d][\w-]*", self.name):
            raise PluginError(f"{self.name!r} cannot name a plugin; give another with name=...")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError(f"plugin {self.name!r}: the timeout must be above 0 seconds, got {self.timeout}")
        for attribute in ("__doc__", "__module__"):
            object.__setattr__(self, attribute, getattr(self.function, attribute, None))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return functools.partial(self.function, **self.chosen)(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<lampi {self.kind} {self.name!r}>"

    @functools.cached_property
    def signature(self) -> Signature:
        return read_signature(self.function)

    @functools.cached_property
    def is_class(self) -> bool:
        return inspect.isclass(self.function)

    @property
    def frames_remembered(self) -> int | None:
        """How many earlier frames its output depends on; None if that may be all of them."""
        return 0 if self.memory is None and not self.is_class else self.memory

    @property
    def needs_no_picture(self) -> bool:
        """Whether it can work on a trace: it is a relation, or an extractor that takes only the objects."""
        signature = self.signature
        return self.kind == "relation" or bool(
            signature.objects and not (signature.frame or signature.inputs)
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting that has a value."""
        defaults = {name: s.default for name, s in self.signature.settings.items() if not s.required}
        return defaults | dict(self.chosen)

    @property
    def origin(self) -> str:
        return f"{self.__module__}.{getattr(self.function, '__qualname__', self.name)}"

    def with_settings(self, **settings: Any) -> "Plugin[P, R]":
        """A copy with other settings, each checked against its type. Text is read as on the command line."""
        known = self.signature.settings
        common = PACE_SETTINGS if self.kind == "extractor" else ()
        pace = {name: settings.pop(name) for name in common if name in settings and name not in known}
        chosen = dict(self.chosen)
        for name, value in settings.items():
            if name not in known:
                raise unknown("setting", name, [*known, *common], f"plugin {self.name!r}")
            with about(f"setting {self.name}.{name}"):
                chosen[name] = known[name].read(value)
        return attrs.evolve(self, chosen=chosen, pace=self.pace.with_settings(self.name, pace))

    def named(self, name: str) -> "Plugin[P, R]":
        """A copy under another name, so that one scenario can run it twice with different settings."""
        return attrs.evolve(self, name=name)


AnyPlugin = Plugin[..., Any]


class _Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Plugin[P, R]: ...


@overload
def extractor(function: Callable[P, R], /) -> Plugin[P, R]: ...
@overload
def extractor(
    *,
    name: str = "",
    memory: int | None = None,
    timeout: float | None = None,
    every: float = 0.0,
    on_demand: bool | float = False,
    longest_skip: float = 1.0,
    parallel: bool = False,
) -> _Decorator: ...
def extractor(
    function: Any = None,
    /,
    *,
    name: str = "",
    memory: int | None = None,
    timeout: float | None = None,
    every: float = 0.0,
    on_demand: bool | float = False,
    longest_skip: float = 1.0,
    parallel: bool = False,
) -> Any:
    """Make a plugin that measures a frame.

    The parameter typed `Frame` receives the frame, those with defaults are settings, and any other
    receives the output of the plugin that it is named after. It may be `async`.

    A class takes its settings in `__init__`, which runs once and outside the timeout, and each frame in
    `__call__`, in order; its `reset()`, if it has one, is called before an unrelated frame. `memory` says
    how many earlier frames its output depends on, so that a resumed run need not measure them all again.

    A run calls it at most once `every` so many seconds. With `on_demand`, a run calls it only if its answer
    has that chance of changing the decision, or after `longest_skip` seconds (docs/on-demand.md).

    With `parallel`, it runs on a thread of its own while the extractors that do not need its output go on.
    """

    def decorate(function: Any) -> AnyPlugin:
        called = name or _name_of(function)
        stated = {"every": every, "on_demand": on_demand, "longest_skip": longest_skip}
        pace = Pace().with_settings(called, stated)
        return Plugin(function, "extractor", called, memory, timeout, pace=pace, parallel=parallel)

    return decorate if function is None else decorate(function)


@overload
def relation(function: Callable[P, R], /) -> Plugin[P, R]: ...
@overload
def relation(*, name: str = "") -> _Decorator: ...
def relation(function: Any = None, /, *, name: str = "") -> Any:
    """Make a plugin that computes one value from other plugins' values (Figure 7b).

    If an argument is missing, so is the relation. If one is None and its type does not allow None,
    the function is not called and the relation is None too.
    """
    if function is None:
        return lambda function: Plugin(function, "relation", name or _name_of(function))
    return relation(name=name)(function)


def _name_of(function: object) -> str:
    if not callable(function):
        raise PluginError(f"a plugin is a function or a class, got {function!r}; a name goes in name=...")
    name = getattr(function, "__name__", "")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower() if inspect.isclass(function) else name
