"""A plugin in use: loaded once, timed, and with its failures turned into missing evidence."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import anyio

from lampi.errors import InputError, PluginError
from lampi.loops.blocking import OwnLoop
from lampi.loops.worker import Job, Worker
from lampi.sensing.event import Event
from lampi.sensing.outputs import MISSING
from lampi.sensing.plugin import AnyPlugin, CannotLook
from lampi.sensing.registry import describe_failure
from lampi.sensing.timeouts import Hung, TimedCalls

DEFAULT_TIMEOUT = 5.0
FIRST_CALL_TIMEOUT = 30.0  # a first call may import or compile
_MOST_STUCK_CALLS = 3


class RunningPlugins:
    def __init__(
        self, plugins: Iterable[AnyPlugin], *, strict: bool, timeout: float | None, backend: str
    ) -> None:
        if timeout is not None and not timeout > 0:
            raise InputError(f"the timeout must be above 0 seconds, got {timeout}")
        self._plugins = {plugin.name: plugin for plugin in plugins}
        self._timeouts = {name: timeout or plugin.timeout for name, plugin in self._plugins.items()}
        self._callables = {name: _loaded(plugin) for name, plugin in self._plugins.items()}
        self._strict, self._warm = strict, set[str]()
        # Async plugins get a loop of their own, so that one that blocks it can be timed out like any other.
        self._loop = OwnLoop(backend) if any(it.signature.is_async for it in self._plugins.values()) else None
        # Handing a frame to a thread costs more than these take, and they cannot hang.
        unwatched = {name for name, seconds in self._timeouts.items() if seconds == math.inf}
        is_quick = all(it.needs_no_picture and it.name in unwatched for it in self._plugins.values())
        self.calls = TimedCalls(None if is_quick else min(filter(None, self._timeouts.values()), default=1.0))
        self.parallel = {name: Worker(f"lampi {name}") for name, it in self._plugins.items() if it.parallel}
        """The threads of the extractors that run beside the others."""
        self.events: list[Event] = []
        self.uncalled: dict[str, Any] = {}
        """The extractors that are not to be called at present, each with what stands for its output."""
        self.notes: list[str] = []
        for name, instance in self._callables.items():
            self.notes += [f"{name}: {note}" for note in getattr(instance, "notes", ())]

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """The plugin's output, or MISSING. For a parallel plugin it may be a job, for `finished`."""
        function = functools.partial(self._callables[name], *args, **kwargs)
        if self._loop and self._plugins[name].signature.is_async:
            function = functools.partial(self._loop.call, _cancelled_after, self._timeout(name), function)
        if worker := self.parallel.get(name):
            return self._guarded(name, functools.partial(worker.submit, function))
        return self._answer(name, function)

    def finished(self, name: str, output: Any) -> Any:
        return self._answer(name, output.blocking_result) if isinstance(output, Job) else output

    def reset(self) -> None:
        for name, instance in self._callables.items():
            if hasattr(instance, "reset"):
                self._guarded(name, instance.reset)

    def fail(self, name: str, error: BaseException) -> None:
        event = Event("timeout", name, str(error))
        if not isinstance(error, Hung):
            event = Event("failure", name, describe_failure(error))
        if self._strict:
            raise PluginError(f"plugin {name!r} failed: {event.detail}") from error
        if event not in self.events:
            self.events.append(event)

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def close(self) -> None:
        self.calls.close()
        for worker in self.parallel.values():
            worker.close()
        if self._loop:
            self._loop.close(wait=False)

    def _timeout(self, name: str) -> float:
        return self._timeouts[name] or (DEFAULT_TIMEOUT if name in self._warm else FIRST_CALL_TIMEOUT)

    def _answer(self, name: str, function: Callable[[], Any]) -> Any:
        output = self._guarded(name, function)
        self._warm.add(name)
        return output

    def _guarded(self, name: str, function: Callable[[], Any]) -> Any:
        # An instance may have state, so it must never run beside itself.
        most_stuck = 1 if self._plugins[name].is_class else _MOST_STUCK_CALLS
        try:
            return self.calls.call(name, function, self._timeout(name), most_stuck)
        except CannotLook:
            pass
        except (Exception, SystemExit) as error:
            self.fail(name, error)
        return MISSING


def _loaded(plugin: AnyPlugin) -> Callable[..., Any]:
    if unset := plugin.signature.settings.keys() - plugin.settings.keys():
        raise InputError(f"plugin {plugin.name!r} needs a value for {', '.join(sorted(unset))}")
    if not plugin.is_class:
        return functools.partial(plugin.function, **plugin.chosen)
    try:
        return plugin()
    except InputError as error:
        raise InputError(f"plugin {plugin.name!r}: {error}") from error
    except Exception as error:
        raise PluginError(f"plugin {plugin.name!r} could not start: {describe_failure(error)}") from error


async def _cancelled_after(timeout: float, function: Callable[[], Any]) -> Any:
    with anyio.move_on_after(timeout):
        return await function()
    raise Hung.after(timeout)
