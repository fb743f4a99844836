"""Checking plugins in another process, so that one that crashes the interpreter can be named."""

import functools
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Any

import loky

from lampi.errors import PluginError
from lampi.runs.survey import Survey, survey
from lampi.sensing.conformance import Announce, PluginTrial, trials
from lampi.sensing.registry import named_plugins
from lampi.sensing.wiring import Settings


class Crashed(PluginError):
    """The process that ran a plugin died."""


class PluginProcess:
    """Runs the checks on the plugins that a reference names. After a crash it starts a new process."""

    def __init__(self, reference: str, settings: Settings) -> None:
        self._reference = reference
        self._load = functools.partial(named_plugins, reference, settings)
        self._pool = loky.ProcessPoolExecutor(1)

    def try_loading(self) -> None:
        load = self._load
        self._call(self._reference, lambda announce: len(load()))

    def trials(self, name: str, timeout: float | None) -> list[PluginTrial]:
        return self._check(name, functools.partial(trials, timeout=timeout))

    def survey(self, name: str, source: str, most: int, timeout: float | None) -> Survey:
        return self._check(name, functools.partial(survey, source=source, most=most, timeout=timeout))

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _check(self, name: str, check: Callable[..., Any]) -> Any:
        load = self._load  # the process loads the plugin itself, since native code cannot be sent to it

        def work(announce: Announce) -> Any:
            return check(next(plugin for plugin in load() if plugin.name == name), announce=announce)

        return self._call(f"plugin {name}", work)

    def _call(self, subject: str, work: Callable[[Announce], Any]) -> Any:
        """`work` announces each input before it tries it, in a file that outlives a crash."""
        with tempfile.TemporaryDirectory() as folder:
            latest = Path(folder, "latest")
            announce = functools.partial(latest.write_text, encoding="utf-8", errors="replace")
            announce("while it was being loaded")
            try:
                return self._pool.submit(work, announce).result()
            except BrokenExecutor:
                self._pool = loky.ProcessPoolExecutor(1)
                raise Crashed(f"{subject} crashed the interpreter {latest.read_text('utf-8')}") from None
